"""Running an ASGI app under uvicorn, until a signal drains it."""

import asyncio
import contextlib
import signal
import socket
from collections.abc import Callable, Iterator

import uvicorn
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toolcrib.errors import InputError

DRAIN_SECONDS = 25
"""Longer than a resume waits, and shorter than the 30 s after which most supervisors kill."""
# Longer than proxies keep an idle connection, so that they never send a request into one that we are closing.
_KEEP_ALIVE_SECONDS = 75


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0].rstrip(".")
        raise InputError(f"Cannot listen on {host}:{port}: {cause}. Choose another address or port.") from None
    # Connections inherit this. Without it, a reply's body waits for the acknowledgement of its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """Where a client on this machine reaches it."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def run_server(
    app: ASGIApp, listener: socket.socket, on_ready: Callable[[], None] = lambda: None, *, signals: bool = True
) -> None:
    """Serve until cancelled or, with `signals`, SIGTERM or Ctrl-C. Requests under way are left to finish."""
    server = _Server(app, on_ready)
    serving = asyncio.create_task(server.serve([listener]))
    with listener, _on_signals(server.drain) if signals else contextlib.nullcontext():
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            server.drain()
            await serving
            raise


@contextlib.contextmanager
def _on_signals(handler: Callable[[], None]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as handlers:
        # Not on Windows or off the main thread, where Ctrl-C arrives as a cancellation.
        with contextlib.suppress(NotImplementedError, RuntimeError):
            for number in (signal.SIGTERM, signal.SIGINT):
                loop.add_signal_handler(number, handler)
                handlers.callback(loop.remove_signal_handler, number)
        yield


class _Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, on_ready: Callable[[], None]) -> None:
        self._streams = _EndlessStreams(app)
        self._on_ready = on_ready
        config = uvicorn.Config(
            self._streams,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(config)

    def drain(self) -> None:
        """Asked twice, it stops waiting."""
        if self.should_exit:
            for task in self.server_state.tasks:
                task.cancel()
        self.should_exit = True
        self._streams.end()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again afterwards, before connectors and the journal are closed.


class _EndlessStreams:
    """Ends the event streams that only carry notices, which would otherwise hold up a drain to its limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._open: set[asyncio.Timeout] = set()
        self._ended = False

    def end(self) -> None:
        self._ended = True
        while self._open:
            self._open.pop().reschedule(0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "GET" and Headers(scope=scope).get("mcp-method") != "subscriptions/listen":
            await self._app(scope, receive, send)
            return
        lifetime = asyncio.timeout(None)

        async def watched(message: Message) -> None:
            await send(message)
            if "text/event-stream" in Headers(raw=list(message.get("headers", ()))).get("content-type", ""):
                self._open.add(lifetime)
                if self._ended:
                    self.end()

        try:
            async with lifetime:
                await self._app(scope, receive, watched)
        except TimeoutError:
            if not lifetime.expired():
                raise
            with contextlib.suppress(RuntimeError):  # The stream's own clean-up has ended the reply.
                await send({"type": "http.response.body"})
        finally:
            self._open.discard(lifetime)
