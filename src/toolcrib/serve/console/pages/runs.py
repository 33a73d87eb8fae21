"""The journal: recent runs, one run's timeline, and what can be done to a run."""

from datetime import datetime

from starlette.responses import Response

from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway import approvals, history, runs
from toolcrib.gateway.undo import undo as undo_writes
from toolcrib.listing import Json
from toolcrib.sandbox import installed_languages
from toolcrib.serve.console.rendering import whole_json
from toolcrib.serve.console.visits import Visit, redirect
from toolcrib.store.queries import Filter

PAGE_RUNS = 50
PAGE_CALLS = 100


async def recent(visit: Visit, problem: ToolcribError | None = None) -> Response:
    path = visit.asked("tool").strip()
    wanted = Filter(
        status=visit.asked("status") or None,
        path=f"*{path}*" if path else None,
        before=_moment(visit.asked("before")),
        limit=PAGE_RUNS + 1,
    )
    found = await history.recent(visit.hub, visit.caller, wanted)
    return await visit.page(
        "runs.html",
        problem=problem,
        runs=found[:PAGE_RUNS],
        more=len(found) > PAGE_RUNS,
        unknown=await history.unknown_writes(visit.hub, visit.caller),
        languages=installed_languages(),
    )


def _moment(stamp: str) -> float | None:
    try:
        return datetime.fromisoformat(stamp).timestamp() if stamp else None
    except (ValueError, OverflowError):
        raise InputError("`before` is not a time. Open Runs again from the menu.") from None


async def try_script(visit: Visit) -> Response:
    try:
        ending = await runs.execute(visit.hub, visit.caller, visit.sent("code"), language=visit.sent("language"))
    except ToolcribError as error:
        return await recent(visit, error)
    return to_run(visit, ending)


def to_run(visit: Visit, ending: runs.Ending) -> Response:
    """Where a run that was started in the console leads."""
    if ending.whole["status"] == "paused":
        visit.console.started.append(ending.whole["runId"])
    return redirect(f"/runs/{ending.whole['runId']}")


async def show(visit: Visit, problem: ToolcribError | None = None, undone: Json | None = None) -> Response:
    run = await history.one_run(visit.hub, visit.caller, visit.asked("id"))
    waiting = await approvals.waiting_in(visit.hub, visit.caller, run["id"])
    return await visit.page(
        "run.html",
        problem=problem,
        run=run,
        waiting=waiting,
        undone=undone,
        start=visit.offset,
        size=PAGE_CALLS,
        languages=installed_languages(),
    )


async def whole_run(visit: Visit) -> Response:
    return await whole_json(await history.one_run(visit.hub, visit.caller, visit.asked("id")))


async def act(visit: Visit) -> Response:
    """Resume, undo or settle. An undo's report is not always stored, so it is shown at once."""
    action, force = visit.sent("action"), bool(visit.sent("force"))
    run, _ = await history.find(visit.hub, visit.caller, visit.asked("id"))
    target = visit.sent("call") or run.id
    try:
        if action == "undo":
            async with visit.console.origin_of(target) as hub:
                report = await undo_writes(hub, visit.caller, target, force=force)
            return await show(visit, undone=report)
        if action == "resume":
            async with visit.console.origin_of(run.id) as hub:
                await runs.resume(hub, visit.caller, run.id, force=force)
        elif action in ("took-effect", "no-effect"):
            await history.settle(visit.hub, visit.caller, target, took_effect=action == "took-effect")
        else:
            raise InputError("The form names no action. Reload the page, and try again.")
    except ToolcribError as error:
        return await show(visit, error)
    return redirect(f"/runs/{run.id}")
