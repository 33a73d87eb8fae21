"""Getting hold of a paused run: waiting until there is something to do, and claiming it."""

import asyncio
import time

from toolcrib.errors import ConflictError, InputError, UnknownTargetError
from toolcrib.gateway import history
from toolcrib.gateway.approvals.grants import covers
from toolcrib.gateway.callers import Caller, Channel
from toolcrib.gateway.calls.dispatch import connected, patience_for
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.origins import require_same_connector
from toolcrib.gateway.runs.messages import pause_message
from toolcrib.gateway.runs.outcome import writes_of
from toolcrib.gateway.runs.run import Run
from toolcrib.listing import Json
from toolcrib.store import grants, journal, queries
from toolcrib.store.records import OPEN_RUNS, WAITING_CALLS, CallRecord, RunRecord
from toolcrib.store.vault import redacted

_POLL_SECONDS = 0.2
_BUSY_SECONDS = 10
_ENDINGS = {
    "expired": "The run waited too long for a decision and has expired. Run the script again.",
    "undone": "The run was undone while it waited, which ended it.",
    "restored": "The store was restored from a backup, which ended the run. Check what it did before repeating it.",
}


async def await_turn(
    hub: Hub, caller: Caller, run_id: str, deadline: float, channel: Channel
) -> tuple[RunRecord, bool]:
    """The run, and whether resuming it would get any further."""
    if not isinstance(run_id, str):
        raise InputError("`resume` must be the runId of a paused run.")
    began, told = time.monotonic(), 0
    while True:
        run, _ = await history.find(hub, caller, run_id)
        now = time.monotonic()
        if run.status == "running":
            if now > max(deadline, began + _BUSY_SECONDS):
                raise ConflictError(
                    f"The run {run.id} is under way elsewhere. Resume it again for its outcome.", code="run_busy"
                )
        elif run.status not in OPEN_RUNS:
            return run, False
        elif (ready := run.status == "interrupted" or await _can_go_on(hub, run)) or now >= deadline:
            return run, ready
        if channel.progress and now - began >= told:
            channel.progress(told, None, "Waiting for a person to decide")
            told += 5
        await asyncio.sleep(_POLL_SECONDS)


async def _can_go_on(hub: Hub, run: RunRecord) -> bool:
    details = redacted(run.payload)
    calls = [call for call in await hub.store.read(queries.calls_of, [run.id]) if call.id in details.get("waiting", ())]
    if not calls or any(call.state != "pending" for call in calls):
        return True
    standing = await hub.store.read(grants.live)
    view = hub.fleet.view(details.get("callerProfile"))
    for call in calls:
        try:
            entry, arguments = view.entry(call.path), hub.vault.unseal(str(call.payload))["arguments"]
        except (UnknownTargetError, ConflictError):
            continue
        if entry.policy.unasked or any(
            covers(hub, each, entry, arguments, caller=run.caller, run_id=run.id) for each in standing
        ):
            return True
    return False


async def claim(hub: Hub, by: Caller, run_id: str, channel: Channel, *, force: bool) -> Run | None:
    """None if another process was first. Whatever is refused here leaves the run paused."""
    record, _ = await history.locate(hub.store, run_id)
    details = hub.vault.unseal(str(record.payload))
    own = record.caller == by.name and not by.operator
    caller = Caller(record.caller, profile=by.profile if own else details.get("callerProfile"))
    await _require_connectors(hub, caller, await hub.store.read(queries.calls_of, [run_id]), force)
    if record.kind == "script":
        hub.sandbox(details["language"])
    holder = hub.recorder.new_holder()
    try:
        await hub.recorder.announce()
        if claimed := await hub.store.write(journal.claim, run_id, holder):
            record, calls, steps = claimed
            run = Run(hub, caller, channel, record, hub.vault.unseal(str(record.payload)))
            run.restore(calls, steps)
            run.overruled = force
            return run
    except BaseException:
        hub.recorder.release(holder)
        raise
    hub.recorder.release(holder)
    return None


async def _require_connectors(hub: Hub, caller: Caller, calls: list[CallRecord], force: bool) -> None:
    waiting = [call for call in calls if call.state in WAITING_CALLS]
    accepted = {call.connector for call in waiting if call.also_accepted}
    for call in calls:
        if not force and (call.state in WAITING_CALLS or call.connector not in accepted):
            require_same_connector(hub.view(caller), call, remedy=f"resume {call.run_id}")
    for call in waiting:
        hub.vault.unseal(str(call.payload))
        # A server that will not start must not use up the approval.
        if section := hub.view(caller).section(call.path.partition(".")[0]):
            await connected(section.link, patience_for(section.link, hub.limits.call_seconds))


def pending_entry(call: CallRecord, details: Json) -> Json:
    return {"id": call.id, "path": call.path, "arguments": details["arguments"], "reason": details["note"]}


async def stored_outcome(hub: Hub, run: RunRecord) -> Json:
    calls = await hub.store.read(queries.calls_of, [run.id], payload=run.status == "paused")
    details = redacted(run.payload)
    fields: Json
    if run.status == "paused":
        pending = [pending_entry(call, redacted(call.payload)) for call in calls if call.state == "pending"]
        fields = {"pending": pending, "message": pause_message(hub, run.id, pending)}
    elif run.status == "completed":
        fields = {"result": details.get("result")}
    else:
        message = _ENDINGS.get(str(run.error), "The run failed, and its details were pruned.")
        fields = {"error": details.get("error") or {"code": run.error, "message": message, "line": None}}
    return {
        "status": run.status,
        "runId": run.id,
        **fields,
        "logs": details.get("logs", []),
        "writes": writes_of(calls),
    }
