"""Writes in the order in which they were sent, newest first."""

from typing import Any

from sqlalchemy import Connection, Select, func, or_, select

from toolcrib.store.chain import metadata_columns
from toolcrib.store.queries import records
from toolcrib.store.records import CallRecord
from toolcrib.store.tables import calls, runs, sends

_IN_PLACE = or_(calls.c.undo.is_(None), calls.c.undo.not_in(("undone", "partial")))


def of_run(connection: Connection, run_id: str) -> list[CallRecord]:
    """Without payloads."""
    return records(connection, CallRecord, _sent(*metadata_columns(calls)).where(calls.c.run_id == run_id))


def in_place(connection: Connection, since: float | None, start: int | None, limit: int) -> list[CallRecord]:
    """Those of the runs that wrote since a time, or those from a place in the order on, or else the latest run's.

    Without payloads, and without an undo's own writes.
    """
    query = (
        _sent(*metadata_columns(calls)).join(runs, runs.c.id == calls.c.run_id).where(_IN_PLACE, runs.c.kind != "undo")
    )
    if start is not None:
        query = query.where(sends.c.seq >= start)
    else:
        chosen = query.with_only_columns(calls.c.run_id).correlate(None)
        chosen = chosen.limit(1) if since is None else chosen.where(calls.c.started >= since)
        query = query.where(calls.c.run_id.in_(chosen))
    return records(connection, CallRecord, query.limit(limit))


def latest_undoable_run(connection: Connection) -> str | None:
    """The latest with a write in place whose earlier state is still kept, apart from an undo."""
    query = _sent(calls.c.run_id).join(runs, runs.c.id == calls.c.run_id)
    kept = (_IN_PLACE, calls.c.undo.is_not(None), calls.c.payload.is_not(None), runs.c.kind != "undo")
    found: str | None = connection.scalar(query.where(*kept).limit(1))
    return found


def first_place(connection: Connection, run_id: str, call_id: str | None) -> int:
    """Where a run's writes begin, or one call's. For a run that sent none, where it ended."""
    own = calls.c.id == call_id if call_id else calls.c.run_id == run_id
    first = connection.scalar(select(func.min(sends.c.seq)).join(calls, calls.c.id == sends.c.call_id).where(own))
    return int(first or connection.execute(select(runs.c.seq).where(runs.c.id == run_id)).scalar_one())


def after(connection: Connection, call_id: str, caller: str | None, limit: int) -> list[CallRecord]:
    """The first `limit` since a call that are still in place, apart from an undo's own."""
    place = select(sends.c.seq).where(sends.c.call_id == call_id).correlate(None).scalar_subquery()
    query = (
        _sent(calls)
        .join(runs, runs.c.id == calls.c.run_id)
        .where(sends.c.seq > place, _IN_PLACE, runs.c.kind != "undo")
    )
    if caller is not None:
        query = query.where(runs.c.caller == caller)
    return records(connection, CallRecord, query.order_by(None).order_by(sends.c.seq).limit(limit))[::-1]


def _sent(*columns: Any) -> Select[Any]:
    joined = calls.join(sends, sends.c.call_id == calls.c.id)
    return (
        select(*columns).select_from(joined).where(calls.c.state.in_(("done", "unknown"))).order_by(sends.c.seq.desc())
    )
