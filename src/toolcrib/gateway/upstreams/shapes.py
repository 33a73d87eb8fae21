"""Result shapes, learned from the results seen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from toolcrib.catalog.shapes import infer_shape, merge_shapes
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.store import Store, listings

# The first results of a tool teach the most; after those, a sample keeps the cost off its calls.
_FIRST = 8
_THEN_EVERY = 32
_MOST_LEFT_OUT = 12
_LEFT_OUT = " left out "
"""Between a tool's path and a thing that its values have left out, in the key under which that is remembered."""


def left_out_of(shapes: Mapping[str, Json], path: str) -> list[str]:
    return [key.partition(_LEFT_OUT)[2] for key in shapes if key.startswith(path + _LEFT_OUT)][:_MOST_LEFT_OUT]


class Shapes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen: Counter[tuple[str, str]] = Counter()
        self._unsaved: dict[tuple[str, str], Json] = {}

    def observe(self, entry: Entry, value: Any, left_out: Sequence[str] = ()) -> None:
        """`left_out` names the types of block, and the headers, that the value lacks."""
        for name in left_out[:_MOST_LEFT_OUT]:
            lack = entry.link.rootless_fingerprint, f"{entry.tool.path}{_LEFT_OUT}{name[:100]}"
            if lack not in self._seen:
                self._seen[lack], self._unsaved[lack] = 1, infer_shape(None)
        key = entry.link.rootless_fingerprint, entry.tool.path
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
