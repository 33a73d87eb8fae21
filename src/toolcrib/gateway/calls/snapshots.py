"""Reading the state that a write is about to change."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from toolcrib.gateway.calls.dispatch import FailedResult, Timeout, own_read
from toolcrib.gateway.local.calls import disk_for, objection_to_saved
from toolcrib.gateway.local.folders import is_within
from toolcrib.gateway.runs.run import Run, canonical
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.policy.decision import Facts
from toolcrib.undo import Call, NotUndoable, Snapshot, take_snapshot


class Look(NamedTuple):
    reader: Entry
    arguments: Json
    result: Json


class StateReader:
    """Reads on behalf of one write, through the same gate: only tools that are classed as reads.

    It holds what it first read until it is closed, so that two writes to one thing cannot both save the same
    earlier state.
    """

    def __init__(self, run: Run, entry: Entry, timeout: Timeout, *, holds: bool = True) -> None:
        """A step of an undo takes no hold, since the undo has it already."""
        self._holds = holds
        self._run = run
        self._entry = entry
        self._timeout = timeout
        self._held: list[str] = []
        self.first: Look | None = None

    async def __call__(self, method: str, arguments: Json) -> Json:
        section = self._entry.section
        reader = section.entry(method) if method in section.ruled else None
        if reader is None or reader.decide(arguments).safety != "read":
            raise NotUndoable(f"its reader {method} is missing, or is not classed as a read")
        if reader.missing_identities:
            raise NotUndoable(f"its reader {method} needs the identity {reader.missing_identities[0]}")
        if not self._held:
            thing = canonical([section.link.fingerprint, method, _loosely(arguments)])
            await self._hold([thing], lambda: [thing] if thing in self._run.hub.entity_locks else [])
        try:
            result = await own_read(self._run, reader, reader.checker.check(arguments), self._timeout, "snapshot")
        except FailedResult as error:
            return error.result
        self.first = self.first or Look(reader, arguments, result)
        return result

    def call(self, arguments: Json) -> Call:
        """All that a recipe may look with."""
        return Call(arguments, self, disk_for(self._entry, self._hold_paths))

    async def snapshot(self, arguments: Json) -> Snapshot:
        snapshot = await take_snapshot(self._entry.recipe(arguments), self.call(arguments))
        if snapshot.doubt:
            return replace(snapshot, doubt=self._run.hub.vault.scrub(snapshot.doubt))
        return snapshot if self._entry.policy.restorable else replace(snapshot, saved=None)

    def facts(self, snapshot: Snapshot) -> Facts:
        """What the gate knows once the earlier state is read."""
        protected = objection_to_saved(self._entry, snapshot.saved)
        return replace(self._entry.facts, doubt=snapshot.doubt, harm=snapshot.harm, protected=protected)

    def close(self) -> None:
        while self._held:
            self._run.hub.entity_locks.pop(self._held.pop()).set_result(None)

    async def _hold_paths(self, paths: Sequence[str]) -> None:
        def in_the_way() -> list[str]:
            held = self._run.hub.entity_locks
            return [each for each in held for path in paths if is_within(path, each) or is_within(each, path)]

        if not self._held:
            await self._hold(list(dict.fromkeys(paths)), in_the_way)

    async def _hold(self, things: list[str], in_the_way: Callable[[], list[str]]) -> None:
        if not self._holds:
            return
        locks = self._run.hub.entity_locks
        # Bounded, since a Python tool may write to the very thing that its own call holds.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._timeout.seconds):
                while others := in_the_way():
                    await asyncio.shield(locks[others[0]])
        if in_the_way():
            raise NotUndoable("another call is still changing the same thing")
        locks |= {thing: asyncio.get_running_loop().create_future() for thing in things}
        self._held = things


def _loosely(arguments: Json) -> Json:
    """One file may be named by a relative and an absolute path. Taking two things for one only costs a short wait."""
    return {
        name: re.split(r"[/\\]", value.rstrip("/\\"))[-1].casefold() if isinstance(value, str) else value
        for name, value in arguments.items()
    }
