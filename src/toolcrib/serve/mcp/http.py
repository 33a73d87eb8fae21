"""`/mcp`, behind middleware that has already checked the request and named its caller.

A 2026 request stands alone. A client of the handshake era gets a session, for questions, notices and cancelling. Its
id names the process that holds it and is signed for its caller, so any other replica can check it and serve the
request statelessly.
"""

import contextlib
import hmac
import json
import secrets
from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import INVALID_REQUEST
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from toolcrib.gateway import Caller, Front
from toolcrib.serve.asgi import replaying

SESSION_IDLE_SECONDS = 86_400

http_caller: ContextVar[Caller] = ContextVar("http_caller")
"""For the one hook of the SDK that is not given the request."""

_SESSION_HEADER = "mcp-session-id"
_NO_SESSION = {
    "jsonrpc": "2.0",
    "id": None,
    "error": {"code": INVALID_REQUEST, "message": "Session not found. Send `initialize` again."},
}


class Endpoint:
    def __init__(self, server: Server[Any], front: Front) -> None:
        size = front.limits.request_bytes
        self._front = front
        self._process = secrets.token_hex(4)
        self._stateless = StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=size)
        self._sessions = StreamableHTTPSessionManager(
            server, session_idle_timeout=SESSION_IDLE_SECONDS, max_request_body_size=size
        )

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._stateless.run(), self._sessions.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller: Caller = scope["state"]["caller"]
        http_caller.set(caller)
        headers = Headers(scope=scope)
        if headers.get("mcp-protocol-version") not in (None, *HANDSHAKE_PROTOCOL_VERSIONS):
            await self._stateless.handle_request(scope, receive, send)
        elif session := headers.get(_SESSION_HEADER):
            await self._in_session(session, caller, scope, receive, send)
        else:
            with contextlib.suppress(ClientDisconnect):
                body = await Request(scope, receive).body()
                manager = self._sessions if _is_initialize(body) else self._stateless
                await manager.handle_request(scope, replaying(body, receive), self._signing(caller, send))

    async def _in_session(self, session: str, caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
        named = session.rpartition(".")[0]
        process, _, own_id = named.partition(".")
        if not hmac.compare_digest(session.encode(), self._signed(named, caller).encode()):
            await JSONResponse(_NO_SESSION, 404)(scope, receive, send)
            return
        scope = dict(scope)
        headers = MutableHeaders(scope=scope)
        if process == self._process:
            headers[_SESSION_HEADER] = own_id
            await self._sessions.handle_request(scope, receive, self._signing(caller, send))
        else:
            del headers[_SESSION_HEADER]
            await self._stateless.handle_request(scope, receive, send)

    def _signed(self, named: str, caller: Caller) -> str:
        return f"{named}.{self._front.keyed_hash(json.dumps(['session-v1', caller.name, caller.profile, named]))}"

    def _signing(self, caller: Caller, send: Send) -> Send:
        async def send_signed(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if own_id := headers.get(_SESSION_HEADER):
                    headers[_SESSION_HEADER] = self._signed(f"{self._process}.{own_id}", caller)
            await send(message)

        return send_signed


def _is_initialize(body: bytes) -> bool:
    try:
        return bool(json.loads(body)["method"] == "initialize")
    except (ValueError, RecursionError, LookupError, TypeError):
        return False
