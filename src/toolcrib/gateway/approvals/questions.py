"""Each pause of a run as one question, from when it is asked until after the run has gone on."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from toolcrib.errors import ToolcribError
from toolcrib.gateway import history
from toolcrib.gateway.approvals import grants
from toolcrib.gateway.approvals.reviewers import concerns
from toolcrib.gateway.approvals.waiting import MAX_LISTED
from toolcrib.gateway.callers import Caller
from toolcrib.gateway.origins import origin_of
from toolcrib.gateway.payloads import CallPayload, GrantPayload, PlanPayload, PlanStep, RunPayload
from toolcrib.gateway.plans.showing import for_reviewer
from toolcrib.gateway.runs.run import place_of
from toolcrib.gateway.session import Session
from toolcrib.listing import Json
from toolcrib.store import grants as stored_grants
from toolcrib.store import plans, queries
from toolcrib.store.records import RESUMABLE_RUNS, CallRecord, PlanRecord, RunRecord, RunStatus

_KEY = re.compile(r"(run_[0-9a-f]{16})-(plan_[0-9a-f]{16})?-([0-9]{1,15})")


@dataclass(frozen=True, slots=True)
class Question:
    run: RunRecord
    asked: float
    code: str | None
    in_console: bool
    plan: Json
    """As `for_reviewer` gives it, where a pending call that a rule or a standing approval now covers is `allowed`.

    Its `id` is empty for a run that has no plan: one that was interrupted, or paused by the first release.
    """
    deniable: bool

    @property
    def key(self) -> str:
        """Names this pause, and no later one of the run."""
        return f"{self.run.id}-{self.plan['id']}-{int(self.asked * 1000) + 1}"

    @property
    def steps(self) -> Sequence[Json]:
        return self.plan["steps"]  # type: ignore[no-any-return]

    @property
    def waiting(self) -> list[Json]:
        return [step for step in self.steps if step["state"] == "pending"]


@dataclass(frozen=True, slots=True)
class Sequel:
    """What became of a question."""

    status: RunStatus
    error: str | None
    steps: Sequence[Json]
    """Those that became calls: each with a `state` and an `id` or `number`, and who decided it."""


async def questions(session: Session, record_id: str | None = None) -> list[Question]:
    """Those of the runs that are paused now, decided or not, oldest first. With an id, only that run's."""
    await session.hub.recover()
    if record_id is None:
        runs = await session.store.read(queries.resumable_runs, MAX_LISTED)
    else:
        runs = [run for run in (await history.locate(session.store, record_id))[:1] if run.status in RESUMABLE_RUNS]
    if not runs:
        return []
    calls: dict[str, list[CallRecord]] = {run.id: [] for run in runs}
    for call in await session.store.read(queries.unsent_calls, list(calls)):
        calls[call.run_id].append(call)
    records = {plan.id: plan for plan in await session.store.read(plans.of_runs, list(calls))}
    live = await session.store.read(stored_grants.live)
    granted = {path for grant in live for path in GrantPayload.redacted(grant).tools}
    found = [await _question(session, run, calls[run.id], records, granted) for run in runs]
    return sorted(filter(None, found), key=lambda question: question.asked)


async def _question(
    session: Session, run: RunRecord, calls: list[CallRecord], records: Mapping[str, PlanRecord], granted: set[str]
) -> Question | None:
    payload = RunPayload.redacted(run)
    pending = [call for call in calls if call.state == "pending"]
    record = records.get(payload.plan or "") if run.status == "paused" else None
    if record is None:
        held = [call for call in calls if call.state == "pending" or call.id in payload.waiting]
        if not held or not (pending or run.status == "paused"):
            return None
        sealed = PlanPayload(steps=[_as_step(call) for call in sorted(held, key=place_of)]).sealed(session.vault)
        record = PlanRecord(id="", run_id=run.id, created=max(call.created for call in held), payload=sealed)
    if (plan := for_reviewer(session, run, record, calls)) is None:
        return None
    allowed = await _allowed(session, run, payload, pending, granted)
    plan["steps"] = [step | {"state": "allowed"} if step.get("id") in allowed else step for step in plan["steps"]]
    deniable = session.caller.operator or any(step["reviewerRole"] in session.caller.roles for step in plan["steps"])
    return Question(run, record.created, payload.code, payload.in_console, plan, deniable)


def _as_step(call: CallRecord) -> PlanStep:
    payload = CallPayload.redacted(call)
    return PlanStep(
        key=call.key,
        path=call.path,
        fingerprint=call.fingerprint,
        definition=payload.definition or "",
        arguments=payload.arguments or {},
        safety=call.safety,
        note=payload.note or "",
        role=call.role or "",
        line=call.line,
        call_id=call.id,
        undoable=payload.undoable,
        shown=payload.shown,
    )


async def _allowed(
    session: Session, run: RunRecord, payload: RunPayload, pending: Sequence[CallRecord], granted: set[str]
) -> set[str]:
    """Another config is opened only where a standing approval names one of the tools. In doubt a call still waits."""

    def has_connector(origin: Session, call: CallRecord) -> bool:
        section = origin.view.section(call.path.partition(".")[0])
        return section is not None and call.fingerprint == section.link.fingerprint

    here = run.config == (str(session.config.path) if session.config.path else None)
    here = here and run.profile == session.source.profile and all(has_connector(session, call) for call in pending)
    named = any(call.path in granted for call in pending)
    ruled = any(rule.approval == "never" for rule in session.config.rules)
    if not pending or not ((here and (named or ruled)) or (named and session.caller.operator)):
        return set()
    with contextlib.suppress(ToolcribError):
        async with contextlib.nullcontext(session) if here else origin_of(session, run.id) as origin:
            owner = origin.acting_as(Caller(run.caller, profile=payload.caller_profile))
            same = [call for call in pending if has_connector(owner, call)]
            return {call.id for call in await grants.covered(owner, same)}
    return set()


async def sequel(session: Session, key: str) -> Sequel:
    """For the key of a question that is no longer asked."""
    if (parts := _KEY.fullmatch(key)) is None:
        raise history.not_found(key)
    run, _ = await history.locate(session.store, parts[1])
    asked, steps = int(parts[3]) / 1000, []
    calls = [call for call in await session.store.read(queries.calls_of, [run.id]) if call.safety != "read"]
    if not any(concerns(session, run, call) for call in calls):
        raise history.not_found(key)
    for call in calls:
        payload = CallPayload.redacted(call)
        was_pending = call.role and call.created <= asked <= (call.decided or asked)
        if (was_pending or (parts[2] and payload.plan == parts[2])) and concerns(session, run, call):
            place = {"id": call.id} if was_pending else {"number": payload.step}
            steps.append({**place, "state": call.state, "decidedBy": call.decided_by, "reason": call.reason})
    return Sequel(run.status, run.error, steps)
