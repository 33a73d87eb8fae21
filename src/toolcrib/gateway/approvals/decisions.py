"""A person's decisions on the calls that wait. Deciding only records; a call runs when its run resumes."""

import contextlib
import time
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection

from toolcrib.errors import ConfigError, ConflictError, ForbiddenError, InputError
from toolcrib.gateway import history
from toolcrib.gateway.approvals.grants import new_grant
from toolcrib.gateway.callers import Caller
from toolcrib.gateway.masking import mask_text
from toolcrib.gateway.origins import OutOfReach, origin_of, require_same_connector
from toolcrib.gateway.payloads import GrantPayload, RunPayload
from toolcrib.gateway.session import Session
from toolcrib.listing import Json
from toolcrib.store import grants, journal, queries
from toolcrib.store.records import CallRecord, GrantRecord, RunRecord
from toolcrib.text import printable, timestamp

Scope = Literal["once", "run", "always"]

MAX_LISTED = 1_000
MAX_REASON_CHARS = 2_000


async def pending(session: Session) -> list[Json]:
    """The waiting calls that this caller may decide or that it made, oldest first."""
    await session.hub.recover()
    found = await session.store.read(queries.calls_in_state, "pending", MAX_LISTED)
    return [_shown(session, run, call) for run, call in found if _concerns(session, run, call)]


async def waiting_in(session: Session, run_id: str) -> list[Json]:
    run, _ = await history.locate(session.store, run_id)
    calls = await session.store.read(queries.calls_of, [run.id])
    return [_shown(session, run, call) for call in calls if call.state == "pending" and _concerns(session, run, call)]


def _shown(session: Session, run: RunRecord, call: CallRecord) -> Json:
    payload = RunPayload.redacted(run)
    about_run = {"caller": run.caller, "config": run.config, "expires": timestamp(run.expires)}
    script: Json = {"code": payload.code, "language": payload.language} if payload.code else {}
    return {**history.show_call(call, session.caller), **about_run, **script, "refusal": _refusal(session, run, call)}


def _concerns(session: Session, run: RunRecord, call: CallRecord) -> bool:
    if session.caller.operator or run.caller == session.caller.name:
        return True
    return call.role in session.caller.roles and _in_profile(session, call)


def _in_profile(session: Session, call: CallRecord) -> bool:
    if session.caller.profile is None:
        return True
    parts = session.view.split(call.path)
    return parts is not None and parts[0].find(parts[1]) is not None


def _refusal(session: Session, run: RunRecord, call: CallRecord, *, approving: bool = True) -> str | None:
    if session.caller.operator:
        return None
    if call.role not in session.caller.roles:
        return f"Deciding on this call needs the role {call.role}."  # No path: it may be someone else's.
    if approving and run.caller == session.caller.name and not session.config.team.self_approval:
        return "Nobody approves their own call here. Ask another reviewer, or the operator can set `team.self_approval`."
    return None


async def approve(session: Session, record_id: str, *, scope: Scope = "once", force: bool = False) -> list[Json]:
    """Approve a call, or all of a run's pending calls. A wider `scope` also allows those tools from now on."""
    if scope not in ("once", "run", "always"):
        raise InputError(f"The scope must be once, run or always, not {scope!r}.")
    run, calls = await _decidable(session, record_id, approving=True)
    accepted = await _accepted_fingerprints(session, run, calls, force)
    standing = [] if scope == "once" else _grants(session, run, calls, accepted, scope)
    values = {"state": "approved", "decided_by": session.caller.name, "decided": time.time()}

    def record(connection: Connection) -> None:
        for call in calls:
            journal.move_calls(connection, [call.id], source="pending", also_accepted=accepted.get(call.id), **values)
        for grant in standing:
            grants.add(connection, grant)

    await session.store.write(record)
    return [_decided(call, "approved", session.caller) for call in calls]


async def deny(session: Session, record_id: str, *, reason: str = "") -> list[Json]:
    if len(reason) > MAX_REASON_CHARS:
        raise InputError(f"The reason is longer than the limit of {MAX_REASON_CHARS:,} characters. Shorten it.")
    _, calls = await _decidable(session, record_id, approving=False)
    told = printable(mask_text(session.vault.scrub(reason.strip())), keep="\n") or None  # The chain keeps it for good.
    ids = [call.id for call in calls]
    await session.store.write(
        journal.move_calls,
        ids,
        source="pending",
        state="denied",
        decided_by=session.caller.name,
        decided=time.time(),
        reason=told,
    )
    return [_decided(call, "denied", session.caller) for call in calls]


def _decided(call: CallRecord, state: str, by: Caller) -> Json:
    return {"id": call.id, "runId": call.run_id, "path": call.path, "state": state, "decidedBy": by.name}


async def _decidable(session: Session, record_id: str, *, approving: bool) -> tuple[RunRecord, list[CallRecord]]:
    await session.hub.recover()
    run, call = await history.locate(session.store, record_id)
    calls = [call] if call else await session.store.read(queries.calls_of, [run.id], payload=False)
    if not (
        session.caller.operator
        or run.caller == session.caller.name
        or any(each.role and _in_profile(session, each) for each in calls)
    ):
        raise history.not_found(record_id)
    waiting = [each for each in calls if each.state == "pending"]
    for each in waiting or [each for each in calls if each.role]:
        if refusal := _refusal(session, run, each, approving=approving):
            raise ForbiddenError(refusal)
        if not _concerns(session, run, each):
            raise history.not_found(record_id)
    if not waiting:
        if run.error == "expired":
            raise ConflictError(f"{record_id} has expired. The script must be run again.", code="expired")
        state = f"is already {call.state}" if call else "has no pending call"
        raise ConflictError(f"{record_id} {state}. `toolcrib approvals` shows the calls that wait.")
    return run, waiting


async def _accepted_fingerprints(
    session: Session, run: RunRecord, calls: Sequence[CallRecord], force: bool
) -> dict[str, str]:
    """Refuse if a connector has changed since the call was made or, when forced, give what each has become."""
    accepted: dict[str, str] = {}
    embedded = RunPayload.redacted(run).embedded
    try:
        async with origin_of(session, run.id) if session.caller.operator else contextlib.nullcontext(session) as origin:
            view = origin.hub.fleet.view(None)
            for call in calls:
                section = view.section(call.path.partition(".")[0])
                # What cannot be rebuilt here, for want of code or a variable, is checked when the run resumes.
                if call.connector in embedded or (section and not section.link.fingerprint):
                    continue
                if not force:
                    require_same_connector(view, call, remedy=f"approve {call.id}")
                elif section and section.link.fingerprint != call.fingerprint:
                    accepted[call.id] = section.link.fingerprint
    except OutOfReach:
        return {}
    except ConfigError as error:
        if not force:
            raise ConflictError(
                f"The config of this run cannot be checked. {error.message} Or overrule this with --force.",
                code="connector_changed",
            ) from None
    return accepted


def _grants(
    session: Session, run: RunRecord, calls: Sequence[CallRecord], accepted: dict[str, str], scope: Scope
) -> list[GrantRecord]:
    made = []
    for call in {each.path: each for each in calls}.values():
        fingerprints = [call.fingerprint, accepted.get(call.id, call.fingerprint)]
        grant = new_grant(session, call.path, GrantPayload(tools={call.path: fingerprints}))
        grant.role, grant.caller, grant.run_id = call.role, run.caller, run.id if scope == "run" else None
        made.append(grant)
    return made
