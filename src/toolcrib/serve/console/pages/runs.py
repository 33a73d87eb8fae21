"""The journal: recent runs, one run's timeline, and what can be done to a run."""

from starlette.responses import JSONResponse, Response

from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway import history
from toolcrib.gateway.approvals import decisions as approvals
from toolcrib.gateway.runs import runner as runs
from toolcrib.gateway.undo import undo as undo_writes
from toolcrib.listing import Json
from toolcrib.sandbox import installed_languages
from toolcrib.serve.console.rendering import whole_json
from toolcrib.serve.console.visits import Visit, redirect
from toolcrib.store.queries import Filter
from toolcrib.text import printable

PAGE_RUNS = 50
PAGE_CALLS = 100


async def recent(visit: Visit, problem: ToolcribError | None = None) -> Response:
    path, last = visit.asked("tool").strip(), visit.asked("before")
    wanted = Filter(
        status=printable(visit.asked("status")) or None,
        path=f"*{printable(path)}*" if path else None,
        before=(await history.find(visit.hub, visit.caller, last))[0].created if last else None,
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


async def status(visit: Visit) -> Response:
    run, _ = await history.find(visit.hub, visit.caller, visit.asked("id"))
    return JSONResponse({"status": run.status})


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
