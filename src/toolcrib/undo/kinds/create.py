"""Undo of a create: find what it made, be sure that it is new and unchanged, and delete it."""

import itertools
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from toolcrib.errors import ToolcribError
from toolcrib.introspection.fields import is_creation_time
from toolcrib.introspection.harm import tag_left_behind
from toolcrib.introspection.words import is_identifier, quoted, words_of
from toolcrib.listing import Json
from toolcrib.results import http_of
from toolcrib.undo.answers import change, field_of, find, layers, parsed, same, shown, subject_of, value_of
from toolcrib.undo.entities import (
    IDS,
    NAMES,
    Takes,
    differences,
    essence,
    guessed_values,
    id_of,
    is_scalar,
    loose,
    named_values,
)
from toolcrib.undo.lists import Lister, contents, key_of
from toolcrib.undo.parents import Parent, changed_in, read_parents, unchanged_in
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State, Step
from toolcrib.undo.templates import at, fill, references

_MOST_GUESSES = 6
_PAGES_BEFORE = 3
_SKEW_SECONDS = 300
"""How far behind ours a server's clock may be."""


@dataclass(frozen=True, slots=True)
class Created(State):
    started: float = 0
    free: Json | None = None
    """The key under which the reader found nothing before the call."""
    listed: tuple[str, ...] = ()
    """What the collection held before the call. Kept only until the call is confirmed."""
    listed_all: bool = False
    key: Json | None = None
    """What finds the thing that was made."""
    left: Any = None
    inside: Json = field(default_factory=dict)
    """What it held when it was made, by the tool that lists it."""
    parents: Json = field(default_factory=dict)
    """Their fields before the call. Kept only until the call is confirmed."""
    traces: Json = field(default_factory=dict)
    """The fields of its parents that the call changed, as it left them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Create(Recipe[Created]):
    """`$key.NAME` in its templates is a value that names the new thing, found after the call."""

    kind, state_type = "create", Created

    arguments: Json
    read: Json | None = None
    """None where only `siblings` shows it."""
    keys: Mapping[str, Takes] = field(default_factory=dict)
    within: str = ""
    entity: tuple[str, ...] = ()
    siblings: Lister | None = None
    children: tuple[Lister, ...] = ()
    parents: tuple[Parent, ...] = ()
    may_reuse: bool = False
    """Its description says that it may give back something that exists."""

    @property
    def tools(self) -> set[str]:
        return {str(self.reader), str(self.inverse)}

    def identity(self, arguments: Json, state: Created) -> Json:
        return fill(self.read, {"arguments": arguments, "key": state.key or {}}) or {}

    async def glance(self, call: Call) -> Created:
        return Created(
            call.now, subject=subject_of(self._given(call.arguments), self.identity(call.arguments, Created()))
        )

    async def capture(self, call: Call) -> Created:
        state = await self.glance(call)
        if self.read is not None and (key := self._foreseen_key(call.arguments)) is not None:
            try:
                there = await self._find(call, key)
            except NotUndoable:
                if not key:
                    raise
            else:
                if there is not None:
                    raise NotUndoable(
                        f"{self.reader} finds it there already, so {self.inverse} would remove what existed"
                    )
                state = replace(state, free=key)
        if self.siblings and state.free != {}:
            state = await self._with_siblings(call, state, self.siblings)
        if self.may_reuse and state.free is None and not state.listed_all:
            state = replace(state, unsure=f"{self.tool} may give back something that exists, which no undo removes.")
        given, state = self._given(call.arguments), replace(state, parents=await read_parents(self.parents, call))
        return replace(state, shortfall=tag_left_behind([*given, "draft"] * ("release" in self.entity), {}, given))

    async def _with_siblings(self, call: Call, state: Created, siblings: Lister) -> Created:
        if self.read is None:
            return replace(state, listed=tuple(map(key_of, await siblings.whole(call))), listed_all=True)
        try:
            listed = await siblings.items(call, _PAGES_BEFORE)
        except ToolcribError:
            return state
        return replace(state, listed=tuple(map(key_of, listed.items)), listed_all=listed.whole)

    async def confirm(self, call: Call, state: Created, result: Json) -> Created:
        reported, parents = self._entity(value_of(result)), state.parents
        state = replace(state, parents={})
        async for key, answer in self._candidates(call, state, reported):
            entity = self._entity(answer)
            if key and not _is_same(entity, reported, self._given(call.arguments)):
                continue
            if not self._is_new(state, key, entity, http_of(result).get("status")):
                return replace(state, listed=(), shortfall="what it gave back may have existed before the call")
            inside = await contents(self.children, call, key=key)
            return Created(
                key=key,
                left=essence(answer),
                inside={tool: list(map(key_of, items)) for tool, items in inside.items()},
                traces=await changed_in(self.parents, call, parents),
                subject=subject_of(entity) or state.subject,
                shortfall=state.shortfall,
            )
        return replace(state, listed=(), shortfall=f"{self.reader} did not find what the call made")

    def _is_new(self, state: Created, key: Json, entity: Any, status: int | None) -> bool:
        if key_of(entity) in state.listed:
            return False
        if state.free == key or status == 201:
            return True
        age = next((state.started - made for made in _creation_times(entity)), None)
        if age is not None and age > _SKEW_SECONDS:
            return False
        return state.listed_all or (not self.may_reuse if age is None else age < (0 if self.may_reuse else 2))

    async def _candidates(self, call: Call, state: Created, reported: Any) -> AsyncIterator[tuple[Json, Any]]:
        if self.read is None and self.siblings:
            for item in await self.siblings.whole(call):
                if key_of(item) not in state.listed:
                    yield {"": key_of(item)}, item
            return
        given = self._given(call.arguments)
        options = [
            dict.fromkeys(
                [*self._named(reported, name), *self._named(given, name), *guessed_values(reported, self.keys[name])]
            )
            for name in self._reader_keys()
        ]
        for values in itertools.islice(itertools.product(*options), _MOST_GUESSES):
            key = dict(zip(self._reader_keys(), values, strict=True))
            try:
                answer = await self._find(call, key)
            except NotUndoable:
                continue
            if answer is not None:
                yield key, answer

    async def reversal(self, call: Call, state: Created) -> Reversal:
        key = state.free if state.key is None and not state.shortfall else state.key
        if key is None:
            raise NotUndoable(state.shortfall or "its reply was lost, so what it made is not known")
        if (answer := await self._find(call, key)) is None:
            return Reversal()
        entity = self._entity(answer)
        more = {name: self._named(entity, name) for name in self.keys if name not in key}
        if lacking := [name for name, values in more.items() if not values]:
            raise NotUndoable(f"{self.inverse} needs `{lacking[0]}`, which {self.reader} does not show")
        known = key | {name: values[0] for name, values in more.items()}
        step = Step(str(self.inverse), fill(self.arguments, {"arguments": call.arguments, "key": known}))
        conflicts = [*self._changed(call, state, answer)]
        for tool, items in (await contents(self.children, call, key=key)).items():
            if added := [item for item in items if key_of(item) not in state.inside.get(tool, ())]:
                reason = f"{tool} shows {shown(subject_of(added[0]) or added[0])} in it, which is new and would be lost"
                conflicts.append(Conflict(reason, (Change(tool, None, added),)))
        # A count that others have moved since could come back to the same number by chance.
        still = await unchanged_in(self.parents, call, state.traces)
        traces = {noun: left for noun, left in state.traces.items() if len(still.get(noun, ())) == len(left)}
        return Reversal((step,), tuple(conflicts), (Change(state.subject or "value", entity, None),), traces=traces)

    async def left_behind(self, call: Call, traces: Json) -> list[str]:
        still = await unchanged_in(self.parents, call, traces)
        return [
            f"its {noun} still has the {quoted(names)} that the call left" for noun, names in still.items() if names
        ]

    def _changed(self, call: Call, state: Created, answer: Any) -> Iterator[Conflict]:
        if state.key is None:
            reason = "the call's reply was lost, so someone else may have made or changed it"
            yield Conflict(reason, (Change("value", None, answer),))
        elif changes := differences(state.left, essence(answer)):
            names = ", ".join(f"`{each.field}`" for each in changes[:5])
            yield Conflict(f"{names} {'has' if len(changes) == 1 else 'have'} changed since it was made", changes)

    async def verify(self, call: Call, state: Created, results: Sequence[Json]) -> list[str]:
        found = await self._find(call, state.key if state.key is not None else state.free or {}, deleted=bool(results))
        if found is not None:
            return [f"{self.reader} still finds what the call made"]
        return [state.shortfall] if state.shortfall else []

    def changes(self, arguments: Json, state: Created) -> list[Change]:
        return [change(name, None, value) for name, value in self._given(arguments).items()]

    async def _find(self, call: Call, key: Json, *, deleted: bool = False) -> Any:
        if self.read is None and self.siblings:
            return next((item for item in await self.siblings.whole(call) if key_of(item) == key[""]), None)
        return parsed(await find(call, self.reader, self.read or {}, deleted=deleted, key=key))

    def _foreseen_key(self, arguments: Json) -> Json | None:
        """The key that the call's own fields give, as a label's name may."""
        given, key = self._given(arguments), {}
        for name in self._reader_keys():
            values = self._named(given, name)
            if not values and not is_identifier(name) and self.keys[name].types == ("string",):
                values = [
                    value
                    for field, value in given.items()
                    if "".join(words_of(field)[-1:]) in NAMES and is_scalar(value)
                ]
            if not values:
                return None
            key[name] = values[0]
        return key

    def _reader_keys(self) -> list[str]:
        return [path for source, path in references(self.read) if source == "key"]

    def _named(self, entity: Any, name: str) -> list[Any]:
        return named_values(entity, name, self.keys[name], self.entity)

    def _given(self, arguments: Json) -> Json:
        given = self._entity(at(arguments, self.within))
        return given if isinstance(given, dict) else {}

    def _entity(self, answer: Any) -> Any:
        return layers(answer, self.entity)[-1]


def _is_same(entity: Any, reported: Any, given: Json) -> bool:
    """Whether a guessed key found the very thing that the call made. A wrong guess would delete another."""
    if id_of(entity) is not None and id_of(reported) is not None and not same(id_of(entity), id_of(reported)):
        return False
    shared = [
        loose(value) == loose(field_of(entity, name))
        for source in (given, reported if isinstance(reported, dict) else {})
        for name, value in essence(source).items()
        if is_scalar(value) and name not in IDS and is_scalar(field_of(entity, name))
    ]
    has_id = id_of(entity) is not None and id_of(reported) is not None
    return (any(shared) or not shared) if has_id else sum(shared) > len(shared) / 2


def _creation_times(entity: Any) -> Iterator[float]:
    for name, value in entity.items() if isinstance(entity, dict) else ():
        if is_creation_time(name) and isinstance(value, str):
            try:
                moment = datetime.fromisoformat(value)
            except ValueError:
                continue
            if moment.tzinfo is not None:
                yield moment.timestamp()
