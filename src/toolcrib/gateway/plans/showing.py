"""A plan as JSON: briefly for the model, and with its consequences and decisions for a person."""

from collections.abc import Sequence

from toolcrib.gateway.approvals.reviewers import concerns, refusal
from toolcrib.gateway.payloads import PlanPayload, PlanStep
from toolcrib.gateway.plans.arguments import described
from toolcrib.gateway.plans.summary import summary
from toolcrib.gateway.session import Session
from toolcrib.listing import Json
from toolcrib.store import plans
from toolcrib.store.records import CallRecord, PlanRecord, RunRecord
from toolcrib.undo import change_to_json


def in_outcome(plan_id: str | None, plan: PlanPayload) -> Json:
    """Without earlier states or subjects, which may come from tools that the model cannot see."""
    return {**_heading(plan_id, plan, [step.unseen() for step in plan.steps]), "steps": list(map(_brief, plan.steps))}


def in_full(plan_id: str | None, plan: PlanPayload) -> Json:
    steps = [_in_full(number, step) for number, step in enumerate(plan.steps, 1)]
    return {**_heading(plan_id, plan, plan.steps), "steps": steps}


def for_reviewer(session: Session, run: RunRecord, record: PlanRecord, calls: Sequence[CallRecord]) -> Json | None:
    """The steps that concern this caller, each with its state. None if none does."""
    plan, decisions, by_id = PlanPayload.redacted(record), plans.decisions_of(record), {call.id: call for call in calls}
    steps, seen = [], []
    for number, step in enumerate(plan.steps, 1):
        if not concerns(session, run, step):
            continue
        seen.append(step := step if session.caller.operator or session.caller.roles else step.unseen())
        if call := by_id.get(step.call_id or ""):
            state, by, reason = str(call.state), call.decided_by, call.reason
        else:
            decision = decisions.get(number)
            state, by, reason = (decision.state, decision.by, decision.reason) if decision else ("foreseen", None, None)
        decided = {key: value for key, value in (("decidedBy", by), ("reason", reason)) if value}
        steps.append({**_in_full(number, step), "state": state, **decided, "refusal": refusal(session, run, step)})
    about = {"runId": run.id, "caller": run.caller, "otherSteps": len(plan.steps) - len(steps)}
    return {**_heading(record.id, plan, seen), **about, "steps": steps} if steps else None


def _heading(plan_id: str | None, plan: PlanPayload, steps: Sequence[PlanStep]) -> Json:
    heading = {"id": plan_id, "complete": plan.gap is None, "summary": summary(steps, complete=plan.gap is None)}
    return heading if plan.gap is None else {**heading, "message": f"More may follow: {plan.gap}."}


def _brief(step: PlanStep) -> Json:
    arguments = step.arguments if step.call_id else described(step.arguments)
    return {"path": step.path, "arguments": arguments, "safety": step.safety, "undoable": step.can_be_undone}


def _in_full(number: int, step: PlanStep) -> Json:
    optional = {
        "id": step.call_id,
        "line": step.line,
        "subject": step.shown and step.shown.subject,
        "changes": step.shown and [change_to_json(change) for change in step.shown.changes],
        "follows": step.follows,
    }
    present = {key: value for key, value in optional.items() if value}
    return {"number": number, **_brief(step), "note": step.note, "reviewerRole": step.role, **present}
