"""Choosing the writes to undo, newest first by the journal's order."""

import contextlib
import time
from itertools import groupby

from toolcrib.errors import ConflictError, ForbiddenError, InputError, NotFoundError, ToolcribError
from toolcrib.gateway import history
from toolcrib.gateway.callers import Caller, Source
from toolcrib.gateway.origins import origin_of, source_of
from toolcrib.gateway.session import Session
from toolcrib.gateway.undo.attempt import Attempt, Force
from toolcrib.gateway.undo.report import Report
from toolcrib.listing import Json
from toolcrib.store import distrust, journal, queries, writes
from toolcrib.store.records import CallRecord, RunRecord
from toolcrib.text import shorten

MAX_WRITES = 100_000


async def undo(
    session: Session, record_id: str, *, force: Force = False, dry_run: bool = False, by_agent: bool = False
) -> Json:
    """Undo a call, or a run's calls. Undoing a paused run ends it. docs/undo.md explains the report."""
    if by_agent:
        session = session.acting_as(Caller(session.caller.name, profile=session.caller.profile))

    async def one() -> Json:
        run, call = await history.find(session, record_id)
        if call is None:
            await _end(session, run, dry_run)
        report = Report(dry_run)
        async with Attempt(session, record_id, report, force=force, by_agent=by_agent) as attempt:
            for write in [call] if call else await session.store.read(writes.of_run, run.id):
                await attempt.undo(write)
        return report.to_json()

    return await session.hub.runs.apart(one())


async def undo_recent(
    session: Session,
    *,
    seconds: float | None = None,
    since_id: str | None = None,
    force: Force = False,
    dry_run: bool = False,
) -> Json:
    """Undo the runs that wrote in the last `seconds`, or from the run or call `since_id` on, or else the latest one.

    Only writes that are still in place count, and not those of an undo.
    """
    if not session.caller.operator:
        raise ForbiddenError("Only the operator can undo several runs at once. Undo each by its id.")

    async def several() -> Json:
        await session.hub.recover()
        start = None
        if since_id is not None:
            run, call = await history.find(session, since_id)
            start = await session.store.read(writes.first_place, run.id, call.id if call else None)
        since = None if seconds is None else time.time() - seconds
        found = await session.store.read(writes.in_place, since, start, MAX_WRITES + 1)
        if len(found) > MAX_WRITES:
            raise InputError(f"That is more than {MAX_WRITES:,} writes. Undo a shorter span first.")
        report = await _across_runs(session, found, Report(dry_run), force)
        if seconds is None and since_id is None and found and all(call.undo is None for call in found):
            report["message"] = await _nothing_to_put_back(session, found[0].run_id)
        return report

    return await session.hub.runs.apart(several())


async def _nothing_to_put_back(session: Session, run_id: str) -> str:
    """Whoever asks for the last run means the last thing that happened, so an older one is only named."""
    older = await session.store.read(writes.latest_undoable_run)
    said = f"Nothing was undone: the writes that the latest run, {run_id}, has in place cannot be undone."
    return f"{said} Older runs were left alone. The latest that can be undone is {older}." if older else said


async def _across_runs(session: Session, found: list[CallRecord], report: Report, force: Force) -> Json:
    """Each run's writes go back through the config and folder that it used."""
    async with contextlib.AsyncExitStack() as stack:
        attempts: dict[Source, Attempt] = {}
        for run_id, group in groupby(found, key=lambda call: call.run_id):
            calls = list(group)
            try:
                run = await session.store.read(queries.run, run_id)
                assert run is not None
                await _end(session, run, report.dry_run)
                if (source := source_of(session, run)) not in attempts:
                    origin = await stack.enter_async_context(origin_of(session, run_id))
                    attempts[source] = await stack.enter_async_context(Attempt(origin, run_id, report, force=force))
            except ToolcribError as error:
                for call in calls:
                    report.refuse(call, error.code, session.vault.scrub(error.message))
            else:
                for call in calls:
                    await attempts[source].undo(call)
    return report.to_json()


async def _end(session: Session, run: RunRecord, dry_run: bool) -> None:
    if run.status == "running":
        raise ConflictError(f"The run {run.id} is still under way. Undo it once it has ended or paused.")
    if not dry_run:
        await session.store.write(journal.end_run, run.id, "undone")


async def trust(session: Session, path: str) -> None:
    """Let a tool whose undo once failed run unasked again."""
    if not session.caller.operator:
        raise ForbiddenError("Only the operator can trust a tool's undo again.")
    if not await session.store.write(distrust.clear, path, session.caller.name):
        raise NotFoundError(
            f"No failed undo is held against {shorten(path, 200)}. `toolcrib scan` names those that are."
        )
    await session.hub.freshen(now=True)
