"""The one call path: validate, check identities, decide, record, call. Every door ends up in `call_tool`."""

import asyncio
import contextlib
import itertools
import time
from dataclasses import dataclass, replace
from typing import Any

from toolcrib import policy as safety
from toolcrib.catalog import discovery
from toolcrib.errors import (
    ConflictError,
    LimitError,
    OutcomeUnknownError,
    StoreError,
    ToolcribError,
)
from toolcrib.gateway.approvals.grants import spend_grant
from toolcrib.gateway.calls.arguments import plain_copy
from toolcrib.gateway.calls.asks import Ask, find_entry, invocation
from toolcrib.gateway.calls.dispatch import patience_for, send
from toolcrib.gateway.calls.failures import FailedResult, failure_record, recorded_error
from toolcrib.gateway.calls.snapshots import StateReader, writing_arguments
from toolcrib.gateway.runs.run import Paused, Run, canonical, diverged
from toolcrib.gateway.runs.sizes import cut, rough_size
from toolcrib.gateway.upstreams.fingerprints import require_same
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json, Safety
from toolcrib.results import error_text, script_value
from toolcrib.store.records import CallRecord, CallState
from toolcrib.text import shorten
from toolcrib.undo import Call, Preview, Saved, Snapshot, preview_from_json, preview_to_json, saved_to_json

MAX_NESTING = 8
_KEPT_READ_CHARS = 32_000
_ERROR_CHARS = 8_000


@dataclass(frozen=True, slots=True)
class Answer:
    result: Json
    """As the connector gave it."""
    value: Any
    """As a script gets it."""


async def call_tool(run: Run, ask: Ask) -> Answer:
    """Raises `Paused` when the call waits for a person, and a `ToolcribError` when it fails."""
    entry = await find_entry(run, ask)
    arguments = entry.checker.check(plain_copy(entry.tool.path, ask.arguments))
    run.count_held(rough_size(arguments))
    call = _Call(run, ask, entry, arguments)
    recorded = run.calls.get(ask.key)
    if recorded is not None and recorded.path != entry.tool.path:
        # Even in place of a read: a Python tool that skips one would make its next write again, under a new key.
        raise diverged(f"the call of {entry.tool.path}")
    if recorded is not None and recorded.safety != "read":
        return await call.go_on(recorded)
    return await (call.read() if call.gate is None and entry.tool.safety == "read" else call.write())


class _Call:
    def __init__(self, run: Run, ask: Ask, entry: Entry, arguments: Json) -> None:
        self._run, self._ask, self._entry, self._arguments = run, ask, entry, arguments
        self._patience = patience_for(entry.link, run.hub.limits.call_seconds, ask.timeout_ms)
        self._inner = itertools.count()
        self.gate = self._reason_to_gate()

    def _reason_to_gate(self) -> str | None:
        entry = self._entry
        if entry.tool.safety == "gated":
            return entry.tool.verdict.note
        if entry.checker.fault:
            return f"Its arguments cannot be checked, as its schema is broken: {entry.checker.fault}"
        if given := writing_arguments(entry, self._arguments):
            return f"Given {', '.join(given)}, it writes as well as reads."
        return None

    async def read(self) -> Answer:
        run = self._run
        started = time.time()
        try:
            answer = await self._send(is_read=True)
        except (ToolcribError, asyncio.CancelledError) as error:
            self._note_read(started, "failed", error=failure_record(error))
            raise
        size = rough_size(answer.value)
        kept = answer.value if size <= _KEPT_READ_CHARS else cut(answer.value, _KEPT_READ_CHARS)
        self._note_read(started, "done", result=kept)
        run.count_held(size)
        return answer

    def _note_read(self, started: float, state: CallState, **details: Any) -> None:
        call = self._run.add_call(self._ask.key, self._entry, "read", state, self._ask.line)
        call.created = call.started = started
        self._run.update(call, state, arguments=self._arguments, **details)

    async def write(self, waiting: CallRecord | None = None) -> Answer:
        with contextlib.closing(StateReader(self._run, self._entry, self._patience)) as reader:
            earlier = Snapshot() if self._ask.undoing else await reader.snapshot(self._arguments)
            reason = self.gate or earlier.harm or (earlier.doubt and f"This call cannot be undone: {earlier.doubt}")
            consent = await self._consent() if reason or waiting or self._ask.undoing else None
            if (reason or waiting) and consent is None:
                if waiting is None:
                    self._hold(str(reason), earlier.preview)
                raise Paused
            call = waiting or self._new_call("gated" if reason else "undoable")
            if consent:
                call.decided_by, call.decided = consent, time.time()
            return await self._commit_and_send(call, earlier.saved, reader)

    async def go_on(self, call: CallRecord) -> Answer:
        """Replay has reached a call that is in the record, but whose reply the script was never given."""
        run, entry = self._run, self._entry
        details = run.details_of(call)
        if canonical(details["arguments"]) != canonical(self._arguments):
            raise diverged(f"the call of {entry.tool.path}")
        if call.state == "pending":
            return await self.write(call)
        if call.state == "approved":
            return await self._send_approved(call, details)
        if call.state == "done":
            return Answer(details.get("raw", {}), script_value(entry.tool.spec, details.get("raw", {})))
        raise recorded_error(call, details)

    async def _send_approved(self, call: CallRecord, details: Json) -> Answer:
        entry = self._entry
        if not self._run.overruled and entry.link.fingerprint != call.also_accepted:
            require_same(entry.link.name, call.fingerprint, entry.link.fingerprint, remedy=f"resume {call.run_id}")
        with contextlib.closing(StateReader(self._run, entry, self._patience)) as reader:
            earlier = await reader.snapshot(self._arguments)
            if details["definition"] != safety.definition_digest(entry.tool.spec.definition):
                changed = "The tool's definition changed after it was approved."
            elif not earlier.preview.shows_same_earlier_state(preview_from_json(details["shown"])):
                changed = "What it would change is no longer as it was when it was approved."
            else:
                return await self._commit_and_send(call, earlier.saved, reader)
        self._run.update(call, "expired")
        self._hold(f"{changed} {self.gate or ''}".strip(), earlier.preview)
        raise Paused

    async def _consent(self) -> str | None:
        """Who or what lets a gated call run now, if anything does."""
        if self._ask.undoing:
            return f"undo of {self._ask.undoing}"
        if self._entry.policy.unasked:
            return "a rule"
        grant = await spend_grant(self._run, self._entry, self._arguments)
        return f"{grant.granted_by} ({grant.id})" if grant else None

    def _hold(self, reason: str, preview: Preview) -> None:
        if not self._ask.may_pause:
            path = self._entry.tool.path
            raise ConflictError(
                f"{path} needs approval, but the tool that calls it is a write, which cannot be run again after a "
                f"pause. A person can run `toolcrib allow {path}`, or declare that tool a read if it writes only "
                "through others.",
                code="cannot_pause",
            )
        call = self._new_call("gated")
        call.role = self._entry.policy.role
        definition = safety.definition_digest(self._entry.tool.spec.definition)
        shown = preview_to_json(preview)
        self._run.update(call, "pending", arguments=self._arguments, note=reason, shown=shown, definition=definition)

    def _new_call(self, kind: Safety) -> CallRecord:
        return self._run.add_call(self._ask.key, self._entry, kind, "pending", self._ask.line)

    async def _commit_and_send(self, call: CallRecord, saved: Saved | None, reader: StateReader) -> Answer:
        run, undo = self._run, saved_to_json(saved) if saved else {}
        call.undo, call.fingerprint = "available" if undo else None, self._entry.link.fingerprint
        await run.start(call, arguments=self._arguments, **undo)
        try:
            answer = await self._send(is_read=False)
        except asyncio.CancelledError as error:
            run.update(call, "unknown", error=failure_record(error))
            raise
        except ToolcribError as error:
            unknown = isinstance(error, OutcomeUnknownError)
            call.undo = call.undo if unknown else None
            await self._conclude(call, "unknown" if unknown else "failed", error=failure_record(error))
            raise
        try:
            if saved:
                undo = saved_to_json(await saved.confirmed(Call(self._arguments, reader), answer.result))
        except asyncio.CancelledError:
            run.update(call, "done", raw=answer.result)
            raise
        await self._conclude(call, "done", raw=answer.result, **undo)
        run.count_held(rough_size(answer.result))
        return answer

    async def _conclude(self, call: CallRecord, state: CallState, **details: Any) -> None:
        self._run.update(call, state, **details)
        # A write that happened is never reported as failed; if the store is away, the run's next commit carries it.
        with contextlib.suppress(StoreError):
            await self._run.commit()

    async def _send(self, *, is_read: bool) -> Answer:
        with self._run.hub.observer.call(self._entry.tool) as traceparent:
            return await self._answer(is_read, traceparent)

    async def _answer(self, is_read: bool, traceparent: str | None) -> Answer:
        run, entry = self._run, self._entry

        async def nested(name: str, given: Json) -> Any:
            return await self._nested(name, given, may_pause=is_read and self._ask.may_pause)

        try:
            result = await send(
                run, entry, self._arguments, self._patience, is_read=is_read, nested=nested, traceparent=traceparent
            )
        except ToolcribError as error:
            error.args = (message := run.hub.vault.scrub(error.message),)
            error.message = message
            raise
        if result.get("isError"):
            raise FailedResult(shorten(run.hub.vault.scrub(error_text(result)), _ERROR_CHARS), result)
        value = script_value(entry.tool.spec, result)
        run.hub.shapes.observe(entry, value)
        return Answer(result, value)

    async def _nested(self, name: str, given: Json, *, may_pause: bool) -> Any:
        """What a Python tool asks of the gateway while it runs."""
        if name != "invoke_tool":
            return discovery.answer((await self._run.hub.settled_view(self._run.caller)).catalog, name, given)
        if self._ask.key.count("/") >= MAX_NESTING:
            raise LimitError(f"Tools have called one another more than {MAX_NESTING} deep. Check them for a loop.")
        self._run.count_requests(1)
        ask = invocation(f"{self._ask.key}/{next(self._inner)}", given, self._ask.line)
        return (await call_tool(self._run, replace(ask, may_pause=may_pause))).value
