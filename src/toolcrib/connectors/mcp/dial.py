"""From a connector's config to a greeted connection, trying the ways that the config leaves open."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import Root
from toolcrib.connectors.mcp.framing import Tail
from toolcrib.connectors.mcp.handshake import Greeting, ProbeMemory, greet
from toolcrib.connectors.mcp.peer import Peer
from toolcrib.connectors.mcp.stdio import StdioTransport
from toolcrib.connectors.mcp.wire import HANDSHAKE_REVISIONS, STATELESS_REVISION, RefusedError, Transport
from toolcrib.errors import ConnectorError, OutcomeUnknownError
from toolcrib.home import Home

if TYPE_CHECKING:
    from toolcrib.connectors.mcp.remote import Remote

_SIGNS_OF_LEGACY_SSE = (400, 404, 405)


class Dialer:
    def __init__(self, config: ConnectorConfig, home: Home, discard: Callable[[Peer], None], elicitation: bool):
        self.output = Tail()
        self.roots: tuple[Root, ...] | None = None
        self._config = config
        self._home = home
        self._discard = discard
        self._elicitation = elicitation

    async def dial(self) -> tuple[Peer, Greeting]:
        config = self._config
        if config.protocol not in (None, *HANDSHAKE_REVISIONS, STATELESS_REVISION):
            known = ", ".join((*HANDSHAKE_REVISIONS, STATELESS_REVISION))
            raise ConnectorError(f"{config.name} has the protocol {config.protocol!r}. Use one of {known}.")
        if config.command:
            return await self._launch()
        if config.url:
            return await self._reach()
        raise ConnectorError(f"{config.name} has neither a command nor a url. Give it one.")

    async def _launch(self) -> tuple[Peer, Greeting]:
        memory = ProbeMemory(self._config, self._home)
        probe = self._config.protocol is None and not memory.recall()
        self.output = Tail()
        try:
            peer, greeting = await self._open(StdioTransport(self._config, self.output), probe=probe)
        except _EndedError:
            if not probe:
                raise
            # Some servers exit on any first message but `initialize`.
            self.output = Tail()
            peer, greeting = await self._open(StdioTransport(self._config, self.output), probe=False)
            memory.keep()
        if greeting.probe_ignored:
            memory.keep()
        return peer, greeting

    async def _reach(self) -> tuple[Peer, Greeting]:
        from toolcrib.connectors.mcp.sse import SseTransport
        from toolcrib.connectors.mcp.streamable import StreamableTransport

        if self._config.transport == "sse":
            return await self._open(SseTransport(self._remote(), self.output), probe=False)
        try:
            return await self._open(StreamableTransport(self._remote(), self.output), probe=True)
        except RefusedError as refusal:
            if self._config.transport or refusal.status not in _SIGNS_OF_LEGACY_SSE:
                raise
            try:
                return await self._open(SseTransport(self._remote(), self.output), probe=False)
            except RefusedError:
                raise refusal from None

    def _remote(self) -> "Remote":
        from toolcrib.connectors.mcp.remote import Remote

        return Remote(self._config, self._home)

    async def _open(self, transport: Transport, *, probe: bool) -> tuple[Peer, Greeting]:
        peer = Peer(self._config.name, transport, elicitation=self._elicitation, roots=self.roots)
        try:
            await transport.open(peer)
            return peer, await greet(peer, self._config.protocol, probe=probe)
        except BaseException as error:
            self._discard(peer)
            if peer.ended and isinstance(error, ConnectorError | OutcomeUnknownError):
                raise _EndedError(f"{peer.name} {peer.ended}.") from None
            raise


class _EndedError(ConnectorError):
    """The connection ended before a revision was agreed."""
