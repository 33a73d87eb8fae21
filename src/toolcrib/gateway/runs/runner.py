"""Starting and resuming runs."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace
from typing import Any

from toolcrib.config.model import Limits
from toolcrib.errors import ApprovalRequired, InputError, StoreError, ToolcribError
from toolcrib.gateway.callers import NO_CHANNEL, Channel
from toolcrib.gateway.calls import dispatch, stale
from toolcrib.gateway.calls.arguments import plain_copy
from toolcrib.gateway.calls.call import KEPT_READ_CHARS, Answer, call_tool
from toolcrib.gateway.calls.requests import CallRequest
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.origins import as_begun, owner_of
from toolcrib.gateway.payloads import ABSENT, RunPayload
from toolcrib.gateway.plans.look_ahead import look_ahead
from toolcrib.gateway.plans.previews import changed_since
from toolcrib.gateway.plans.showing import in_full, in_outcome
from toolcrib.gateway.runs import continuity, resuming
from toolcrib.gateway.runs.messages import pause_message
from toolcrib.gateway.runs.outcome import Outcome, for_model, writes_of
from toolcrib.gateway.runs.replay import RealCourse
from toolcrib.gateway.runs.run import Paused, Run
from toolcrib.gateway.runs.scripts import Script
from toolcrib.gateway.session import Session
from toolcrib.gateway.sizes import cut, rough_size
from toolcrib.gateway.undo import undo
from toolcrib.gateway.upstreams.views import Section
from toolcrib.listing import LANGUAGES, Json
from toolcrib.store import plans, queries
from toolcrib.store.records import OPEN_RUNS, PlanRecord, RunStatus, new_id

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Ending:
    """Where one turn left a run."""

    whole: Json
    """The outcome, with nothing cut."""
    is_script: bool
    answer: Answer | None = None
    """Of a lone call that has just been made."""
    failure: ToolcribError | None = None

    def outcome(self, limits: Limits) -> Outcome:
        """A script's outcome goes to a model, so it is capped. A lone call's is the tool's own value."""
        return for_model(self.whole, limits.output_chars) if self.is_script else Outcome(self.whole)

    def value(self) -> Any:
        if self.failure:
            raise self.failure
        if self.whole["status"] == "paused":
            raise ApprovalRequired(
                self.whole["message"], self.whole["runId"], self.whole["pending"], self.whole.get("plan")
            )
        return self.whole["result"]


async def execute(
    session: Session,
    code: str,
    *,
    language: str | None = None,
    rollback: bool = False,
    dry_run: bool = False,
    channel: Channel = NO_CHANNEL,
) -> Ending:
    """The result of a `dry_run` is the script's plan."""
    if not isinstance(code, str) or not code.strip():
        raise InputError(
            '`code` is empty or not a string. Send a script, such as `await codemode.search("read a file")`.'
        )
    if (chosen := LANGUAGES.get(str(language or session.config.language).lower())) is None:
        raise InputError(f"There is no language {language!r}. Use python or javascript.")
    await session.hub.follow_config()
    sandbox = session.hub.sandbox(chosen)
    await sandbox.ready()  # Compiling the engine is no part of the run's time.
    payload = RunPayload(code=code, language=chosen, engine=sandbox.engine, rollback=rollback, dry=dry_run)
    run = Run.begin(session, channel, "script", payload)
    return await session.hub.runs.apart(_turn(run))


async def invoke(
    session: Session,
    path: str,
    arguments: Any,
    *,
    timeout_ms: float | None = None,
    channel: Channel = NO_CHANNEL,
) -> Ending:
    await session.hub.follow_config()
    run = Run.begin(session, channel, "call", RunPayload(path=path, arguments=arguments, timeout_ms=timeout_ms))
    return await session.hub.runs.apart(_turn(run))


async def forward(session: Session, section: Section, method: str, params: Json, channel: Channel) -> Json:
    """Pass on an MCP request about a resource or a prompt. Like any lone read, it is a run."""
    run = Run.begin(session, channel, "call", RunPayload())
    run.record.status = "error"
    try:
        result = await dispatch.forward(run, section, method, params)
        run.record.status = "completed"
        return result
    finally:
        run.record.ended = time.time()
        await run.release(durably=False)


async def resume(
    session: Session,
    run_id: str,
    *,
    wait: float = 0,
    rollback: bool = False,
    force: bool = False,
    channel: Channel = NO_CHANNEL,
) -> Ending:
    """Wait up to `wait` seconds for a decision, and go on. A run that is over gives its outcome again."""
    await session.hub.follow_config()
    deadline = time.monotonic() + wait
    while True:
        record, ready = await resuming.await_turn(session, run_id, deadline, channel)
        if not ready:
            ending = Ending(await resuming.stored_outcome(session, record), record.kind == "script")
            if not rollback:
                return ending
            async with as_begun(session, record) as origin:
                return await _rolled_back(origin, ending)
        # Whoever resumes it, it goes on in its own window, as its own caller and within that one's profile.
        async with owner_of(session, record) as owner:
            resumed = await owner.hub.runs.apart(_resumed_turn(owner, record.id, channel, force, rollback))
        if resumed is not None:
            return resumed


async def _resumed_turn(session: Session, run_id: str, channel: Channel, force: bool, rollback: bool) -> Ending | None:
    if (run := await resuming.claim(session, run_id, channel, force=force)) is None:
        return None
    run.payload.rollback |= rollback
    return await _turn(run)


async def _turn(run: Run) -> Ending:
    with run.hub.observer.turn(run.record, run.channel.traceparent):
        return await _play(run)


async def _play(run: Run) -> Ending:
    hub = run.hub
    logs: list[str] = []
    status: RunStatus
    ending = Ending({}, run.record.kind == "script")
    clock = asyncio.timeout(hub.limits.run_seconds)
    try:
        async with clock:
            try:
                status, fields = "completed", {"result": await _work(run, ending, logs)}
            except Paused:
                status, fields = "paused", {}
            except ToolcribError as error:
                ending.failure = error
            await run.tasks.settle()
        if ending.failure is None and status == "paused":
            fields = {"plan": await _plan(run)}
    except asyncio.CancelledError:
        await run.tasks.cancel()
        await _finish(run, "error", _failed(run, ToolcribError("The run was cancelled.", code="cancelled")), logs)
        raise
    except StoreError as error:
        ending.failure = error
    except Exception as error:
        await run.tasks.cancel()
        ending.failure = _unforeseen(error, hub, timed_out=clock.expired())
    if ending.failure is None:
        try:
            ending.whole = await _finish(run, status, fields, logs)
        except StoreError as error:  # A pause that is not stored cannot be approved.
            ending.failure = error
    if run.resumed and isinstance(ending.failure, StoreError):
        advice = StoreError(f"{ending.failure.message} The run keeps its approvals: resume it again.", resumable=True)
        ending.whole = {**await _finish(run, "interrupted", {}, logs), "status": "error", **_failed(run, advice)}
        return ending
    if ending.failure:
        ending.whole = await _finish(run, "error", _failed(run, ending.failure), logs)
    return await _rolled_back(run.session, ending) if run.payload.rollback else ending


async def _work(run: Run, ending: Ending, logs: list[str]) -> Any:
    given = run.payload
    if given.dry:
        return in_full(None, await look_ahead(run, dry=True))
    if run.plan:
        run.plan.changed = await changed_since(run, run.plan.following)
    if given.code and given.language:
        return await Script(run, given.code, given.language, RealCourse(run, logs)).execute()
    given.arguments = plain_copy(str(given.path), given.arguments)
    ending.answer = await call_tool(run, CallRequest("0", str(given.path), given.arguments, None, given.timeout_ms))
    return ending.answer.value


async def _plan(run: Run) -> Json:
    """Look ahead from a pause, and store what is foreseen for a person to decide on."""
    await stale.take_baselines(run)
    plan = await look_ahead(run)
    record = PlanRecord(id=new_id("plan"), run_id=run.id, payload=plan.sealed(run.hub.vault))
    await run.hub.store.write(plans.add, record)
    run.payload.plan = record.id
    return in_outcome(record.id, plan)


def _unforeseen(error: Exception, hub: Hub, *, timed_out: bool) -> ToolcribError:
    if timed_out:
        return ToolcribError(
            f"The run passed the limit of {hub.limits.run_seconds:g} s. Split the work over several runs.",
            code="timeout",
        )
    log.error("A run failed unexpectedly", exc_info=error)
    return ToolcribError(
        f"The gateway failed unexpectedly ({type(error).__name__}). Its log has more.", code="internal"
    )


def _failed(run: Run, error: ToolcribError) -> Json:
    return {"error": {"line": None, **error.to_dict(), "message": run.hub.vault.scrub(error.message)}}


async def _finish(run: Run, status: RunStatus, fields: Json, logs: list[str]) -> Json:
    hub, record = run.hub, run.record
    paused, over = status == "paused", status not in OPEN_RUNS
    if paused:
        waiting = run.pending
        pending = [resuming.pending_entry(call, run.payload_of(call)) for call in waiting]
        fields |= {"pending": pending, "message": pause_message(run.session, run.id, pending, fields["plan"])}
        run.payload.waiting = [call.id for call in waiting]
        run.payload.states = continuity.states_of(run)
    elif over:
        run.payload.result, run.payload.error = fields.get("result", ABSENT), fields.get("error")
        if record.kind == "call":  # Its call's own record has them.
            run.payload.arguments = None
            if "result" in fields and not writes_of(run.calls.values()):
                run.payload.result = cut(fields["result"], KEPT_READ_CHARS)
    run.payload.logs, run.payload.notes = logs, run.notes.told(run.payload.notes)
    fields = {**fields, "notes": run.payload.notes} if run.payload.notes else fields
    fields = {**fields, "warnings": run.payload.warnings} if run.payload.warnings else fields
    record.status, record.error = status, fields.get("error", {}).get("code")
    record.expires = None if over else time.time() + hub.limits.approval_seconds
    record.ended = time.time() if over else None
    # The rest of a result that is cut may be asked for at once, and of another replica.
    cap = hub.limits.output_chars // 2
    await run.release(durably=paused or (record.kind == "script" and rough_size(fields.get("result"), cap) > cap))
    whole = {"status": status, "runId": run.id, **fields, "logs": logs, "writes": writes_of(run.calls.values())}
    if paused:
        for listener in hub.on_pause:
            listener(run.caller, whole)
    return whole


async def _rolled_back(session: Session, ending: Ending) -> Ending:
    """Undo a run that failed, or that got past a denial."""
    whole = ending.whole
    if whole["status"] == "paused" or not whole["writes"]:
        return ending
    try:
        calls = await session.store.read(queries.calls_of, [whole["runId"]], payload=False)
        if whole["status"] == "completed" and not any(call.state == "denied" for call in calls):
            return ending
        report = await undo(session, whole["runId"], by_agent=not session.caller.operator)
        calls = await session.store.read(queries.calls_of, [whole["runId"]], payload=False)
    except ToolcribError as error:
        return replace(ending, whole={**whole, "rollback": {"error": error.to_dict()}})
    return replace(ending, whole={**whole, "writes": writes_of(calls), "rollback": report})
