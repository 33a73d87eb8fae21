"""Ranking an index's entries with the catalog's own search."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from toolcrib.catalog import Catalog, Service, Tool
from toolcrib.catalog.names import identifier
from toolcrib.catalog.search import MAX_RESULTS
from toolcrib.catalog.words import runs, stem, words_of
from toolcrib.index.entry import SERVER_NAME_KEY, Entry
from toolcrib.index.reader import bundled_index
from toolcrib.listing import Json, ToolSpec
from toolcrib.policy.verdict import Verdict

_MOST_RANKED = 1_000
_OPERATIONS_NAMED = 10
_LEAST_COVERAGE = 0.5
_UNSCANNED = Verdict("gated", "It is not installed.")


@dataclass(slots=True)
class Match:
    entry: Entry
    operations: list[str] = field(default_factory=list)
    """The ids of those that matched, best first."""


def rank(entries: Sequence[Entry], query: str) -> list[Match]:
    """The entries that the catalog's search finds, and those that a plain one does, best first."""
    asked = _terms(query)
    found = _search(entries if len(entries) <= _MOST_RANKED else _shortlist(entries, asked), query)
    ranked = {id(match.entry) for match in found}
    found += [Match(entry) for entry in entries if id(entry) not in ranked and entry.mentions(query)]
    # A word that no other entry has among its keywords, such as a vendor's name, says which server is meant.
    owners = Counter(keyword for entry in entries for keyword in _keywords_within(entry, asked))

    def standing(match: Match) -> tuple[bool, ...]:
        entry = match.entry
        keywords, share = _keywords_within(entry, asked), _coverage(entry, asked)
        is_named = _terms(entry.id) <= asked and any(owners[keyword] == 1 for keyword in keywords)
        return (
            _terms(entry.id) == asked,
            is_named and share >= _LEAST_COVERAGE,
            asked in keywords,
            # Whole words come before parts of them: `postgres` is not `post`.
            share > 0,
        )

    return sorted(found, key=standing, reverse=True)


def good_matches(query: str, is_wanted: Callable[[Entry], bool]) -> list[Match]:
    """The bundled entries that a query is plainly about, best first."""
    asked = _terms(query)
    about = [entry for entry in bundled_index().entries if entry.active and _keywords_within(entry, asked)]
    # Only after a keyword do operations count: alone they would fit too many queries.
    shares = [_coverage(entry, asked) for entry in about]
    needed = max([_LEAST_COVERAGE, *shares])
    fitting = [entry for entry, share in zip(about, shares, strict=True) if share >= needed and is_wanted(entry)]
    return rank(fitting, query) if fitting else []


def _search(entries: Sequence[Entry], query: str) -> list[Match]:
    """Each entry is a connector with a tool for each operation, and one more that stands for the entry itself."""
    owners: dict[str, tuple[int, str | None]] = {}
    services = []
    for position, entry in enumerate(entries):
        # Entries may share an id.
        namespace = f"{identifier(entry.id)}_{position}"
        definitions: dict[str | None, Json] = {None: {"name": entry.id, "description": _about(entry)}}
        definitions |= {operation["id"]: entry.details(operation["id"]) for operation in entry.operations}
        tools = []
        for number, (operation, definition) in enumerate(definitions.items()):
            path = f"{namespace}._{number}"
            owners[path] = position, operation
            tools.append(Tool(path, namespace, ToolSpec(definition), _UNSCANNED))
        services.append(Service(namespace, namespace, tuple(tools)))
    matches: dict[int, Match] = {}
    for hit in Catalog(services).search(query, MAX_RESULTS).results:
        position, operation = owners[hit.path]
        match = matches.setdefault(position, Match(entries[position]))
        if operation and len(match.operations) < _OPERATIONS_NAMED:
            match.operations.append(operation)
    return list(matches.values())


def _shortlist(entries: Sequence[Entry], asked: frozenset[str]) -> list[Entry]:
    """Of a registry's many entries, those that hold the query's rarest terms. To index them all takes seconds."""
    texts = [_about(entry).casefold() for entry in entries]
    scores: Counter[int] = Counter()
    for term in asked:
        holders = [position for position, text in enumerate(texts) if term in text]
        scores.update(dict.fromkeys(holders, len(entries) // max(len(holders), 1)))
    return [entries[position] for position in heapq.nlargest(_MOST_RANKED, sorted(scores), key=scores.__getitem__)]


def _about(entry: Entry) -> str:
    server_name = str(entry.data.get(SERVER_NAME_KEY, ""))
    return " ".join([f"{entry.title}: {entry.description}", *entry.keywords, entry.name, server_name])


def _keywords_within(entry: Entry, asked: frozenset[str]) -> set[frozenset[str]]:
    return {terms for keyword in entry.keywords if (terms := _terms(keyword)) and terms <= asked}


def _coverage(entry: Entry, asked: frozenset[str]) -> float:
    """The share of a query's terms that are somewhere in an entry."""
    text = " ".join([_about(entry), entry.id, *(operation["id"] for operation in entry.operations)])
    return len(asked & _terms(text)) / max(len(asked), 1)


def _terms(text: str) -> frozenset[str]:
    return frozenset(term for run in runs(text) for term in _terms_of_run(run))


@lru_cache(maxsize=8192)
def _terms_of_run(run: str) -> tuple[str, ...]:
    """`GitLab` is one name however it is written, and `getPage` is two words."""
    return tuple(map(stem, words_of(run.lower() if run[0].isupper() else run)))
