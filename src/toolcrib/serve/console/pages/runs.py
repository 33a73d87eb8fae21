"""The journal: the history of runs, one run's timeline, and what can be done to a run."""

from collections.abc import Sequence

from starlette.responses import JSONResponse, Response

from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway import SEARCHED_RUNS, Channel, Ending, Filter
from toolcrib.listing import Json
from toolcrib.sandbox import installed_languages
from toolcrib.serve.console import history
from toolcrib.serve.console.cards import Card
from toolcrib.serve.console.pages.approvals import cards_of
from toolcrib.serve.console.rendering import whole_json
from toolcrib.serve.console.visits import Visit, redirect
from toolcrib.text import printable

PAGE_RUNS = 50
PAGE_CALLS = 100
IN_CONSOLE = Channel(in_console=True)


async def recent(visit: Visit, problem: ToolcribError | None = None) -> Response:
    last, status = visit.asked("before"), printable(visit.asked("status"))
    wanted = Filter(
        status=None if status in ("", "changes") else status,
        before=(await visit.front.find_run(last))[0].created if last else None,
        limit=PAGE_RUNS + 1,
    )
    found = await visit.front.activity(wanted, text=visit.asked("q").strip(), only_writes=status == "changes")
    return await visit.page(
        "runs.html",
        problem=problem,
        runs=found[:PAGE_RUNS],
        more=len(found) > PAGE_RUNS,
        history=history,
        searched=SEARCHED_RUNS,
        unknown=await visit.front.unknown_writes(),
        languages=installed_languages(),
    )


async def try_script(visit: Visit) -> Response:
    try:
        ending = await visit.front.execute(visit.sent("code"), language=visit.sent("language"), channel=IN_CONSOLE)
    except ToolcribError as error:
        return await recent(visit, error)
    return to_run(ending)


def to_run(ending: Ending) -> Response:
    return redirect(f"/runs/{ending.whole['runId']}")


async def show(visit: Visit, problem: ToolcribError | None = None, undone: Json | None = None) -> Response:
    run = await visit.front.one_run(visit.asked("id"))
    cards = await cards_of(visit, run["id"])
    report = run.get("result") if run["kind"] == "undo" else None
    return await visit.page(
        "run.html",
        problem=problem,
        run=run,
        standing=history.standing(run["status"], run.get("error", {}).get("code"), report),
        version=_version(run["status"], cards),
        cards=cards,
        waits=any(card.question.waiting for card in cards),
        calls=[call for call in run["calls"] if "purpose" not in call],
        own_reads=[call for call in run["calls"] if "purpose" in call],
        report=await history.with_names(visit.front, report),
        undone=await history.with_names(visit.front, undone),
        start=visit.offset,
        size=PAGE_CALLS,
        languages=installed_languages(),
    )


def _version(status: str, cards: Sequence[Card]) -> str:
    """A run that has paused again has the same status, and another question."""
    return " ".join([status, *(f"{card.question.key} {card.version}" for card in cards)])


async def status(visit: Visit) -> Response:
    run, _ = await visit.front.find_run(visit.asked("id"))
    return JSONResponse({"status": run.status, "version": _version(run.status, await cards_of(visit, run.id))})


async def whole_run(visit: Visit) -> Response:
    return await whole_json(await visit.front.one_run(visit.asked("id")))


async def act(visit: Visit) -> Response:
    """Resume, undo or settle. An undo's report is not always stored, so it is shown at once."""
    action = visit.sent("action")
    run, _ = await visit.front.find_run(visit.asked("id"))
    target = visit.sent("call") or run.id
    try:
        if action == "undo":
            async with visit.origin_of(target) as front:
                # By their digests, so that nothing is overwritten but what the page showed.
                report = await front.undo(target, force=visit.form.getlist("conflict"))
            return await show(visit, undone=report)
        if action == "resume":
            async with visit.origin_of(run.id) as front:
                await front.resume(run.id, force=bool(visit.sent("force")))
        elif action in ("took-effect", "no-effect"):
            await visit.front.settle_write(target, took_effect=action == "took-effect")
        else:
            raise InputError("The form names no action. Reload the page, and try again.")
    except ToolcribError as error:
        return await show(visit, error)
    return redirect(f"/runs/{run.id}")
