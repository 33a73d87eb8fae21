"""Undo of a call that adds items to a collection: remove those, and only those, that were not there before."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.listing import Json
from toolcrib.undo.answers import ask, loss_flag, parsed, shown, value_of
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import at, elements, fill, rows, uses


@dataclass(frozen=True, slots=True)
class Added(State):
    new: list[Json]


@dataclass(frozen=True, slots=True, kw_only=True)
class Items(Recipe[Added]):
    kind, state_type = "items", Added

    read: Json
    arguments: Json
    adds: dict[str, str]
    found: dict[str, str]
    reported: dict[str, str] = field(default_factory=dict)
    cascade: tuple[str, ...] = ()
    entity: tuple[str, ...] = ()

    async def glance(self, call: Call) -> Added:
        existing = set(map(_key, rows(await self._collection(call), self.found)))
        wanted = {_key(item): item for item in rows(call.arguments, self.adds)}
        return Added([item for key, item in wanted.items() if key not in existing])

    async def capture(self, call: Call) -> Added:
        answer, state = await self._collection(call), await self.glance(call)
        if flag := loss_flag(answer):
            raise NotUndoable(f"{self.reader} marked its answer `{flag}`")
        if attached := attached_to(self.cascade, answer, state.new):
            raise NotUndoable(f"{self.inverse} would also remove {shown(attached[0])}, which exists already")
        return state

    async def confirm(self, call: Call, state: Added, result: Json) -> Added:
        if not self.reported:
            return state
        # Someone else may have added an item between our read and the call.
        return replace(state, new=among(state.new, rows(parsed(value_of(result)), self.reported)))

    async def reversal(self, call: Call, state: Added) -> Reversal:
        answer, name = await self._collection(call), collection_name(self.found)
        present = among(state.new, rows(answer, self.found))
        if not present:
            return Reversal()
        own = {_key(record) for path in self.adds.values() for record in elements(call.arguments, path.split("[]")[0])}
        conflicts = tuple(
            Conflict(f"{shown(record)} was added or changed since, and would be lost", (Change(name, None, record),))
            for record in attached_to(self.cascade, answer, present)
            if _key(record) not in own
        )
        sources = {"arguments": call.arguments, "items": present}
        singly = any(uses(value, "item") and not isinstance(value, list) for value in self.arguments.values())
        scopes = [sources | {"item": item} for item in present] if singly else [sources]
        steps = tuple(Step(str(self.inverse), fill(self.arguments, scope)) for scope in scopes)
        return Reversal(steps, conflicts, tuple(Change(name, item, None) for item in present))

    async def verify(self, call: Call, state: Added, results: Sequence[Json]) -> list[str]:
        present = among(state.new, rows(await self._collection(call), self.found))
        return [f"{shown(item)} is still there" for item in present]

    def changes(self, arguments: Json, state: Added) -> list[Change]:
        return [Change(collection_name(self.found), None, item) for item in state.new]

    async def _collection(self, call: Call) -> Any:
        answer = parsed(await ask(call, self.reader, self.read, items=rows(call.arguments, self.adds)))
        for path in self.found.values():
            if not isinstance(at(answer, collection := path.partition("[]")[0]), list):
                raise NotUndoable(f"{self.reader} did not return the list `{collection}`")
        return answer


def among(items: list[Json], others: list[Json]) -> list[Json]:
    keys = set(map(_key, others))
    return [item for item in items if _key(item) in keys]


def attached_to(cascade: Sequence[str], answer: Any, items: list[Json]) -> list[Any]:
    """The records that go when these items are removed."""
    names = {_key(value) for item in items for value in item.values()}
    records = {}
    for path in cascade:
        collection, _, key = path.partition("[].")
        for record in elements(answer, collection):
            if isinstance(value := at(record, key), str | int) and _key(value) in names:
                records[_key(record)] = record
    return list(records.values())


def collection_name(found: Mapping[str, str]) -> str:
    path = max(found.values(), key=lambda path: path.count("[]"))
    return path.rpartition("[]")[0].rpartition(".")[2] or "items"


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
