"""Undo of a delete: make the thing again from what its reader showed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.introspection.fields import is_counter, is_sensitive, is_stamp, is_volatile, is_whole_value
from toolcrib.introspection.words import folded, quoted, vocabulary
from toolcrib.listing import Json
from toolcrib.undo.answers import ENVELOPES, ask, contrasted, find, layers, loss_flag, loss_in, parsed, subject_of
from toolcrib.undo.entities import IDS, NAMES, NUMBERS, Takes, differences, essence, id_of, is_empty, scalars
from toolcrib.undo.kinds.fields import named_field, shaped
from toolcrib.undo.lists import Lister, contents
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import MISSING, at, fill, merged, nested, references

_SERVER_MADE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-|\d{4}-\d\d-\d\dT")
_REVISIONS = vocabulary("ref sha target oldrefname targetcommitish startpoint")
"""What a new branch or tag starts from. Its reader shows that as a commit."""


@dataclass(frozen=True, slots=True)
class Deleted(State):
    before: Any
    values: Json = field(default_factory=dict)
    """The fields with which to make it again."""
    unshown: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Recreate(Recipe[Deleted]):
    kind, state_type = "recreate", Deleted

    read: Json
    arguments: Json
    within: str = ""
    takes: Mapping[str, Takes] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    entity: tuple[str, ...] = ()
    children: tuple[Lister, ...] = ()

    def identity(self, arguments: Json, state: Deleted) -> Json:
        found: Json = fill(self.read, {"arguments": arguments})
        return found

    async def glance(self, call: Call) -> Deleted:
        answer = parsed(await ask(call, self.reader, self.read))
        subject = subject_of(self._entity(answer), fill(self.read, {"arguments": call.arguments}))
        return Deleted(essence(answer), subject=subject)

    async def capture(self, call: Call) -> Deleted:
        self._check_arguments(call.arguments)
        state, answer = await self.glance(call), parsed(await ask(call, self.reader, self.read))
        entity = layers(answer, self.entity, self.takes)[-1]
        if not isinstance(entity, dict) or loss_flag(entity):
            raise NotUndoable(f"{self.reader} does not show it whole")
        found = {name: self._value(entity, name, takes) for name, takes in self.takes.items()}
        values = {
            name: value
            for name, value in found.items()
            if value not in (None, MISSING) and self.takes[name].fits(value)
        }
        unshown = [name for name, takes in self.takes.items() if found[name] is MISSING and not takes.listed]
        vital = [name for name in unshown if is_sensitive(name) or is_whole_value(name)]
        if lacking := vital or [name for name, takes in self.takes.items() if takes.required and name not in values]:
            raise NotUndoable(f"{self.reader} does not show {quoted(lacking)}, which {self.inverse} would need")
        if id_of(entity) is not None and id_of(entity) == at(entity, "commit.sha"):
            values.pop("message", None)  # A plain git tag shows its commit's message, and has none of its own.
        if fault := loss_in(values, verbatim=False):
            raise NotUndoable(f"what {self.reader} returned {fault}")
        if held := [tool for tool, items in (await contents(self.children, call)).items() if items]:
            raise NotUndoable(f"what {held[0]} shows in it would go too, and {self.inverse} would not bring that back")
        state = replace(state, values=values, unshown=() if _REVISIONS & {*map(folded, values)} else tuple(unshown))
        call.require_valid(step := self._step(call.arguments, state))
        sent = {str(value) for value in scalars(step.arguments)}
        own_id = id_of(self._entity(answer))
        # A link numbered 3 may well belong to a project numbered 3.
        naming = {
            str(value) for value in scalars(self._step(call.arguments, self._without_references(state)).arguments)
        }
        if not naming >= {str(key) for key in (*self._keys(call.arguments), own_id) if key is not None}:
            return replace(state, shortfall=f"{self.inverse} can only make a copy of it, under a new id")
        at_risk = [name for name, value in self._entity(state.before).items() if _may_not_return(value, sent)]
        unsure = f"{self.inverse} may not give it back its {quoted(at_risk[:5])}." if at_risk else None
        return replace(state, shortfall=self._unshown_doubt(state), unsure=unsure)

    def _keys(self, arguments: Json) -> list[Any]:
        return [key for _, path in references(self.read) if (key := at(arguments, path)) is not MISSING]

    def _without_references(self, state: Deleted) -> Deleted:
        """Of the fields that hold an id, only those that hold the thing's own."""
        keys = {*IDS, *NUMBERS, *NAMES, *map(folded, self.read)}
        # A label link is a link, and its `label` is another thing.
        nouns = [noun for noun in self.entity if max(self.entity, key=len).endswith(noun)]
        own = {*keys, *ENVELOPES, *nouns, *(noun + key for noun in nouns for key in keys)}
        values = {
            name: value
            for name, value in state.values.items()
            if folded(name) in own or (isinstance(value, str) and not value.isdecimal())
        }
        return replace(state, values=values)

    def _unshown_doubt(self, state: Deleted) -> str | None:
        return f"{self.reader} does not show its {quoted(state.unshown)}" if state.unshown else None

    def _value(self, entity: Json, name: str, takes: Takes) -> Any:
        value = named_field(entity, name, self.entity, self.takes)
        if value is MISSING and folded(name) in _REVISIONS:
            return next(
                (sha for path in ("commit.sha", "commit.id") if (sha := at(entity, path)) is not MISSING), MISSING
            )
        if is_stamp(name) or (folded(name) == "createdby" and isinstance(value, dict) and not takes.required):
            return None
        if value is MISSING:
            return MISSING
        if name in ENVELOPES and isinstance(value, dict):  # The entity itself, with its id.
            return {key: child for key, child in value.items() if not is_volatile(key)}
        return None if is_empty(value) and not takes.required else shaped(value, takes)

    def _check_arguments(self, arguments: Json) -> None:
        body = arguments.get("body")
        given = {*arguments} - {"body"} | {f"body.{name}" for name in (body if isinstance(body, dict) else ())}
        used = {path for _, path in references(self.read)}
        if others := sorted(name for name in given - used if name.rpartition(".")[2] not in self.ignore):
            raise NotUndoable(f"{self.reader} does not show what {quoted(others)} removes")

    def _step(self, arguments: Json, state: Deleted) -> Step:
        identity = fill(self.arguments, {"arguments": arguments})
        return Step(str(self.inverse), merged(identity, nested(self.within, state.values)))

    async def reversal(self, call: Call, state: Deleted) -> Reversal:
        now, steps = (
            essence(await find(call, self.reader, self.read, deleted=True)),
            (self._step(call.arguments, state),),
        )
        changes = (Change(state.subject or "value", now, state.before),)
        if now is None:
            return Reversal(steps, changes=changes)
        if not (others := self._differences(state, now)):
            return Reversal()
        conflict = Conflict("something else has taken its place", others, "Remove or rename that, and undo again.")
        return Reversal(steps, (conflict,), changes)

    async def verify(self, call: Call, state: Deleted, results: Sequence[Json]) -> list[str]:
        now = essence(await find(call, self.reader, self.read))
        if now is None:
            return [f"{self.reader} does not find it under its old id"]
        faults = [
            "`{}` is {}, and was {}".format(each.field, *contrasted(each.after, each.before))
            for each in self._differences(state, now)
        ]
        return faults + [doubt for doubt in [self._unshown_doubt(state)] if doubt and results]

    def _differences(self, state: Deleted, now: Any) -> tuple[Change, ...]:
        return tuple(each for each in differences(state.before, now) if not is_counter(each.field))

    def changes(self, arguments: Json, state: Deleted) -> list[Change]:
        entity = self._entity(state.before)
        return [
            Change(name, value, None)
            for name, value in (entity if isinstance(entity, dict) else {"value": entity}).items()
        ]

    def _entity(self, answer: Any) -> Any:
        return layers(answer, self.entity)[-1]


def _may_not_return(value: Any, sent: set[str]) -> bool:
    """An id or a time that the server made, or a list of things, which the create is not given."""
    if isinstance(value, list):
        return bool(value) and sent.isdisjoint(map(str, scalars(value)))
    return isinstance(value, str) and value not in sent and _SERVER_MADE.match(value) is not None
