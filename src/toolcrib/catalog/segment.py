"""One connector's part of the search index. It can be saved as bytes, and needs no other part to be built."""

import io
import json
import sys
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import accumulate, chain
from typing import NamedTuple, Self

from toolcrib.catalog.actions import Action, action_of
from toolcrib.catalog.fields import Entry, Fields, fields_of, is_deprecated, name_of, path_of
from toolcrib.catalog.model import Service, Tool
from toolcrib.catalog.outline import signature
from toolcrib.catalog.tiers import Names
from toolcrib.catalog.words import first_sentence, runs, spelled, stem, words_of
from toolcrib.text import shorten

K1 = 1.2
B = 0.75
FULL_IMPACT = 255
MAX_SUMMARY = 160


class Card(NamedTuple):
    summary: str
    signature: str
    """Empty for a snippet."""


class _Field(NamedTuple):
    weight: float
    length: float
    """In terms, over many servers. A connector with few tools says little of what is usual."""


FIELDS = {
    "name": _Field(3.0, 2.7),
    "connector": _Field(1.0, 2),
    "summary": _Field(1.0, 5.6),
    "details": _Field(0.5, 12),
    "instructions": _Field(0.5, 12),
    "parameters": _Field(0.5, 4.4),
    "parameter_notes": _Field(0.35, 10),
    "changes": _Field(1.0, 13),
    "phrases": _Field(2.0, 10),
}
_ENOUGH_TOOLS = 50
_LENGTH_SAMPLE = 400
_LONGEST_TERM = 40


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    """Entries are known by their position, a "doc". BM25F impacts are kept in flat arrays, five bytes a posting."""

    connector: str
    namespace: str
    paths: list[str]
    names: list[str]
    spellings: list[str]
    heads: list[str]
    """Each entry's name and summary as terms: ` name terms | summary terms `."""
    safeties: str
    """The first letter of each entry's safety, or `-` for a snippet."""
    actions: str
    deprecated: list[tuple[int, int | None]]
    """The deprecated tools, each with the tool that its description names in its place."""
    forms: dict[str, str]
    """The term of each word that differs from its term."""
    terms: list[str]
    starts: "array[int]"
    """Where each term's postings begin, and at last where they all end."""
    docs: "array[int]"
    impacts: bytes
    card_starts: "array[int]"
    cards: bytes
    """What a hit shows of each entry. With these, a search reads no tool's definition."""

    @classmethod
    def of(cls, entries: Sequence[Entry], service: Service | None) -> Self:
        """Of a connector's tools, or of snippets. They come sorted by path, which settles ties."""
        analyser = _Analyser()
        actions = [action_of(each) if isinstance(each, Tool) else Action.OTHER for each in entries]
        sample = range(0, len(entries), len(entries) // _LENGTH_SAMPLE + 1)
        sampled = {doc: fields_of(entries[doc], service, actions[doc]) for doc in sample}
        usual = _usual_lengths(list(sampled.values()), analyser)
        postings: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        heads = []
        for doc, entry in enumerate(entries):
            texts = sampled.get(doc) or fields_of(entry, service, actions[doc])
            heads.append(f" {analyser.phrase(texts.name)} | {analyser.phrase(texts.summary)} ")
            for term, frequency in _frequencies([analyser.terms(text) for text in texts], usual).items():
                postings[term].append(doc << 8 | int(FULL_IMPACT * frequency / (frequency + K1)) + 1)
        starts, docs, impacts = array("I", [0]), array("I"), bytearray()
        for packed in postings.values():
            docs.extend([each >> 8 for each in packed])
            impacts.extend([each & 0xFF for each in packed])
            starts.append(len(docs))
        names, cards = [name_of(each) for each in entries], [_card(each) for each in entries]
        segment = cls(
            service.name if service else "snippet",
            service.namespace if service else "snippet",
            [path_of(each) for each in entries],
            names,
            [spelled(name) for name in names],
            heads,
            "".join([each.safety[0] if isinstance(each, Tool) else "-" for each in entries]),
            "".join(actions),
            [],
            analyser.forms,
            list(postings),
            starts,
            docs,
            bytes(impacts),
            array("I", accumulate(map(len, cards), initial=0)),
            b"".join(cards),
        )
        if old := {doc: each for doc, each in enumerate(entries) if isinstance(each, Tool) and is_deprecated(each)}:
            known = Names([segment])
            segment.deprecated.extend((doc, known.replacement(doc, tool.description)) for doc, tool in old.items())
        return segment

    def card(self, doc: int) -> Card:
        text = self.cards[self.card_starts[doc] : self.card_starts[doc + 1]].decode(errors="surrogatepass")
        summary, _, call = text.partition("\n")
        return Card(summary, self.paths[doc] + call if call else "")

    def to_bytes(self) -> bytes:
        """A line of JSON, then the arrays as this machine lays them out."""
        values = [getattr(self, each.name) for each in fields(self)]
        return b"".join([json.dumps(values[:-5], separators=(",", ":")).encode(), b"\n", *values[-5:]])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Only for what `to_bytes` is known to have given."""
        file, starts, docs, card_starts = io.BytesIO(data), array("I"), array("I"), array("I")
        values = json.loads(file.readline())
        paths, terms = values[2], values[-1]
        starts.fromfile(file, len(terms) + 1)
        docs.fromfile(file, starts[-1])
        impacts = file.read(starts[-1])
        card_starts.fromfile(file, len(paths) + 1)
        values += starts, docs, impacts, card_starts, file.read()
        return cls(*values)


def _card(entry: Entry) -> bytes:
    summary = shorten(first_sentence(entry.description), MAX_SUMMARY)
    return f"{summary}\n{signature(entry.spec) if isinstance(entry, Tool) else ''}".encode(errors="surrogatepass")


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
        terms = self[run] = tuple(sys.intern(stem(word[:_LONGEST_TERM])) for word in words)
        self.forms.update((sys.intern(word), term) for word, term in zip(words, terms, strict=True) if word != term)
        return terms

    def terms(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self.__getitem__, runs(text)))) if text else []

    def phrase(self, text: str) -> str:
        """The terms in order, without the joined forms."""
        return " ".join([term for run in runs(text) for term in self[run][: -1 if run in self._joined else None]])


def _usual_lengths(sample: list[Fields], analyser: _Analyser) -> list[float]:
    """The mean length of each field, where it is not empty."""
    usual = []
    for column, field in enumerate(FIELDS.values()):
        lengths = [len(analyser.terms(texts[column])) for texts in sample if texts[column].strip()]
        lacking = max(_ENOUGH_TOOLS - len(lengths), 0)
        usual.append(max((sum(lengths) + lacking * field.length) / (len(lengths) + lacking), 1))
    return usual


def _frequencies(texts: list[list[str]], usual: list[float]) -> dict[str, float]:
    frequencies: dict[str, float] = {}
    for terms, field, length in zip(texts, FIELDS.values(), usual, strict=True):
        share = field.weight / (1 - B + B * len(terms) / length)
        for term in terms:
            frequencies[term] = frequencies.get(term, 0) + share
    return frequencies
