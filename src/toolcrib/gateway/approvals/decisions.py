"""A person's decisions on what waits. Deciding only records; a call runs when its run resumes."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from sqlalchemy import Connection

from toolcrib.errors import ConfigError, ConflictError, InputError
from toolcrib.gateway.approvals import choices
from toolcrib.gateway.approvals.choices import Choice, Target
from toolcrib.gateway.approvals.grants import new_grant
from toolcrib.gateway.masking import mask_text
from toolcrib.gateway.origins import OutOfReach, origin_of, require_same_connector
from toolcrib.gateway.payloads import CallPayload, GrantPayload, RunPayload
from toolcrib.gateway.session import Session
from toolcrib.listing import Json
from toolcrib.store import grants, journal, plans, queries
from toolcrib.store.plans import StepDecision
from toolcrib.store.records import CallRecord, GrantRecord, RunRecord
from toolcrib.text import printable

Scope = Literal["once", "run", "always"]

MAX_REASON_CHARS = 2_000


async def approve(
    session: Session,
    record_id: Target,
    *,
    scope: Scope = "once",
    force: bool = False,
    steps: Sequence[int] | None = None,
) -> list[Json]:
    """Approve a call, a run's pending calls, or a plan. A wider `scope` also allows the pending calls' tools."""
    if scope not in ("once", "run", "always"):
        raise InputError(f"The scope must be once, run or always, not {scope!r}.")
    choice = await choices.undecided(session, record_id, steps, approving=True)
    accepted = await _accepted_fingerprints(session, choice.run, choice.calls, force)
    standing = [] if scope == "once" else _grants(session, choice.run, choice.calls, accepted, scope)

    def record(connection: Connection) -> None:
        _record(connection, choice, StepDecision("approved", session.caller.name), accepted)
        for grant in standing:
            grants.add(connection, grant)

    await session.store.write(record)
    return _report(session, choice, "approved")


async def deny(
    session: Session, record_id: Target, *, reason: str = "", steps: Sequence[int] | None = None
) -> list[Json]:
    if len(reason) > MAX_REASON_CHARS:
        raise InputError(f"The reason is longer than the limit of {MAX_REASON_CHARS:,} characters. Shorten it.")
    choice = await choices.undecided(session, record_id, steps, approving=False)
    told = printable(mask_text(session.vault.scrub(reason.strip())), keep="\n") or None  # The chain keeps it for good.
    await session.store.write(_record, choice, StepDecision("denied", session.caller.name, told), {})
    return _report(session, choice, "denied")


def _record(connection: Connection, choice: Choice, decision: StepDecision, accepted: dict[str, str]) -> None:
    values = {"state": decision.state, "decided_by": decision.by, "decided": time.time(), "reason": decision.reason}
    for call in choice.calls:
        journal.move_calls(connection, [call.id], source="pending", also_accepted=accepted.get(call.id), **values)
    if choice.plan is not None:
        if (run := queries.run(connection, choice.run.id, payload=False)) is None or run.status != "paused":
            raise ConflictError(f"The run has just gone on, so {choice.plan.id} no longer waits.")
        plans.decide(connection, choice.plan, dict.fromkeys(choice.foreseen, decision), decision.by)


async def withdraw(session: Session, record_id: str, *, steps: Sequence[int] | None = None) -> list[Json]:
    """Take back an approval until its call is sent, or a denial until the script is told of it."""
    choice = await session.store.write(_withdraw, await choices.decided(session, record_id, steps), session.caller.name)
    if not choice.calls and not choice.steps:
        raise ConflictError(
            f"{record_id} has no decision that can still be withdrawn. `toolcrib undo` puts back what was sent."
        )
    return _report(session, choice, "withdrawn")


def _withdraw(connection: Connection, choice: Choice, by: str) -> Choice:
    """What has been sent is looked up in the same transaction, so nothing that was is reported as withdrawn."""
    run, made = queries.run(connection, choice.run.id), queries.calls_of(connection, [choice.run.id])
    untold = RunPayload.redacted(run).waiting if run and run.status == "paused" else []
    chosen = {call.id for call in choice.calls}
    calls = [
        call
        for call in made
        if call.id in chosen and (call.state == "approved" or (call.state == "denied" and call.id in untold))
    ]
    ids = {call.id for call in calls}
    for call in calls:
        undecided = dict.fromkeys(("decided_by", "decided", "reason", "also_accepted"))
        journal.move_calls(connection, [call.id], source=call.state, state="pending", **undecided)
    for grant in grants.live(connection):
        if GrantPayload.redacted(grant).call_id in ids:
            grants.revoke(connection, grant.id, by)
    steps = {number: step for number, step in choice.steps.items() if step.call_id in ids}
    if choice.plan and (plan := plans.find(connection, choice.plan.id)):
        payloads = (CallPayload.redacted(call) for call in made if call.safety != "read")
        unused = plans.decisions_of(plan).keys() - {each.step for each in payloads if each.plan == plan.id}
        if foreseen := {number: step for number, step in choice.foreseen.items() if number in unused}:
            plans.decide(connection, plan, dict.fromkeys(foreseen), by)
        steps |= foreseen
    return replace(choice, calls=calls, steps=steps)


def _report(session: Session, choice: Choice, state: str) -> list[Json]:
    """A step that is only foreseen has no call yet, so its `id` is the plan's."""
    common = {"runId": choice.run.id, "state": state, "decidedBy": session.caller.name}
    numbers = {step.call_id: {"step": number} for number, step in choice.steps.items()}
    report = [{"id": call.id, "path": call.path, **numbers.get(call.id, {}), **common} for call in choice.calls]
    if plan := choice.plan:
        report += [{"id": plan.id, "path": step.path, "step": n, **common} for n, step in choice.foreseen.items()]
    return report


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
        grant = new_grant(session, call.path, GrantPayload(tools={call.path: fingerprints}, call_id=call.id))
        grant.role, grant.caller, grant.run_id = call.role, run.caller, run.id if scope == "run" else None
        made.append(grant)
    return made
