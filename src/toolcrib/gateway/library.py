"""The gateway as a Python library."""

import contextlib
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toolcrib.catalog import Catalog, DescribeOutput, SearchOutput, Tool, discovery
from toolcrib.connectors.functions import as_connector
from toolcrib.errors import ConnectorError, EmptyCatalogError
from toolcrib.gateway import finding
from toolcrib.gateway.approvals import decisions as approvals
from toolcrib.gateway.approvals.decisions import Scope
from toolcrib.gateway.callers import Caller, Source
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.runs import runner as runs
from toolcrib.gateway.runs.execute_tool import ExecuteTool, execute_tool
from toolcrib.gateway.runs.outcome import Outcome
from toolcrib.gateway.undo import undo
from toolcrib.gateway.upstreams import scanning
from toolcrib.gateway.upstreams.fleet import Member
from toolcrib.home import Home
from toolcrib.listing import Json, Language, Safety


class Gateway:
    """Made by `toolcrib.open`. It acts for the person who runs the program: give a model `execute_tool()` alone."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._person = Caller.local(operator=True)

    @property
    def catalog(self) -> Catalog:
        """As it stands now."""
        return self._hub.view(self._person).catalog

    async def search(
        self, query: str, limit: int = 10, *, connector: str | None = None, safety: Safety | None = None
    ) -> SearchOutput:
        return await finding.search(self._hub, self._person, query, limit, connector=connector, safety=safety)

    async def describe(self, target: str, language: str = "typescript") -> DescribeOutput:
        return await finding.describe(self._hub, self._person, target, language)

    async def execute(self, code: str, *, language: Language | None = None, rollback: bool = False) -> Outcome:
        ending = await runs.execute(self._hub, self._person, code, language=language, rollback=rollback)
        return ending.outcome(self._hub)

    async def invoke_tool(
        self, function_name: str, parameters: Json | None = None, *, timeout_ms: float | None = None
    ) -> Any:
        """The tool's value. Raises `ApprovalRequired` if the call waits for a person."""
        discovery.check_input("invoke_tool", {"functionName": function_name, "timeoutMs": timeout_ms})
        return (await runs.invoke(self._hub, self._person, function_name, parameters, timeout_ms=timeout_ms)).value()

    async def resume(self, run_id: str, *, wait: float = 0, rollback: bool = False) -> Outcome:
        """Go on with a paused run, waiting up to `wait` seconds for a decision."""
        return (await runs.resume(self._hub, self._person, run_id, wait=wait, rollback=rollback)).outcome(self._hub)

    async def approvals(self) -> list[Json]:
        return await approvals.pending(self._hub, self._person)

    async def approve(self, id: str, *, scope: Scope = "once") -> list[Json]:
        """Approve a call, or all of a run's pending calls."""
        return await approvals.approve(self._hub, self._person, id, scope=scope)

    async def deny(self, id: str, *, reason: str = "") -> list[Json]:
        return await approvals.deny(self._hub, self._person, id, reason=reason)

    async def undo(self, id: str, *, force: bool = False) -> Json:
        """Undo a call or a run. Gives `undone`, `notUndone` with reasons, and `alreadyUndone`."""
        return await undo(self._hub, self._person, id, force=force)

    def execute_tool(self) -> ExecuteTool:
        return execute_tool(self._hub, replace(self._person, operator=False))

    async def discover_tools(
        self,
        *,
        plugin_id: str | None = None,
        category: str | None = None,
        function_name_contains: str | None = None,
        builtin_only: bool = False,
        requires_identity: str | None = None,
        safety: Safety | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> discovery.Discovery:
        return discovery.discover_tools(
            await self._settled(),
            plugin_id=plugin_id,
            category=category,
            function_name_contains=function_name_contains,
            builtin_only=builtin_only,
            requires_identity=requires_identity,
            safety=safety,
            limit=limit,
            cursor=cursor,
        )

    async def get_tool_schema(self, function_name: str) -> discovery.ToolSchema:
        return discovery.get_tool_schema(await self._settled(), function_name)

    async def list_tool_names(self) -> discovery.ToolNames:
        return discovery.list_tool_names(await self._settled())

    async def list_tool_categories(self) -> discovery.ToolCategories:
        return discovery.list_tool_categories(await self._settled())

    async def get_rpc_invocation_info(self, function_name: str) -> discovery.InvocationInfo:
        return discovery.get_rpc_invocation_info(await self._settled(), function_name)

    async def _settled(self) -> Catalog:
        return (await self._hub.settled_view(self._person)).catalog


@contextlib.asynccontextmanager
async def open(
    config: str | os.PathLike[str] | None = None,
    *,
    connectors: Iterable[Any] = (),
    profile: str | None = None,
    home: str | os.PathLike[str] | None = None,
) -> AsyncIterator[Gateway]:
    """Open a gateway on a config file, on connectors made in code, or on both. With neither, on the user's config."""
    embedded = [Member(*as_connector(each), saved=False) for each in connectors]
    file = None if config is None else Path(config).expanduser().absolute()
    source = Source(Path.cwd(), file, profile, bare=file is None and bool(embedded))
    async with Hub.open(source, Home.find() if home is None else Home.at(home), embedded=embedded, lasting=True) as hub:
        await hub.fleet.settle()
        yield Gateway(hub)


@dataclass(frozen=True, slots=True)
class Scan:
    tools: tuple[Tool, ...]
    notes: dict[str, str]
    """Why each tool has its class, by path."""
    demoted: tuple[str, ...]
    """Paths of writes that look undoable, and are gated for want of a sure reader."""
    unreadable: tuple[str, ...]


async def scan(server: str | Sequence[str], *, home: str | os.PathLike[str] | None = None) -> Scan:
    """Classify the tools of a live MCP server, given as a URL or a command line. No tool is called."""
    source = Source(Path.cwd(), target=(server,) if isinstance(server, str) else tuple(server))
    async with Hub.open(source, Home.find() if home is None else Home.at(home)) as hub:
        await scanning.list_live(list(hub.fleet.links.values()))
        view = hub.fleet.view(None)
        found = scanning.report(hub, view)
    for connector in found["connectors"]:
        if "error" in connector:
            raise ConnectorError(connector["error"])
    if not found["tools"]:
        raise EmptyCatalogError("The server lists no tools. Check its arguments and settings.")
    notes = {tool["path"]: tool["note"] for tool in found["tools"]}
    return Scan(view.catalog.tools, notes, tuple(found["demoted"]), tuple(found["unreadable"]))
