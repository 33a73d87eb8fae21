"""Reading every page of what a server lists."""

import asyncio
import itertools
import math
from dataclasses import dataclass, field
from typing import Any

from toolcrib.connectors.mcp.handshake import Greeting
from toolcrib.connectors.mcp.peer import Peer
from toolcrib.connectors.mcp.wire import METHOD_NOT_FOUND, RpcError, as_list, as_object
from toolcrib.errors import ConnectorError, ToolcribError
from toolcrib.listing import Json, Listing, Problem

MAX_PAGES = 10_000
MAX_ENTRIES = 100_000
_EXTRA_SECONDS = 5.0
"""How long resources and prompts may hold up tools that are already listed."""


@dataclass(slots=True)
class _List:
    method: str
    key: str
    identifier: str
    entries: list[Any] = field(default_factory=list)
    fault: str | None = None
    ttl_seconds: float = math.inf

    async def read(self, peer: Peer) -> None:
        page = await peer.request(self.method, {})
        cursors: set[str] = set()
        for pages in itertools.count(1):
            self._add(page)
            if (cursor := page.get("nextCursor")) is None:
                return
            if repr(cursor) in cursors:
                self.fault = "the server repeated a cursor, so the list stops there"
                return
            if pages >= MAX_PAGES or len(self.entries) >= MAX_ENTRIES:
                self.fault = f"the list stops at the limit of {MAX_PAGES:,} pages or {MAX_ENTRIES:,} entries"
                return
            if cursor == "":
                page = await self._after_empty_cursor(peer)
            else:
                cursors.add(repr(cursor))
                page = await peer.request(self.method, {"cursor": cursor})

    async def _after_empty_cursor(self, peer: Peer) -> Json:
        """A cursor is opaque, so "" is one. Servers that mean the end by it refuse it, or start again."""
        try:
            page = await peer.request(self.method, {"cursor": ""})
        except RpcError:
            return {}
        known = {str(as_object(entry).get(self.identifier)) for entry in self.entries}
        names = {str(as_object(entry).get(self.identifier)) for entry in as_list(page.get(self.key))}
        return page if names - known or (not names and page.get("nextCursor")) else {}

    async def read_if_possible(self, peer: Peer) -> None:
        try:
            await self.read(peer)
        except RpcError as error:
            self.fault = None if error.code == METHOD_NOT_FOUND else f"the server answered: {error}"
        except ToolcribError as error:
            self.fault = error.message
        except asyncio.CancelledError:
            self.fault = f"the list was not complete {_EXTRA_SECONDS:g} s after the tools, so it stops there"
            raise

    def distinct(self) -> tuple[Json, ...]:
        named = ((as_object(entry).get(self.identifier), entry) for entry in self.entries)
        return tuple({name: entry for name, entry in named if isinstance(name, str)}.values())

    def _add(self, page: Json) -> None:
        entries, ttl = page.get(self.key), page.get("ttlMs")
        if not isinstance(entries, list | None):
            raise RpcError({"message": f"`{self.key}` in its reply to {self.method} is not a list"})
        self.entries += entries or []
        if isinstance(ttl, int | float) and 0 < ttl < 1e12:
            self.ttl_seconds = min(self.ttl_seconds, ttl / 1000)


async def read_listing(peer: Peer, greeting: Greeting) -> tuple[Listing, float]:
    """The listing, and for how many seconds the server says that it holds: infinity if it does not say."""
    tools = _List("tools/list", "tools", "name")
    resources = _List("resources/list", "resources", "uri")
    templates = _List("resources/templates/list", "resourceTemplates", "uriTemplate")
    prompts = _List("prompts/list", "prompts", "name")
    extras = [one for one in (resources, templates, prompts) if one.method.split("/")[0] in greeting.capabilities]

    # Tools are asked for even when undeclared, since hand-written servers forget to declare them.
    await (tools.read(peer) if "tools" in greeting.capabilities or not extras else tools.read_if_possible(peer))
    if extras:
        await _read_extras(peer, extras)
    if peer.ended:
        raise ConnectorError(f"{peer.name} {peer.ended}.")

    unusable = peer.transport.screen(tools.entries)
    problems = [Problem(one.method, one.fault) for one in (tools, *extras) if one.fault]
    listing = Listing.of_mcp_tools(
        [tool for tool in tools.entries if str(as_object(tool).get("name")) not in unusable],
        problems=(*problems, *(Problem(name, reason) for name, reason in unusable.items())),
        instructions=greeting.instructions,
        server={**greeting.info, "protocolVersion": greeting.revision, "capabilities": greeting.capabilities},
        resources=resources.distinct(),
        resource_templates=templates.distinct(),
        prompts=prompts.distinct(),
    )
    return listing, min(one.ttl_seconds for one in (tools, *extras))


async def _read_extras(peer: Peer, lists: list[_List]) -> None:
    try:
        async with asyncio.timeout(_EXTRA_SECONDS), asyncio.TaskGroup() as group:
            for one in lists:
                group.create_task(one.read_if_possible(peer))
    except TimeoutError:
        return  # Each list that was cut short says so in its `fault`.
