"""Undo by writing the earlier values back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.introspection.fields import is_sensitive, is_volatile
from toolcrib.introspection.words import folded, quoted
from toolcrib.listing import Json
from toolcrib.undo.answers import (
    Unreadable,
    ask,
    change,
    contrasted,
    layers,
    loss_flag,
    loss_in,
    same,
    shown,
    subject_of,
)
from toolcrib.undo.kinds.fields import ANYTHING, Takes, kind_of, resent, state_in, written
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import MISSING, at, fill, merged, nested, references


@dataclass(frozen=True, slots=True)
class Values(State):
    before: Json
    left: Json | None = MISSING
    """As read back: None if the thing was gone, and missing if it was just what the call gave, or was not read."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Restore(Recipe[Values]):
    """The keys that a rule can set are explained in docs/undo.md."""

    kind, state_type = "restore", Values

    read: Json
    arguments: Json
    fields: dict[str, str] = field(default_factory=dict)
    within: str = ""
    ignore: tuple[str, ...] = ()
    replace: bool = False
    verbatim: bool = False
    entity: tuple[str, ...] = ()
    """The keys under which the reader may wrap the entity."""
    takes: Mapping[str, Takes] = field(default_factory=dict)
    whole: str | None = None
    """The field that is all there is to the entity, as a file's content is."""

    async def glance(self, call: Call) -> Values:
        answer = await ask(call, self.reader, self.read)
        entity = None if self.whole else layers(answer, self.entity)[-1]
        subject = subject_of(entity, fill(self.read, {"arguments": call.arguments}))
        return Values(state_in(self, call.arguments, answer), subject=subject)

    async def capture(self, call: Call) -> Values:
        self._check_arguments(call.arguments)
        try:
            answer = await ask(call, self.reader, self.read)
        except Unreadable as error:
            if error.absent:
                raise NotUndoable(f"what it writes to does not exist yet ({error.message})") from error
            raise
        state, given = await self.glance(call), written(self, call.arguments)
        needed = [*given, *self.fields.keys() & set(resent(self))]
        needed += [name for name, takes in self.takes.items() if takes.required]
        if lacking := [name for name in dict.fromkeys(needed) if name not in state.before]:
            raise NotUndoable(f"{self.reader} did not return {quoted(lacking)}, which the call changes")
        if not self.verbatim and (flag := next(filter(None, map(loss_flag, layers(answer, self.entity))), None)):
            raise NotUndoable(f"{self.reader} marked its answer `{flag}`")
        for name, value in state.before.items():
            if fault := loss_in(value, verbatim=self.verbatim) or self._misfit(name, value, given.get(name, MISSING)):
                raise NotUndoable(f"`{name}` as {self.reader} returned it {fault}")
        return state

    def harm(self, arguments: Json, state: Values) -> str | None:
        if self.inferred and (sensitive := [name for name in written(self, arguments) if is_sensitive(name)]):
            return f"{quoted(sensitive)} may change a permission, a credential or money."
        return None

    async def confirm(self, call: Call, state: Values, result: Json) -> Values:
        now, given = await self._now(call), written(self, call.arguments)
        # Where the call left just what it was given, a second copy would only double the record.
        return state if given and now is not None and same(now, state.before | given) else replace(state, left=now)

    async def reversal(self, call: Call, state: Values) -> Reversal:
        before, conflicts = state.before, []
        try:
            now = await self._now(call)
        except NotUndoable as error:
            now, conflicts = None, [Conflict(error.message)]
        names = self._differing(call, state, now)
        if not names:
            return Reversal(conflicts=tuple(conflicts))
        conflicts = conflicts or list(self._conflicts(call, state, now, names))
        present = before if now is None else now
        values = {name: present[name] for name in (present if self.replace else resent(self)) if name in present}
        values = {name: value for name, value in values.items() if name not in names}
        for name, value in values.items():
            if fault := loss_in(value, verbatim=self.verbatim):
                conflicts.append(Conflict(f"`{name}` would have to be sent again, and it now {fault}"))
        values |= {name: before[name] for name in names if name in before}
        values = {name: value for name, value in values.items() if value is not None or self._takes_null(name)}
        identity = fill(self.arguments, {"arguments": call.arguments})
        step = Step(str(self.inverse), merged(identity, nested(self.within, values)))
        changes = tuple(Change(name, (now or {}).get(name), before.get(name)) for name in names)
        return Reversal((step,), tuple(conflicts), changes)

    async def verify(self, call: Call, state: Values, results: Sequence[Json]) -> list[str]:
        now = await self._now(call)
        if now is None:
            return [f"{self.reader} does not find it"]
        return [
            "`{}` is {}, and was {}".format(name, *contrasted(now.get(name, MISSING), state.before.get(name, MISSING)))
            for name in self._differing(call, state, now)
        ]

    def changes(self, arguments: Json, state: Values) -> list[Change]:
        before, given = state.before, written(self, arguments)
        if state.left is not MISSING:
            after = state.left or {}
        elif self.inverse == self.tool:
            after = given if self.replace else before | given
        else:
            # The new value is not known before the call, so show what it will be made from.
            request = {name: value for name, value in arguments.items() if name not in self.arguments}
            after = dict.fromkeys(before, request or None)
        return [
            change(name, before.get(name), after.get(name))
            for name in before | after
            if not same(before.get(name), after.get(name))
        ]

    async def _now(self, call: Call) -> Json | None:
        """The present state, or None if the entity is gone."""
        try:
            return state_in(self, call.arguments, await ask(call, self.reader, self.read))
        except Unreadable as error:
            if error.absent:
                return None
            raise

    def _differing(self, call: Call, state: Values, now: Json | None) -> list[str]:
        """The fields that the call changed and that are not as they were."""
        before, given = state.before, written(self, call.arguments)
        left = self._left(call, state) or {}
        names = []
        for name in before | left:
            was = before.get(name, MISSING)
            by_server = same(given[name], was) if name in given else is_volatile(name)
            if not (by_server or same(left.get(name, MISSING), was) or same((now or {}).get(name, MISSING), was)):
                names.append(name)
        return names

    def _left(self, call: Call, state: Values) -> Json | None:
        """What the call left: as read back, or failing that as it was asked to."""
        if state.left is not MISSING:
            return state.left
        given = written(self, call.arguments)
        return state.before | given if given else {}

    def _conflicts(self, call: Call, state: Values, now: Json | None, names: list[str]) -> Iterator[Conflict]:
        left, given = self._left(call, state), written(self, call.arguments)
        if now is None or left is None:
            if now != left:
                changes = tuple(Change(name, (left or {}).get(name), (now or {}).get(name)) for name in names)
                yield Conflict(f"it has been {'removed' if now is None else 'made again'} since the call", changes)
            return
        for name in names:
            value = now.get(name, MISSING)
            bare = name == self.whole or self.fields.get(name) == "."
            changes = (change(name, left.get(name), value),)
            if name not in left and state.left is MISSING:
                reason = f"what the call left in `{name}` was not recorded, so a later change cannot be ruled out"
                yield Conflict(reason, changes)
            elif not same(value, left.get(name, MISSING)):
                earlier, later = contrasted(left.get(name, MISSING), value)
                yield Conflict(f"`{name}` has changed since the call, from {earlier} to {later}", changes)
            elif bare and isinstance(given.get(name), str) and str(value).strip() != given[name].strip():
                reason = f"{self.reader} shows `{name}` differently from how it was written, so its copy is in doubt"
                yield Conflict(reason, (change(name, given[name], value),))

    def _check_arguments(self, arguments: Json) -> None:
        if self.inverse != self.tool or not self.within:
            return
        if not isinstance(at(arguments, self.within), dict):
            raise NotUndoable(f"`{self.within}` is not an object of fields")
        known = {self.within.partition(".")[0], *self.arguments, *self.ignore}
        if others := [name for name, value in arguments.items() if name not in known and value is not None]:
            raise NotUndoable(f"{self.reader} does not show what {quoted(others)} changes")

    def _misfit(self, name: str, value: Any, given: Any) -> str | None:
        """Why the write could not be given this earlier value."""
        takes = self.takes.get(name, ANYTHING)
        if same(value, given):
            return None
        identity = {
            folded(each) for key, form in self.read.items() for _, path in references(form) for each in (key, path)
        }
        if given is not MISSING and folded(name) in identity:
            return "identifies the entity, and the call changes it"
        if value is None:
            can_clear = given is MISSING or self.replace or self._takes_null(name)
            return None if can_clear else f"is empty, and {self.inverse} cannot empty it again"
        kinds = takes.types or (() if given is MISSING or given is None else (kind_of(given),))
        if (kinds and kind_of(value) not in kinds) or (takes.choices and value not in takes.choices):
            return f"is {shown(value)}, which {self.inverse} does not take"
        if isinstance(value, dict) and isinstance(given, dict) and not self.replace and given.keys() - value.keys():
            return f"lacks {quoted(sorted(given.keys() - value.keys()))}, which the call sets"
        return None

    def _takes_null(self, name: str) -> bool:
        return "null" in (self.takes.get(name, ANYTHING).types or ("null",))
