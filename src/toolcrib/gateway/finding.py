"""Search and describe as every door offers them: the catalog's answer, and what the gateway knows besides."""

import asyncio
import contextlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from toolcrib.catalog import DescribeOutput, SearchOutput
from toolcrib.catalog.model import Tool
from toolcrib.catalog.query import weighted_words
from toolcrib.catalog.words import runs, stem, words_of
from toolcrib.errors import StoreError, UnknownTargetError
from toolcrib.gateway.calls.dispatch import connected
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams import memory
from toolcrib.gateway.upstreams.links import STALE_SECONDS
from toolcrib.gateway.upstreams.shapes import left_out_of
from toolcrib.gateway.upstreams.views import Section, View
from toolcrib.listing import LANGUAGES, Json, Safety
from toolcrib.omissions import BLOCK_TYPES, is_paging
from toolcrib.text import printable

_RELISTING_SECONDS = 4
_FEW_WORDS = 4


async def search(
    session: Session, query: str, limit: int = 10, *, connector: str | None = None, safety: Safety | None = None
) -> SearchOutput:
    view = await session.settled_view()
    for section in view.sections.values():
        section.link.refresh_if_older(STALE_SECONDS)
    await warm(session, view)
    found = view.catalog.search(query, limit, connector=connector, safety=safety, semantic=session.hub.ranker)
    if await _listed_anew(_may_have_more(view, query, found, connector)):
        return await search(session, query, limit, connector=connector, safety=safety)
    return found


def _may_have_more(view: View, query: str, found: SearchOutput, connector: str | None) -> list[Section]:
    """The connectors that may have added what was sought: any if nothing fits, and the best if a word is unmet."""
    if found.weak or not found.results:
        named = view.section(connector) if connector else None
        return [named] if named else list(view.sections.values())
    best = view.section(found.results[0].connector)
    sought = [word for word, weight in weighted_words(query).items() if weight >= 1]
    if best is None or len(sought) > _FEW_WORDS or not best.link.may_be_behind:
        return []
    said = " ".join(f"{hit.path} {hit.description}" for hit in found.results)
    met = {stem(word) for run in runs(said) for word in (run.lower(), *words_of(run))}
    return [] if met.issuperset(map(stem, sought)) else [best]


async def _listed_anew(sections: Iterable[Section]) -> bool:
    """Whether any has other tools than its saved listing says. One that is slow to start is not waited for."""
    before = {section.link: section.link.inventory for section in sections if section.link.may_be_behind}
    if before:
        await asyncio.wait([link.look_for_new_tools() for link in before], timeout=_RELISTING_SECONDS)
    return any(link.inventory is not inventory for link, inventory in before.items())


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
            shapes = await session.hub.shapes.of(section.link.rootless_fingerprint) if section else {}
        described = view.catalog.describe(target, language, observed=lambda tool: shapes.get(tool.path))
    except UnknownTargetError:
        if await _listed_anew([section] if section else view.sections.values()):
            return await describe(session, target, language)
        if section:
            section.link.refresh_if_older(5)
        raise
    if described.kind == "method" and (lack := _lack(view.entry(described.path).tool, shapes, language)):
        described = replace(described, types=f"{described.types.rstrip()}\n{lack}\n")
    if described.kind != "method" or (tool := view.entry(described.path).in_force).safety == described.safety:
        return described
    return replace(described, safety=tool.safety, note=tool.verdict.note)


def _lack(tool: Tool, shapes: dict[str, Json], language: str) -> str:
    """What the tool's value leaves out, by its document and by the replies seen so far."""
    names = sorted({*tool.spec.reply_headers.split(), *left_out_of(shapes, tool.path)})
    parts = [f"{name} content" if name in BLOCK_TYPES else f"the {printable(name)} header" for name in names]
    paging = ", which may give a next page" if any(map(is_paging, names)) else ""
    mark, option = ("#", "raw=True") if LANGUAGES.get(language.lower()) == "python" else ("//", "{raw: true}")
    remedy = f'codemode.call("{tool.path}", arguments, {option}) gives the whole reply.'
    return f"{mark} The value leaves out {' and '.join(parts)}{paging}. {remedy}" if parts else ""
