"""Search and describe as every door offers them: the catalog's answer, and what the gateway knows besides."""

import asyncio
import contextlib
from dataclasses import replace
from typing import Any

from toolcrib.catalog import DescribeOutput, SearchOutput
from toolcrib.errors import StoreError, UnknownTargetError
from toolcrib.gateway.calls.dispatch import connected
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams import memory
from toolcrib.gateway.upstreams.links import STALE_SECONDS
from toolcrib.gateway.upstreams.views import View
from toolcrib.listing import Json, Safety


async def search(
    session: Session, query: str, limit: int = 10, *, connector: str | None = None, safety: Safety | None = None
) -> SearchOutput:
    view = await session.settled_view()
    for section in view.sections.values():
        section.link.refresh_if_older(STALE_SECONDS)
    await warm(session, view)
    return view.catalog.search(query, limit, connector=connector, safety=safety, semantic=session.hub.ranker)


async def warm(session: Session, view: View, *, wait: float = 0) -> None:
    """Classify and index a view without holding up other requests. `wait` is how long its vectors may take."""
    if not view.warm:
        if sum(section.tool_count for section in view.sections.values()) > memory.MANY_TOOLS:
            await asyncio.to_thread(lambda: view.catalog.warm())
            await asyncio.to_thread(memory.give_back)
        if ranker := session.hub.ranker:
            ranker.prepare(view.catalog)
        view.warm = True
    if wait and (ranker := session.hub.ranker) and view.catalog.tools:
        await asyncio.to_thread(ranker.wait, wait)


async def search_answer(session: Session, query: str, limit: int = 10, **filters: Any) -> Json:
    """The hits, the connectors that cannot be used, and packages that might help where no hit is good."""
    found = await search(session, query, limit, **filters)
    view, answer = session.view, dict(found.to_dict())
    if sick := unavailable(view):
        answer["unavailable"] = sick
    if not view.catalog.tools:
        answer["message"] = (
            "The gateway has no tools yet. The person can add some with `toolcrib init` or `toolcrib add`."
        )
    if not found.confident and not any(filters.values()):
        from toolcrib.index.lookup import installable

        if packages := installable(query, exclude=session.hub.fleet.links.keys()):
            answer["installable"] = packages
    return answer


def unavailable(view: View) -> list[Json]:
    links = (section.link for section in view.sections.values())
    return [
        {
            "connector": link.name,
            "status": link.status,
            "error": link.error.message if link.error else "It has not answered yet.",
        }
        for link in links
        if link.status != "ready"
    ]


async def describe(session: Session, target: str, language: str) -> DescribeOutput:
    view = await session.settled_view()
    name = target.partition("#")[0] if isinstance(target, str) else ""
    section = view.section(name) or (parts[0] if (parts := view.split(name)) else None)
    if section and section.inventory is None:
        await connected(section.link, session.limits)
        view = session.view
    try:
        if section is None and (tools := [tool for tool in view.catalog.tools if tool.method == name]):
            section = view.section(tools[0].connector)
        shapes: dict[str, Json] = {}
        with contextlib.suppress(StoreError):
            shapes = await session.hub.shapes.of(section.link.fingerprint) if section else {}
        described = view.catalog.describe(target, language, observed=lambda tool: shapes.get(tool.path))
    except UnknownTargetError:
        if section:
            section.link.refresh_if_older(5)
        raise
    if described.kind != "method" or (tool := view.entry(described.path).in_force).safety == described.safety:
        return described
    return replace(described, safety=tool.safety, note=tool.verdict.note)
