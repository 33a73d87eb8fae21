"""The segments of a catalog, read as one BM25F index."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from toolcrib.catalog.segment import FULL_IMPACT, K1, Segment

RARITY_POWER = 0.6
_PRESENCE = bytes(min(100, round(100 * impact / FULL_IMPACT * (K1 + 1))) for impact in range(256))


class Postings(NamedTuple):
    docs: Sequence[int]
    """Those that have the term, in order."""
    impacts: bytes
    """Its impact on each, from 1 to FULL_IMPACT."""
    rarity: float


class Index:
    """Docs are numbered through all the segments. A term's postings are joined when it is first asked for."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = segments
        self._offsets = [0, *accumulate(len(each.paths) for each in segments)]
        self.size = self._offsets[-1]
        self.heads = [head for each in segments for head in each.heads]
        self.actions = "".join(each.actions for each in segments)
        self.forms: dict[str, str] = {}
        places: defaultdict[str, array[int]] = defaultdict(lambda: array("Q"))
        for position, segment in enumerate(segments):
            self.forms.update(segment.forms)
            for place, term in enumerate(segment.terms, position << 32):
                places[term].append(place)
        self._places = dict(places)
        self._joined: dict[str, Postings] = {}
        self.terms = sorted(places)
        self.rarest = self._rarity_of(1)

    def __contains__(self, term: str) -> bool:
        return term in self._places

    def rarity(self, term: str) -> float:
        """A flattened inverse document frequency, scaled as BM25 scales it."""
        return self.postings(term).rarity if term in self._places else self.rarest

    def postings(self, term: str) -> Postings:
        if term not in self._joined:
            docs, impacts = array("I"), bytearray()
            for place in self._places[term]:
                position, number = divmod(place, 1 << 32)
                segment, offset = self._segments[position], self._offsets[position]
                span = slice(segment.starts[number], segment.starts[number + 1])
                docs.extend([doc + offset for doc in segment.docs[span]] if offset else segment.docs[span])
                impacts += segment.impacts[span]
            # A passing mention counts as part of a document, or boilerplate would make a telling word look common.
            rarity = self._rarity_of(sum(impacts.translate(_PRESENCE)) / 100)
            self._joined[term] = Postings(docs, bytes(impacts), rarity)
        return self._joined[term]

    def holds(self, doc: int, term: str) -> bool:
        return self.count(term, range(doc, doc + 1)) > 0

    def count(self, term: str, among: range) -> int:
        docs = self.postings(term).docs if term in self._places else ()
        return bisect_left(docs, among.stop) - bisect_left(docs, among.start)

    def segment_of(self, doc: int) -> int:
        return bisect_right(self._offsets, doc) - 1

    def docs_of(self, segment: int) -> range:
        return range(self._offsets[segment], self._offsets[segment + 1])

    def _rarity_of(self, count: float) -> float:
        return (K1 + 1) * math.pow(math.log(1 + (max(self.size - count, 0) + 0.5) / (count + 0.5)), RARITY_POWER)
