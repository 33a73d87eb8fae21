"""The questions that wait for a person, and the decisions on them."""

import asyncio
import contextlib
import re
from collections.abc import Sequence

from starlette.responses import JSONResponse, Response

from toolcrib.errors import ConflictError, InputError, NotFoundError, ToolcribError
from toolcrib.gateway import Question, Scope
from toolcrib.serve.console.cards import Card, status_after
from toolcrib.serve.console.rendering import whole_json
from toolcrib.serve.console.visits import Visit, redirect

PAGE_CARDS = 50
PAGE_STEPS = 500
"""A page takes no further card once it holds so many. One long plan counts as a fifth of that, to hide no other."""
_SCOPES: dict[str, Scope] = {"approve": "once", "allow-run": "run", "allow": "always"}
_FOR_THE_TERMINAL = re.compile(r" `toolcrib [^`]*` [^.]*\.$")


async def front(visit: Visit) -> Response:
    return redirect("/approvals" if any(each.waiting for each in await visit.front.questions()) else "/tools")


async def cards_of(visit: Visit, record_id: str | None = None) -> list[Card]:
    failures = visit.console.resumer.failures
    return [Card(question, failures.get(question.key)) for question in await visit.front.questions(record_id)]


def _first_page(cards: Sequence[Card]) -> list[Card]:
    page: list[Card] = []
    steps = 0
    for card in cards[:PAGE_CARDS]:
        if steps < PAGE_STEPS:
            page.append(card)
            steps += min(len(card.question.steps), PAGE_STEPS // 5)
    return page


async def show(visit: Visit, problem: ToolcribError | None = None) -> Response:
    cards = await cards_of(visit)
    waiting = [card for card in cards if card.question.waiting]
    page, decided = _first_page(waiting), [card for card in cards if not card.question.waiting]
    return await visit.page(
        "approvals.html", problem=problem, cards=page, unseen=len(waiting) - len(page), decided=decided[-PAGE_CARDS:]
    )


async def show_one(visit: Visit, key: str = "", problem: ToolcribError | None = None) -> Response:
    """Open pages keep their cards current from this one, also once the run has gone on."""
    key = key or visit.asked("id")
    run_id = key.partition("-")[0]
    if card := next((each for each in await cards_of(visit, run_id) if each.question.key == key), None):
        return await visit.page("question.html", problem=problem, card=card, key=key, run_id=run_id)
    sequel = await visit.front.sequel(key)
    return await visit.page(
        "question.html", problem=problem, sequel=sequel, after=status_after(sequel), key=key, run_id=run_id
    )


async def summary(visit: Visit) -> Response:
    """What every open page asks for, again and again. That is also how a decision made elsewhere is noticed."""
    cards = await cards_of(visit)
    for card in cards:
        _go_on(visit, card.question)
    waiting = [card for card in cards if card.question.waiting]
    shown = {card.question.key for card in _first_page(waiting)}
    return JSONResponse(
        {
            "waiting": [{"id": step["id"], "path": step["path"]} for card in waiting for step in card.question.waiting],
            "cards": [
                {
                    "key": (key := card.question.key),
                    "version": card.version,
                    "waits": bool(card.question.waiting),
                    "onPage": key in shown,
                }
                for card in cards
            ],
            "trouble": visit.config_trouble,
        }
    )


async def whole_plan(visit: Visit) -> Response:
    key = visit.asked("id")
    for question in await visit.front.questions(key.partition("-")[0]):
        if question.key == key:
            return await whole_json(question.plan | ({"code": question.code} if question.code else {}))
    raise NotFoundError("That plan no longer waits. The calls that were made are on its run's page.")


async def whole_call(visit: Visit) -> Response:
    """A reviewer may read a call while it waits for them, and its own caller at any time."""
    call_id = visit.asked("id")
    for call in await visit.front.waiting_in(call_id):
        if call["id"] == call_id:
            return await whole_json(call)
    return await whole_json(await visit.front.one_call(call_id))


async def decide(visit: Visit) -> Response:
    key = visit.sent("key")
    try:
        run_id = await _record(visit)
    except ToolcribError as error:
        return await _refused(visit, key, error)
    for question in await visit.front.questions(run_id):
        key = key or question.key
        visit.console.resumer.failures.pop(question.key, None)
        if resuming := _go_on(visit, question):
            await asyncio.wait([resuming])
    return redirect(f"/approvals/{key}" if key else "/approvals")


async def _refused(visit: Visit, key: str, error: ToolcribError) -> Response:
    if isinstance(error, ConflictError | NotFoundError):
        error = type(error)(f"Nothing was decided. {_FOR_THE_TERMINAL.sub('', error.message)}", code=error.code)
    with contextlib.suppress(NotFoundError):
        for question in [] if key else await visit.front.questions(visit.sent("call")):
            key = question.key
        return await show_one(visit, key or "-", error)
    return await show(visit, error)


def _go_on(visit: Visit, question: Question) -> asyncio.Task[None] | None:
    return visit.console.resumer.go_on(visit.console.front, question, local=visit.console.local)


async def _record(visit: Visit) -> str:
    """By a plan's steps or by calls, and never by run, which may by now hold calls that the person has not seen."""
    force = bool(visit.sent("force"))
    decision = visit.sent("decision") or ("approve" if force else "")
    front, plan, numbers = visit.front, visit.sent("plan"), visit.form.getlist("step")
    calls = tuple(visit.form.getlist("call"))
    if decision == "withdraw":
        # With no plan, the run's id is safe here: withdrawing can only make a call wait.
        report = await front.withdraw(plan or visit.sent("key").partition("-")[0])
        return str(report[0]["runId"])
    by_steps = plan.startswith("plan_") and numbers and all(re.fullmatch("[0-9]{1,6}", each) for each in numbers)
    by_calls = not plan and calls and all(each.startswith("call_") for each in calls)
    if decision not in (*_SCOPES, "deny") or not (by_steps or by_calls):
        raise InputError("The form names no step or no decision. Tick the steps that you mean, and decide again.")
    steps = [int(each) for each in numbers] if plan else None
    if decision == "deny":
        report = await front.deny(plan or calls, steps=steps, reason=visit.sent("reason"))
    else:
        report = await front.approve(plan or calls, steps=steps, scope=_SCOPES[decision], force=force)
    return str(report[0]["runId"])
