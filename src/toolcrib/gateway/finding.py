"""Search and describe as every door offers them: the catalog's answer, and what the gateway knows besides."""

import asyncio
import contextlib
from typing import Any

from toolcrib.catalog import DescribeOutput, SearchOutput
from toolcrib.errors import StoreError, UnknownTargetError
from toolcrib.gateway.callers import Caller
from toolcrib.gateway.calls.dispatch import connected, patience_for
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.upstreams import memory
from toolcrib.gateway.upstreams.links import STALE_SECONDS
from toolcrib.gateway.upstreams.views import View
from toolcrib.listing import Json, Safety


async def search(
    hub: Hub, caller: Caller, query: str, limit: int = 10, *, connector: str | None = None, safety: Safety | None = None
) -> SearchOutput:
    view = await hub.settled_view(caller)
    for section in view.sections.values():
        section.link.refresh_if_older(STALE_SECONDS)
    await warm(hub, view)
    return view.catalog.search(query, limit, connector=connector, safety=safety, semantic=hub.ranker)


async def warm(hub: Hub, view: View) -> None:
    """Classify and index a view without holding up other requests."""
    if not view.warm:
        if sum(section.tool_count for section in view.sections.values()) > memory.MANY_TOOLS:
            await asyncio.to_thread(lambda: view.catalog.warm())
            await asyncio.to_thread(memory.give_back)
        if hub.ranker:
            hub.ranker.prepare(view.catalog)
        view.warm = True


async def search_answer(hub: Hub, caller: Caller, query: str, limit: int = 10, **filters: Any) -> Json:
    """The hits, the connectors that cannot be used, and packages that might help where no hit is good."""
    found = await search(hub, caller, query, limit, **filters)
    view, answer = hub.view(caller), dict(found.to_dict())
    if sick := unavailable(view):
        answer["unavailable"] = sick
    if not view.catalog.tools:
        answer["message"] = (
            "The gateway has no tools yet. The person can add some with `toolcrib init` or `toolcrib add`."
        )
    if not found.confident and not any(filters.values()):
        from toolcrib.index.lookup import installable

        if packages := installable(query, exclude=hub.fleet.links.keys()):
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


async def describe(hub: Hub, caller: Caller, target: str, language: str) -> DescribeOutput:
    view = await hub.settled_view(caller)
    name = target.partition("#")[0] if isinstance(target, str) else ""
    section = view.section(name) or (parts[0] if (parts := view.split(name)) else None)
    if section and section.inventory is None:
        await connected(section.link, patience_for(section.link, hub.limits.call_seconds))
        view = hub.view(caller)
    try:
        if section is None and (tools := [tool for tool in view.catalog.tools if tool.method == name]):
            section = view.section(tools[0].connector)
        shapes: dict[str, Json] = {}
        with contextlib.suppress(StoreError):
            shapes = await hub.shapes.of(section.link.fingerprint) if section else {}
        return view.catalog.describe(target, language, observed=lambda tool: shapes.get(tool.path))
    except UnknownTargetError:
        if section:
            section.link.refresh_if_older(5)
        raise
