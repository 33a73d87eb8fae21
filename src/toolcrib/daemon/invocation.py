"""One command that the daemon runs for another process, and the standard streams that lead back there."""

import asyncio
import contextlib
import io
import json
import logging
import os
import socket
from collections.abc import Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from toolcrib.environment import Environment
from toolcrib.home import Home
from toolcrib.tasks import Tasks

if TYPE_CHECKING:
    from toolcrib.daemon.connection import Frame
    from toolcrib.gateway import Commons, Front

T = TypeVar("T")

_MOST_UNREAD_BYTES = 4 * 1024 * 1024


@dataclass(slots=True)
class Host:
    """What outlasts a command."""

    commons: "Commons"
    tasks: Tasks = field(default_factory=Tasks)
    consoles: dict[object, "asyncio.Future[Front]"] = field(default_factory=dict)


class Invocation:
    """The command has a thread of its own, and its gateway is on the daemon's event loop."""

    def __init__(self, host: Host, request: "Frame", writer: asyncio.StreamWriter, stream: int | None) -> None:
        self.host = host
        self.arguments: list[str] = request["arguments"]
        self.environment = Environment(Path(request["directory"]), request["variables"])
        self.home = Home(*map(Path, request["home"]))
        self.terminals: list[bool] = request["terminals"]
        self.columns: int = request["columns"]
        self.utc_offset: int = request["utcOffset"]
        self.stream = stream
        """The descriptor of a window's MCP conversation."""
        self.window: Front | None = None
        self.log: logging.Handler | None = None
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._work: asyncio.Task[Any] | None = None
        self._cancelled = False
        self._line: Future[str | None] | None = None

    def send(self, **frame: object) -> None:
        """From any thread."""
        with contextlib.suppress(RuntimeError):  # The daemon is leaving.
            self._loop.call_soon_threadsafe(self._write, json.dumps(frame).encode() + b"\n", "err" in frame)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """From the command's thread, in place of `asyncio.run`."""
        ended: Future[asyncio.Task[T]] = Future()

        def start() -> None:
            self._work = task = asyncio.create_task(work)
            task.add_done_callback(ended.set_result)
            if self._cancelled:
                task.cancel()

        self._loop.call_soon_threadsafe(start)
        return ended.result().result()

    def cancel(self) -> None:
        if not self._cancelled and self._work:  # A second request would cut its clean-up short.
            self._work.cancel()
        self._cancelled = True

    def hang_up(self) -> None:
        """Say no more to a window. Its front then answers each open request, as it does when a daemon dies."""
        if self.stream is not None:
            with contextlib.suppress(OSError), socket.socket(fileno=os.dup(self.stream)) as stream:
                stream.shutdown(socket.SHUT_WR)

    def read_line(self, line: Future[str | None]) -> None:
        """`line` gets the next that the person types, or None at the end of input."""
        self._line = line
        self.send(read=True)

    async def follow(self, reader: asyncio.StreamReader) -> None:
        """Take what the caller sends. When it goes, so does the command."""
        with contextlib.suppress(OSError, ValueError):
            async for data in reader:
                if "cancel" in (frame := json.loads(data)):
                    self.cancel()
                elif self._line and not self._line.done():
                    self._line.set_result(frame["line"])
        self.cancel()

    def _write(self, data: bytes, is_remark: bool) -> None:
        unread = self._writer.transport.get_write_buffer_size()
        if not self._writer.is_closing() and not (is_remark and unread > _MOST_UNREAD_BYTES):
            self._writer.write(data)


current: ContextVar[Invocation | None] = ContextVar("invocation", default=None)
"""None outside the daemon, and in the daemon's own work."""


class Standard(io.TextIOBase):
    """Stands in for one of the daemon's standard streams, and is that of whichever command uses it."""

    encoding = "utf-8"
    errors = "backslashreplace"

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def isatty(self) -> bool:
        invocation = current.get()
        return invocation is not None and invocation.terminals[self._descriptor]

    def write(self, text: str) -> int:
        if not isinstance(text, str):  # How click tells a text stream from a binary one.
            raise TypeError("Only text can be written.")
        if (invocation := current.get()) is None:
            logging.getLogger(__name__).warning("%s", text.rstrip())
        elif text:
            invocation.send(**{"out" if self._descriptor == 1 else "err": text})
        return len(text)
