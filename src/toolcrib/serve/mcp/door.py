"""The SDK server put together, and its life on each transport."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from typing import Any

from mcp.server.lowlevel import Server
from mcp_types import NotificationParams
from starlette.types import ASGIApp

from toolcrib import __version__
from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway import Capabilities, Front, View
from toolcrib.listing import Json
from toolcrib.serve.mcp.http import Endpoint, http_caller
from toolcrib.serve.mcp.methods import Methods
from toolcrib.serve.mcp.pipes import claim_standard_streams
from toolcrib.serve.mcp.stdio import StdioClient
from toolcrib.serve.mcp.surfaces import SURFACES
from toolcrib.tasks import Tasks

log = logging.getLogger(__name__)

# How long start-up work stands aside for a client's opening requests.
_OPENING_SECONDS = 0.5
_MANY_TOOLS = 2_000
_HEAD_START_SECONDS = 5
"""For a client's first requests. The banner goes through every tool, which would slow them where there are many."""


class McpDoor:
    def __init__(self, front: Front, surface: str = "code", *, on_listed: Callable[[View], None] | None = None) -> None:
        """`on_listed` is called once, in a thread, when the connectors that answer promptly have been listed."""
        if surface not in SURFACES:
            raise InputError(f"There is no surface {surface!r}. Use {' or '.join(SURFACES)}.")
        self._front = front
        self._on_listed = on_listed
        self._runs_scripts = not SURFACES[surface].lists_upstream_tools
        self._methods = Methods(front, SURFACES[surface])
        self._tasks = Tasks()
        self._server: Server[Any] = Server(
            "toolcrib",
            version=__version__,
            on_subscriptions_listen=self._methods.listen,
            get_tool_input_schema=self._input_schema,
        )
        self._server.add_notification_handler(
            "notifications/initialized", NotificationParams, self._methods.notify_session
        )
        self._server.middleware[:] = [self._methods]  # In place of the SDK's tracing: the gateway has its own.

    async def run_stdio(self, stream: int | None = None) -> None:
        """Serve until the end of input. With no `stream`, a socket, the standard ones are the protocol's from now."""
        client = StdioClient(self._server, *(claim_standard_streams() if stream is None else (stream, stream)))
        async with self._open() as listing:
            await client.serve(listing)

    @contextlib.asynccontextmanager
    async def http(self) -> AsyncIterator[ASGIApp]:
        """The app for `/mcp`. It trusts the `Caller` in `scope["state"]["caller"]`, and checks no Host or Origin."""
        self._front.offer(Capabilities(forms=True))
        self._methods.greeted.set()
        self._methods.tools_listed.set()
        endpoint = Endpoint(self._server, self._front)
        async with self._open(), endpoint.running():
            yield endpoint

    @contextlib.asynccontextmanager
    async def _open(self) -> AsyncIterator[asyncio.Task[None]]:
        try:
            with self._front.listening(changed=self._methods.offers.changed):
                yield self._tasks.start(self._list())
        finally:
            await self._tasks.cancel()
            await self._methods.close()

    async def _list(self) -> None:
        await _briefly(self._methods.greeted)
        await self._methods.roots.known()
        self._front.list_unlisted()
        await _briefly(self._methods.tools_listed)
        if self._runs_scripts:
            self._tasks.start(self._warm_sandbox())
        await self._front.settle()
        if self._runs_scripts:
            self._tasks.start(self._front.warm(self._front.view))
        if self._on_listed:
            if sum(section.tool_count for section in self._front.view.sections.values()) > _MANY_TOOLS:
                await asyncio.sleep(_HEAD_START_SECONDS)
            await asyncio.to_thread(self._on_listed, self._front.view)

    async def _warm_sandbox(self) -> None:
        try:
            await self._front.warm_sandbox()
        except ToolcribError as error:
            log.warning("Scripts cannot run yet: %s", error.message)

    def _input_schema(self, name: str) -> Json | None:
        return self._methods.offers.surface(http_caller.get()).input_schema(name)


async def _briefly(event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), _OPENING_SECONDS)
