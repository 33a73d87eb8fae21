"""What both HTTP transports do: post each message in a task of its own."""

import asyncio
from abc import abstractmethod

from toolcrib.connectors.mcp.framing import Tail
from toolcrib.connectors.mcp.remote import Remote
from toolcrib.connectors.mcp.wire import STATELESS_REVISION, Receiver, Transport, encode
from toolcrib.errors import ToolcribError
from toolcrib.listing import Json
from toolcrib.tasks import Tasks

_NOTICE_SECONDS = 5.0
FAREWELL_SECONDS = 0.5


class PostingTransport(Transport):
    _receiver: Receiver

    def __init__(self, remote: Remote, output: Tail) -> None:
        self._remote = remote
        self._output = output
        self._streams = Tasks()
        self._notices = Tasks()
        self._requests: dict[int, asyncio.Task[None]] = {}
        self._greeting: asyncio.Task[None] | None = None

    async def open(self, receiver: Receiver) -> None:
        self._receiver = receiver

    def send(self, message: Json) -> None:
        body = encode(message)
        if "id" in message and "method" in message:
            request_id = message["id"]
            task = self._requests[request_id] = self._streams.start(self._request(request_id, message, body))
            task.add_done_callback(lambda _: self._requests.pop(request_id))
        elif message.get("method") == "notifications/initialized":
            self._greeting = self._notices.start(self._greet(message, body))
        else:
            self._notices.start(self._notify(message, body))

    def cancel(self, request_id: int) -> None:
        if task := self._requests.get(request_id):
            task.cancel()
        if self.revision != STATELESS_REVISION:  # From then on, hanging up says it all.
            super().cancel(request_id)

    async def close(self) -> None:
        await self._notices.settle(FAREWELL_SECONDS)  # A cancellation may be on its way.
        await self._notices.cancel()
        await self._streams.cancel()
        await self._say_goodbye()
        await self._remote.close()

    @abstractmethod
    async def _post(self, message: Json, body: bytes, request_id: int | None) -> None: ...

    async def _greet(self, message: Json, body: bytes) -> None:
        await self._notify(message, body)

    async def _say_goodbye(self) -> None:
        """Tell the server that the session is over, where closing the connection does not."""

    async def _request(self, request_id: int, message: Json, body: bytes) -> None:
        # Posts race each other, and strict servers refuse a request that overtakes the end of the handshake.
        if self._greeting and not self._greeting.done():
            await asyncio.wait([self._greeting])
        try:
            await self._post(message, body, request_id)
        except Exception as error:  # Whatever went wrong, the caller must not be left waiting.
            self._receiver.fail(request_id, error)

    async def _notify(self, message: Json, body: bytes) -> None:
        try:
            await asyncio.wait_for(self._post(message, body, None), _NOTICE_SECONDS)
        except (ToolcribError, TimeoutError) as error:
            self._output.add(f"[could not send {message.get('method', 'an answer')}] {error}\n".encode())
