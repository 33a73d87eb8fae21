"""Declarations, with what the gateway has seen of each tool's replies."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace

from toolcrib.catalog import DescribeOutput
from toolcrib.catalog.describe import MAX_TARGETS
from toolcrib.catalog.model import Tool
from toolcrib.catalog.signatures import writer_for
from toolcrib.errors import ConnectorError, StoreError, UnknownTargetError
from toolcrib.gateway.calls.dispatch import connected
from toolcrib.gateway.finding.relisting import relist, relist_any
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.shapes import left_out_of
from toolcrib.gateway.upstreams.views import Section, View
from toolcrib.listing import LANGUAGES, Json
from toolcrib.omissions import BLOCK_TYPES, is_paging
from toolcrib.text import printable, shorten


async def describe(session: Session, target: str | Sequence[str], language: str) -> DescribeOutput:
    view = await session.settled_view()
    given = target[:MAX_TARGETS] if isinstance(target, list | tuple) else [target]
    names = [each.strip() for each in given if isinstance(each, str)]
    sections = _sections(view, names)
    if unlisted := [each.link for each in sections if each.inventory is None]:
        await _connect(session, unlisted, must=len(unlisted) == len(sections))
    try:
        described = await _described(session, target, names, language)
    except UnknownTargetError:
        if not await _look_for(session.view, names):
            raise
    else:
        if not (described.unknown and await _look_for(session.view, described.unknown)):
            return described
    return await _described(session, target, names, language)


async def _connect(session: Session, links: list[Link], *, must: bool) -> None:
    """Unless it `must` succeed, a connector that is unavailable leaves the others to be described."""
    for ending in await asyncio.gather(*(connected(link, session.limits) for link in links), return_exceptions=True):
        if isinstance(ending, BaseException) and (must or not isinstance(ending, ConnectorError)):
            raise ending


async def _look_for(view: View, unknown: Sequence[str]) -> bool:
    """Whether a server that might have one of these has other tools than its saved listing says."""
    sections = _sections(view, [each.strip() for each in unknown])
    if await (relist(sections) if sections else relist_any(view)):
        return True
    for section in sections:
        if section.link.live:
            section.link.refresh_if_older(5)
    return False


async def _described(session: Session, target: str | Sequence[str], names: list[str], language: str) -> DescribeOutput:
    view = session.view
    shapes: dict[str, Json] = {}
    with contextlib.suppress(StoreError):
        for section in _sections(view, names):
            shapes |= await session.hub.shapes.of(section.link.rootless_fingerprint)
    described = view.catalog.describe(target, language, observed=lambda tool: shapes.get(tool.path))
    paths = described.path.split(", ") if described.kind in ("method", "list") else []
    entries = [view.entry(path) for path in paths if view.catalog.find(path)]
    notes = [lack for entry in entries if (lack := _lack(entry.tool, shapes, language))]
    errors = [each.link.error for each in _sections(view, names) if each.inventory is None]
    notes += [writer_for(language).comment(shorten(error.message, 400)) for error in errors if error]
    return replace(described, types="\n".join([described.types.rstrip(), *notes, ""])) if notes else described


def _sections(view: View, targets: Sequence[str]) -> list[Section]:
    """The connectors that some targets name, or whose tools they name without a connector."""
    found: list[Section | None] = []
    for target in targets:
        name = target.partition("#")[0]
        if section := view.section(name) or (parts[0] if (parts := view.split(name)) else None):
            found.append(section)
        else:
            found += [view.section(tool.connector) for tool in view.catalog.tools if tool.method == name][:1]
    return list(dict.fromkeys(filter(None, found)))


def _lack(tool: Tool, shapes: dict[str, Json], language: str) -> str:
    """What the tool's value leaves out, by its document and by the replies seen so far."""
    names = sorted({*tool.spec.reply_headers.split(), *left_out_of(shapes, tool.path)})
    parts = [f"{name} content" if name in BLOCK_TYPES else f"the {printable(name)} header" for name in names]
    paging = ", which may give a next page" if any(map(is_paging, names)) else ""
    mark, option = ("#", "raw=True") if LANGUAGES.get(language.lower()) == "python" else ("//", "{raw: true}")
    remedy = f'codemode.call("{tool.path}", arguments, {option}) gives the whole reply.'
    return f"{mark} The value leaves out {' and '.join(parts)}{paging}. {remedy}" if parts else ""
