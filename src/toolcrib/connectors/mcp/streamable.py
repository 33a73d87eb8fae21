"""Streamable HTTP: with a session up to 2025-11-25, and stateless from 2026-07-28."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import httpx2

from toolcrib.connectors.mcp.framing import Events, Tail, deliver, split_messages
from toolcrib.connectors.mcp.posting import FAREWELL_SECONDS, PostingTransport
from toolcrib.connectors.mcp.remote import Remote, is_event_stream
from toolcrib.connectors.mcp.request_headers import Marks, read_marks, routing_headers
from toolcrib.connectors.mcp.wire import (
    INVALID_PARAMS,
    STATELESS_REVISION,
    LostReplyError,
    RefusedError,
    RpcError,
    SessionExpiredError,
    as_object,
)
from toolcrib.errors import ConnectorError, ToolcribError
from toolcrib.lines import Buffer
from toolcrib.listing import Json

_POST_HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 60.0
_MAX_IDLE_RESUMES = 3
_DRAIN_SECONDS = 1.0
"""How long a stream may go on after its reply. Reading it to the end lets its connection be used again."""
_LISTEN_SECONDS = 0.25
"""How long the first request waits for the stream of notices. Some servers send no headers before an event."""


class StreamableTransport(PostingTransport):
    probe_seconds = 10.0  # HTTP answers even what it does not understand, so silence only means slowness.

    def __init__(self, remote: Remote, output: Tail) -> None:
        super().__init__(remote, output)
        self._session_id: str | None = None
        self._marks: dict[str, Marks] = {}
        self._listening = asyncio.Event()

    @property
    def _stateless(self) -> bool:
        return self.revision == STATELESS_REVISION

    def screen(self, tools: list[Any]) -> dict[str, str]:
        self._marks, unusable = {}, {}
        for tool in map(as_object, tools if self._stateless else ()):
            try:
                self._marks.setdefault(str(tool.get("name")), read_marks(tool.get("inputSchema")))
            except ValueError as fault:
                unusable[str(tool.get("name"))] = str(fault)
        return unusable

    def _headers(self, message: Json) -> dict[str, str]:
        method = message.get("method", "")
        if self._stateless or method == "server/discover":
            routing = routing_headers(method, message.get("params", {}), self._marks)
            return {"MCP-Protocol-Version": STATELESS_REVISION, **routing}
        known = {"MCP-Protocol-Version": self.revision, "Mcp-Session-Id": self._session_id}
        return {name: value for name, value in known.items() if value}

    async def _post(self, message: Json, body: bytes, request_id: int | None) -> None:
        events = Events()
        try:
            async with self._remote.exchange("POST", _POST_HEADERS | self._headers(message), body) as response:
                await self._check(response, request_id)
                if message.get("method") == "initialize":
                    self._session_id = response.headers.get("mcp-session-id")
                await self._read(response, events, request_id)
                if response.status_code == 202 and self.revision and not self._stateless:
                    return  # Any reply comes on the stream of notices.
        except LostReplyError:
            if events.last_id is None:
                raise
        except RpcError as error:
            raise error if request_id else ConnectorError(error.message) from None
        if request_id is not None:
            await self._resume(events, request_id)

    async def _check(self, response: httpx2.Response, request_id: int | None = None) -> None:
        if response.is_success:
            return
        status, text = response.status_code, await self._remote.error_body(response)
        reply = next((one for one in split_messages(text)[0] if "error" in one), {})
        error = RpcError(reply["error"]) if reply else None
        # The protocol says 404 for an unknown session. Servers built on the TypeScript SDK's examples say 400.
        about_session = status == 400 and "session" in text.lower() and not (error and error.code == INVALID_PARAMS)
        if "mcp-session-id" in response.request.headers and (status in (404, 410) or about_session):
            raise SessionExpiredError(self._remote.name)
        # An error that names the request is the server's answer to it. Under a 5xx, it may still have acted.
        answers = self.revision and status < 500 and request_id is not None and reply.get("id") == request_id
        if error and (status in (400, 404) or answers):
            raise error
        raise self._remote.refusal(response, text)

    async def _read(self, response: httpx2.Response, events: Events, request_id: int | None) -> None:
        if not is_event_stream(response):
            await self._read_body(response, request_id)
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as drain:
                async for chunk in response.aiter_bytes():
                    for kind, data in events.feed(chunk):
                        if kind == b"message":
                            deliver(data, self._receiver, self._output, request_id)
                    if request_id and drain.when() is None and not self._receiver.awaits(request_id):
                        drain.reschedule(asyncio.get_running_loop().time() + _DRAIN_SECONDS)

    async def _read_body(self, response: httpx2.Response, request_id: int | None) -> None:
        body = Buffer()
        async for chunk in response.aiter_bytes():
            body.add(chunk)
        if request_id is not None:
            deliver(body.take(), self._receiver, self._output, request_id)

    async def _resume(self, events: Events, request_id: int) -> None:
        """Fetch the rest of a stream that ended before its reply. The request itself is not sent again."""
        idle = 0
        while self._receiver.awaits(request_id) and events.last_id and not self._stateless:
            seen = events.last_id
            await asyncio.sleep(_RETRY_SECONDS if events.retry_seconds is None else events.retry_seconds)
            try:
                await self._get(events := events.continued(), request_id)
            except (RefusedError, SessionExpiredError, RpcError):
                break
            except ToolcribError:
                pass  # The server may be back for the next attempt.
            if (idle := idle + 1 if events.last_id == seen else 0) >= _MAX_IDLE_RESUMES:
                break
        if self._receiver.awaits(request_id):
            hint = "" if self.revision else ", so its url may not be an MCP endpoint"
            raise LostReplyError(f"{self._remote.name} ended its response without an MCP reply{hint}")

    async def _get(self, events: Events, request_id: int | None) -> None:
        headers = {"Accept": "text/event-stream", **self._headers({})}
        if events.last_id:
            headers["Last-Event-ID"] = events.last_id.decode("utf-8", "replace")
        async with self._remote.exchange("GET", headers) as response:
            self._listening.set()
            await self._check(response)
            if not is_event_stream(response):
                raise self._remote.refusal(response)
            await self._read(response, events, request_id)

    async def _greet(self, message: Json, body: bytes) -> None:
        await super()._greet(message, body)
        self._streams.start(self._listen())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._listening.wait(), _LISTEN_SECONDS)

    async def _listen(self) -> None:
        """Keep open the stream on which a server sends what belongs to no request."""
        events, delay, reconnecting = Events(), _RETRY_SECONDS, False
        while True:
            began = time.monotonic()
            try:
                await self._get(events := events.continued(), None)
            except SessionExpiredError:
                if reconnecting:  # At the first attempt, a 404 only means that there is no such stream.
                    self._receiver.receive({"method": "notifications/tools/list_changed"})
                return
            except (RefusedError, RpcError):
                if not reconnecting:
                    return
            except ToolcribError:
                pass  # The server may be back for the next attempt.
            reconnecting = True
            delay = _RETRY_SECONDS if time.monotonic() - began > delay else min(delay * 2, _MAX_RETRY_SECONDS)
            await asyncio.sleep(max(delay, events.retry_seconds or 0))

    async def _say_goodbye(self) -> None:
        if self._session_id and not self._stateless:
            with suppress(ToolcribError, TimeoutError):
                async with asyncio.timeout(FAREWELL_SECONDS), self._remote.exchange("DELETE", self._headers({})):
                    pass
