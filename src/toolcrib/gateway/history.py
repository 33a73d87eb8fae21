"""The journal as callers see it. A caller sees its own runs; the operator sees all."""

import re
import time
from dataclasses import replace
from typing import Any

from toolcrib.display.media import without_files
from toolcrib.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from toolcrib.gateway.callers import Caller
from toolcrib.gateway.masking import mask_records
from toolcrib.gateway.payloads import ABSENT, CallPayload, RunPayload
from toolcrib.gateway.session import Session
from toolcrib.gateway.sizes import was_cut
from toolcrib.listing import Json, ToolSpec
from toolcrib.results import content_blocks, script_value
from toolcrib.store import Store, chain, journal, queries
from toolcrib.store.records import OPEN_RUNS, CallRecord, RunRecord
from toolcrib.text import shorten, timestamp
from toolcrib.undo import change_to_json

_ID = re.compile(r"(run|call)_[0-9a-f]{16}")


async def locate(store: Store, record_id: str) -> tuple[RunRecord, CallRecord | None]:
    """A run by its id, or a call and its run by the call's, whoever they belong to."""
    if not isinstance(record_id, str):
        raise InputError(f"The id of a run or call is a string, not {type(record_id).__name__}.")
    call = None
    if match := _ID.fullmatch(record_id):
        call = await store.read(queries.call, record_id) if match[1] == "call" else None
        if run := await store.read(queries.run, call.run_id if call else record_id):
            return run, call
    raise not_found(record_id)


def not_found(record_id: str) -> NotFoundError:
    return NotFoundError(f"There is no run or call {shorten(record_id, 80)!r}. `toolcrib log` lists them.")


async def find(session: Session, record_id: str, *, resuming: bool = False) -> tuple[RunRecord, CallRecord | None]:
    """An id is not a credential: another caller's is as unknown as one that was never given."""
    await session.hub.recover()
    run, call = await locate(session.store, record_id)
    # All of one user's local agents have the same name, so the gateway's profile is what keeps them apart.
    if not (
        session.caller.operator or (run.caller == session.caller.name and session.source.profile in (None, run.profile))
    ):
        raise not_found(record_id)
    if _is_another_windows(session, run):
        if not (resuming and run.status in OPEN_RUNS):
            raise not_found(record_id)
        session.hub.resumed_for_others.add(run.id)
    return run, call


def _is_another_windows(session: Session, run: RunRecord) -> bool:
    """An agent may help another open window's run on, and learn how that ended. It may do nothing else with it."""
    hub = session.hub
    if session.caller.operator or not hub.is_window or run.id in hub.resumed_for_others:
        return False
    owner = hub.commons.hubs.get(RunPayload.redacted(run).owner or "")
    return owner is not None and owner is not hub and owner.is_window


async def whole_result(session: Session, run_id: str) -> Any:
    run, _ = await find(session.acting_as(replace(session.caller, operator=False)), run_id)
    result = RunPayload.exact(run, session.vault).result
    if result is ABSENT:
        state = "was pruned" if run.payload is None else f"is {run.status}"
        raise ConflictError(f"The run {run_id} has no result to read: it {state}. Call the tool again.")
    return result


async def recent(session: Session, wanted: queries.Filter, *, details: bool = False) -> list[Json]:
    """Runs with their calls, newest first. `details` adds the calls' arguments, results and changes."""
    await session.hub.recover()
    runs = await session.store.read(
        queries.recent_runs, wanted if session.caller.operator else replace(wanted, caller=session.caller.name)
    )
    shown = {run.id: {**show_run(run), "calls": []} for run in runs}
    for call in await session.store.read(queries.calls_of, list(shown), payload=details):
        shown[call.run_id]["calls"].append(show_call(call, session.caller))
    return [_masked(run) for run in shown.values()]


async def one_run(session: Session, record_id: str) -> Json:
    run, _ = await find(session, record_id)
    calls = await session.store.read(queries.calls_of, [run.id])
    return _masked({**show_run(run), "calls": [show_call(call, session.caller) for call in calls]})


async def one_call(session: Session, call_id: str) -> Json:
    _, call = await find(session, call_id)
    if call is None:
        raise not_found(call_id)
    return _masked(show_call(call, session.caller))


def _masked(shown: Json) -> Json:
    mask_records([shown, *shown.get("calls", ())])
    return shown


def show_run(run: RunRecord) -> Json:
    payload = RunPayload.redacted(run)
    shown = {
        "id": run.id,
        "kind": run.kind,
        "status": run.status,
        "caller": run.caller,
        "config": run.config,
        "profile": run.profile,
        "directory": run.directory,
        "created": timestamp(run.created),
        "ended": timestamp(run.ended),
        "expires": timestamp(run.expires),
        "error": payload.error or (run.error and {"code": run.error}),
        "code": payload.code,
        "language": payload.language,
        "warnings": payload.warnings or None,
        "logs": payload.logs if run.payload else None,
        "result": payload.result,
    }
    return _present(shown)


def _result(payload: CallPayload) -> Any:
    if payload.raw is None or (payload.result is not ABSENT and not was_cut(payload.result)):
        return payload.result
    return _value(payload.raw)


def _media(raw: Json) -> list[Any]:
    """The images and files that a structured result leaves out."""
    if (structured := raw.get("structuredContent")) is None:
        return []
    blocks = [block for block in content_blocks(raw) if without_files(block)[1]]
    return [] if blocks and without_files(structured)[1] else blocks


def _value(raw: Json) -> Any:
    """The record has no schema. With no content beside it, a structured null is the value itself."""
    return script_value(ToolSpec({}, exact_output=not raw.get("content")), raw)


def show_call(call: CallRecord, viewer: Caller) -> Json:
    """Exact but for configured secrets, as a person who decides on it must see it."""
    payload = CallPayload.redacted(call)
    withheld = payload.hidden_reader and not (viewer.operator or viewer.roles)
    shown = {
        "id": call.id,
        "runId": call.run_id,
        "path": call.path,
        "connector": call.connector,
        "safety": call.safety,
        "state": call.state,
        "line": call.line,
        "created": timestamp(call.created),
        "milliseconds": call.ended and call.started and round(1000 * (call.ended - call.started), 1),
        "reviewerRole": call.role,
        "decidedBy": call.decided_by,
        "decided": timestamp(call.decided),
        "reason": call.reason,
        "undo": call.undo,
        "undoneBy": call.undo_run if call.undo == "undone" else None,
        "purpose": payload.purpose,
        "note": payload.note,
        "undoable": payload.undoable,
        "arguments": payload.arguments,
        "error": payload.error,
        "result": _result(payload),
        "media": _media(payload.raw or {}) or None,
        "changes": None if withheld else _changes(payload) or None,
    }
    return _present(shown)


def _changes(payload: CallPayload) -> list[Json]:
    preview = payload.saved.preview(payload.arguments or {}) if payload.saved else payload.shown
    return [change_to_json(change) for change in preview.changes] if preview else []


def _present(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None and value is not ABSENT}


async def unknown_writes(session: Session) -> list[Json]:
    await session.hub.recover()
    found = await session.store.read(queries.calls_in_state, "unknown", 200)
    return [
        _masked(show_call(call, session.caller))
        for run, call in found
        if session.caller.operator or run.caller == session.caller.name
    ]


async def settle(session: Session, call_id: str, *, took_effect: bool) -> Json:
    """Record what a person found out about a write whose reply was lost."""
    _, call = await find(session, call_id)
    if not session.caller.operator and not session.caller.roles:
        raise ForbiddenError("Only a person with a role can settle a write.")
    if call is None:
        raise InputError(f"{call_id} is a run. Give the id of a call; `toolcrib log --state unknown` lists them.")
    values: Json = {"state": "done"} if took_effect else {"state": "failed", "undo": None}
    values["reason"] = f"Settled by {session.caller.name}."
    await session.store.write(journal.move_calls, [call.id], source="unknown", **values)
    return _masked(show_call(replace(call, **values), session.caller))


async def verify(session: Session, checkpoint: str | None = None) -> Json:
    anchor = None
    if checkpoint is not None:
        if not (match := re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", checkpoint.strip().lower())):
            raise InputError("A checkpoint is COUNT:HASH, as an earlier `toolcrib log --verify` printed it.")
        anchor = int(match[1]), match[2]
    await session.hub.recorder.commit()
    found = await session.store.read(chain.verify, anchor)
    if found.broken_at is None:
        return {"ok": True, "entries": found.entries, "checkpoint": f"{found.entries}:{found.head}"}
    return {"ok": False, "entries": found.entries, "brokenAt": found.broken_at, "reason": found.reason}


async def prune(session: Session, older_than: float) -> int:
    await session.hub.recover()
    count = await session.store.write(journal.prune, time.time() - older_than, session.caller.name)
    await session.store.shrink()
    return count
