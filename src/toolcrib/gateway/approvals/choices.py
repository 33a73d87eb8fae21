"""What an id stands for when a person decides on it: a call, a run's pending calls, or the steps of a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from toolcrib.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from toolcrib.gateway import history
from toolcrib.gateway.approvals.reviewers import concerns, in_profile, refusal
from toolcrib.gateway.payloads import PlanPayload, PlanStep, RunPayload
from toolcrib.gateway.session import Session
from toolcrib.store import listed, plans, queries
from toolcrib.store.records import CallRecord, PlanRecord, RunRecord
from toolcrib.text import shorten

Target = str | tuple[str, ...]
"""An id, or the ids of several calls of one run, which are then decided all together or not at all."""


@dataclass(frozen=True, slots=True)
class Choice:
    run: RunRecord
    calls: Sequence[CallRecord]
    plan: PlanRecord | None = None
    steps: dict[int, PlanStep] = field(default_factory=dict)
    """By number, the chosen steps of `plan`. Those that are calls already are in `calls` too."""

    @property
    def foreseen(self) -> dict[int, PlanStep]:
        return {number: step for number, step in self.steps.items() if not step.call_id}


async def undecided(session: Session, record_id: Target, steps: Sequence[int] | None, *, approving: bool) -> Choice:
    if isinstance(record_id, tuple):
        return _joined([await undecided(session, each, steps, approving=approving) for each in record_id])
    choice = await _named(session, record_id, steps, approving=approving)
    run, waiting = choice.run, [call for call in choice.calls if call.state == "pending"]
    if run.error == "expired":
        raise ConflictError(f"{record_id} has expired. The script must be run again.", code="expired")
    if choice.plan is not None:
        return _undecided_steps(choice, choice.plan, waiting, whole=steps is None)
    _require_roles(session, run, waiting or [call for call in choice.calls if call.role], record_id, approving)
    if not waiting:
        state = "has no pending call" if record_id == run.id else f"is already {choice.calls[0].state}"
        raise ConflictError(f"{record_id} {state}. `toolcrib approvals` shows the calls that wait.")
    if approving and record_id == run.id:
        # Someone who has had none of them listed knows them from the run's outcome, which has them all.
        seen = await session.store.read(listed.to, session.caller.name)
        waiting = [call for call in waiting if call.id in seen] or waiting
    return Choice(run, waiting)


def _joined(choices: Sequence[Choice]) -> Choice:
    if len({choice.run.id for choice in choices}) != 1 or any(choice.plan for choice in choices):
        raise InputError("Calls that are decided together must belong to one run.")
    return Choice(choices[0].run, list({call.id: call for choice in choices for call in choice.calls}.values()))


async def decided(session: Session, record_id: str, steps: Sequence[int] | None) -> Choice:
    """A run's id stands for the decisions on its plan too."""
    choice = await _named(session, record_id, steps, approving=False)
    calls = [call for call in choice.calls if call.role and call.state in ("approved", "denied")]
    _require_roles(
        session, choice.run, calls or [each for each in choice.calls if each.role], record_id, approving=False
    )
    if record_id == choice.run.id and (plan := await session.store.read(plans.in_force, record_id)):
        choice = await _named(session, plan.id, None, approving=False)
    return Choice(choice.run, calls, choice.plan, choice.steps)


async def _named(session: Session, record_id: str, steps: Sequence[int] | None, *, approving: bool) -> Choice:
    await session.hub.recover()
    if isinstance(record_id, str) and record_id.startswith("plan_"):
        return await _steps_of(session, record_id, steps, approving)
    if steps is not None:
        raise InputError("Steps are chosen with a plan's id. `toolcrib approvals` shows it.")
    run, call = await history.locate(session.store, record_id)
    calls = [call] if call else await session.store.read(queries.calls_of, [run.id], payload=False)
    by = session.caller
    if not (by.operator or run.caller == by.name or any(each.role and in_profile(session, each) for each in calls)):
        raise history.not_found(record_id)
    return Choice(run, calls)


async def _steps_of(session: Session, plan_id: str, numbers: Sequence[int] | None, approving: bool) -> Choice:
    """With no numbers, all the steps that are this caller's to decide."""
    plan = await session.store.read(plans.find, plan_id) if plan_id.isascii() and plan_id.isidentifier() else None
    if plan is None:
        raise NotFoundError(
            f"No plan {shorten(plan_id, 80)!r} waits. Its run may have gone on, ended or expired; "
            "`toolcrib approvals` shows the plans that wait."
        )
    run, _ = await history.locate(session.store, plan.run_id)
    steps = dict(enumerate(PlanPayload.redacted(plan).steps, 1))
    if numbers is None:
        own = {number: step for number, step in steps.items() if concerns(session, run, step)}
        chosen = {number: step for number, step in own.items() if not refusal(session, run, step, approving=approving)}
        chosen = chosen or own or steps
    elif not numbers or any(type(number) is not int or number not in steps for number in numbers):
        raise InputError(f"The steps of {plan_id} are numbered from 1 to {len(steps)}. Choose among those.")
    else:
        chosen = {number: steps[number] for number in sorted(numbers)}
    _require_roles(session, run, list(chosen.values()), plan_id, approving)
    ids = {step.call_id for step in chosen.values()}
    calls = [call for call in await session.store.read(queries.calls_of, [run.id], payload=False) if call.id in ids]
    return Choice(run, calls, plan, chosen)


def _undecided_steps(choice: Choice, plan: PlanRecord, waiting: list[CallRecord], *, whole: bool) -> Choice:
    if choice.run.status != "paused" or RunPayload.redacted(choice.run).plan != plan.id:
        raise ConflictError(
            f"The run has gone on since {plan.id} was shown. `toolcrib approvals` shows what waits now."
        )
    made, ids = plans.decisions_of(plan), {call.id for call in waiting}
    steps = {n: step for n, step in choice.steps.items() if (step.call_id in ids if step.call_id else n not in made)}
    if not steps or (not whole and len(steps) < len(choice.steps)):
        which = plan.id if whole else f"Step {min(choice.steps.keys() - steps.keys())} of {plan.id}"
        raise ConflictError(f"{which} is already decided. `toolcrib withdraw {plan.id}` takes that back.")
    return Choice(choice.run, waiting, plan, steps)


def _require_roles(
    session: Session, run: RunRecord, calls: Sequence[CallRecord | PlanStep], record_id: str, approving: bool
) -> None:
    for call in calls:
        if why := refusal(session, run, call, approving=approving):
            raise ForbiddenError(why)
        if not concerns(session, run, call):
            raise history.not_found(record_id)
