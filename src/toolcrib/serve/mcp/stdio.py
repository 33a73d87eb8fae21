"""One client on standard input and output.

The SDK's loop lets a connection's first request fix its era. Here each request speaks for itself, because clients
probe with `server/discover` and then send `initialize` on the same pipe.
"""

import asyncio
from collections.abc import Collection, Mapping
from typing import Any

from mcp.server.connection import Connection, NotifyOnlyOutbound
from mcp.server.lowlevel import Server
from mcp.server.runner import ServerRunner
from mcp.shared.dispatcher import DispatchContext
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.shared.transport_context import TransportContext
from mcp_types import PROTOCOL_VERSION_META_KEY

from toolcrib.listing import Json
from toolcrib.serve.mcp.pipes import Incoming, Outgoing

PARTING_SECONDS = 2


class StdioClient:
    def __init__(self, server: Server[Any], reading: int, writing: int) -> None:
        self._server = server
        self._outgoing = Outgoing(writing)
        self._incoming = Incoming(reading, self._outgoing, self._let_finish)
        self._dispatcher: JSONRPCDispatcher[TransportContext] = JSONRPCDispatcher(
            self._incoming,
            self._outgoing,
            inline_methods=frozenset({"initialize"}),
        )
        self._handshake = ServerRunner(server, Connection.for_loop(self._dispatcher), None)
        self._under_way: set[asyncio.Task[Any] | None] = set()
        self._others: Collection[asyncio.Task[Any]] = ()

    async def serve(self, *also_finish: asyncio.Task[Any]) -> None:
        """Until the end of input. Requests under way, and `also_finish`, then get a moment to end."""
        self._others = also_finish
        try:
            await self._dispatcher.run(self._on_request, self._handshake.on_notify)
            await self._outgoing.flush()
        finally:  # In the daemon, the descriptor's number may soon be another window's.
            self._incoming.detach()
            self._outgoing.detach()

    async def _on_request(
        self, context: DispatchContext[TransportContext], method: str, params: Mapping[str, Any] | None
    ) -> Json:
        task = asyncio.current_task()
        if method != "subscriptions/listen":
            self._under_way.add(task)
        try:
            return await self._runner_for(method, params).on_request(context, method, params)
        finally:
            self._under_way.discard(task)

    def _runner_for(self, method: str, params: Mapping[str, Any] | None) -> ServerRunner[Any]:
        meta = params.get("_meta") if params else None
        if method == "initialize" or not (isinstance(meta, dict) and PROTOCOL_VERSION_META_KEY in meta):
            return self._handshake
        route = classify_inbound_request({"method": method, "params": params})
        if isinstance(route, InboundLadderRejection):
            raise MCPError(route.code, route.message, route.data)
        outbound = NotifyOnlyOutbound(self._dispatcher)
        connection = Connection.from_envelope(
            route.protocol_version, route.client_info, route.client_capabilities, outbound=outbound
        )
        return ServerRunner(self._server, connection, None)

    async def _let_finish(self) -> None:
        await asyncio.sleep(0.01)  # The last requests have been read, but their tasks have not begun.
        if tasks := [*filter(None, self._under_way), *self._others]:
            await asyncio.wait(tasks, timeout=PARTING_SECONDS)
