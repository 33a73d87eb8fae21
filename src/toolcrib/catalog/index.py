"""A BM25F index. Scores are worked out when it is built, and kept in flat arrays of three to five bytes a posting."""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

from toolcrib.catalog.fields import Entry, Fields
from toolcrib.catalog.words import runs, stem, words_of

K1 = 1.2
B = 0.75
RARITY_POWER = 0.6
WEIGHTS = {
    "name": 3.0,
    "connector": 1.0,
    "summary": 1.0,
    "details": 0.5,
    "instructions": 0.5,
    "parameters": 0.5,
    "parameter_notes": 0.35,
}
FULL_IMPACT = 255
_LENGTH_SAMPLE = 400
_LONGEST_TERM = 40


class Index:
    """Entries are known by their position, a "doc"."""

    def __init__(self, entries: Sequence[Entry], fields_of: Callable[[Entry], Fields]) -> None:
        self.size = len(entries)
        self.heads: list[str] = []
        """Each entry's name and summary as terms: ` name terms | summary terms `."""
        analyser = _Analyser()
        usual = _usual_lengths([fields_of(each) for each in entries[:: self.size // _LENGTH_SAMPLE + 1]], analyser)
        postings: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        for doc, entry in enumerate(entries):
            fields = fields_of(entry)
            terms = [analyser.terms(text) for text in fields]
            self.heads.append(f" {analyser.phrase(fields.name)} | {analyser.phrase(fields.summary)} ")
            for term, frequency in _frequencies(terms, usual).items():
                postings[term].append(doc << 8 | int(FULL_IMPACT * frequency / (frequency + K1)) + 1)
        self.forms = analyser.forms
        """The term of each word that differs from its term."""
        self.terms = sorted(postings)
        self._numbers = {term: number for number, term in enumerate(self.terms)}
        self._docs = array("H" if self.size <= 1 << 16 else "I")
        self._starts, self._impacts, self._rarity = array("I", [0]), bytearray(), array("f")
        for term in self.terms:
            self._store(postings.pop(term))

    def __contains__(self, term: str) -> bool:
        return term in self._numbers

    def rarity(self, term: str) -> float:
        """A flattened inverse document frequency, scaled as BM25 scales it."""
        number = self._numbers.get(term)
        return self._rarity_of(1) if number is None else self._rarity[number]

    def postings(self, term: str) -> tuple[Sequence[int], Sequence[int]]:
        """The docs that have a term, in order, and its impact on each, from 1 to FULL_IMPACT."""
        number = self._numbers[term]
        span = slice(self._starts[number], self._starts[number + 1])
        return self._docs[span], self._impacts[span]

    def holds(self, doc: int, term: str) -> bool:
        number = self._numbers[term]
        end = self._starts[number + 1]
        position = bisect_left(self._docs, doc, self._starts[number], end)
        return position < end and self._docs[position] == doc

    def _store(self, packed: Sequence[int]) -> None:
        impacts = bytes([each & 0xFF for each in packed])
        self._docs.extend([each >> 8 for each in packed])
        self._impacts += impacts
        self._starts.append(len(self._docs))
        # A passing mention counts as part of a document, or boilerplate would make a telling word look common.
        self._rarity.append(self._rarity_of(sum(impacts.translate(_PRESENCE)) / 100))

    def _rarity_of(self, count: float) -> float:
        return (K1 + 1) * math.pow(math.log(1 + (max(self.size - count, 0) + 0.5) / (count + 0.5)), RARITY_POWER)


_PRESENCE = bytes(min(100, round(100 * impact / FULL_IMPACT * (K1 + 1))) for impact in range(256))


class _Analyser(dict[str, tuple[str, ...]]):
    """The terms of each run of letters, worked out once."""

    def __init__(self) -> None:
        self.forms: dict[str, str] = {}
        self._joined: set[str] = set()

    def __missing__(self, run: str) -> tuple[str, ...]:
        words = words_of(run)
        if len(words) > 1 and run.isascii():  # `GitHub` is also found as `github`.
            words.append(run.lower()[:_LONGEST_TERM])
            self._joined.add(run)
        terms = self[run] = tuple(stem(word[:_LONGEST_TERM]) for word in words)
        self.forms.update((word, term) for word, term in zip(words, terms, strict=True) if word != term)
        return terms

    def terms(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self.__getitem__, runs(text)))) if text else []

    def phrase(self, text: str) -> str:
        """The terms in order, without the joined forms."""
        return " ".join([term for run in runs(text) for term in self[run][: -1 if run in self._joined else None]])


def _usual_lengths(sample: list[Fields], analyser: _Analyser) -> list[float]:
    """The mean length of each field, where it is not empty."""
    columns = [[len(analyser.terms(text)) for text in column if text.strip()] for column in zip(*sample, strict=True)]
    return [max(sum(lengths) / len(lengths), 1) if lengths else 10 for lengths in columns]


def _frequencies(fields: list[list[str]], usual: list[float]) -> dict[str, float]:
    frequencies: dict[str, float] = {}
    for terms, weight, length in zip(fields, WEIGHTS.values(), usual, strict=True):
        share = weight / (1 - B + B * len(terms) / length)
        for term in terms:
            frequencies[term] = frequencies.get(term, 0) + share
    return frequencies
