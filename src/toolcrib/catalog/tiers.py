"""Where a query names a tool, how exactly it does so outranks relevance."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise

from toolcrib.catalog.fields import MAX_DESCRIPTION, Entry, connector_of, is_deprecated, name_of, path_of
from toolcrib.catalog.model import Tool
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


class Names:
    """The entries by name, in any spelling."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._spelled = [spelled(name_of(entry)) for entry in entries]
        self._order = array("I", sorted(range(len(entries)), key=self._joined))
        self._paths = [path_of(entry) for entry in entries]
        self._connectors: dict[str, set[str]] = {}
        for name, namespace in {(connector_of(each), path_of(each).partition(".")[0]) for each in entries}:
            for spelling in (name,) if name == "snippet" else (name, namespace):
                self._connectors.setdefault(_join(spelling), set()).add(name)
        self.deprecated = {
            doc: self._replacement(entry)
            for doc, entry in enumerate(entries)
            if isinstance(entry, Tool) and is_deprecated(entry)
        }
        """The deprecated tools, each with the tool that its description names in its place."""

    def tiers(self, query: str, *, unfinished: bool) -> dict[int, Tier]:
        """The entries that the query names or begins to name. If `unfinished`, it may stop in mid-word."""
        tiers: dict[int, Tier] = {}
        short = len(query) <= _LONGEST_NAME
        if short:
            tiers = dict.fromkeys(self._starting(spelled(query), unfinished), Tier.NAME_START)
        for token in identifiers(query):
            tiers |= dict.fromkeys(self._named(token), Tier.MENTIONED)
        for doc in self._named_loosely(query) if short else ():
            entry = self._entries[doc]
            spellings = (path_of(entry), name_of(entry), f"{connector_of(entry)}.{name_of(entry)}")
            tiers[doc] = Tier.VERBATIM if query in spellings else Tier.NAME
        return tiers

    def has_phrase(self, doc: int, phrase: str) -> bool:
        return f" {phrase} " in f" {self._spelled[doc]} "

    def _named_loosely(self, query: str) -> list[int]:
        """Names leave out articles, so "read a file" names `read_file` where nothing has that very name."""
        if (docs := list(self._named(query))) or _ARTICLES.isdisjoint(words := query.lower().split()):
            return docs
        return list(self._named(" ".join(word for word in words if word not in _ARTICLES)))

    def _named(self, text: str) -> Iterator[int]:
        position = bisect_left(self._paths, text)
        if self._paths[position : position + 1] == [text]:
            yield position
        for connectors, rest in self._readings(spelled(text)):
            joined = rest.replace(" ", "")
            for doc in self._between(joined, joined + "\0"):
                if (connector_of(self._entries[doc]) in connectors if connectors else bool(joined)) or (
                    not connectors and name_of(self._entries[doc]) == text
                ):
                    yield doc

    def _starting(self, words: str, unfinished: bool) -> Iterator[int]:
        for connectors, rest in self._readings(words):
            if joined := rest.replace(" ", ""):
                docs, start = self._between(joined, joined + "\U0010ffff"), rest if unfinished else rest + " "
                found = [doc for doc in docs if self._spelled[doc].startswith(start)]
                yield from (doc for doc in found if not connectors or connector_of(self._entries[doc]) in connectors)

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

    def _replacement(self, tool: Tool) -> int | None:
        text = tool.description[:MAX_DESCRIPTION]
        words = text[max(text.lower().find("deprecated"), 0) :].split()
        offered = [word for before, word in pairwise(words) if before.lower() in ("use", "by", "of")]
        for token in (*identifiers(" ".join(words)), *offered):
            for doc in self._named(token):
                if (other := self._entries[doc]) is not tool and connector_of(other) == tool.connector:
                    return doc
        return None


def _join(name: str) -> str:
    return spelled(name).replace(" ", "")
