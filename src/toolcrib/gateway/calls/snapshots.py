"""Reading the state that a write is about to change."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from toolcrib.errors import InvalidArgumentsError
from toolcrib.gateway.calls.dispatch import FailedResult, Timeout, own_read
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.local.calls import disk_for, objection_to_saved
from toolcrib.gateway.local.folders import is_within
from toolcrib.gateway.runs.run import Run, canonical
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.policy.decision import Facts
from toolcrib.text import shorten
from toolcrib.undo import Call, NotUndoable, Recipe, Snapshot, Step, take_snapshot


class Look(NamedTuple):
    reader: Entry
    arguments: Json
    result: Json


class Holds:
    """Keeps other writes of this process off what was first read, so that no two save the same earlier state."""

    def __init__(self, hub: Hub, timeout: Timeout) -> None:
        self._locks, self._timeout = hub.entity_locks, timeout
        self._held: list[str] = []

    async def thing(self, key: str) -> None:
        await self._take([key], lambda: [key] if key in self._locks else [])

    async def paths(self, paths: Sequence[str]) -> None:
        def in_the_way() -> list[str]:
            return [each for each in self._locks for path in paths if is_within(path, each) or is_within(each, path)]

        await self._take(list(dict.fromkeys(paths)), in_the_way)

    def close(self) -> None:
        while self._held:
            self._locks.pop(self._held.pop()).set_result(None)

    async def _take(self, things: list[str], in_the_way: Callable[[], list[str]]) -> None:
        if self._held:
            return
        # Bounded, since a Python tool may write to the very thing that its own call holds.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._timeout.seconds):
                while others := in_the_way():
                    await asyncio.shield(self._locks[others[0]])
        if in_the_way():
            raise NotUndoable("another call is still changing the same thing")
        self._locks |= {thing: asyncio.get_running_loop().create_future() for thing in things}
        self._held = things


class StateReader:
    """Reads on behalf of one write, through the same gate: only tools that are classed as reads."""

    def __init__(self, run: Run, entry: Entry, timeout: Timeout, *, holds: bool = True) -> None:
        """A step of an undo takes no hold, since the undo has it already."""
        self._run = run
        self._entry = entry
        self._timeout = timeout
        self._holds = Holds(run.hub, timeout) if holds else None
        self.first: Look | None = None

    async def __call__(self, method: str, arguments: Json) -> Json:
        section = self._entry.section
        reader = section.entry(method) if method in section.ruled else None
        if reader is None or reader.decide(arguments).safety != "read":
            raise NotUndoable(f"its reader {method} is missing, or is not classed as a read")
        if reader.missing_identities:
            raise NotUndoable(f"its reader {method} needs the identity {reader.missing_identities[0]}")
        if self._holds:
            await self._holds.thing(canonical([section.link.fingerprint, method, _loosely(arguments)]))
        try:
            checked = reader.checker.check(arguments)
        except InvalidArgumentsError as error:
            raise NotUndoable(f"its reader would refuse the call: {error.message}") from None
        try:
            result = await own_read(self._run, reader, checked, self._timeout, "snapshot")
        except FailedResult as error:
            return error.result
        self.first = self.first or Look(reader, arguments, result)
        return result

    def call(self, arguments: Json) -> Call:
        """All that a recipe may look with."""
        return Call(arguments, self, disk_for(self._entry, self._hold_paths), self._refusal, time.time())

    async def snapshot(self, arguments: Json, recipe: Recipe[Any] | None = None) -> Snapshot:
        """With the tool's own recipe, unless an undo gives one for its step."""
        snapshot = await take_snapshot(recipe or self._entry.recipe(arguments), self.call(arguments))
        scrub = self._run.hub.vault.scrub
        saved = snapshot.saved if recipe or self._entry.policy.restorable else None
        doubt, harm = (text and scrub(text) for text in (snapshot.doubt, snapshot.harm))
        return replace(snapshot, saved=saved, doubt=doubt, harm=harm)

    def facts(self, snapshot: Snapshot) -> Facts:
        """What the gate knows once the earlier state is read."""
        protected = objection_to_saved(self._entry, snapshot.saved)
        return replace(self._entry.facts, doubt=snapshot.doubt, harm=snapshot.harm, protected=protected)

    def close(self) -> None:
        if self._holds:
            self._holds.close()

    def _refusal(self, step: Step) -> str | None:
        section = self._entry.section
        if step.tool not in section.ruled:
            return "it is switched off"
        entry = section.entry(step.tool)
        if entry.missing_identities:
            return f"it needs the identity {entry.missing_identities[0]}"
        try:
            entry.checker.check(step.arguments)
        except InvalidArgumentsError as error:
            return shorten(error.message, 300)
        return None

    async def _hold_paths(self, paths: Sequence[str]) -> None:
        if self._holds:
            await self._holds.paths(paths)


def _loosely(arguments: Json) -> Json:
    """One file may be named by a relative and an absolute path. Taking two things for one only costs a short wait."""
    return {
        name: re.split(r"[/\\]", value.rstrip("/\\"))[-1].casefold() if isinstance(value, str) else value
        for name, value in arguments.items()
    }
