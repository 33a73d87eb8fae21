"""Where a query names a tool, how exactly it does so outranks relevance."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import Protocol

from toolcrib.catalog.fields import MAX_DESCRIPTION
from toolcrib.catalog.query import identifiers
from toolcrib.catalog.words import spelled

_LONGEST_NAME = 300
_ARTICLES = frozenset({"a", "an", "the"})


class Tier(IntEnum):
    WORDS = 0
    PHRASE = 1
    PHRASE_IN_NAME = 2
    NAME_START = 3
    MENTIONED = 4
    NAME = 5
    VERBATIM = 6


class Named(Protocol):
    """The names in one segment of the index."""

    @property
    def connector(self) -> str: ...
    @property
    def namespace(self) -> str: ...
    @property
    def paths(self) -> list[str]: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def spellings(self) -> list[str]: ...


class Names:
    """The entries by name, in any spelling."""

    def __init__(self, segments: Sequence[Named]) -> None:
        self.paths = [path for each in segments for path in each.paths]
        self.names = [name for each in segments for name in each.names]
        self.connectors = [each.connector for each in segments for _ in each.paths]
        self.by_path = {path: doc for doc, path in enumerate(self.paths)}
        self._spelled = [spelling for each in segments for spelling in each.spellings]
        self._order = array("I", sorted(range(len(self.paths)), key=self._joined))
        self._connectors: dict[str, set[str]] = {}
        for each in segments:
            for spelling in (each.connector, each.namespace):
                self._connectors.setdefault(_join(spelling), set()).add(each.connector)

    def tiers(self, query: str, *, unfinished: bool) -> dict[int, Tier]:
        """The entries that the query names or begins to name. If `unfinished`, it may stop in mid-word."""
        tiers: dict[int, Tier] = {}
        short = len(query) <= _LONGEST_NAME
        if short:
            tiers = dict.fromkeys(self._starting(spelled(query), unfinished), Tier.NAME_START)
        for token in identifiers(query):
            tiers |= dict.fromkeys(self._named(token), Tier.MENTIONED)
        for doc in self._named_loosely(query) if short else ():
            spellings = (self.paths[doc], self.names[doc], f"{self.connectors[doc]}.{self.names[doc]}")
            tiers[doc] = Tier.VERBATIM if query in spellings else Tier.NAME
        return tiers

    def has_phrase(self, doc: int, phrase: str) -> bool:
        return f" {phrase} " in f" {self._spelled[doc]} "

    def replacement(self, doc: int, description: str) -> int | None:
        """The entry that a deprecated one's description names in its place."""
        text = description[:MAX_DESCRIPTION]
        words = text[max(text.lower().find("deprecated"), 0) :].split()
        offered = [word for before, word in pairwise(words) if before.lower() in ("use", "by", "of")]
        named = (other for token in (*identifiers(" ".join(words)), *offered) for other in self._named(token))
        return next((other for other in named if other != doc), None)

    def _named_loosely(self, query: str) -> list[int]:
        """Names leave out articles, so "read a file" names `read_file` where nothing has that very name."""
        if (docs := list(self._named(query))) or _ARTICLES.isdisjoint(words := query.lower().split()):
            return docs
        return list(self._named(" ".join(word for word in words if word not in _ARTICLES)))

    def _named(self, text: str) -> Iterator[int]:
        if text in self.by_path:
            yield self.by_path[text]
        for connectors, rest in self._readings(spelled(text)):
            joined = rest.replace(" ", "")
            for doc in self._between(joined, joined + "\0"):
                if (self.connectors[doc] in connectors if connectors else bool(joined)) or (
                    not connectors and self.names[doc] == text
                ):
                    yield doc

    def _starting(self, words: str, unfinished: bool) -> Iterator[int]:
        for connectors, rest in self._readings(words):
            if joined := rest.replace(" ", ""):
                docs, start = self._between(joined, joined + "\U0010ffff"), rest if unfinished else rest + " "
                found = [doc for doc in docs if self._spelled[doc].startswith(start)]
                yield from (doc for doc in found if not connectors or self.connectors[doc] in connectors)

    def _readings(self, words: str) -> Iterator[tuple[set[str], str]]:
        """The words as a name alone, and as each connector followed by a name."""
        yield set(), words
        parts = words.split()
        for count in range(1, len(parts)):
            if connectors := self._connectors.get("".join(parts[:count])):
                yield connectors, " ".join(parts[count:])

    def _between(self, low: str, high: str) -> Sequence[int]:
        first = bisect_left(self._order, low, key=self._joined)
        return self._order[first : bisect_left(self._order, high, first, key=self._joined)]

    def _joined(self, doc: int) -> str:
        return self._spelled[doc].replace(" ", "")


def _join(name: str) -> str:
    return spelled(name).replace(" ", "")
