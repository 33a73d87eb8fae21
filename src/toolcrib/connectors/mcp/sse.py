"""The HTTP+SSE transport of 2024-11-05: one stream carries every reply, and names the address to post to."""

import asyncio

import httpx2

from toolcrib.connectors import web
from toolcrib.connectors.mcp.framing import Events, deliver
from toolcrib.connectors.mcp.posting import PostingTransport
from toolcrib.connectors.mcp.remote import is_event_stream
from toolcrib.connectors.mcp.wire import LostReplyError, Receiver, RefusedError, SessionExpiredError
from toolcrib.errors import ConnectorError, ToolcribError
from toolcrib.listing import Json


class SseTransport(PostingTransport):
    _endpoint: asyncio.Future[httpx2.URL]

    async def open(self, receiver: Receiver) -> None:
        await super().open(receiver)
        self._endpoint = asyncio.get_running_loop().create_future()
        self._streams.start(self._listen())
        await self._endpoint

    async def _post(self, message: Json, body: bytes, request_id: int | None) -> None:
        headers = {"Content-Type": "application/json"}
        async with self._remote.exchange("POST", headers, body, self._endpoint.result()) as response:
            text = await self._remote.error_body(response)  # Reading "Accepted" frees the connection for reuse.
            if response.status_code in (404, 410) and self.revision:
                raise SessionExpiredError(self._remote.name)
            if not response.is_success:
                raise self._remote.refusal(response, text)

    async def _listen(self) -> None:
        try:
            await self._read_stream()
            failure: ToolcribError = LostReplyError(f"{self._remote.name} closed its event stream")
        except ToolcribError as error:
            failure = error
        if self._endpoint.done():
            self._receiver.lost("closed its event stream")
        else:
            self._endpoint.set_exception(failure)

    async def _read_stream(self) -> None:
        async with self._remote.exchange("GET", {"Accept": "text/event-stream"}) as response:
            if not response.is_success:
                raise self._remote.refusal(response, await self._remote.error_body(response))
            if not is_event_stream(response):
                raise RefusedError(f"{self._remote.name} sent no event stream. Check its url.", response.status_code)
            events = Events()
            async for chunk in response.aiter_bytes():
                for kind, data in events.feed(chunk):
                    if kind == b"message":
                        deliver(data, self._receiver, self._output)
                    elif kind == b"endpoint" and isinstance(data, bytes) and not self._endpoint.done():
                        self._endpoint.set_result(self._checked(response.request.url, data))

    def _checked(self, base: httpx2.URL, endpoint: bytes) -> httpx2.URL:
        try:
            url = base.join(endpoint.decode().strip())
        except (httpx2.InvalidURL, ValueError):
            raise ConnectorError(f"{self._remote.name} named an endpoint that is not an address.") from None
        if not web.is_same_server(base, url):
            raise ConnectorError(
                f"{self._remote.name} wants requests posted to {web.origin(url)}, which is another origin."
                " If you trust that one, change the url."
            )
        return url
