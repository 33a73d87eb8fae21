"""Which hits of a caller's searches were then called. It is noted in memory, and saved by the gateway's upkeep."""

import contextlib
import copy
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from toolcrib.catalog.learning import Experience, Lesson
from toolcrib.errors import StoreError
from toolcrib.store import Store, searches
from toolcrib.store.searches import FOLLOW_SECONDS, MOST_KEPT, Search
from toolcrib.store.vault import Vault

MOST_HITS = 50
FADE = 0.7
"""What earlier choices keep of their weight at each new one, so that a habit can change."""
_OPEN_SEARCHES = 8
_FRESH_SECONDS = 1
_OVERLAP_SECONDS = 5
"""Another process may commit a row a little after the time that it gave it."""

Scope = tuple[str | None, ...]
"""Who searches, and among which tools. Nothing that is learned leaves it."""


@dataclass(slots=True)
class _Memory:
    key: str
    searches: dict[str, Search] = field(default_factory=dict)
    unsaved: set[str] = field(default_factory=set)
    calls: dict[str, float] = field(default_factory=dict)
    """When each path was called, until it has been matched with the searches."""
    loaded: float = 0


class Usage:
    def __init__(self, store: Store, vault: Vault) -> None:
        self._store, self._vault = store, vault
        self._memories: dict[Scope, _Memory] = {}

    async def experience(self, scope: Scope) -> Experience:
        memory = self._memory(scope)
        if time.time() - memory.loaded > _FRESH_SECONDS:
            with contextlib.suppress(StoreError):
                await self._load(memory)
        _credit_calls(memory)
        lessons = [Lesson(each.terms, each.calls) for each in memory.searches.values() if each.calls]
        return Experience(lessons, lambda term: self._vault.keyed_hash(f"{memory.key} {term}")[:10])

    def searched(self, scope: Scope, terms: Mapping[str, float], hits: Sequence[str]) -> None:
        if terms and hits:
            memory, id = self._memory(scope), self._vault.keyed_hash(" ".join(sorted(terms)))[:20]
            known = memory.searches.get(id)
            memory.searches[id] = Search(
                id, dict(terms), time.time(), list(hits[:MOST_HITS]), known.calls if known else {}
            )
            memory.unsaved.add(id)

    def called(self, scope: Scope, path: str) -> None:
        self._memory(scope).calls[path] = time.time()

    async def save(self) -> None:
        for scope, memory in list(self._memories.items()):
            if memory.calls:
                await self._load(memory)  # The search may have been another process's, as in a shell.
                _credit_calls(memory)
            if memory.unsaved:
                changed = [copy.deepcopy(memory.searches[id]) for id in memory.unsaved]
                await self._store.write(searches.save, memory.key, changed)
                memory.unsaved -= {each.id for each in changed if memory.searches[each.id] == each}
                _forget_oldest(memory)
            elif not memory.calls and time.time() - memory.loaded > FOLLOW_SECONDS:
                self._memories.pop(scope, None)

    def _memory(self, scope: Scope) -> _Memory:
        if scope not in self._memories:
            self._memories[scope] = _Memory(self._vault.keyed_hash(json.dumps(scope))[:32])
        return self._memories[scope]

    async def _load(self, memory: _Memory) -> None:
        now = time.time()
        for search in await self._store.read(searches.since, memory.key, memory.loaded - _OVERLAP_SECONDS):
            if search.id not in memory.unsaved:
                memory.searches[search.id] = search
        memory.loaded = now


def _credit_calls(memory: _Memory) -> None:
    """A call follows from the recent search that ranked its tool best, and counts once however often it is made."""
    calls, memory.calls = memory.calls, {}
    recent = nlargest(_OPEN_SEARCHES, memory.searches.values(), key=lambda each: each.searched) if calls else []
    for path, moment in calls.items():
        before = [each for each in recent if 0 <= moment - each.searched <= FOLLOW_SECONDS and path in each.hits]
        if before and path not in (search := min(before, key=lambda each: each.hits.index(path))).credited:
            search.credited.append(path)
            faded = {other: round(weight * FADE, 3) for other, weight in search.calls.items() if weight > 0.05}
            search.calls = faded | {path: faded.get(path, 0) + 1}
            memory.unsaved.add(search.id)


def _forget_oldest(memory: _Memory) -> None:
    if len(memory.searches) > MOST_KEPT + _OPEN_SEARCHES:
        known = memory.searches.values()
        lessons = nlargest(MOST_KEPT, (each for each in known if each.calls), key=lambda each: each.searched)
        recent = nlargest(_OPEN_SEARCHES, known, key=lambda each: each.searched)
        kept = {each.id for each in (*lessons, *recent)} | memory.unsaved
        memory.searches = {id: memory.searches[id] for id in kept}
