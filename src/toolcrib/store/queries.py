"""Reading the record of runs and calls."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Executable, exists, func, select

from toolcrib.store import payloads
from toolcrib.store.chain import metadata_columns
from toolcrib.store.records import RESUMABLE_RUNS, WAITING_CALLS, CallRecord, Record, RunRecord
from toolcrib.store.tables import calls, runs

R = TypeVar("R", bound=Record)


@dataclass(frozen=True, slots=True)
class Filter:
    """Runs that match all that is given. `path` (a glob), `state` and `safety` must hold for one same call."""

    caller: str | None = None
    status: str | None = None
    since: float | None = None
    before: float | None = None
    path: str | None = None
    state: str | None = None
    safety: str | None = None
    limit: int = 20


def records(connection: Connection, kind: type[R], query: Executable) -> list[R]:
    """A query's rows, with their payloads whole."""
    return [_whole(connection, kind.of(row)) for row in connection.execute(query).all()]


def _whole(connection: Connection, record: R) -> R:
    record.payload = payloads.unpack(connection, record.payload)
    return record


def run(connection: Connection, run_id: str, *, payload: bool = True) -> RunRecord | None:
    columns = runs.c if payload else metadata_columns(runs)
    row = connection.execute(select(*columns).where(runs.c.id == run_id)).first()
    return _whole(connection, RunRecord.of(row)) if row else None


def call(connection: Connection, call_id: str) -> CallRecord | None:
    row = connection.execute(select(calls).where(calls.c.id == call_id)).first()
    return _whole(connection, CallRecord.of(row)) if row else None


def calls_of(connection: Connection, run_ids: Sequence[str], *, payload: bool = True) -> list[CallRecord]:
    query = select(*(calls.c if payload else metadata_columns(calls))).where(calls.c.run_id.in_(run_ids))
    return records(connection, CallRecord, query.order_by(calls.c.number))


def calls_by_id(connection: Connection, call_ids: Sequence[str]) -> list[CallRecord]:
    return records(connection, CallRecord, select(calls).where(calls.c.id.in_(call_ids))) if call_ids else []


def resumable_runs(connection: Connection, limit: int) -> list[RunRecord]:
    """The newest."""
    query = select(runs).where(runs.c.status.in_(RESUMABLE_RUNS)).order_by(runs.c.created.desc()).limit(limit)
    return records(connection, RunRecord, query)


def unsent_calls(connection: Connection, run_ids: Sequence[str]) -> list[CallRecord]:
    """Those that wait for a decision, or have been given one."""
    query = select(calls).where(calls.c.run_id.in_(run_ids), calls.c.state.in_((*WAITING_CALLS, "denied")))
    return records(connection, CallRecord, query.order_by(calls.c.number))


def calls_in_state(connection: Connection, state: str, limit: int) -> list[tuple[RunRecord, CallRecord]]:
    """The newest, oldest first, each with its run. Runs share the limit, so that a flood in one hides no other."""
    place = func.row_number().over(partition_by=calls.c.run_id, order_by=calls.c.number).label("place")
    ranked = select(calls.c.id, calls.c.created, place).where(calls.c.state == state).subquery()
    chosen = select(ranked.c.id).order_by(ranked.c.place, ranked.c.created.desc()).limit(limit)
    query = select(calls).where(calls.c.id.in_(chosen)).order_by(calls.c.created, calls.c.number)
    found = records(connection, CallRecord, query)
    parents = select(runs).where(runs.c.id.in_({each.run_id for each in found}))
    by_id = {each.id: each for each in records(connection, RunRecord, parents)}
    return [(by_id[each.run_id], each) for each in found]


def recent_runs(connection: Connection, wanted: Filter) -> list[RunRecord]:
    """Newest first, without payloads."""
    query = select(*metadata_columns(runs)).order_by(runs.c.created.desc()).limit(wanted.limit)
    if wanted.caller is not None:
        query = query.where(runs.c.caller == wanted.caller)
    if wanted.status is not None:
        query = query.where(runs.c.status == wanted.status)
    if wanted.since is not None:
        query = query.where(runs.c.created >= wanted.since)
    if wanted.before is not None:
        query = query.where(runs.c.created < wanted.before)
    if tests := _call_tests(wanted):
        if wanted.state in (None, "done"):
            query = query.where(exists().where(calls.c.run_id == runs.c.id, *tests))
        else:
            # The other states are rare, so their index is the shorter way in.
            query = query.where(runs.c.id.in_(select(calls.c.run_id).where(*tests)))
    return [RunRecord.of(row) for row in connection.execute(query)]


def _call_tests(wanted: Filter) -> list[ColumnElement[bool]]:
    tests: list[ColumnElement[bool]] = []
    if wanted.path is not None:
        like = wanted.path.translate(str.maketrans({"/": "//", "%": "/%", "_": "/_", "*": "%", "?": "_"}))
        tests.append(calls.c.path.like(like, escape="/"))
    if wanted.state is not None:
        tests.append(calls.c.state == wanted.state)
    if wanted.safety is not None:
        tests.append(calls.c.safety == wanted.safety)
    return tests


def held_runs(connection: Connection) -> list[tuple[str, str | None]]:
    """The id and holder of each run that is under way."""
    rows = connection.execute(select(runs.c.id, runs.c.holder).where(runs.c.status == "running"))
    return [(row.id, row.holder) for row in rows]


def overdue_runs(connection: Connection) -> list[str]:
    query = select(runs.c.id).where(runs.c.status.in_(RESUMABLE_RUNS), runs.c.expires < time.time())
    return list(connection.scalars(query))
