"""Undo of adding to a set, or removing from it, such as an issue's labels: compare the set before and after."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.introspection.fields import is_sensitive
from toolcrib.introspection.words import quoted
from toolcrib.listing import Json
from toolcrib.undo.answers import shown, subject_of
from toolcrib.undo.entities import (
    ANYTHING,
    Takes,
    differences,
    essence,
    is_scalar,
    loose,
    named_values,
    reference_keys,
    scalars,
)
from toolcrib.undo.kinds.fields import key_that_holds
from toolcrib.undo.lists import Lister, key_of
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import MISSING, at, fill, put, references


@dataclass(frozen=True, slots=True)
class Slot:
    """How one tool is told which members are meant."""

    tool: str
    arguments: Json
    path: str | None = None
    """The argument that names them. With none, `arguments` repeats the call's own."""
    takes: Takes = ANYTHING
    extras: tuple[str, ...] = ()
    """What else it can set on a member, such as a role."""


@dataclass(frozen=True, slots=True)
class Membership(State):
    before: list[Any] | None = None
    """The whole set, kept only until the call is confirmed."""
    gained: list[Any] = field(default_factory=list)
    lost: list[Any] = field(default_factory=list)
    unseen: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Members(Recipe[Membership]):
    kind, state_type = "members", Membership

    members: Lister
    adder: Slot
    remover: Slot
    names: str | None = None
    """The call's argument that names members. With none, it is all that the reader is not given."""

    @property
    def tools(self) -> set[str]:
        return {self.members.tool, self.adder.tool, self.remover.tool}

    @property
    def adds(self) -> bool:
        return self.inverse == self.remover.tool

    def identity(self, arguments: Json, state: Membership) -> Json:
        found: Json = fill(self.members.read, {"arguments": arguments})
        return found

    async def glance(self, call: Call) -> Membership:
        before = await self.members.whole(call)
        lost = [] if self.adds else self._meant(call.arguments, before) if self._named(call.arguments) else before
        return Membership(before, lost=lost)

    async def capture(self, call: Call) -> Membership:
        state = await self.glance(call)
        before, extras = state.before or [], self.adder.extras
        if (
            self.adds
            and self._meant(call.arguments, before)
            and any(at(call.arguments, name) is not MISSING for name in extras)
        ):
            raise NotUndoable(f"it is there already, and the call may change its {quoted(extras)}")
        if state.lost and (
            vital := [
                name for name in extras if is_sensitive(name) and at(state.lost[0], name.rpartition(".")[2]) is MISSING
            ]
        ):
            raise NotUndoable(f"{self.reader} does not show its {quoted(vital)}")
        # What the set holds now shows whether its members can be named to the other tool.
        slot, sample = (self.remover, before[:1]) if self.adds else (self.adder, state.lost)
        for step in self._steps(call.arguments, slot, sample):
            call.require_valid(step)
        return state

    async def confirm(self, call: Call, state: Membership, result: Json) -> Membership:
        return self._settled(call.arguments, state, await self.members.whole(call))

    def _settled(self, arguments: Json, state: Membership, after: list[Any]) -> Membership:
        if state.before is None:
            return state
        gained, lost = _without(after, state.before) if self.adds else [], _without(state.before, after)
        # Someone else may have changed the set between our two reads.
        gained = self._meant(arguments, gained) or (gained if self.names is None else [])
        lost = lost if self.adds else self._meant(arguments, lost) or lost
        unseen = not (gained or lost) and self.adds and not self._meant(arguments, after)
        return replace(state, before=None, gained=gained, lost=lost, unseen=unseen)

    async def reversal(self, call: Call, state: Membership) -> Reversal:
        now = await self.members.whole(call)
        state, present = self._settled(call.arguments, state, now), {key_of(item): item for item in now}
        going, coming = [item for item in state.gained if key_of(item) in present], _without(state.lost, now)
        steps = [*self._steps(call.arguments, self.remover, going), *self._steps(call.arguments, self.adder, coming)]
        changes = [
            *(Change(self._field, _brief(item), None) for item in going),
            *(Change(self._field, None, _brief(item)) for item in coming),
        ]
        conflicts = [
            Conflict(f"{shown(_brief(item))} has changed since it was added", others)
            for item in going
            if self.adder.extras and (others := differences(essence(item), essence(present[key_of(item)])))
        ]
        return Reversal(tuple(steps), tuple(conflicts), tuple(changes))

    async def verify(self, call: Call, state: Membership, results: Sequence[Json]) -> list[str]:
        now = await self.members.whole(call)
        state, present = self._settled(call.arguments, state, now), {key_of(item): item for item in now}
        faults = [f"{shown(_brief(item))} is still there" for item in state.gained if key_of(item) in present]
        for item in state.lost:
            if key_of(item) not in present:
                faults.append(f"{shown(_brief(item))} is not back")
            elif self.adder.extras and differences(essence(item), essence(present[key_of(item)])):
                faults.append(f"{shown(_brief(item))} is back, but not as it was")
        return faults + [f"{self.reader} did not show what the call added"] * state.unseen

    def changes(self, arguments: Json, state: Membership) -> list[Change]:
        gained = state.gained
        if state.before is not None and self.adds:
            gained = [name for name in self._named(arguments) if not _matching([name], state.before)]
        removals = [Change(self._field, _brief(item), None) for item in state.lost]
        return removals + [Change(self._field, None, _brief(item)) for item in gained]

    @property
    def _field(self) -> str:
        return self.members.nouns[0] if self.members.nouns else "member"

    def _named(self, arguments: Json) -> list[Any]:
        if self.names:
            return list(scalars(at(arguments, self.names)))
        used = {path for _, path in references(self.members.read)}
        return list(scalars({name: value for name, value in arguments.items() if name not in used}))

    def _meant(self, arguments: Json, items: list[Any]) -> list[Any]:
        return _matching(self._named(arguments), items)

    def _steps(self, arguments: Json, slot: Slot, items: list[Any]) -> Iterator[Step]:
        base = fill(slot.arguments, {"arguments": arguments})
        if slot.path is None:
            yield from [Step(slot.tool, base)] if items else ()
        elif "array" in slot.takes.types:
            if items:
                yield Step(slot.tool, put(base, slot.path, [self._reference(arguments, slot, item) for item in items]))
        else:
            for item in items:
                given = put(base, slot.path, self._reference(arguments, slot, item))
                for name in slot.extras:
                    value = at(item, name.rpartition(".")[2])
                    given = put(given, name, value) if is_scalar(value) else given
                yield Step(slot.tool, given)

    def _reference(self, arguments: Json, slot: Slot, item: Any) -> Any:
        if not isinstance(item, dict):
            return item
        takes = replace(slot.takes, types=slot.takes.items) if "array" in slot.takes.types else slot.takes
        if named := named_values(item, str(slot.path).rpartition(".")[2].removesuffix("s"), takes, self.members.nouns):
            return named[0]
        used = (key_that_holds(item, takes, name) for name in self._named(arguments))
        likely = reference_keys(item, takes)
        for key in (*likely, *used) if takes.refers_by else (*used, *likely):
            if key and takes.fits(item[key]):
                return item[key]
        raise NotUndoable(f"{self.reader} does not show what {slot.tool} would call {shown(_brief(item))}")


def _without(items: list[Any], others: list[Any]) -> list[Any]:
    keys = set(map(key_of, others))
    return [item for item in items if key_of(item) not in keys]


def _matching(names: list[Any], items: list[Any]) -> list[Any]:
    wanted = set(map(loose, names))
    parts = (item.values() if isinstance(item, dict) else [item] for item in items)
    return [item for item, own in zip(items, parts, strict=True) if wanted & set(map(loose, filter(is_scalar, own)))]


def _brief(item: Any) -> Any:
    return subject_of(item) or essence(item)
