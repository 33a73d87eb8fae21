"""The gateway as a Python library."""

import contextlib
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from toolcrib.catalog import Catalog, DescribeOutput, SearchOutput, Tool, discovery
from toolcrib.connectors.functions import as_connector
from toolcrib.errors import ConnectorError, EmptyCatalogError, InputError
from toolcrib.gateway import Caller, ExecuteTool, Front, Member, Outcome, Scope, Source, list_live
from toolcrib.home import Home
from toolcrib.listing import Json, Language, Safety


class Gateway:
    """Made by `toolcrib.open`. It acts for the person who runs the program: give a model `execute_tool()` alone."""

    def __init__(self, front: Front) -> None:
        self._front = front

    @property
    def catalog(self) -> Catalog:
        """As it stands now."""
        return self._front.view.catalog

    async def search(
        self, query: str, limit: int = 10, *, connector: str | None = None, safety: Safety | None = None
    ) -> SearchOutput:
        return await self._front.search(query, limit, connector=connector, safety=safety)

    async def describe(self, target: str | Sequence[str], language: str = "typescript") -> DescribeOutput:
        return await self._front.describe(target, language)

    async def execute(self, code: str, *, language: Language | None = None, rollback: bool = False) -> Outcome:
        ending = await self._front.execute(code, language=language, rollback=rollback)
        return ending.outcome(self._front.limits)

    async def invoke_tool(
        self, function_name: str, parameters: Json | None = None, *, timeout_ms: float | None = None
    ) -> Any:
        """The tool's value. Raises `ApprovalRequired` if the call waits for a person."""
        discovery.check_input("invoke_tool", {"functionName": function_name, "timeoutMs": timeout_ms})
        return (await self._front.invoke(function_name, parameters, timeout_ms=timeout_ms)).value()

    async def resume(self, run_id: str, *, wait: float = 0, rollback: bool = False) -> Outcome:
        """Go on with a paused run, waiting up to `wait` seconds for a decision."""
        return (await self._front.resume(run_id, wait=wait, rollback=rollback)).outcome(self._front.limits)

    async def approvals(self) -> list[Json]:
        return await self._front.pending(remember=True)

    async def plans(self) -> list[Json]:
        """The plans that wait, with what each step would change."""
        return await self._front.plans_for(await self.approvals())

    async def approve(self, id: str, *, scope: Scope = "once", steps: Sequence[int] | None = None) -> list[Json]:
        """Approve a call, a run's pending calls, or a plan. `steps` chooses among a plan's, counting from 1."""
        return await self._front.approve(id, scope=scope, steps=steps)

    async def deny(self, id: str, *, reason: str = "", steps: Sequence[int] | None = None) -> list[Json]:
        return await self._front.deny(id, reason=reason, steps=steps)

    async def withdraw(self, id: str, *, steps: Sequence[int] | None = None) -> list[Json]:
        """Take back a decision that has not been acted on."""
        return await self._front.withdraw(id, steps=steps)

    async def undo(self, id: str, *, force: bool = False, dry_run: bool = False) -> Json:
        """Undo a call or a run. Gives `undone`, `notUndone` with reasons, and `alreadyUndone`.

        A dry run changes nothing, and gives `wouldUndo`.
        """
        return await self._front.undo(id, force=bool(force), dry_run=dry_run)

    async def undo_last(self, *, force: bool = False, dry_run: bool = False) -> Json:
        """Undo the latest run that has a write still in place."""
        return await self._front.undo_recent(force=bool(force), dry_run=dry_run)

    async def undo_since(self, since: float | timedelta | str, *, force: bool = False, dry_run: bool = False) -> Json:
        """Undo every run that wrote within so many seconds, or from the run with this id on."""
        if isinstance(since, str):
            return await self._front.undo_recent(since_id=since, force=bool(force), dry_run=dry_run)
        seconds = since.total_seconds() if isinstance(since, timedelta) else since
        if not isinstance(seconds, int | float) or not seconds >= 0:
            raise InputError("`since` is a number of seconds that is not negative, a timedelta or a run's id.")
        return await self._front.undo_recent(seconds=seconds, force=bool(force), dry_run=dry_run)

    def execute_tool(self) -> ExecuteTool:
        return self._front.acting_as(Caller.local(operator=False)).execute_tool()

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
        return (await self._front.settled_view()).catalog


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
    async with Front.open(
        source,
        Home.find() if home is None else Home.at(home),
        Caller.local(operator=True),
        embedded=embedded,
        lasting=True,
    ) as front:
        await front.settle()
        yield Gateway(front)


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
    async with Front.open(source, Home.find() if home is None else Home.at(home), Caller.local(operator=True)) as front:
        await list_live(list(front.links.values()))
        view = front.view
        found = front.scan(view)
    for connector in found["connectors"]:
        if "error" in connector:
            raise ConnectorError(connector["error"])
    if not found["tools"]:
        raise EmptyCatalogError("The server lists no tools. Check its arguments and settings.")
    notes = {tool["path"]: tool["note"] for tool in found["tools"]}
    return Scan(view.catalog.tools, notes, tuple(found["demoted"]), tuple(found["unreadable"]))
