"""Ranking an index's entries with the catalog's own search."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache

from toolcrib.index.entry import Entry
from toolcrib.index.reader import bundled_index
from toolcrib.listing import Json

_SUGGESTIONS = 3


@dataclass(slots=True)
class Match:
    entry: Entry
    operations: list[str] = field(default_factory=list)


class Ranker:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries

    def rank(self, query: str) -> list[Match]:
        return [Match(entry) for entry in self._entries if entry.mentions(query)]


def installable(query: str, *, exclude: Collection[str] = ()) -> list[Json]:
    matches = [match for match in _bundled_ranker().rank(query) if match.entry.id not in exclude]
    return [{"id": m.entry.id, "command": f"toolcrib add {m.entry.id}"} for m in matches[:_SUGGESTIONS]]


@cache
def _bundled_ranker() -> Ranker:
    return Ranker([entry for entry in bundled_index().entries if entry.active])
