"""Searching a caller's tools, and what to try where nothing fits."""

import asyncio
from typing import Any

from toolcrib.catalog import SearchOutput
from toolcrib.gateway.finding.relisting import refresh_stale, relist_for_search
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams import memory
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.views import View
from toolcrib.listing import Json, Safety


async def search(
    session: Session, query: str, limit: int = 10, *, connector: str | None = None, safety: Safety | None = None
) -> SearchOutput:
    view = await session.settled_view()
    refresh_stale(view)
    usage, scope = session.hub.usage, session.usage_scope
    experience = await usage.experience(scope) if scope else None

    async def among(view: View) -> SearchOutput:
        await warm(session, view)
        index = view.index()
        nearest = session.hub.ranker.nearest(index) if session.hub.ranker else None
        return index.search(query, limit, connector=connector, safety=safety, nearest=nearest, experience=experience)

    found = await among(view)
    if await relist_for_search(view, query, found, connector):
        found = await among(view := session.view)
    if scope and experience:
        usage.searched(scope, view.index().terms(query, experience), [hit.path for hit in found.results])
    return found


async def warm(session: Session, view: View, *, wait: float = 0) -> None:
    """Load or build a view's index without holding up other requests. `wait` is how long its vectors may take."""
    ranker = session.hub.ranker
    if not view.warm:
        if sum(section.tool_count for section in view.sections.values()) > memory.MANY_TOOLS:
            await asyncio.to_thread(view.index)
            await asyncio.to_thread(memory.give_back)
        if ranker:
            ranker.prepare(view.index())
        view.warm = True
    if wait and ranker and _has_tools(view):
        await asyncio.to_thread(ranker.wait, wait)


async def search_answer(session: Session, query: str, limit: int = 10, *, brief: bool = False, **filters: Any) -> Json:
    """The hits, the connectors that cannot be used, and packages that might help where no hit is good."""
    found = await search(session, query, limit, **filters)
    view, answer = session.view, dict(found.to_dict(brief=brief))
    with_options = session.hub.with_options
    if sick := unavailable(view):
        answer["unavailable"] = sick
    if not found.results and not _has_tools(view):
        answer["message"] = with_options(
            "The gateway has no tools yet. The person can add some with `toolcrib init` or `toolcrib add`."
        )
    if found.weak and not any(filters.values()):
        if packages := await asyncio.to_thread(_installable, query, list(session.hub.fleet.links.values())):
            answer["installable"] = [
                each | {"command": with_options(f"`{each['command']}`")[1:-1]} for each in packages
            ]
        answer["hint"] = with_options(
            "No tool matches well. Try other words, or the person can look for a server with `toolcrib index search`."
        )
    return answer


def _has_tools(view: View) -> bool:
    return any(section.tool_count for section in view.sections.values())


def _installable(query: str, links: list[Link]) -> list[Json]:
    from toolcrib.index.connected import Connected
    from toolcrib.index.lookup import installable

    names = ({spec.name for spec in link.inventory.listing.tools} if link.inventory else set() for link in links)
    return installable(query, connected=[Connected(link.config, own) for link, own in zip(links, names, strict=True)])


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
