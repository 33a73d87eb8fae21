"""Undo by the opposite call with the same arguments: unpin after pin, or follow again after unfollow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from toolcrib.introspection.fields import is_counter, is_sensitive
from toolcrib.introspection.words import quoted
from toolcrib.listing import Json
from toolcrib.undo.answers import Unreadable, ask, contrasted, layers, same, subject_of
from toolcrib.undo.entities import essence
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import MISSING, at, fill

_PRESENT = "present"


@dataclass(frozen=True, slots=True)
class Toggled(State):
    before: Json
    """After the call is confirmed, only the fields that it changed."""
    left: Json | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Toggle(Recipe[Toggled]):
    kind, state_type = "toggle", Toggled

    read: Json
    arguments: Json
    entity: tuple[str, ...] = ()
    presence: bool = False
    """The reader finds something only while it is switched on. Otherwise it gets the entity that has the switch."""
    extras: tuple[str, ...] = ()
    """What else the call can set."""
    unshown: tuple[str, ...] = ()
    """What else the opposite call can set."""

    def identity(self, arguments: Json, state: Toggled) -> Json:
        found: Json = fill(self.read, {"arguments": arguments})
        return found

    async def glance(self, call: Call) -> Toggled:
        view = await self._view(call)
        return Toggled(view, subject=subject_of(view, fill(self.read, {"arguments": call.arguments})))

    async def capture(self, call: Call) -> Toggled:
        state = await self.glance(call)
        if state.before.get(_PRESENT) and (
            given := [name for name in self.extras if at(call.arguments, name) is not MISSING]
        ):
            raise NotUndoable(f"it is there already, and {self.reader} does not show what {quoted(given)} changes")
        if vital := [name for name in self.unshown if is_sensitive(name)]:
            raise NotUndoable(f"{self.reader} does not show its {quoted(vital)}")
        call.require_valid(self._step(call))
        return state

    async def confirm(self, call: Call, state: Toggled, result: Json) -> Toggled:
        return self._settled(state, await self._view(call))

    def _settled(self, state: Toggled, now: Json) -> Toggled:
        if state.left is not None:
            return state
        names = [
            name
            for name in state.before | now
            if not is_counter(name) and not same(state.before.get(name), now.get(name))
        ]
        before, left = ({name: view.get(name) for name in names} for view in (state.before, now))
        blind = None if names or self.presence else f"{self.reader} showed no change, so it could not show an undo"
        return replace(state, before=before, left=left, shortfall=blind)

    async def reversal(self, call: Call, state: Toggled) -> Reversal:
        now = await self._view(call)
        state = self._settled(state, now)
        if state.shortfall:
            raise NotUndoable(state.shortfall)
        changes = tuple(
            Change(name, now.get(name), was) for name, was in state.before.items() if not same(now.get(name), was)
        )
        conflicts = tuple(
            Conflict(f"`{each.field}` has changed since the call", (Change(each.field, left, each.before),))
            for each in changes
            if not same(left := (state.left or {}).get(each.field), each.before)
        )
        return Reversal((self._step(call),), conflicts, changes) if changes else Reversal()

    async def verify(self, call: Call, state: Toggled, results: Sequence[Json]) -> list[str]:
        now = await self._view(call)
        return [
            "`{}` is {}, and was {}".format(name, *contrasted(now.get(name), was))
            for name, was in self._settled(state, now).before.items()
            if not same(now.get(name), was)
        ]

    def changes(self, arguments: Json, state: Toggled) -> list[Change]:
        return [Change(name, state.before[name], value) for name, value in (state.left or {}).items()]

    def _step(self, call: Call) -> Step:
        return Step(str(self.inverse), fill(self.arguments, {"arguments": call.arguments}))

    async def _view(self, call: Call) -> Json:
        try:
            entity: Any = essence(layers(await ask(call, self.reader, self.read), self.entity)[-1])
        except Unreadable as error:
            if error.absent and self.presence:
                return {_PRESENT: False}
            raise
        fields = entity if isinstance(entity, dict) else {} if entity is None else {"value": entity}
        return fields | {_PRESENT: True} if self.presence else fields
