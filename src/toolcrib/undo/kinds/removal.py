"""Undo of a call that removes items from a collection: add back those that were there, and what went with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.listing import Json
from toolcrib.undo.answers import loss_flag, shown
from toolcrib.undo.entities import canonical
from toolcrib.undo.kinds.items import among, attached_to, collection, collection_name, steps_for
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import elements, rows


@dataclass(frozen=True, slots=True)
class Removed(State):
    items: list[Json]
    records: dict[str, list[Any]] = field(default_factory=dict)
    """What goes with the items, by its list in the reader's answer."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Removal(Recipe[Removed]):
    kind, state_type = "removal", Removed

    read: Json
    removes: dict[str, str]
    found: dict[str, str]
    arguments: Json = field(default_factory=dict)
    cascade: tuple[str, ...] = ()
    restores: Mapping[str, Json] = field(default_factory=dict)
    """For each list that `cascade` names, the `inverse` and `arguments` that add its records back."""
    entity: tuple[str, ...] = ()

    @property
    def tools(self) -> set[str]:
        return {
            name for name in (self.reader, self.inverse, *(way["inverse"] for way in self.restores.values())) if name
        }

    async def glance(self, call: Call) -> Removed:
        answer, named = await self._collection(call), rows(call.arguments, self.removes)
        records = {
            name: attached_to([path for path in self.cascade if path.startswith(f"{name}[]")], answer, named)
            for name in self.restores
        }
        return Removed([] if records else among(rows(answer, self.found), named), records)

    async def capture(self, call: Call) -> Removed:
        if flag := loss_flag(await self._collection(call)):
            raise NotUndoable(f"{self.reader} marked its answer `{flag}`")
        state = await self.glance(call)
        for step in self._steps(call, state):
            call.require_valid(step)
        return state

    async def reversal(self, call: Call, state: Removed) -> Reversal:
        answer = await self._collection(call)
        lacking, name = self._lacking(state, answer), collection_name(self.found)
        keys = rows({name: lacking.records.get(name, [])}, self.found)
        conflicts = tuple(
            Conflict(
                f"{shown(record)} has taken its place", (Change(name, None, record),), "Remove that, and undo again."
            )
            for record in attached_to(list(self.found.values()), answer, keys)
        )
        changes = tuple(Change(each.field, None, each.before) for each in self.changes(call.arguments, lacking))
        return Reversal(tuple(self._steps(call, lacking)), conflicts, changes)

    async def verify(self, call: Call, state: Removed, results: Sequence[Json]) -> list[str]:
        return [f"{shown(each)} is not back" for each in _all_of(self._lacking(state, await self._collection(call)))]

    def changes(self, arguments: Json, state: Removed) -> list[Change]:
        return [Change(collection_name(self.found), going, None)] if (going := _all_of(state)) else []

    def _lacking(self, state: Removed, answer: Any) -> Removed:
        records = {name: _not_among(going, elements(answer, name)) for name, going in state.records.items()}
        return replace(state, items=_not_among(state.items, rows(answer, self.found)), records=records)

    def _steps(self, call: Call, state: Removed) -> Iterator[Step]:
        yield from steps_for(str(self.inverse), self.arguments, call.arguments, state.items)
        for name, way in self.restores.items():
            yield from steps_for(way["inverse"], way["arguments"], call.arguments, state.records[name])

    async def _collection(self, call: Call) -> Any:
        return await collection(call, self.reader, self.read, rows(call.arguments, self.removes), self.found)


def _all_of(state: Removed) -> list[Any]:
    return [*state.items, *(record for records in state.records.values() for record in records)]


def _not_among(items: list[Any], others: list[Any]) -> list[Any]:
    keys = set(map(canonical, others))
    return [item for item in items if canonical(item) not in keys]
