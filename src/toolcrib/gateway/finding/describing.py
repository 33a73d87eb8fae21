"""Declarations, with what the gateway has seen of each tool's replies."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace

from toolcrib.catalog import DescribeOutput
from toolcrib.catalog.describe import MAX_TARGETS
from toolcrib.catalog.model import Tool
from toolcrib.errors import StoreError, UnknownTargetError
from toolcrib.gateway.calls.dispatch import connected
from toolcrib.gateway.finding.relisting import listed_anew
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.shapes import left_out_of
from toolcrib.gateway.upstreams.views import Section, View
from toolcrib.listing import LANGUAGES, Json
from toolcrib.omissions import BLOCK_TYPES, is_paging
from toolcrib.text import printable


async def describe(session: Session, target: str | Sequence[str], language: str) -> DescribeOutput:
    view = await session.settled_view()
    given = target[:MAX_TARGETS] if isinstance(target, list | tuple) else [target]
    names = [each.strip() for each in given if isinstance(each, str)]
    if unlisted := [each.link for each in _sections(view, names) if each.inventory is None]:
        await asyncio.gather(*(connected(link, session.limits) for link in unlisted))
        view = session.view
    sections = _sections(view, names)
    shapes: dict[str, Json] = {}
    with contextlib.suppress(StoreError):
        for section in sections:
            shapes |= await session.hub.shapes.of(section.link.rootless_fingerprint)
    try:
        described = view.catalog.describe(target, language, observed=lambda tool: shapes.get(tool.path))
    except UnknownTargetError:
        if await listed_anew(sections or view.sections.values()):
            return await describe(session, target, language)
        for section in sections:
            section.link.refresh_if_older(5)
        raise
    paths = described.path.split(", ") if described.kind in ("method", "list") else []
    entries = [view.entry(path) for path in paths if view.catalog.find(path)]
    if lacks := [lack for entry in entries if (lack := _lack(entry.tool, shapes, language))]:
        described = replace(described, types="\n".join([described.types.rstrip(), *lacks, ""]))
    if described.kind != "method" or (tool := entries[0].in_force).safety == described.safety:
        return described
    return replace(described, safety=tool.safety, note=tool.verdict.note)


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
