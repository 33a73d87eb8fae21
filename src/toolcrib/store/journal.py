"""Changing the record of runs and calls."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, select, update

from toolcrib.errors import ConflictError
from toolcrib.store import chain, payloads, queries
from toolcrib.store.engines import upsert
from toolcrib.store.plans import revision
from toolcrib.store.records import (
    NEXT,
    OPEN_RUNS,
    RESUMABLE_RUNS,
    WAITING_CALLS,
    Batch,
    CallRecord,
    RunRecord,
    Start,
    UndoState,
)
from toolcrib.store.tables import calls, grants, listed, plans, runs, sends, steps


class DecisionChanged(ConflictError):
    pass


def save(connection: Connection, batches: Sequence[Batch]) -> None:
    """Store what runs have done. Saving a batch again, after a commit whose fate was unclear, is safe."""
    # Runs that only read are most of the traffic, and have no earlier rows to check against.
    whole = [batch for batch in batches if batch.first]
    chain.record(connection, runs, [batch.run for batch in whole])
    chain.record(connection, calls, [call for batch in whole for call in batch.calls])
    upsert(connection, steps, [step for batch in whole for step in batch.steps])
    for batch in batches:
        if not batch.first:
            _save_more(connection, batch)


def start_call(connection: Connection, earlier: Sequence[Batch], batch: Batch, start: Start) -> None:
    """Store a call as running, provided that this process still holds its run and nobody has ended the call."""
    call_id = start.call_id
    if not _holds(connection, batch):
        raise ConflictError("Another process has taken over this run, so the call was not sent.", code="run_lost")
    state = connection.scalar(select(calls.c.state).where(calls.c.id == call_id))
    if state is not None and state not in WAITING_CALLS:
        raise ConflictError(f"The call is already {state}, so it was not sent.")
    if (start.approved and state == "pending") or (start.plan and revision(connection, start.plan[0]) != start.plan[1]):
        raise DecisionChanged("A person has changed their decision, so the call was not sent.")
    save(connection, [*earlier, batch])
    seq = connection.scalar(select(calls.c.seq).where(calls.c.id == call_id))
    upsert(connection, sends, [{"call_id": call_id, "seq": seq}])


def _holds(connection: Connection, batch: Batch) -> bool:
    row = connection.execute(select(runs.c.holder).where(runs.c.id == batch.run["id"])).first()
    return row is None or row.holder == batch.holder


def _save_more(connection: Connection, batch: Batch) -> None:
    run_id = batch.run["id"]
    ids = [call["id"] for call in batch.calls if call["safety"] != "read"]
    stored = {
        row.id: row.state for row in connection.execute(select(calls.c.id, calls.c.state).where(calls.c.id.in_(ids)))
    }
    moves = [
        call for call in batch.calls if call["id"] not in stored or call["state"] in NEXT.get(stored[call["id"]], ())
    ]
    run = queries.run(connection, run_id, payload=False)
    if run is not None and run.holder != batch.holder:
        # We were taken for dead, but still know best how the calls that we sent ended.
        chain.record(connection, calls, [call for call in moves if stored.get(call["id"]) == "unknown"])
        return
    if batch.run["status"] != "running" or run is None:
        chain.record(connection, runs, [batch.run])
    chain.record(connection, calls, moves)
    upsert(connection, steps, batch.steps)
    if batch.run["status"] != "running":
        _doubt_running_calls(connection, run_id)  # Left by a commit that went through although it seemed to fail.
    if batch.run["status"] not in OPEN_RUNS:
        _close(connection, run_id, "cancelled")


def claim(connection: Connection, run_id: str, holder: str) -> tuple[RunRecord, list[CallRecord], list[str]] | None:
    """Take a paused run, with its calls and recorded steps. None if someone else was first."""
    run = queries.run(connection, run_id)
    if run is None or run.status not in RESUMABLE_RUNS:
        return None
    chain.change(connection, runs, run_id, status="running", holder=holder)
    run.status, run.holder = "running", holder
    tape = connection.scalars(select(steps.c.payload).where(steps.c.run_id == run_id).order_by(steps.c.number))
    return run, queries.calls_of(connection, [run_id]), list(tape)


def move_calls(connection: Connection, call_ids: Sequence[str], /, *, source: str, **values: Any) -> None:
    """Change calls that are all still in the state `source`, or none."""
    for call_id in call_ids:
        row = connection.execute(select(calls.c.state, calls.c.decided_by).where(calls.c.id == call_id)).one()
        if row.state != source:
            by = f" (decided by {row.decided_by})" if row.decided_by else ""
            raise ConflictError(f"{call_id} is no longer {source}: it is {row.state}{by}.")
        chain.change(connection, calls, call_id, **values)


def claim_undo(connection: Connection, call_id: str, last_attempt: str | None, undo_run: str) -> bool:
    """False if the call is undone, or another attempt is under way or has come since `last_attempt`."""
    row = connection.execute(select(calls.c.undo, calls.c.undo_run).where(calls.c.id == call_id)).one()
    # A run that has ended may have left its claim behind, if it was cut off or the store was away.
    under_way = connection.scalar(select(runs.c.status).where(runs.c.id == row.undo_run)) == "running"
    is_free = row.undo in ("available", "doubtful") or (row.undo == "undoing" and not under_way)
    if row.undo_run != last_attempt or not is_free:
        return False
    chain.change(connection, calls, call_id, undo="undoing", undo_run=undo_run)
    return True


def end_undo(connection: Connection, call_id: str, undo_run: str, state: UndoState) -> None:
    row = connection.execute(select(calls.c.undo, calls.c.undo_run).where(calls.c.id == call_id)).one()
    if (row.undo, row.undo_run) == ("undoing", undo_run):
        chain.change(connection, calls, call_id, undo=state)
        if state == "undone":
            _follow_redo(connection, call_id)


def _follow_redo(connection: Connection, call_id: str) -> None:
    """Once all the steps of an undo are undone, the call that they put back is in place again, and so on back."""
    undone = True
    while True:
        step = connection.execute(select(calls.c.run_id, calls.c.decided_by).where(calls.c.id == call_id)).one()
        if not (step.decided_by or "").startswith("undo of "):
            return
        steps = select(calls.c.undo).where(calls.c.run_id == step.run_id, calls.c.decided_by == step.decided_by)
        if any((state == "undone") != undone for state in connection.scalars(steps.where(calls.c.state == "done"))):
            return
        call_id, undone = step.decided_by.removeprefix("undo of "), not undone
        values = {"undo": "undone", "undo_run": step.run_id} if undone else {"undo": "available", "undo_run": None}
        chain.change(connection, calls, call_id, **values)


def end_run(connection: Connection, run_id: str, error: str) -> None:
    """End a run that waits, so that none of its calls can be sent any more."""
    if connection.scalar(select(runs.c.status).where(runs.c.id == run_id)) in RESUMABLE_RUNS:
        chain.change(connection, runs, run_id, status="error", error=error, ended=time.time(), expires=None)
        _close(connection, run_id, "expired" if error == "expired" else "cancelled")


def _close(connection: Connection, run_id: str, state: str) -> None:
    for call_id in _calls_in(connection, run_id, WAITING_CALLS):
        chain.change(connection, calls, call_id, state=state)
    for grant_id in connection.scalars(
        select(grants.c.id).where(grants.c.ended.is_(None), grants.c.run_id == run_id)
    ).all():
        chain.change(connection, grants, grant_id, ended=time.time())
    for table in (steps, plans, listed):
        connection.execute(delete(table).where(table.c.run_id == run_id))


def _doubt_running_calls(connection: Connection, run_id: str) -> None:
    for call_id in _calls_in(connection, run_id, ["running"]):
        chain.change(connection, calls, call_id, state="unknown")


def _calls_in(connection: Connection, run_id: str, states: Sequence[str]) -> list[str]:
    rows = connection.execute(select(calls.c.id, calls.c.state).where(calls.c.run_id == run_id))
    return [row.id for row in rows if row.state in states]


def abandon(connection: Connection, run_id: str, holder: str | None, expires: float) -> None:
    """Release a run whose holder is dead. What it was sending may or may not have arrived."""
    run = queries.run(connection, run_id, payload=False)
    if run is None or run.status != "running" or run.holder != holder:
        return
    _doubt_running_calls(connection, run_id)
    chain.change(connection, runs, run_id, status="interrupted", holder=None, expires=expires)
    if run.kind == "undo":
        for call_id in connection.scalars(select(calls.c.id).where(calls.c.undo_run == run_id)).all():
            end_undo(connection, call_id, run_id, "available")
        end_run(connection, run_id, "interrupted")


def prune(connection: Connection, before: float, by: str) -> int:
    """Drop the payloads of runs that ended before a time, sparing those with a write of unknown outcome."""
    unsettled = select(calls.c.run_id).where(calls.c.state == "unknown")
    old = select(runs.c.id).where(runs.c.ended < before, runs.c.payload.is_not(None), runs.c.id.not_in(unsettled))
    connection.execute(update(calls).where(calls.c.run_id.in_(old)).values(payload=None))
    count = connection.execute(update(runs).where(runs.c.id.in_(old)).values(payload=None)).rowcount
    payloads.sweep(connection)
    if count:
        chain.note(connection, "prune", before=before, runs=count, by=by)
    return count
