"""The calls that wait for a person, and the decisions on them."""

from collections.abc import Sequence

from starlette.responses import JSONResponse, Response

from toolcrib.errors import ConflictError, InputError, NotFoundError, ToolcribError
from toolcrib.gateway import Scope
from toolcrib.listing import Json
from toolcrib.serve.console.rendering import whole_json
from toolcrib.serve.console.visits import Visit, redirect

PAGE_CALLS = 50
"""A page takes no further run once it holds so many."""
_SCOPES: dict[str, Scope] = {"approve": "once", "allow-run": "run", "allow": "always"}


async def front(visit: Visit) -> Response:
    return redirect("/approvals" if await visit.front.pending() else "/tools")


async def show(visit: Visit, problem: ToolcribError | None = None) -> Response:
    waiting: dict[str, list[Json]] = {}
    for call in await visit.front.pending():
        waiting.setdefault(call["runId"], []).append(call)
    groups: list[list[Json]] = []
    for calls in waiting.values():
        if sum(map(len, groups)) < PAGE_CALLS:
            groups.append(calls)
    return await visit.page("approvals.html", problem=problem, groups=groups, unseen=len(waiting) - len(groups))


async def summary(visit: Visit) -> Response:
    """What every open page asks for, again and again."""
    waiting = await visit.front.pending()
    return JSONResponse({"waiting": [{"id": call["id"], "path": call["path"]} for call in waiting]})


async def whole_call(visit: Visit) -> Response:
    """A reviewer may read a call while it waits for them, and its own caller at any time."""
    call_id = visit.asked("id")
    for call in await visit.front.waiting_in(call_id):
        if call["id"] == call_id:
            return await whole_json(call)
    return await whole_json(await visit.front.one_call(call_id))


async def decide(visit: Visit) -> Response:
    decision = visit.sent("decision")
    try:
        decided = await _record(visit, decision, visit.form.getlist("call"))
        run_id = decided[0]["runId"]
        resumed = await _resume_if_ours(visit, run_id)
    except ToolcribError as error:
        return await show(visit, error)
    if resumed or visit.sent("from") == "run":
        return redirect(f"/runs/{run_id}")
    return redirect("/approvals", did=decision, run=run_id)


async def _record(visit: Visit, decision: str, call_ids: Sequence[str]) -> list[Json]:
    """By call and never by run, which may by now hold calls that the person has not seen."""
    if decision not in (*_SCOPES, "deny") or not call_ids or not all(each.startswith("call_") for each in call_ids):
        raise InputError("The form names no call or no decision. Reload the page, and decide again.")
    front, decided = visit.front, []
    for call_id in call_ids:
        if decision == "deny":
            decided += await front.deny(call_id, reason=visit.sent("reason"))
        else:
            force = bool(visit.sent("force"))
            decided += await front.approve(call_id, scope=_SCOPES[decision], force=force)
    return decided


async def _resume_if_ours(visit: Visit, run_id: str) -> bool:
    if run_id not in visit.console.started:
        return False
    try:
        await visit.front.resume(run_id)
    except NotFoundError:  # It is another person's, who resumes it from its page.
        return False
    except ToolcribError as error:
        raise ConflictError(
            f"The decision is recorded, but the run cannot go on yet. {error.message} Then resume it under Runs."
        ) from None
    return True
