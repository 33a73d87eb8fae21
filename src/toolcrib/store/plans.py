"""The plans of open runs: the latest, and any earlier one that a person decided on and that is still in force."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import Connection, delete, insert, select, update

from toolcrib.errors import ConflictError
from toolcrib.store import chain
from toolcrib.store.records import PlanRecord
from toolcrib.store.tables import plans


@dataclass(frozen=True, slots=True)
class StepDecision:
    state: Literal["approved", "denied"]
    by: str
    reason: str | None = None


def add(connection: Connection, plan: PlanRecord) -> None:
    connection.execute(delete(plans).where(plans.c.run_id == plan.run_id, plans.c.revision == 0))
    connection.execute(insert(plans), vars(plan))


def find(connection: Connection, plan_id: str) -> PlanRecord | None:
    return next(iter(_where(connection, plans.c.id == plan_id)), None)


def of_runs(connection: Connection, run_ids: Sequence[str]) -> list[PlanRecord]:
    return _where(connection, plans.c.run_id.in_(run_ids))


def in_force(connection: Connection, run_id: str) -> PlanRecord | None:
    return next(iter(_where(connection, plans.c.run_id == run_id, plans.c.revision > 0)), None)


def revision(connection: Connection, plan_id: str) -> int | None:
    found: int | None = connection.scalar(select(plans.c.revision).where(plans.c.id == plan_id))
    return found


def decisions_of(plan: PlanRecord) -> dict[int, StepDecision]:
    """By step. A step that is a pending call has its decision in that call's own record."""
    return {int(number): StepDecision(**each) for number, each in json.loads(plan.decisions).items()}


def decide(connection: Connection, plan: PlanRecord, steps: Mapping[int, StepDecision | None], by: str) -> None:
    """Put a plan in force, in place of any earlier one. None withdraws a decision."""
    if revision(connection, plan.id) != plan.revision:
        raise ConflictError(f"Someone else has just decided on {plan.id}. Look at it again.")
    decisions = {number: asdict(each) for number, each in {**decisions_of(plan), **steps}.items() if each}
    connection.execute(delete(plans).where(plans.c.run_id == plan.run_id, plans.c.revision > 0, plans.c.id != plan.id))
    connection.execute(
        update(plans).where(plans.c.id == plan.id).values(decisions=json.dumps(decisions), revision=plan.revision + 1)
    )
    states = {str(number): each.state if each else "withdrawn" for number, each in steps.items()}
    chain.note(
        connection, "plan", plan=plan.id, run=plan.run_id, digest=chain.digest(str(plan.payload)), steps=states, by=by
    )


def _where(connection: Connection, *tests: Any) -> list[PlanRecord]:
    return [PlanRecord.of(row) for row in connection.execute(select(plans).where(*tests).order_by(plans.c.created))]
