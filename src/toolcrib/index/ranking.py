"""Ranking an index's entries with the catalog's own search."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache

from toolcrib.catalog import Catalog, Service, Tool
from toolcrib.catalog.catalog import MAX_RESULTS
from toolcrib.catalog.names import identifier
from toolcrib.catalog.words import runs, stem, words_of
from toolcrib.index.entry import Entry
from toolcrib.index.reader import bundled_index
from toolcrib.listing import Json, ToolSpec
from toolcrib.policy.verdict import Verdict

_OPERATIONS_NAMED = 10
_LEAST_COVERAGE = 0.5
_UNSCANNED = Verdict("gated", "It is not installed.")


@dataclass(slots=True)
class Match:
    entry: Entry
    operations: list[str] = field(default_factory=list)
    """The ids of those that matched, best first."""


class Ranker:
    """Each entry is a connector with a tool for each operation, and one more that stands for the entry itself."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._owners: dict[str, tuple[int, str | None]] = {}
        self._catalog = Catalog([self._service(position, entry) for position, entry in enumerate(entries)])

    def rank(self, query: str) -> list[Match]:
        """Entries by their best hit, and then any others that a plain search finds."""
        matches: dict[int, Match] = {}
        for hit in self._catalog.search(query, MAX_RESULTS).results:
            position, operation = self._owners[hit.path]
            match = matches.setdefault(position, Match(self._entries[position]))
            if operation and len(match.operations) < _OPERATIONS_NAMED:
                match.operations.append(operation)
        unranked = (entry for position, entry in enumerate(self._entries) if position not in matches)
        return [*matches.values(), *(Match(entry) for entry in unranked if entry.mentions(query))]

    def _service(self, position: int, entry: Entry) -> Service:
        # Entries may share an id.
        namespace = f"{identifier(entry.id)}_{position}"
        about = " ".join([f"{entry.title}: {entry.description}", *entry.keywords, entry.name])
        definitions: dict[str | None, Json] = {None: {"name": entry.id, "description": about}}
        definitions |= {operation["id"]: entry.details(operation["id"]) for operation in entry.operations}
        tools = []
        for number, (operation, definition) in enumerate(definitions.items()):
            path = f"{namespace}._{number}"
            self._owners[path] = position, operation
            tools.append(Tool(path, namespace, ToolSpec(definition), _UNSCANNED))
        return Service(namespace, namespace, tuple(tools))


def good_matches(query: str, exclude: Collection[str]) -> list[Match]:
    """The bundled entries that a query is plainly about, best first."""
    asked = _terms(query)
    coverage = {entry.id: _coverage(entry, asked) for entry in bundled_index().entries if entry.active}
    needed = max(_LEAST_COVERAGE, *coverage.values())
    fitting = {name for name, share in coverage.items() if share >= needed and name not in exclude}
    return [match for match in _bundled_ranker().rank(query) if match.entry.id in fitting] if fitting else []


def _coverage(entry: Entry, asked: frozenset[str]) -> float:
    """The share of a query's terms in an entry, if one is a keyword: operations alone would fit too many queries."""
    keywords = [_terms(keyword) for keyword in entry.keywords]
    if not any(keyword and keyword <= asked for keyword in keywords):
        return 0
    text = " ".join([entry.title, entry.description, *(operation["id"] for operation in entry.operations)])
    return len(asked & _terms(text).union(*keywords)) / len(asked)


def _terms(text: str) -> frozenset[str]:
    return frozenset(stem(word) for run in runs(text) for word in words_of(run))


@cache
def _bundled_ranker() -> Ranker:
    return Ranker([entry for entry in bundled_index().entries if entry.active])
