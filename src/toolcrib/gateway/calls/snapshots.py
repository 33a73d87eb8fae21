"""Reading the state that a write is about to change."""

import asyncio
import contextlib
import re
from dataclasses import replace
from typing import NamedTuple

from toolcrib.gateway.calls.dispatch import FailedResult, Timeout, own_read
from toolcrib.gateway.runs.run import Run, canonical
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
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

    def __init__(self, run: Run, entry: Entry, timeout: Timeout) -> None:
        self._run = run
        self._entry = entry
        self._timeout = timeout
        self._held: str | None = None
        self.first: Look | None = None

    async def __call__(self, method: str, arguments: Json) -> Json:
        section = self._entry.section
        reader = section.entry(method) if method in section.ruled else None
        if reader is None or reader.decide(arguments).safety != "read":
            raise NotUndoable(f"its reader {method} is missing, or is not classed as a read")
        if reader.missing_identities:
            raise NotUndoable(f"its reader {method} needs the identity {reader.missing_identities[0]}")
        if self._held is None:
            await self._hold(canonical([section.link.fingerprint, method, _loosely(arguments)]))
        try:
            result = await own_read(self._run, reader, reader.checker.check(arguments), self._timeout, "snapshot")
        except FailedResult as error:
            return error.result
        self.first = self.first or Look(reader, arguments, result)
        return result

    async def snapshot(self, arguments: Json) -> Snapshot:
        snapshot = await take_snapshot(self._entry.tool.verdict.undo, Call(arguments, self))
        if snapshot.doubt:
            return replace(snapshot, doubt=self._run.hub.vault.scrub(snapshot.doubt))
        return snapshot if self._entry.policy.restorable else replace(snapshot, saved=None)

    def close(self) -> None:
        if self._held is not None:
            self._run.hub.entity_locks.pop(self._held).set_result(None)
            self._held = None

    async def _hold(self, thing: str) -> None:
        locks = self._run.hub.entity_locks
        # Bounded, since a Python tool may write to the very thing that its own call holds.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._timeout.seconds):
                while thing in locks:
                    await asyncio.shield(locks[thing])
        if thing in locks:
            raise NotUndoable("another call is still changing the same thing")
        locks[thing], self._held = asyncio.get_running_loop().create_future(), thing


def _loosely(arguments: Json) -> Json:
    """One file may be named by a relative and an absolute path. Taking two things for one only costs a short wait."""
    return {
        name: re.split(r"[/\\]", value.rstrip("/\\"))[-1].casefold() if isinstance(value, str) else value
        for name, value in arguments.items()
    }
