"""Undo by writing the earlier values back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.introspection.fields import is_counter, is_moment, is_sensitive, is_stamp, is_version, is_volatile
from toolcrib.introspection.harm import change_at_stake, ci_definition_in, tag_left_behind
from toolcrib.introspection.words import quoted
from toolcrib.listing import Json
from toolcrib.undo.answers import (
    Unreadable,
    ask,
    change,
    contrasted,
    find,
    layers,
    loss_flag,
    loss_in,
    parsed,
    same,
    shown,
    subject_of,
    value_of,
)
from toolcrib.undo.entities import (
    ANYTHING,
    Takes,
    canonical,
    essence,
    is_empty,
    loose,
    scalars,
)
from toolcrib.undo.kinds.fields import as_written, entity_in, key_that_holds, raw_fields, resent, written
from toolcrib.undo.kinds.renames import new_keys, renamed_by
from toolcrib.undo.kinds.restorable import emptied, guesses, misfit, takes_null, unmerged
from toolcrib.undo.lists import Lister, says_more
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import MISSING, at, constant, fill, merged, nested, put


@dataclass(frozen=True, slots=True)
class Values(State):
    before: Json
    left: Json | None = MISSING
    """As read back: None if the thing was gone, and missing if it was just what the call gave, or was not read."""
    answer: Any = None
    """The reader's whole answer, kept only until the call's effects on the rest of it are known."""
    refers_by: dict[str, str] = field(default_factory=dict)
    """For each field that names another entity, the key of it that the write was seen to take."""
    moved: Json = field(default_factory=dict)
    """The arguments that find it since the call renamed it."""
    besides: Json = field(default_factory=dict)
    """What else the call changed, which the write does not take: each field's value before and after."""
    unseen: tuple[str, ...] = ()
    """Fields whose change the reader did not show."""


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
    empty: Json = field(default_factory=dict)
    restorable: dict[str, str] = field(default_factory=dict)
    entity: tuple[str, ...] = ()
    """The keys under which the reader may wrap the entity."""
    takes: Mapping[str, Takes] = field(default_factory=dict)
    whole: str | None = None
    """The field that is all there is to the entity, as a file's content is."""
    pages: Lister | None = None
    """The reader again, where it gives a list a page at a time."""
    final: str | None = None
    """Why writing the values back would not take the call back. The recipe then only shows them."""

    @property
    def can_undo(self) -> bool:
        return self.final is None

    def identity(self, arguments: Json, state: Values) -> Json:
        found: Json = fill(self.read, {"arguments": _moved(arguments, state)})
        return found

    async def glance(self, call: Call) -> Values:
        answer = await ask(call, self.reader, self.read)
        entity = None if self.whole else entity_in(self, call.arguments, answer)
        subject = subject_of(entity, fill(self.read, {"arguments": call.arguments}))
        return Values(self._values(call.arguments, answer, Values({})), subject=subject)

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
            if fault := loss_in(value, verbatim=self.verbatim) or misfit(self, name, value, given.get(name, MISSING)):
                raise NotUndoable(f"`{name}` as {self.reader} returned it {fault}")
        lengths = [len(value) for value in state.before.values() if isinstance(value, list)]
        if lengths and (
            says_more(parsed(answer), max(lengths)) or (self.pages and len(await self.pages.whole(call)) > max(lengths))
        ):
            raise NotUndoable(f"{self.reader} shows only one page of the list")
        call.require_valid(self._step(call.arguments, state, state.before, list(state.before)))
        await self._require_free_name(call, state)
        unsure = next(guesses(self, call.arguments, answer, state.before), None)
        changed = {name: value for name, value in given.items() if not same(value, state.before[name])}
        state = replace(state, shortfall=tag_left_behind(self.takes, state.before, changed))
        is_record = not self.whole and not self.fields and isinstance(parsed(answer), dict | list)
        return replace(state, answer=parsed(answer) if is_record else None, unsure=unsure)

    def harm(self, arguments: Json, state: Values) -> str | None:
        if self.inferred and (path := ci_definition_in(scalars(self.identity(arguments, state)))):
            return f"{shown(path)} is a CI definition: changes to what code runs always wait."
        for name, value in written(self, arguments).items() if self.inferred else ():
            if found := change_at_stake(name, state.before.get(name), value, self.entity):
                return "It changes `{}`: changes to {} always wait.".format(*found)
            if (stake := self.takes.get(name, ANYTHING).stake) and not same(value, state.before.get(name)):
                return f"It changes `{name}`: changes to {stake} always wait."
        if rename := renamed_by(self.read, arguments, state.before, written(self, arguments)):
            return f"It changes `{rename[1]}`, by which it is found, and whatever uses the old one may lose it."
        return None

    async def confirm(self, call: Call, state: Values, result: Json) -> Values:
        state = replace(state, moved=await self._followed(call, state, result))
        answer, given = await self._answer(call, state), written(self, call.arguments)
        if answer is MISSING and (moved := await self._followed(call, state, result, lost=True)):
            answer = await self._answer(call, state := replace(state, moved=moved))
        if answer is MISSING:
            return replace(state, left=None, answer=None)
        if state.answer is not None:
            state = self._with_all_effects(call.arguments, state, answer)
        now = self._values(call.arguments, answer, state)
        state = replace(state, answer=None, unseen=_unseen(given, state.before, now))
        # Where the call left just what it was given, a second copy would only double the record.
        return state if given and same(now, state.before | given) else replace(state, left=now)

    def _with_all_effects(self, arguments: Json, state: Values, answer: Any) -> Values:
        """A write may change more than it names: it may reset the fields that it is not given, or derive some."""
        given, raw = written(self, arguments), raw_fields(self, arguments, answer)
        keys = {name: key_that_holds(raw.get(name), self.takes.get(name, ANYTHING), given[name]) for name in given}
        state = replace(state, refers_by={name: key for name, key in keys.items() if key})
        old, new = (
            as_written(self, arguments, raw_fields(self, arguments, each, self.takes), state.refers_by)
            for each in (state.answer, answer)
        )
        before = {
            name: value
            for name, value in old.items()
            if name in state.before
            or not (is_stamp(name) or same(value, new.get(name)) or misfit(self, name, value, MISSING))
        }
        was, now = (essence(entity_in(self, arguments, each)) for each in (state.answer, answer))
        besides = {
            name: [value, now.get(name)]
            for name, value in (was.items() if isinstance(was, dict) and isinstance(now, dict) else ())
            if name not in before
            and not (is_counter(name) or (is_moment(name) and value and now.get(name)))
            and not same(value, now.get(name))
        }
        return replace(state, before=before, besides=besides)

    async def reversal(self, call: Call, state: Values) -> Reversal:
        state, conflicts, now = await self._located(call, state), [], None
        try:
            if (answer := await self._answer(call, state)) is not MISSING:
                now = self._values(call.arguments, answer, state)
        except NotUndoable as error:
            conflicts.append(Conflict(error.message))
        names = [*dict.fromkeys([*self._differing(call, state, now), *state.unseen])]
        if not names:
            return Reversal(conflicts=tuple(conflicts))
        conflicts = conflicts or list(self._conflicts(call, state, now, names))
        present = state.before if now is None else now
        for name, value in present.items():
            if name not in names and (fault := loss_in(value, verbatim=self.verbatim)):
                conflicts.append(Conflict(f"`{name}` would have to be sent again, and it now {fault}"))
        arguments, given = _moved(call.arguments, state), written(self, call.arguments)
        with_nulls = {name: unmerged(value, given.get(name), present.get(name)) for name, value in state.before.items()}
        step = self._step(arguments, replace(state, before=with_nulls), present, names)
        if call.check and call.check(step):
            step = self._step(arguments, state, present, names)
        changes = tuple(Change(name, (now or {}).get(name), state.before.get(name)) for name in names)
        return Reversal((step,), tuple(conflicts), changes)

    def _step(self, arguments: Json, state: Values, present: Json, names: Sequence[str]) -> Step:
        """Like the call itself, which the server accepted: its other fields go again, as they are now."""
        given = written(self, arguments)
        values = {
            name: value + 1 if _counts_up(name, state.before.get(name), given.get(name)) else value
            for name, value in present.items()
            if name not in names
            and (takes_null(self, name) if value is None else self.takes.get(name, ANYTHING).fits(value))
        }
        for name in (name for name in names if name in state.before):
            values |= emptied(self, name, given.get(name)) if state.before[name] is None else {name: state.before[name]}
        identity = fill(self.arguments, {"arguments": arguments})
        again = None
        if self.inverse != self.tool:
            read = constant(fill(self.read, {"arguments": arguments}))
            again = replace(self, tool=str(self.inverse), read=read, arguments=constant(identity))
        return Step(str(self.inverse), merged(identity, nested(self.within, values)), again)

    async def verify(self, call: Call, state: Values, results: Sequence[Json]) -> list[str]:
        if state.moved and not await self._is_gone(call, state):
            return [f"{self.reader} still finds it under its new name"]
        state = replace(state, moved={})
        if (answer := await self._answer(call, state)) is MISSING:
            return [f"{self.reader} does not find it"]
        now, rest = self._values(call.arguments, answer, state), essence(entity_in(self, call.arguments, answer))
        pairs = {
            name: (now.get(name, MISSING), state.before.get(name, MISSING))
            for name in self._differing(call, state, now)
        }
        for name, (was, left) in state.besides.items() if isinstance(rest, dict) else ():
            # What differs each time it is written is a stamp by another name, unless it is a credential.
            if same(rest.get(name), left) or (is_sensitive(name) and not same(rest.get(name), was)):
                pairs[name] = rest.get(name), was
        faults = ["`{}` is {}, and was {}".format(name, *contrasted(*pair)) for name, pair in pairs.items()]
        if state.unseen and not faults:
            faults.append(
                f"{self.reader} did not show the change to {quoted(state.unseen)}, so it cannot show its undo"
            )
        return faults or ([state.shortfall] if state.shortfall else [])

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

    def _values(self, arguments: Json, answer: Any, state: Values) -> Json:
        return as_written(self, arguments, raw_fields(self, arguments, answer, state.before), state.refers_by)

    async def _answer(self, call: Call, state: Values) -> Any:
        """Missing if the entity is gone."""
        try:
            return await ask(replace(call, arguments=_moved(call.arguments, state)), self.reader, self.read)
        except Unreadable as error:
            if error.absent:
                return MISSING
            raise

    async def _is_gone(self, call: Call, state: Values) -> bool:
        """Whether its new name finds nothing, or only leads on to the old one."""
        answer = await self._answer(call, state)
        return answer is MISSING or not self._differing(call, state, self._values(call.arguments, answer, state))

    async def _located(self, call: Call, state: Values) -> Values:
        """Where it is now: a rename may have been undone already, or never have been confirmed."""
        if state.moved and await self._answer(call, state) is MISSING:
            return replace(state, moved={})
        return state if state.answer is None else replace(state, moved=await self._followed(call, state, {}))

    async def _require_free_name(self, call: Call, state: Values) -> None:
        given = written(self, call.arguments)
        if rename := renamed_by(self.read, call.arguments, state.before, given):
            argument, name = rename
            there = await find(
                replace(call, arguments=put(call.arguments, argument, given[name])), self.reader, self.read
            )
            if there is not None and not same(self._values(call.arguments, there, state).get(name), state.before[name]):
                raise NotUndoable(f"something else is already called {shown(given[name])}, and may be overwritten")

    async def _followed(self, call: Call, state: Values, result: Json, *, lost: bool = False) -> Json:
        """The arguments that find it now. One that is `lost` was renamed though the call gave it no new name."""
        given = written(self, call.arguments)
        earlier, reported = (entity_in(self, call.arguments, each) for each in (state.answer, value_of(result)))
        if lost and isinstance(earlier, dict) and isinstance(reported, dict):
            state, given = replace(state, before=earlier), {name: reported.get(name) for name in self.takes}
        if not (rename := renamed_by(self.read, call.arguments, state.before, given)):
            return {}
        argument, name = rename
        for key in new_keys(at(call.arguments, argument), given[name], earlier, reported):
            answer = await self._answer(call, replace(state, moved={argument: key}))
            if answer is not MISSING and loose(self._values(call.arguments, answer, state).get(name)) == loose(
                given[name]
            ):
                return {argument: key}
        return {}

    def _differing(self, call: Call, state: Values, now: Json | None) -> list[str]:
        """The fields that the call changed and that are not as they were."""
        before, given = state.before, written(self, call.arguments)
        left = self._left(call, state) or {}
        names = []
        for name in before | left:
            was, became, value = (each.get(name, MISSING) for each in (before, left, now or {}))
            by_server = (
                (same(given[name], was) or _counts_up(name, was, given[name])) if name in given else is_volatile(name)
            )
            is_back = same(value, was) or (_reordered(value, was) and not _reordered(became, was))
            if not (by_server or same(became, was) or is_back):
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
                yield Conflict(
                    f"it has been {'removed' if now is None else 'made again'} since the call",
                    changes,
                    gone=now is None,
                )
            return
        for name in names:
            value, became = now.get(name, MISSING), left.get(name, MISSING)
            bare = name == self.whole or self.fields.get(name) == "."
            changes = (change(name, became, value),)
            if name in state.unseen and (same(value, given[name]) or same(value, became)):
                continue
            if name not in left and state.left is MISSING:
                reason = f"what the call left in `{name}` was not recorded, so a later change cannot be ruled out"
                yield Conflict(reason, changes)
            elif not same(value, became) and not _reordered(value, became):
                yield Conflict(
                    "`{}` has changed since the call, from {} to {}".format(name, *contrasted(became, value)), changes
                )
            elif bare and isinstance(given.get(name), str) and str(value).strip() != given[name].strip():
                reason = f"{self.reader} shows `{name}` differently from how it was written, so its copy is in doubt"
                yield Conflict(reason, (change(name, given[name], value),))

    def _check_arguments(self, arguments: Json) -> None:
        if self.final:
            raise NotUndoable(self.final)
        if self.inverse != self.tool or not self.within:
            return
        if not isinstance(at(arguments, self.within), dict):
            raise NotUndoable(f"`{self.within}` is not an object of fields")
        known = {self.within.partition(".")[0], *self.arguments, *self.ignore}
        if others := [name for name, value in arguments.items() if name not in known and value is not None]:
            raise NotUndoable(f"{self.reader} does not show what {quoted(others)} changes")


def _moved(arguments: Json, state: Values) -> Json:
    for path, key in state.moved.items():
        arguments = put(arguments, path, key)
    return arguments


def _unseen(given: Json, before: Json, now: Json) -> tuple[str, ...]:
    """What the call should have changed and the reader shows unchanged. Beside a change that shows, a server may
    simply have ignored a field, unless the reader never has a value for it."""
    meant = [
        name
        for name, value in given.items()
        if not (is_empty(value) and is_empty(before.get(name))) and _roughly(value) != _roughly(before.get(name))
    ]
    still = [name for name in meant if same(now.get(name), before.get(name))]
    return tuple(still if same(now, before) else (name for name in still if is_empty(now.get(name))))


def _roughly(value: Any) -> list[str]:
    """Equal for two values that a server may store alike, such as `#FF0000` and `ff0000`."""
    return sorted({loose(part) for part in scalars(value)}) if isinstance(value, str | list) else [canonical(value)]


def _reordered(one: Any, other: Any) -> bool:
    return (
        isinstance(one, list)
        and isinstance(other, list)
        and sorted(map(canonical, one)) == sorted(map(canonical, other))
    )


def _counts_up(name: str, before: Any, given: Any) -> bool:
    """Whether the write must be given the next version number."""
    return is_version(name) and isinstance(before, int) and given == before + 1
