"""The one call path: validate, check identities, decide, record, send. Every door ends up in `call_tool`."""

import asyncio
import contextlib
import functools
import itertools
import time
from dataclasses import dataclass, replace
from typing import Any

from toolcrib.catalog import discovery
from toolcrib.errors import ConflictError, DeniedError, LimitError, OutcomeUnknownError, StoreError, ToolcribError
from toolcrib.gateway.approvals import grants
from toolcrib.gateway.calls import approval, dispatch, stale
from toolcrib.gateway.calls.arguments import plain_copy
from toolcrib.gateway.calls.requests import CallRequest, find_entry, invocation
from toolcrib.gateway.calls.snapshots import StateReader
from toolcrib.gateway.payloads import CallPayload
from toolcrib.gateway.plans.approved import Match
from toolcrib.gateway.plans.previews import look_at
from toolcrib.gateway.runs.outcome import MAX_MEDIA_CHARS
from toolcrib.gateway.runs.run import Paused, Run, canonical, diverged
from toolcrib.gateway.sizes import cut, rough_size
from toolcrib.gateway.upstreams.fingerprints import require_same
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json, Safety
from toolcrib.omissions import blocks_left_out, telling_headers
from toolcrib.policy.decision import Decision, Facts
from toolcrib.results import script_value, whole_reply
from toolcrib.store import queries
from toolcrib.store.journal import DecisionChanged
from toolcrib.store.records import CallRecord, UndoState
from toolcrib.undo import Saved, Snapshot

MAX_NESTING = 8
KEPT_READ_CHARS = 32_000
FOR_THE_MODEL = " Do not try it another way."


@dataclass(frozen=True, slots=True)
class Answer:
    result: Json
    """As the connector gave it."""
    value: Any
    """As a script gets it."""


async def call_tool(run: Run, request: CallRequest) -> Answer:
    """Raises `Paused` when the call waits for a person, and a `ToolcribError` when it fails."""
    entry = await find_entry(run, request)
    arguments = entry.checker.check(plain_copy(entry.tool.path, request.arguments))
    run.count_held(rough_size(arguments))
    call = _Call(run, request, entry, arguments)
    recorded = run.calls.get(request.key)
    if recorded is not None and recorded.path != entry.tool.path:
        # Even in place of a read: a Python tool that skips one would make its next write again, under a new key.
        raise diverged(f"the call of {entry.tool.path}")
    if recorded is not None and recorded.safety != "read":
        return await call.go_on(recorded)
    return await (call.read() if entry.decide(arguments).safety == "read" else call.write())


class _Call:
    def __init__(self, run: Run, request: CallRequest, entry: Entry, arguments: Json) -> None:
        self._run, self._request, self._entry, self._arguments = run, request, entry, arguments
        self._timeout = dispatch.timeout_for(entry.link, run.hub.limits, request.timeout_ms)
        self._inner = itertools.count()

    async def read(self) -> Answer:
        run, entry, request, payload = self._run, self._entry, self._request, self._new_payload()
        with dispatch.recorded_read(run, entry.section, entry.tool.path, payload, request.key, request.line):
            answer = await self._send(is_read=True)
            size, payload.given_whole = rough_size(answer.value), request.raw
            payload.result = answer.value if size <= KEPT_READ_CHARS else cut(answer.value, KEPT_READ_CHARS)
            # The console shows a person their own call from the journal.
            if run.payload.in_console and run.record.kind == "call":
                payload.raw = answer.result if rough_size(answer.result) <= MAX_MEDIA_CHARS else None
        run.values[request.key] = whole_reply(answer.result) if request.raw else answer.value
        run.count_held(rough_size(answer.result) if request.raw else size)
        return answer

    async def go_on(self, call: CallRecord) -> Answer:
        """Replay has reached a call that is in the record, but whose reply the script was never given."""
        run, entry, payload = self._run, self._entry, self._run.payload_of(call)
        if canonical(payload.arguments) != canonical(self._arguments):
            raise diverged(f"the call of {entry.tool.path}")
        if call.state == "done":
            return Answer(payload.raw or {}, script_value(entry.tool.spec, payload.raw or {}))
        if call.state == "approved" and not run.overruled and entry.link.fingerprint != call.also_accepted:
            require_same(entry.link.name, call.fingerprint, entry.link.fingerprint, remedy=f"resume {call.run_id}")
        if call.state in ("pending", "approved"):
            return await self.write(call)
        raise _recorded_error(call, payload)

    async def write(self, waiting: CallRecord | None = None) -> Answer:
        run, plan = self._run, self._run.plan
        match = plan.take(self._request.key, self._entry, self._arguments) if plan else None
        try:
            while True:
                with contextlib.suppress(DecisionChanged):
                    return await self._attempt(waiting, match)
                if plan:
                    await plan.reload()
                if waiting and (stored := await run.hub.store.read(queries.call, waiting.id)):
                    waiting.state, waiting.decided_by = stored.state, stored.decided_by
        finally:
            if plan and match:
                plan.put_back(match)

    async def _attempt(self, waiting: CallRecord | None, match: Match | None) -> Answer:
        run, entry, request = self._run, self._entry, self._request
        if match and waiting is None:
            self._fail_if_denied(match)
        with contextlib.closing(StateReader(run, entry, self._timeout, holds=not request.undoing)) as reader:
            snapshot = await reader.snapshot(self._arguments, request.recipe)
            edit = None if request.undoing else await stale.edit_under(run, entry, self._arguments, reader)
            facts = replace(
                reader.facts(snapshot),
                stale=edit.thing if edit else None,
                asked=waiting is not None,
                undoing=request.undoing,
                may_pause=request.may_pause,
            )
            if waiting:
                facts = replace(facts, approval=approval.of_call(run, entry, waiting, match, snapshot, edit))
            elif match:
                facts = replace(facts, approval=approval.of_step(run, entry, self._arguments, match, snapshot, edit))
            decision = await self._decide(facts)
            if decision.action == "run":
                async with self._watched(match, snapshot):
                    return await self._commit_and_send(waiting, match, decision, snapshot, reader)
        if decision.action == "refuse":
            allow = entry.link.with_options(f"`toolcrib allow {entry.tool.path}`")
            raise ConflictError(
                f"{entry.tool.path} needs approval, but the tool that calls it is a write, which cannot be run again "
                f"after a pause. A person can run {allow}, or declare that tool a read if "
                "it writes only through others.",
                code="cannot_pause",
            )
        if waiting is not None and waiting.state == "approved":
            run.update(waiting, "expired")
        if waiting is None or waiting.state == "expired":
            self._hold(decision, snapshot, edit)
        raise Paused

    def _watched(self, match: Match | None, snapshot: Snapshot) -> contextlib.AbstractAsyncContextManager[None]:
        if (plan := self._run.plan) is None:
            return contextlib.nullcontext()
        number, fingerprint = match.number if match else None, self._entry.link.fingerprint
        look = functools.partial(look_at, self._run)
        return plan.watch.around(number, fingerprint, self._arguments, snapshot.preview.subject, look)

    def _fail_if_denied(self, match: Match) -> None:
        plan = self._run.plan
        if plan and (decision := plan.decisions.get(match.number)) and decision.state == "denied":
            call = self._new_call("gated")
            call.role, call.decided_by, call.reason = match.step.role, decision.by, decision.reason
            plan.use(match, call)
            self._run.update(call, "denied")
            raise _recorded_error(call, self._run.payload_of(call))

    async def _decide(self, facts: Facts) -> Decision:
        """Standing approvals are looked up only for a call that needs one, and another call may use one up first."""
        decision = self._entry.decide(self._arguments, facts)
        while decision.action != "run" and (
            standing := await grants.covering(self._run.session, self._run.id, self._entry)
        ):
            granted = self._entry.decide(self._arguments, replace(facts, grants=standing))
            if granted.grant is None or await grants.spend(self._run.session, granted.grant):
                return granted
        return decision

    def _hold(self, decision: Decision, snapshot: Snapshot, edit: stale.Edit | None) -> None:
        call = self._new_call(decision.safety)
        call.role = self._entry.policy.role
        payload = self._run.payload_of(call)
        payload.note, payload.definition = decision.reason, self._entry.definition
        payload.shown, payload.undoable = snapshot.preview, snapshot.undoable
        payload.stale = edit.digest if edit else None
        self._run.update(call, "pending")

    def _new_payload(self) -> CallPayload:
        entry = self._entry
        return CallPayload(method=entry.tool.method, arguments=self._arguments, hidden_reader=entry.has_hidden_reader)

    def _new_call(self, safety: Safety) -> CallRecord:
        entry, request = self._entry, self._request
        payload = self._new_payload()
        return self._run.add_call(request.key, entry.link, entry.tool.path, safety, payload, request.line)

    async def _commit_and_send(
        self,
        waiting: CallRecord | None,
        match: Match | None,
        decision: Decision,
        snapshot: Snapshot,
        reader: StateReader,
    ) -> Answer:
        run, call = self._run, waiting or self._new_call(decision.safety)
        payload = run.payload_of(call)
        if decision.by and call.state != "approved":
            call.decided_by, call.decided = decision.by, time.time()
        payload.saved = snapshot.saved
        payload.shown = payload.shown or (None if snapshot.saved else snapshot.preview)
        call.undo, call.fingerprint = _undo_state(snapshot.saved), self._entry.link.fingerprint
        if run.plan and match:
            run.plan.use(match, call)
        await run.start(call, planned=match is not None)
        try:
            answer = await self._send(is_read=False)
        except asyncio.CancelledError as error:
            run.fail(call, "unknown", error)
            raise
        except ToolcribError as error:
            unknown = isinstance(error, OutcomeUnknownError)
            call.undo = call.undo if unknown else None
            run.fail(call, "unknown" if unknown else "failed", error)
            await self._commit_outcome()
            raise
        payload.raw = answer.result
        try:
            if snapshot.saved:
                payload.saved = await snapshot.saved.confirmed(reader.call(self._arguments), answer.result)
                call.undo = _undo_state(payload.saved)
        finally:
            run.update(call, "done")
        await self._commit_outcome()
        run.count_held(rough_size(answer.result))
        return answer

    async def _commit_outcome(self) -> None:
        # A write that happened is never reported as failed; if the store is away, the run's next commit carries it.
        with contextlib.suppress(StoreError):
            await self._run.commit()

    async def _send(self, *, is_read: bool) -> Answer:
        run, entry = self._run, self._entry

        async def nested(name: str, given: Json) -> Any:
            return await self._nested(name, given, may_pause=is_read and self._request.may_pause)

        result = await dispatch.call(run, entry, self._arguments, self._timeout, is_read=is_read, nested=nested)
        value = script_value(entry.tool.spec, result)
        blocks, headers = blocks_left_out(result), telling_headers(result)
        run.hub.shapes.observe(entry, value, (*blocks, *headers))
        if not self._request.undoing and (scope := run.session.usage_scope):
            run.hub.usage.called(scope, entry.tool.path)
        run.notes.take(entry.tool.path, self._arguments, *(([], {}) if self._request.raw else (blocks, headers)))
        return Answer(result, value)

    async def _nested(self, name: str, given: Json, *, may_pause: bool) -> Any:
        if name != "invoke_tool":
            return discovery.answer((await self._run.session.settled_view()).catalog, name, given)
        if self._request.key.count("/") >= MAX_NESTING:
            raise LimitError(f"Tools have called one another more than {MAX_NESTING} deep. Check them for a loop.")
        self._run.count_requests(1)
        request = invocation(f"{self._request.key}/{next(self._inner)}", given, self._request.line)
        return (await call_tool(self._run, replace(request, may_pause=may_pause))).value


def _undo_state(saved: Saved | None) -> UndoState | None:
    return None if saved is None else "available" if saved.state.is_exact else "doubtful"


def _recorded_error(call: CallRecord, payload: CallPayload) -> ToolcribError:
    if call.state == "denied":
        why = f": {call.reason.rstrip('. ')}." if call.reason else "."
        return DeniedError(f"A person denied the call of {call.path}{why}{FOR_THE_MODEL}")
    if call.state == "unknown":
        return OutcomeUnknownError(
            f"{call.path} was sent, and its reply was lost. Check whether it took effect before calling it again."
        )
    error = payload.error or {}
    return ToolcribError(
        error.get("message", f"The call of {call.path} is {call.state}."), code=error.get("code", call.state)
    )
