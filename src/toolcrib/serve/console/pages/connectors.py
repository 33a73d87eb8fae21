"""Each connector's health and what about it needs a person, and the standing approvals."""

import asyncio
import hashlib
import json
from collections.abc import Mapping, Sequence

from starlette.responses import Response

from toolcrib.config import identity_advice
from toolcrib.connectors.mcp.launch import missing_program
from toolcrib.errors import ConflictError, InputError, ToolcribError
from toolcrib.gateway import Front, Link, Section, View, changes_of, link_named
from toolcrib.listing import Json
from toolcrib.serve.console.pages.tools import CHECKED_TOOLS
from toolcrib.serve.console.visits import Visit, redirect
from toolcrib.text import timestamp


async def show(visit: Visit, problem: ToolcribError | None = None) -> Response:
    async with visit.front.agents_window() as front:
        view = await front.current_view(restart=visit.is_alone_on(front))
        checked = len(view.catalog.tools) <= CHECKED_TOOLS
        report = await asyncio.to_thread(front.scan, view, check_schemas=checked)
    safeties = {tool["path"]: tool["safety"] for tool in report["tools"]}
    connectors = [
        each | _about(section, safeties)
        for each, section in zip(report["connectors"], view.sections.values(), strict=True)
    ]
    return await visit.page(
        "connectors.html",
        problem=problem,
        connectors=sorted(connectors, key=lambda each: not each.keys() & {"error", "changes"}),
        notices=[*_whose(front), *(each for each in report["notices"] if each != visit.front.config_error)],
        grants=await visit.front.standing_approvals(),
    )


def _whose(front: Front) -> list[str]:
    return [f"These are the connections of the window in {front.source.directory}."] if front.guest else []


def _about(section: Section, safeties: Mapping[str, str]) -> Json:
    link, tools = section.link, section.members.values()
    missing = {name for tool in tools for name in section.entry(tool.method).missing_identities}
    last_seen = {message: moment for moment, message in link.recent_errors}
    gone = None if link.error else missing_program(link.config)
    return {
        **({"status": "failed", "error": gone} if gone else {}),
        "namespace": section.namespace,
        "description": link.config.description,
        "live": link.live,
        "listed": timestamp(link.inventory.listed) if link.inventory else None,
        "safeties": [safeties[tool.path] for tool in tools],
        "demoted": [tool for tool in tools if tool.verdict.demoted],
        "missing": {name: identity_advice(link.declared, name) for name in sorted(missing)},
        "errors": sorted(((timestamp(moment), message) for message, moment in last_seen.items()), reverse=True),
        "digest": _digest(changes_of(link)),
    }


def _digest(changes: Sequence[Json]) -> str:
    return hashlib.sha256(json.dumps(changes).encode()).hexdigest()


async def act(visit: Visit) -> Response:
    action = visit.sent("action")
    try:
        if action == "revoke":
            await visit.front.revoke(visit.sent("grant"))
        elif action == "check":
            async with visit.front.agents_window() as front:
                await front.check(_named(visit, front.view), restart=visit.is_alone_on(front))
        elif action == "accept":
            async with visit.front.agents_window() as front:
                await _accept(visit, front, _named(visit, await front.current_view(restart=visit.is_alone_on(front))))
        else:
            raise InputError("The form names no action. Reload the page, and try again.")
    except ToolcribError as error:
        return await show(visit, error)
    return redirect("/connectors", did=action, connector=visit.sent("connector"))


def _named(visit: Visit, view: View) -> Link:
    return link_named(view, visit.sent("connector"))


async def _accept(visit: Visit, front: Front, link: Link) -> None:
    if visit.sent("digest") != _digest(changes_of(link)):
        raise ConflictError(f"{link.name} has changed again since that page was shown. Review it once more.")
    await front.accept(link)
