"""Undo by calling the opposite tool: delete what was created, or move back what was moved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.introspection.words import is_identifier
from toolcrib.listing import Json
from toolcrib.undo.answers import change, find, layers, parsed, same, steady, subject_of, value_of
from toolcrib.undo.entities import differences
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import MISSING, at, fill, references, uses


@dataclass(frozen=True, slots=True)
class Made(State):
    result: Json = field(default_factory=dict)
    """What the recipe needs from the call's result, by path."""
    left: Any = None
    """What the reader showed after the call."""
    moved: Any = None
    """What the reader showed at the place that a move leaves."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Inverse(Recipe[Made]):
    kind, state_type = "inverse", Made

    arguments: Json
    read: Json = field(default_factory=dict)
    vacates: Json | None = None
    entity: tuple[str, ...] = ()

    def identity(self, arguments: Json, state: Made) -> Json:
        found: Json = fill(self.read, {"arguments": arguments, "result": state.result})
        return found

    async def capture(self, call: Call) -> Made:
        if not uses(self.arguments, "result"):
            call.require_valid(Step(str(self.inverse), fill(self.arguments, {"arguments": call.arguments})))
        if self.reader and not uses(self.read, "result") and await find(call, self.reader, self.read) is not None:
            raise NotUndoable(f"{self.reader} finds it there already, so {self.inverse} would remove what existed")
        if self.vacates is None:
            return Made(subject=subject_of(call.arguments.get("body", call.arguments)))
        if (moved := await find(call, self.reader, self.vacates)) is None:
            raise NotUndoable(f"{self.reader} does not find what is to be moved")
        return Made(moved=steady(moved), subject=subject_of(None, fill(self.vacates, {"arguments": call.arguments})))

    async def confirm(self, call: Call, state: Made, result: Json) -> Made:
        found = {path: self._reported(result, path) for path in self._result_paths()}
        state = replace(state, result={path: value for path, value in found.items() if value is not MISSING})
        try:
            return replace(state, left=await self._find(call, state))
        except Exception:  # The identity of what was made is worth keeping even if it cannot be read now.
            return state

    async def reversal(self, call: Call, state: Made) -> Reversal:
        arguments = fill(self.arguments, {"arguments": call.arguments, "result": self._result(state)})
        steps = (Step(str(self.inverse), arguments),)
        changes = tuple(Change(each.field, each.after, each.before) for each in self.changes(call.arguments, state))
        if not self.reader:
            return Reversal(steps, changes=changes)
        now = await self._find(call, state)
        at_source = None if self.vacates is None else steady(await find(call, self.reader, self.vacates))
        is_back = at_source is not None and (state.moved is None or same(at_source, state.moved))
        if now is None and (is_back or self.vacates is None):
            return Reversal()
        return Reversal(steps, tuple(self._conflicts(state, now, at_source)), changes)

    def _conflicts(self, state: Made, now: Any, at_source: Any) -> Iterator[Conflict]:
        if now is None:
            reason = "what the call moved is no longer where it was put"
            yield Conflict(reason, remedy="Move it back there, and undo again.", gone=True)
        elif at_source is not None:
            yield Conflict("something else is now where it came from", remedy="Move that away, and undo again.")
        elif state.left is not None and not same(now, state.left):
            reason = f"{self.reader} shows that it has changed since the call"
            yield Conflict(reason, differences(state.left, now))

    async def verify(self, call: Call, state: Made, results: Sequence[Json]) -> list[str]:
        faults = []
        if await self._find(call, state) is not None:
            faults.append(f"{self.reader} still finds what the call made")
        if self.vacates is not None and await find(call, self.reader, self.vacates) is None:
            faults.append(f"{self.reader} does not find it where it came from")
        return faults

    def changes(self, arguments: Json, state: Made) -> list[Change]:
        if self.vacates is None:
            return [change(name, None, value) for name, value in arguments.items()]
        source, target = (fill(template, {"arguments": arguments}) for template in (self.vacates, self.read))
        return [change(name, source.get(name), value) for name, value in target.items() if source.get(name) != value]

    async def _find(self, call: Call, state: Made) -> Any:
        return steady(await find(call, self.reader, self.read, result=self._result(state))) if self.reader else None

    def _result_paths(self) -> list[str]:
        return [path for source, path in references([self.arguments, self.read]) if source == "result"]

    def _result(self, state: Made) -> Any:
        if lacking := [path for path in self._result_paths() if path not in state.result]:
            raise NotUndoable(f"{self.inverse} needs `{lacking[0]}` from the call's result, and none was recorded")
        return state.result.get("", state.result)  # The empty path is `$result` itself.

    def _reported(self, result: Json, path: str) -> Any:
        """A value from the call's result, where a new thing's `ticket_id` is often just its `id`."""
        if not path:
            return result["structuredContent"] if "structuredContent" in result else parsed(value_of(result))
        found = layers(value_of(result), self.entity)
        places = [(layer, path) for layer in reversed(found)]
        if "." not in path and is_identifier(path) and path.lower().endswith("id"):
            places.append((found[-1], "id"))
        values = (at(layer, place) for layer, place in places)
        return next((value for value in values if value is not MISSING and value is not None), MISSING)
