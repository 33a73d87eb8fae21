"""Standard input and output as the message streams that the SDK's dispatcher reads and writes.

The SDK's own hand every line to a worker thread and back, which costs more than the rest of a call, and a thread
that is blocked on input keeps the process from ending on a signal.
"""

import asyncio
import contextlib
import json
import os
import stat
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Self

from anyio import EndOfStream
from mcp.shared.message import SessionMessage
from mcp_types import INVALID_REQUEST, PARSE_ERROR, JSONRPCMessage, JSONRPCNotification
from pydantic import Field, TypeAdapter, ValidationError

from toolcrib.lines import MAX_MESSAGE_BYTES, Lines

_READ_BYTES = 256 * 1024
_FLUSH_SECONDS = 2
_MOST_QUEUED = 100
# A request is the first kind, and need not be tried as the other three.
_MESSAGES: TypeAdapter[JSONRPCMessage] = TypeAdapter(Annotated[JSONRPCMessage, Field(union_mode="left_to_right")])


def claim_standard_streams() -> tuple[int, int]:
    """Private descriptors for the protocol. From now on, whatever else reads gets nothing, and prints go to stderr."""
    claimed = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return claimed


class _Stream:
    async def aclose(self) -> None:
        """The descriptors are not ours to close."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class Outgoing(_Stream):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent = bytearray()
        self._loop = asyncio.get_running_loop()
        self._waits = self._detached = False
        mode = os.fstat(descriptor).st_mode
        if sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
            os.set_blocking(descriptor, False)  # A client that stops reading must not stop the gateway.

    async def send(self, item: SessionMessage, /) -> None:
        try:
            line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        except ValueError:  # Half of a surrogate pair has no UTF-8, but JSON can spell it.
            line = json.dumps(item.message.model_dump(by_alias=True, exclude_unset=True))
        self._write(line)

    def refuse(self, request_id: Any, code: int, message: str) -> None:
        self._write(json.dumps({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}))

    async def flush(self) -> None:
        deadline = self._loop.time() + _FLUSH_SECONDS
        while self._unsent and self._loop.time() < deadline:
            await asyncio.sleep(0.01)

    def detach(self) -> None:
        self._detached = True
        if self._waits:
            self._loop.remove_writer(self._descriptor)

    def _write(self, line: str) -> None:
        if self._detached:
            return
        self._unsent += line.encode() + b"\n"
        if not self._waits:
            self._drain()

    def _drain(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: os.write(self._descriptor, self._unsent)]
        except BlockingIOError:
            if not self._waits:
                self._loop.add_writer(self._descriptor, self._drain)
            self._waits = True
            return
        except OSError:  # The client has gone, and the end of its input will follow.
            self._unsent.clear()
        if self._waits:
            self._loop.remove_writer(self._descriptor)
        self._waits = False


class Incoming(_Stream):
    def __init__(self, descriptor: int, replies: Outgoing, before_end: Callable[[], Awaitable[None]]) -> None:
        self._descriptor = descriptor
        self._replies = replies
        self._before_end = before_end
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._framer = Lines()
        self._loop = asyncio.get_running_loop()
        self._watching = self._paused = False
        try:
            self._watch()
        except (NotImplementedError, OSError):  # Windows, or a plain file.
            threading.Thread(target=self._read_in_thread, daemon=True).start()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        while (line := await self._next_line()) is not None:
            if line.strip() and (message := self._parse(line.removeprefix(b"\xef\xbb\xbf"))):
                return message
        await self._before_end()
        raise StopAsyncIteration

    async def receive(self) -> SessionMessage:
        if message := await anext(self, None):
            return message
        raise EndOfStream

    def detach(self) -> None:
        self._paused = False
        if self._watching:
            self._watching = False
            self._loop.remove_reader(self._descriptor)

    async def _next_line(self) -> bytes | None:
        if not self._lines.empty():
            await asyncio.sleep(0)  # A flood takes turns with all else that this process does.
        elif self._paused:
            self._watch()
        return await self._lines.get()

    def _watch(self) -> None:
        self._loop.add_reader(self._descriptor, self._read_what_is_ready)
        self._watching, self._paused = True, False

    def _parse(self, line: bytes) -> SessionMessage | None:
        with contextlib.suppress(ValidationError):
            message = _MESSAGES.validate_json(line, by_name=False)
            # A request whose id is of the wrong type passes for a notification.
            if not isinstance(message, JSONRPCNotification) or message.method.startswith("notifications/"):
                return SessionMessage(message)
        try:
            sent = json.loads(line)
        except (ValueError, RecursionError):
            self._replies.refuse(None, PARSE_ERROR, "The line is not JSON. Send one JSON-RPC message on each line.")
            return None
        if not isinstance(sent, dict) or ("id" in sent and not sent.keys() & {"result", "error"}):
            request_id = sent.get("id") if isinstance(sent, dict) else None
            self._replies.refuse(
                request_id if type(request_id) in (int, str) else None,
                INVALID_REQUEST,
                "Send one JSON-RPC 2.0 request on each line, in valid Unicode and nested at most 200 deep.",
            )
        return None

    def _read(self) -> bytes:
        try:
            return os.read(self._descriptor, _READ_BYTES)
        except OSError:
            return b""

    def _read_what_is_ready(self) -> None:
        self._take(data := self._read())
        if not data or self._lines.qsize() > _MOST_QUEUED:
            self.detach()
            self._paused = bool(data)

    def _read_in_thread(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            while data := self._read():
                self._loop.call_soon_threadsafe(self._take, data)
            self._loop.call_soon_threadsafe(self._take, b"")

    def _take(self, data: bytes) -> None:
        for line in self._framer.feed(data or b"\n"):
            if isinstance(line, bytes):
                self._lines.put_nowait(line)
            else:
                fault = f"A message is over the limit of {MAX_MESSAGE_BYTES:,} bytes."
                self._replies.refuse(None, INVALID_REQUEST, fault)
        if not data:
            self._lines.put_nowait(None)
