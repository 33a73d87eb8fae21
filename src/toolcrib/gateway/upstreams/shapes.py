"""Result shapes, learned from the results seen."""

from collections import Counter
from typing import Any

from toolcrib.catalog.shapes import infer_shape, merge_shapes
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.store import Store, listings

# The first results of a tool teach the most; after those, a sample keeps the cost off its calls.
_FIRST = 8
_THEN_EVERY = 32


class Shapes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen: Counter[tuple[str, str]] = Counter()
        self._unsaved: dict[tuple[str, str], Json] = {}

    def observe(self, entry: Entry, value: Any) -> None:
        key = entry.link.fingerprint, entry.tool.path
        self._seen[key] += 1
        if self._seen[key] <= _FIRST or self._seen[key] % _THEN_EVERY == 0:
            shape = infer_shape(value)
            self._unsaved[key] = merge_shapes(self._unsaved[key], shape) if key in self._unsaved else shape

    async def of(self, fingerprint: str) -> dict[str, Json]:
        """By path, for one connector."""
        await self.save()
        return await self._store.read(listings.shapes_of, fingerprint)

    async def save(self) -> None:
        if self._unsaved:
            learned, self._unsaved = self._unsaved, {}
            await self._store.write(listings.save_shapes, learned)
