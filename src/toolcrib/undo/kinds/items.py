"""Undo of a call that adds items to a collection: remove those, and only those, that were not there before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.listing import Json
from toolcrib.undo.answers import ask, loss_flag, parsed, shown, value_of
from toolcrib.undo.entities import canonical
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
        existing = set(map(canonical, rows(await self._collection(call), self.found)))
        wanted = {canonical(item): item for item in rows(call.arguments, self.adds)}
        return Added([item for key, item in wanted.items() if key not in existing])

    async def capture(self, call: Call) -> Added:
        answer, state = await self._collection(call), await self.glance(call)
        if flag := loss_flag(answer):
            raise NotUndoable(f"{self.reader} marked its answer `{flag}`")
        if attached := attached_to(self.cascade, answer, state.new):
            raise NotUndoable(f"{self.inverse} would also remove {shown(attached[0])}, which exists already")
        for step in steps_for(str(self.inverse), self.arguments, call.arguments, state.new):
            call.require_valid(step)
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
        own = {
            _unordered(record)
            for path in self.adds.values()
            for record in elements(call.arguments, path.split("[]")[0])
        }
        conflicts = tuple(
            Conflict(f"{shown(record)} was added or changed since, and would be lost", (Change(name, None, record),))
            for record in attached_to(self.cascade, answer, present)
            if _unordered(record) not in own
        )
        steps = tuple(steps_for(str(self.inverse), self.arguments, call.arguments, present))
        return Reversal(steps, conflicts, tuple(Change(name, item, None) for item in present))

    async def verify(self, call: Call, state: Added, results: Sequence[Json]) -> list[str]:
        present = among(state.new, rows(await self._collection(call), self.found))
        return [f"{shown(item)} is still there" for item in present]

    def changes(self, arguments: Json, state: Added) -> list[Change]:
        return [Change(collection_name(self.found), None, item) for item in state.new]

    async def _collection(self, call: Call) -> Any:
        return await collection(call, self.reader, self.read, rows(call.arguments, self.adds), self.found)


async def collection(call: Call, reader: str | None, read: Json, items: list[Json], found: Mapping[str, str]) -> Any:
    answer = parsed(await ask(call, reader, read, items=items))
    for path in found.values():
        if not isinstance(at(answer, name := path.partition("[]")[0]), list):
            raise NotUndoable(f"{reader} did not return the list `{name}`")
    return answer


def steps_for(tool: str, template: Json, arguments: Json, items: list[Any]) -> list[Step]:
    """One call for all the items, or one for each where the template has room for only one."""
    sources = {"arguments": arguments, "items": items}
    singly = any(uses(value, "item") and not isinstance(value, list) for value in template.values())
    scopes = [sources | {"item": item} for item in items] if singly or not items else [sources]
    return [Step(tool, fill(template, scope)) for scope in scopes]


def among(items: list[Json], others: list[Json]) -> list[Json]:
    keys = set(map(canonical, others))
    return [item for item in items if canonical(item) in keys]


def attached_to(cascade: Sequence[str], answer: Any, items: list[Json]) -> list[Any]:
    """The records that go when these items are removed."""
    names = {canonical(value) for item in items for value in item.values()}
    records = {}
    for path in cascade:
        collection, _, key = path.partition("[].")
        for record in elements(answer, collection):
            if isinstance(value := at(record, key), str | int) and canonical(value) in names:
                records[canonical(record)] = record
    return list(records.values())


def collection_name(found: Mapping[str, str]) -> str:
    path = max(found.values(), key=lambda path: path.count("[]"))
    return path.rpartition("[]")[0].rpartition(".")[2] or "items"


def _unordered(record: Any) -> str:
    """What an undo has added back to one of its lists comes last there."""
    fields = record.items() if isinstance(record, dict) else [("", record)]
    return canonical(
        {key: sorted(map(canonical, value)) if isinstance(value, list) else value for key, value in fields}
    )
