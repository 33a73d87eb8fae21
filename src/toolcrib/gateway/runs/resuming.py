"""Getting hold of a paused run: waiting until there is something to do, and claiming it."""

import asyncio
import logging
import time

from toolcrib.errors import ConflictError, InputError
from toolcrib.gateway import history
from toolcrib.gateway.approvals import grants
from toolcrib.gateway.callers import Caller, Channel
from toolcrib.gateway.calls.dispatch import connected
from toolcrib.gateway.origins import require_same_connector
from toolcrib.gateway.payloads import ABSENT, CallPayload, PlanPayload, RunPayload
from toolcrib.gateway.plans.approved import PlanInForce
from toolcrib.gateway.plans.showing import in_outcome
from toolcrib.gateway.runs import continuity
from toolcrib.gateway.runs.messages import pause_message
from toolcrib.gateway.runs.outcome import writes_of
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.session import Session
from toolcrib.listing import Json
from toolcrib.store import journal, plans, queries
from toolcrib.store.records import OPEN_RUNS, WAITING_CALLS, CallRecord, RunRecord

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_BUSY_SECONDS = 10
_ENDINGS = {
    "expired": "The run waited too long for a decision and has expired. Run the script again.",
    "undone": "The run was undone while it waited, which ended it.",
    "restored": "The store was restored from a backup, which ended the run. Check what it did before repeating it.",
}


async def await_turn(session: Session, run_id: str, deadline: float, channel: Channel) -> tuple[RunRecord, bool]:
    """The run, and whether resuming it would get any further."""
    if not isinstance(run_id, str):
        raise InputError("`resume` must be the runId of a paused run.")
    began, told = time.monotonic(), 0
    while True:
        run, _ = await history.find(session, run_id, resuming=True)
        now = time.monotonic()
        if run.status == "running":
            if now > max(deadline, began + _BUSY_SECONDS):
                raise ConflictError(
                    f"The run {run.id} is under way elsewhere. Resume it again for its outcome.", code="run_busy"
                )
        elif run.status not in OPEN_RUNS:
            return run, False
        elif (ready := run.status == "interrupted" or await _can_go_on(session, run)) or now >= deadline:
            return run, ready
        if channel.progress and now - began >= told:
            channel.progress(told, None, "Waiting for a person to decide")
            told += 5
        await asyncio.sleep(_POLL_SECONDS)


async def _can_go_on(session: Session, run: RunRecord) -> bool:
    payload = RunPayload.redacted(run)
    calls = [call for call in await session.store.read(queries.calls_of, [run.id]) if call.id in payload.waiting]
    if not calls or any(call.state != "pending" for call in calls):
        return True
    owner = session.acting_as(Caller(run.caller, profile=payload.caller_profile))
    return bool(await grants.covered(owner, calls))


async def claim(session: Session, run_id: str, channel: Channel, *, force: bool) -> Run | None:
    """None if another process was first. Whatever is refused here leaves the run paused."""
    record, _ = await history.locate(session.store, run_id)
    payload = RunPayload.exact(record, session.vault)
    own = record.caller == session.caller.name and not session.caller.operator
    caller = Caller(record.caller, profile=session.caller.profile if own else payload.caller_profile)
    warning = continuity.warning_for(session, payload)
    await _require_connectors(session.acting_as(caller), await session.store.read(queries.calls_of, [run_id]), force)
    if warning:
        log.warning("%s", warning)
        if channel.warn:
            await channel.warn(warning, payload.owner is not None)
    if payload.language:
        await session.hub.sandbox(payload.language).ready()
    holder = session.hub.recorder.new_holder()
    try:
        await session.hub.recorder.announce()
        if claimed := await session.store.write(journal.claim, run_id, holder):
            record, calls, steps = claimed
            run = Run(session.acting_as(caller), channel, record, RunPayload.exact(record, session.vault))
            run.restore(calls, steps)
            run.overruled = force
            run.payload.owner = session.hub.id if session.hub.lasting else None
            run.payload.warnings = [warning] if warning else []
            if plan := await session.store.read(plans.in_force, run_id):
                run.plan = PlanInForce(run, plan)
            return run
    except BaseException:
        session.hub.recorder.release(holder)
        raise
    session.hub.recorder.release(holder)
    return None


async def _require_connectors(session: Session, calls: list[CallRecord], force: bool) -> None:
    waiting = [call for call in calls if call.state in WAITING_CALLS]
    accepted = {call.connector for call in waiting if call.also_accepted}
    for call in calls:
        if not force and (call.state in WAITING_CALLS or call.connector not in accepted):
            require_same_connector(session.view, call, remedy=f"resume {call.run_id}")
    for call in waiting:
        CallPayload.exact(call, session.vault)
        # A server that will not start must not use up the approval.
        if section := session.view.section(call.path.partition(".")[0]):
            await connected(section.link, session.limits)


def pending_entry(call: CallRecord, payload: CallPayload) -> Json:
    return {"id": call.id, "path": call.path, "arguments": payload.arguments, "reason": payload.note}


async def stored_outcome(session: Session, run: RunRecord) -> Json:
    calls = await session.store.read(queries.calls_of, [run.id], payload=run.status == "paused")
    payload = RunPayload.redacted(run)
    fields: Json
    if run.status == "paused":
        pending = [pending_entry(call, CallPayload.redacted(call)) for call in calls if call.state == "pending"]
        record = await session.store.read(plans.find, payload.plan or "")
        plan = in_outcome(record.id, PlanPayload.redacted(record)) if record else None
        fields = {"pending": pending, "message": pause_message(session, run.id, pending, plan)}
        fields |= {"plan": plan} if plan else {}
    elif run.status == "completed":
        fields = {"result": None if payload.result is ABSENT else payload.result}
    else:
        message = _ENDINGS.get(str(run.error), "The run failed, and its details were pruned.")
        fields = {"error": payload.error or {"code": run.error, "message": message, "line": None}}
    return {
        "status": run.status,
        "runId": run.id,
        **fields,
        **({"notes": payload.notes} if payload.notes else {}),
        **({"warnings": payload.warnings} if payload.warnings else {}),
        "logs": payload.logs,
        "writes": writes_of(calls),
    }
