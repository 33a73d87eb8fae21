"""The journal: recent runs, one run's timeline, and what can be done to a run."""

from starlette.responses import JSONResponse, Response

from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway import Ending, Filter
from toolcrib.listing import Json
from toolcrib.sandbox import installed_languages
from toolcrib.serve.console.rendering import whole_json
from toolcrib.serve.console.visits import Visit, redirect
from toolcrib.text import printable

PAGE_RUNS = 50
PAGE_CALLS = 100


async def recent(visit: Visit, problem: ToolcribError | None = None) -> Response:
    path, last = visit.asked("tool").strip(), visit.asked("before")
    wanted = Filter(
        status=printable(visit.asked("status")) or None,
        path=f"*{printable(path)}*" if path else None,
        before=(await visit.front.find_run(last))[0].created if last else None,
        limit=PAGE_RUNS + 1,
    )
    found = await visit.front.recent_runs(wanted)
    return await visit.page(
        "runs.html",
        problem=problem,
        runs=found[:PAGE_RUNS],
        more=len(found) > PAGE_RUNS,
        unknown=await visit.front.unknown_writes(),
        languages=installed_languages(),
    )


async def try_script(visit: Visit) -> Response:
    try:
        ending = await visit.front.execute(visit.sent("code"), language=visit.sent("language"))
    except ToolcribError as error:
        return await recent(visit, error)
    return to_run(visit, ending)


def to_run(visit: Visit, ending: Ending) -> Response:
    """Where a run that was started in the console leads."""
    if ending.whole["status"] == "paused":
        visit.console.started.append(ending.whole["runId"])
    return redirect(f"/runs/{ending.whole['runId']}")


async def show(visit: Visit, problem: ToolcribError | None = None, undone: Json | None = None) -> Response:
    run = await visit.front.one_run(visit.asked("id"))
    waiting = await visit.front.waiting_in(run["id"])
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
    run, _ = await visit.front.find_run(visit.asked("id"))
    return JSONResponse({"status": run.status})


async def whole_run(visit: Visit) -> Response:
    return await whole_json(await visit.front.one_run(visit.asked("id")))


async def act(visit: Visit) -> Response:
    """Resume, undo or settle. An undo's report is not always stored, so it is shown at once."""
    action, force = visit.sent("action"), bool(visit.sent("force"))
    run, _ = await visit.front.find_run(visit.asked("id"))
    target = visit.sent("call") or run.id
    try:
        if action == "undo":
            async with visit.origin_of(target) as front:
                report = await front.undo(target, force=force)
            return await show(visit, undone=report)
        if action == "resume":
            async with visit.origin_of(run.id) as front:
                await front.resume(run.id, force=force)
        elif action in ("took-effect", "no-effect"):
            await visit.front.settle_write(target, took_effect=action == "took-effect")
        else:
            raise InputError("The form names no action. Reload the page, and try again.")
    except ToolcribError as error:
        return await show(visit, error)
    return redirect(f"/runs/{run.id}")
