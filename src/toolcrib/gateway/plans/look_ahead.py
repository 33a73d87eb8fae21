"""Playing a throwaway copy of a run onward, to collect the writes that it would make. It sends none."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from toolcrib.errors import ToolcribError, ToolError
from toolcrib.gateway.calls import dispatch
from toolcrib.gateway.calls.arguments import plain_copy
from toolcrib.gateway.calls.requests import CallRequest, find_entry
from toolcrib.gateway.payloads import PlanPayload, PlanStep
from toolcrib.gateway.plans.arguments import UNREAD, names_in, stand_ins
from toolcrib.gateway.plans.previews import add_previews
from toolcrib.gateway.runs.replay import Answerer
from toolcrib.gateway.runs.run import Run, Step
from toolcrib.gateway.runs.scripts import Script
from toolcrib.gateway.sizes import rough_size
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.results import script_value, whole_reply
from toolcrib.sandbox.base import Reply, Request, Session, Waiting
from toolcrib.store.records import CallRecord
from toolcrib.text import shorten

log = logging.getLogger(__name__)

MAX_STEPS = 1_000
MAX_ARGUMENT_CHARS = 32 * 1024 * 1024
MAX_SECONDS = 10
COMPUTING_SECONDS = 3


@dataclass(frozen=True, slots=True)
class _Unknown:
    number: int


class _Stop(BaseException):
    """Ends the look-ahead. Its argument says why, as a clause."""


async def look_ahead(run: Run, *, dry: bool = False) -> PlanPayload:
    """A paused run's pending calls, and what follows them. A `dry` run has not begun."""
    ahead = _LookAhead(run, dry)
    plan = PlanPayload(steps=ahead.steps)
    try:
        async with asyncio.timeout(run.hub.limits.run_seconds if dry else MAX_SECONDS):
            if run.payload.code and run.payload.language:
                await Script(run, run.payload.code, run.payload.language, ahead).execute()
            elif any("/" in step.key for step in ahead.steps):
                raise _Stop(f"{run.payload.path} may call more tools")
    except _Stop as stop:
        plan.gap = stop.args[0]
    except TimeoutError:
        plan.gap = "looking ahead passed its time limit"
    except ToolcribError as error:
        if dry and not ahead.steps and error.code != "unforeseeable":
            raise
        plan.gap = _gap(run, error)
    except Exception:  # Looking ahead never fails the real run.
        log.exception("Looking ahead failed")
        plan.gap = "looking ahead failed"
    plan.gap = plan.gap or ahead.doubt
    try:
        await add_previews(run, plan.steps)
    except Exception:
        log.exception("Previewing a plan failed")
    return plan


def _gap(run: Run, error: ToolcribError) -> str:
    if error.code == "unforeseeable":
        return _unforeseeable(error.details.get("line"))
    cause = shorten(run.hub.vault.scrub(error.message), 300).rstrip(".")
    return f"the script would fail{_on(error.details.get('line'))}: {cause}"


def _unforeseeable(line: int | None) -> str:
    return f"what the script does{_on(line)} depends on a result that is not known yet"


def _on(line: int | None) -> str:
    return f" on line {line}" if line else ""


class _LookAhead:
    """The course of a script that is given its recorded replies, and then stand-ins."""

    looks_ahead = True

    def __init__(self, run: Run, dry: bool) -> None:
        self._run, self._dry = run, dry
        self.seconds = run.hub.limits.script_seconds if dry else min(run.hub.limits.script_seconds, COMPUTING_SECONDS)
        self.steps = [_pending_step(run, call) for call in run.pending]
        self.logs: list[str] = []
        self.doubt: str | None = None
        """Why more may follow, although the script could be played on."""
        self._held = {step.key: number for number, step in enumerate(self.steps, 1)}
        self._tape: dict[str, deque[Step]] = defaultdict(deque)
        for step in run.history:
            self._tape[step.scope].append(step)
        self._slept = self._requests = self._chars = 0.0

    def replays(self, scope: str) -> bool:
        return bool(self._tape[scope])

    async def play(self, scope: str, session: Session, answer: Answerer) -> Any:
        tape, waiting = self._tape[scope], dict[int, Request]()
        state = await session.start(tape.popleft().now if tape else time.time())
        while isinstance(state, Waiting):
            self._requests += len(state.requests)
            if self._requests > self._run.hub.limits.calls_per_run:
                raise _Stop(f"the script would pass the limit of {self._run.hub.limits.calls_per_run:,} calls")
            waiting |= {request.id: request for request in state.requests}
            if tape:
                replies, now = (step := tape.popleft()).replies, step.now
            else:
                replies = [await self._reply(f"{scope}{each.id}", each, answer) for each in waiting.values()]
                now = time.time() + self._slept
            for reply in replies:
                del waiting[reply.id]
            state = await session.deliver(replies, now)
        return state.value

    async def _reply(self, key: str, request: Request, answer: Answerer) -> Reply:
        try:
            value = await answer(key, request)
        except ToolcribError as error:
            # With the real value in place of a stand-in, the request may well be taken.
            if error.code == "unforeseeable" or any(stand_ins([request.args, request.kwargs])):
                raise _Stop(_unforeseeable(request.line)) from None
            return Reply(request.id, error=error.to_dict())
        return Reply(request.id, stand_in=value.number) if isinstance(value, _Unknown) else Reply(request.id, value)

    async def sleep(self, seconds: float) -> None:
        self._slept += seconds

    async def undo(self, record_id: str) -> Json:
        raise _Stop("the script goes on to undo something")

    async def call(self, request: CallRequest) -> Any:
        if request.key in self._held:
            return _Unknown(self._held[request.key])
        if any(key.startswith(f"{request.key}/") for key in self._held):
            self.doubt = f"{request.target} may call more tools"
            return _Unknown(UNREAD)
        entry = await find_entry(self._run, request)
        arguments = plain_copy(entry.tool.path, request.arguments)
        if known := not any(stand_ins(arguments)):
            arguments = entry.checker.check(arguments)
        if (decision := entry.decide(arguments)).safety == "read":
            return await self._read(entry, arguments, request) if known and self._may_read(entry) else _Unknown(UNREAD)
        self._chars += rough_size(arguments)
        if len(self.steps) >= MAX_STEPS or self._chars > MAX_ARGUMENT_CHARS:
            raise _Stop(f"a plan shows at most {MAX_STEPS:,} steps and {MAX_ARGUMENT_CHARS:,} characters")
        if any(each.number == UNREAD for each in stand_ins(arguments)):
            self.doubt = f"step {len(self.steps) + 1} uses a read that is not made yet, so it cannot be approved now"
        self.steps.append(
            PlanStep(
                key=request.key,
                path=entry.tool.path,
                fingerprint=entry.link.fingerprint,
                definition=entry.definition,
                arguments=arguments,
                safety=decision.safety,
                note=decision.reason,
                role=entry.policy.role,
                line=request.line,
                raw=request.raw,
            )
        )
        return _Unknown(len(self.steps))

    def _may_read(self, entry: Entry) -> bool:
        """A guess that a tool only reads is not enough to call it twice, or on a path that may never be approved."""
        declared = entry.tool.spec.annotations.get("readOnlyHint") is True and entry.link.config.trust_hints
        return declared or entry.tool.spec.http_method in ("GET", "HEAD") or (self._dry and not self.steps)

    async def _read(self, entry: Entry, arguments: Json, request: CallRequest) -> Any:
        timeout = dispatch.timeout_for(entry.link, self._run.hub.limits, request.timeout_ms)
        try:
            result = await dispatch.own_read(self._run, entry, arguments, timeout, "plan")
        except ToolError:
            # It may have failed only because a step before it has not been taken.
            if any(set(names_in(arguments)) <= set(names_in(step.arguments)) for step in self.steps):
                return _Unknown(UNREAD)
            raise
        return whole_reply(result) if request.raw else script_value(entry.tool.spec, result)


def _pending_step(run: Run, call: CallRecord) -> PlanStep:
    payload = run.payload_of(call)
    return PlanStep(
        key=call.key,
        path=call.path,
        fingerprint=call.fingerprint,
        definition=str(payload.definition),
        arguments=payload.arguments or {},
        safety="gated",
        note=str(payload.note),
        role=str(call.role),
        line=call.line,
        call_id=call.id,
        undoable=payload.undoable,
        shown=payload.shown,
    )
