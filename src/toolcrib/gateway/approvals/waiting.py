"""What waits for a person, as each caller may see it."""

from collections.abc import Sequence

from toolcrib.gateway import history
from toolcrib.gateway.approvals.reviewers import concerns, refusal
from toolcrib.gateway.payloads import RunPayload
from toolcrib.gateway.plans.showing import for_reviewer
from toolcrib.gateway.runs.run import place_of
from toolcrib.gateway.session import Session
from toolcrib.listing import Json
from toolcrib.store import listed, plans, queries
from toolcrib.store.records import CallRecord, RunRecord
from toolcrib.text import timestamp

MAX_LISTED = 1_000


async def pending(session: Session, *, remember: bool = False) -> list[Json]:
    """The waiting calls that this caller may decide or that it made: oldest run first, in its script's order.

    `remember` is for a list that a person reads: a run's id then approves no call that was not in it.
    """
    await session.hub.recover()
    found = await session.store.read(queries.calls_in_state, "pending", MAX_LISTED)
    found = [(run, call) for run, call in found if concerns(session, run, call)]
    # Calls made side by side are held in any order.
    ranks = {run_id: rank for rank, run_id in enumerate(dict.fromkeys(run.id for run, _ in found))}
    found.sort(key=lambda each: (ranks[each[0].id], place_of(each[1])))
    if remember and found:
        known = await session.store.read(listed.to, session.caller.name)
        if new := [call for run, call in found if call.id not in known and not refusal(session, run, call)]:
            await session.store.write(listed.add, session.caller.name, new)
    payloads = {run_id: RunPayload.redacted(run) for run_id, run in {run.id: run for run, _ in found}.items()}
    return [_shown(session, run, payloads[run.id], call) for run, call in found]


async def waiting_in(session: Session, run_id: str) -> list[Json]:
    run, _ = await history.locate(session.store, run_id)
    calls, payload = await session.store.read(queries.calls_of, [run.id]), RunPayload.redacted(run)
    waiting = (call for call in calls if call.state == "pending" and concerns(session, run, call))
    return [_shown(session, run, payload, call) for call in sorted(waiting, key=place_of)]


async def plan_of(session: Session, run_id: str) -> Json | None:
    """The plan that a run is paused on, with its consequences. A run paused by the first release has none."""
    run, _ = await history.locate(session.store, run_id)
    plan_id = RunPayload.redacted(run).plan if run.status == "paused" else None
    if plan_id is None or (record := await session.store.read(plans.find, plan_id)) is None:
        return None
    return for_reviewer(session, run, record, await session.store.read(queries.calls_of, [run.id], payload=False))


async def plans_for(session: Session, calls: Sequence[Json]) -> list[Json]:
    """The plans of some pending calls."""
    run_ids = dict.fromkeys(call["runId"] for call in calls if "planId" in call)
    return [plan for run_id in run_ids if (plan := await plan_of(session, run_id))]


def _shown(session: Session, run: RunRecord, payload: RunPayload, call: CallRecord) -> Json:
    about = {"caller": run.caller, "config": run.config, "expires": timestamp(run.expires)}
    script = {"code": payload.code, "language": payload.language} if payload.code else {}
    plan = {"planId": payload.plan} if payload.plan and run.status == "paused" else {}
    return {
        **history.show_call(call, session.caller),
        **about,
        **script,
        **plan,
        "refusal": refusal(session, run, call),
    }
