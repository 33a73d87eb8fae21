"""The connector: one kept session with an MCP server, and its faults in the gateway's terms."""

import asyncio
import json
from collections.abc import Sequence

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import CallContext, Connector, Event, Root
from toolcrib.connectors.mcp.dial import Dialer
from toolcrib.connectors.mcp.peer import Peer
from toolcrib.connectors.mcp.session import Session
from toolcrib.connectors.mcp.wire import HEADER_MISMATCH, LostReplyError, RpcError, SessionExpiredError
from toolcrib.errors import ConnectorError, OutcomeUnknownError, ToolError
from toolcrib.home import Home
from toolcrib.listing import Json, Listing
from toolcrib.tasks import Tasks
from toolcrib.text import shorten

DEFAULT_STARTUP_SECONDS = 120.0


class McpConnector(Connector):
    def __init__(self, config: ConnectorConfig, home: Home, *, elicitation: bool = False) -> None:
        self._name = config.name
        self._startup_seconds = config.startup_timeout or DEFAULT_STARTUP_SECONDS
        self._dialer = Dialer(config, home, self._discard, elicitation)
        self._session: Session | None = None
        self._opening: asyncio.Task[Session] | None = None
        self._closing = Tasks()
        self._expired: set[Peer] = set()

    @property
    def connected(self) -> bool:
        return self._session is not None and self._session.listing is not None

    async def list_tools(self) -> Listing:
        try:
            return await self._list_in_time()
        except ConnectorError:
            if self._session and not self.connected:
                self._drop()  # It has never been of use, and the next attempt deserves a fresh process.
            raise

    async def call(self, method: str, arguments: Json, context: CallContext) -> Json:
        try:
            return await self._send("tools/call", {"name": method, "arguments": arguments}, context)
        except RpcError as error:
            detail = "" if error.data in (None, "") else f"\n{json.dumps(error.data, ensure_ascii=False)}"
            return {"content": [{"type": "text", "text": error.message + detail}], "isError": True}

    async def request(self, method: str, params: Json, context: CallContext) -> Json:
        """A JSON-RPC error raises `ToolError`, with the server's code as the detail `rpcCode`."""
        try:
            return await self._send(method, params, context)
        except RpcError as error:
            raise ToolError(error.message, rpcCode=error.code) from None

    async def close(self) -> None:
        if opening := self._opening:
            opening.cancel()
            await asyncio.wait([opening])
        self._drop()
        while self._expired:
            self._discard(self._expired.pop())
        await self._closing.settle()

    def offer_roots(self, roots: Sequence[Root] | None) -> None:
        self._dialer.roots = None if roots is None else tuple(roots)
        if (session := self._session) and not session.peer.change_roots(self._dialer.roots):
            self._retire(session)
            self._emit("changed")  # Not a failure. The next listing connects afresh.

    def share_listing(self, listing: Listing) -> None:
        if self._session and self._session.listing == listing:
            self._session.listing = listing

    def recent_output(self) -> str:
        return self._dialer.output.text()

    async def _list_in_time(self) -> Listing:
        try:
            async with asyncio.timeout(self._startup_seconds):
                return await self._list()
        except TimeoutError:
            raise self._silence() from None
        except RpcError as error:
            raise ConnectorError(f"{self._name} refused to list its tools: {shorten(error.message, 500)}") from None
        except LostReplyError as error:
            raise ConnectorError(f"{error.cause}.") from None
        except OutcomeUnknownError as error:
            raise ConnectorError(f"{self._name} did not list its tools. {error.message}") from None

    async def _list(self) -> Listing:
        session = await self._connect()
        try:
            return await session.list()
        except SessionExpiredError:
            self._retire(session)
            return await (await self._connect()).list()
        except LostReplyError:
            if session.peer.ended:
                raise
            return await session.list()

    async def _send(self, method: str, params: Json, context: CallContext) -> Json:
        session = self._session
        if session is None or (decided_on := session.listing) is None:
            raise ConnectorError(f"{self._name} is not connected, so nothing was sent. Try again.")
        try:
            return await session.request(method, params, context)
        except SessionExpiredError:
            self._retire(session)
        except LostReplyError:
            if session.peer.ended or not context.is_read:
                raise
        except RpcError as error:
            if error.code != HEADER_MISMATCH or not session.peer.stateless:
                raise
        # The request did not run, or is a read. The server may be a new build by now, so look before sending again.
        listing = await self.list_tools()
        if listing != decided_on:
            self._emit("changed")
            if method == "tools/call" and _tool(listing, params["name"]) != _tool(decided_on, params["name"]):
                raise ConnectorError(f"{self._name} has changed {params['name']}, so the call was given up. Try again.")
        return await (self._session or session).request(method, params, context)

    async def _connect(self) -> Session:
        """Callers share one attempt, which goes on if they are cancelled: a slow server is not started twice."""
        if self._session:
            return self._session
        if self._opening is None:
            self._opening = asyncio.create_task(self._open())
            self._opening.add_done_callback(self._forget_opening)
        opening = self._opening
        await asyncio.wait([opening])
        if opening.cancelled():
            raise ConnectorError(f"{self._name} was closed while it was starting.")
        return opening.result()

    async def _open(self) -> Session:
        try:
            async with asyncio.timeout(self._startup_seconds):
                peer, greeting = await self._dialer.dial()
                while not peer.change_roots(self._dialer.roots):  # They came or went while it started.
                    self._discard(peer)
                    peer, greeting = await self._dialer.dial()
        except TimeoutError:
            raise self._silence() from None
        except RpcError as error:
            raise ConnectorError(f"{self._name} refused the connection: {shorten(error.message, 500)}") from None
        if peer.ended:
            self._discard(peer)
            raise ConnectorError(f"{self._name} {peer.ended}.")
        self._session = Session(peer, greeting, self._take_event)
        return self._session

    def _forget_opening(self, opening: asyncio.Task[Session]) -> None:
        self._opening = None
        if not opening.cancelled():
            opening.exception()  # Nobody may be waiting any more, and asyncio would log it as forgotten.

    def _silence(self) -> ConnectorError:
        return ConnectorError(
            f"{self._name} did not answer within {self._startup_seconds:g} s."
            " If it is only slow to start, raise its startup_timeout."
        )

    def _take_event(self, session: Session, event: Event) -> None:
        if session is not self._session:
            return
        if event == "closed":
            self._drop()
        self._emit(event)

    def _emit(self, event: Event) -> None:
        if self.on_event:
            self.on_event(event)

    def _drop(self) -> None:
        if session := self._session:
            self._session = None
            self._discard(session.peer)

    def _discard(self, peer: Peer) -> None:
        self._closing.start(peer.close())

    def _retire(self, session: Session) -> None:
        """Stop using a session, but let each of its calls hear for itself whether it ran."""
        if session is self._session:
            self._session = None
            self._expired.add(session.peer)
            self._closing.start(self._close_when_settled(session.peer))

    async def _close_when_settled(self, peer: Peer) -> None:
        await peer.settle()
        if peer in self._expired:
            self._expired.remove(peer)
            await peer.close()


def _tool(listing: Listing, name: str) -> Json | None:
    return next((tool.definition for tool in listing.tools if tool.name == name), None)
