"""One server process for several windows. Each window's link holds a lease, and the process ends with the last."""

import asyncio
import contextvars
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from toolcrib.config.model import ConnectorConfig
from toolcrib.config.variables import inherited
from toolcrib.connectors.base import CallContext, Connector, Event
from toolcrib.environment import Root
from toolcrib.errors import ConnectorError
from toolcrib.listing import Json, Listing
from toolcrib.tasks import Tasks

# These tell one terminal or editor window from the next. A server that is started to be shared does not get them.
_OF_ONE_WINDOW = (
    *("TERM", "COLORTERM", "SHLVL", "PWD", "OLDPWD", "_", "COLUMNS", "LINES", "WINDOWID", "TMUX_PANE", "GPG_TTY"),
    *("SSH_TTY", "SSH_CLIENT", "SSH_CONNECTION", "XDG_ACTIVATION_TOKEN", "DESKTOP_STARTUP_ID", "TOOLCRIB_SERVING"),
)
_FAMILIES_OF_ONE_WINDOW = ("TERM_", "XDG_SESSION_", "VSCODE_", "ITERM_", "KITTY_", "WEZTERM_", "GNOME_TERMINAL_")
_ABANDONED_SECONDS = 60
"""How long a server may still ask a question for a call that was given up."""


@dataclass(frozen=True, slots=True)
class _Launch:
    """All that a server is told. Windows share one only if they would each have told it the same."""

    settings: str
    variables: frozenset[tuple[str, str]]
    roots: tuple[Root, ...] | None


class _Server:
    def __init__(self, connector: Connector, launch: _Launch) -> None:
        self.connector = connector
        self.launch = launch
        self.leases: set[Lease] = set()
        self.abandoned: dict[Lease, float] = {}
        """Until when each lease's given-up calls may still be at work."""
        connector.on_event = self._tell_all
        connector.offer_roots(launch.roots)

    def _tell_all(self, event: Event) -> None:
        for lease in list(self.leases):
            lease.tell(event)


Servers = dict[_Launch, _Server]
"""Those that other windows may join."""


class Lease(Connector):
    """One window's use of an MCP server, which is its own unless `shareable` says that it need not be."""

    def __init__(
        self,
        servers: Servers,
        config: ConnectorConfig,
        identity: object,
        build: Callable[[ConnectorConfig], Connector],
        shareable: Callable[[], bool],
    ) -> None:
        """`identity` is the fingerprint, and what the server is told of the client's capabilities."""
        self._servers = servers
        self._config = config
        self._settings = repr((identity, config.protocol, config.transport, config.oauth, config.startup_timeout))
        self._build = build
        self._shareable = shareable
        self._context = contextvars.copy_context()
        self._roots: tuple[Root, ...] | None = None
        self._server: _Server | None = None
        self._calls = 0
        self._closing = Tasks()

    @property
    def connected(self) -> bool:
        return self._server is not None and self._server.connector.connected

    @property
    def is_shared(self) -> bool:
        return self._server is not None and len(self._server.leases) > 1

    async def list_tools(self) -> Listing:
        self.move()
        assert self._server
        # The connection's callbacks inherit this context, and they outlast the window that happened to start it.
        return await asyncio.create_task(self._server.connector.list_tools(), context=contextvars.Context())

    async def call(self, method: str, arguments: Json, context: CallContext) -> Json:
        return await self._send(lambda connector, bound: connector.call(method, arguments, bound), context)

    async def request(self, method: str, params: Json, context: CallContext) -> Json:
        return await self._send(lambda connector, bound: connector.request(method, params, bound), context)

    async def close(self) -> None:
        self._leave()
        await self._closing.settle()

    def offer_roots(self, roots: Sequence[Root] | None) -> None:
        self._roots = None if roots is None else tuple(roots)
        if self._server and self.move():
            self.tell("changed")

    def share_listing(self, listing: Listing) -> None:
        if self._server:
            self._server.connector.share_listing(listing)

    def recent_output(self) -> str:
        return self._server.connector.recent_output() if self._server else ""

    def tell(self, event: Event) -> None:
        if self.on_event:
            self._context.copy().run(self.on_event, event)

    def move(self) -> bool:
        """Hold the process that suits this window now. True if that is another one, which has to be listed."""
        held, shareable = self._server, self._shareable()
        config = _for_any_window(self._config) if shareable else self._config
        suitable = [self._launch(config), self._launch(self._config)] if shareable else []
        if held and held.launch in suitable and self._servers.get(held.launch) is held:
            return False
        server = next(filter(None, map(self._servers.get, suitable)), None)
        if held and len(held.leases) == 1 and (server is None or self._calls):
            self._withdraw(server := held)
            if held.launch.roots != self._roots:
                held.launch = replace(held.launch, roots=self._roots)
                held.connector.offer_roots(self._roots)
        else:
            self._leave()
            self._server = server = server or _Server(self._build(config), self._launch(config))
            server.leases.add(self)
        if shareable:
            self._servers.setdefault(server.launch, server)
        return server is not held

    def _launch(self, config: ConnectorConfig) -> _Launch:
        return _Launch(self._settings, frozenset(inherited(config).items()), self._roots)

    def _leave(self) -> None:
        if server := self._server:
            self._server = None
            server.leases.remove(self)
            if not server.leases:
                self._withdraw(server)
                self._closing.start(server.connector.close())

    def _withdraw(self, server: _Server) -> None:
        if self._servers.get(server.launch) is server:
            del self._servers[server.launch]

    async def _send(self, send: Callable[[Connector, CallContext], Awaitable[Json]], context: CallContext) -> Json:
        if (server := self._server) is None:
            raise ConnectorError(f"{self._config.name} is not connected, so nothing was sent. Try again.")
        self._calls += 1
        try:
            return await send(server.connector, self._bound(server, context))
        except asyncio.CancelledError:
            now = time.monotonic()
            server.abandoned = {lease: until for lease, until in server.abandoned.items() if until > now}
            server.abandoned[self] = now + _ABANDONED_SECONDS
            raise
        finally:
            self._calls -= 1

    def _bound(self, server: _Server, context: CallContext) -> CallContext:
        """Progress and questions go back to the caller in its own context, which says whose terminal it is."""
        progress, elicit = context.progress, context.elicit
        if not (progress or elicit):
            return context
        callers = contextvars.copy_context()

        def report(done: float, total: float | None, message: str | None) -> None:
            assert progress
            callers.copy().run(progress, done, total, message)

        async def ask(question: Json) -> Json:
            assert elicit
            # On stdio a question does not name its call, so it could be for one that another window gave up.
            if any(lease is not self and until > time.monotonic() for lease, until in server.abandoned.items()):
                return {"action": "decline"}
            return await callers.copy().run(asyncio.ensure_future, elicit(question))

        return replace(context, progress=progress and report, elicit=elicit and ask)


def _for_any_window(config: ConnectorConfig) -> ConnectorConfig:
    variables = {
        name: value
        for name, value in config.environment.variables.items()
        if name not in _OF_ONE_WINDOW and not name.startswith(_FAMILIES_OF_ONE_WINDOW)
    }
    return replace(config, environment=replace(config.environment, variables=variables))
