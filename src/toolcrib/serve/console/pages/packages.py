"""Searching the bundled index, and installing from it once the operator has seen what will run."""

import hashlib
from collections.abc import Mapping

from starlette.responses import Response

from toolcrib.config.loading import config_path
from toolcrib.errors import ConflictError, NotFoundError, ToolcribError
from toolcrib.gateway import is_a_clients
from toolcrib.index import adding, search_index
from toolcrib.index.launch import settings_of
from toolcrib.index.plan import Plan
from toolcrib.index.plan_rows import plan_rows
from toolcrib.index.reader import read_index
from toolcrib.index.selection import select
from toolcrib.serve.console import installing
from toolcrib.serve.console.visits import Visit, redirect


async def browse(visit: Visit) -> Response:
    found = await search_index(visit.asked("q").strip(), offset=visit.offset, ranked=True)
    return await visit.page("index.html", found=found, foreign=is_a_clients(visit.front.config))


async def show(visit: Visit, plan: Plan | None = None, problem: ToolcribError | None = None) -> Response:
    plan = plan or await _plan(visit, {})
    return await visit.page(
        "install.html",
        problem=problem,
        plan=plan,
        rows=_rows(visit, plan),
        shown=_digest(visit, plan),
        settings=settings_of(plan.entry),
    )


async def install(visit: Visit) -> Response:
    front, plan = visit.front, await _plan(visit, {})
    config = config_path(front.source.config, front.home, front.source.environment)
    try:
        plan = await _plan(visit, {each.name: visit.sent(f"set.{each.name}") for each in settings_of(plan.entry)})
        adding.check_room(plan.connector, config, front.home)
        if visit.sent("action") != "install":
            return await show(visit, plan)
        if visit.sent("shown") != _digest(visit, plan):
            raise ConflictError("Your settings change what will run. Check it below, and press Install again.")
        await installing.add(plan, config, front.source.environment)
    except ToolcribError as error:
        return await show(visit, plan, error)
    await front.freshen(now=True)
    return redirect("/connectors", did="install", connector=plan.connector)


async def _plan(visit: Visit, given: Mapping[str, str]) -> Plan:
    """Of the bundled index alone: an address never makes the console fetch or read anything else."""
    visit.require_operator("install packages")
    if (entry := select(await read_index(None, None), visit.asked("id"))) is None:
        raise NotFoundError("The index has no such package. Search for it under Index.")
    return Plan.of(entry, visit.front.home, given, visit.sent("name").strip(), visit.front.source.environment)


def _rows(visit: Visit, plan: Plan) -> list[tuple[str, str]]:
    """The folder's name is drawn anew for each plan, so its end is left open."""
    front = visit.front
    config = config_path(front.source.config, front.home, front.source.environment)
    rows = [(label, text.replace(plan.folder.name, f"{plan.entry.id}-…")) for label, text in plan_rows(plan)]
    return [*(row for row in rows if row[0] != "Setting"), ("Config", f"{config}, as connector {plan.connector}")]


def _digest(visit: Visit, plan: Plan) -> str:
    return hashlib.sha256(ascii(_rows(visit, plan)).encode()).hexdigest()
