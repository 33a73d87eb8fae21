"""Letting a request in: who sent it, and whether they are within their limits."""

import asyncio
import contextlib
import json
from collections.abc import Callable

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from toolcrib.errors import ForbiddenError, LimitError, ToolcribError
from toolcrib.gateway import Caller, Front
from toolcrib.serve.asgi import replaying
from toolcrib.serve.http.auth import Authenticator
from toolcrib.serve.http.quotas import Quotas
from toolcrib.serve.http.replies import error_reply

METADATA_PATH = "/.well-known/oauth-protected-resource"
ANONYMOUS = Caller("anonymous")

_BODY_SECONDS = 60
_CREDENTIALS = (b"authorization", b"cookie")


class Admission:
    def __init__(self, front: Front, *, no_auth: bool) -> None:
        self._front = front
        self._no_auth = no_auth
        self._authenticator = Authenticator(front)
        self._quotas = Quotas()

    def to(self, app: ASGIApp, starts_run: Callable[[Scope, bytes], bool]) -> "Admitted":
        """`app` finds the `Caller` in `scope["state"]["caller"]`."""
        return Admitted(self, app, starts_run)

    async def admit(self, request: Request) -> tuple[Caller, bytes]:
        caller = request.state.caller = await self._identify(request)
        self._quotas.count_request(caller.name, self._front.limits.requests_per_minute)
        if caller.profile is not None and caller.profile not in self._front.config.profiles:
            raise ForbiddenError(f"Your profile {caller.profile!r} is not in the gateway's config. Ask its operator.")
        return caller, await _body(request, self._front.limits.request_bytes)

    def running(self, caller: Caller) -> contextlib.AbstractContextManager[None]:
        return self._quotas.running(caller.name, self._front.limits.concurrent_runs)

    def challenge(self, request: Request) -> str:
        """The WWW-Authenticate header of a 401, which tells an MCP client where to log in."""
        parts = ['realm="toolcrib"']
        if "authorization" in request.headers:
            parts.append('error="invalid_token"')
        if self._front.config.team.jwt:
            parts.append(f'resource_metadata="{base_url(self._front, request)}{METADATA_PATH}/mcp"')
        return f"Bearer {', '.join(parts)}"

    async def _identify(self, request: Request) -> Caller:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (caller := await self._authenticator.caller(bearer.strip())):
            return caller
        if self._no_auth:
            return ANONYMOUS
        fault = "The token is unknown, expired or revoked." if bearer else "Send `Authorization: Bearer TOKEN`."
        raise ToolcribError(
            f"{fault} The operator mints one with `toolcrib token mint --role agent`.", code="unauthorized"
        )


class Admitted:
    def __init__(self, admission: Admission, app: ASGIApp, starts_run: Callable[[Scope, bytes], bool]) -> None:
        self._admission, self._app, self._starts_run = admission, app, starts_run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with contextlib.ExitStack() as held:
            try:
                caller, body = await self._admission.admit(request)
                if scope["method"] == "POST" and self._starts_run(scope, body):
                    held.enter_context(self._admission.running(caller))
            except ClientDisconnect:
                return
            except ToolcribError as error:
                headers = {"WWW-Authenticate": self._admission.challenge(request)}
                await error_reply(error, headers if error.code == "unauthorized" else None)(scope, receive, send)
                return
            # What never gets past this point cannot be passed upstream.
            scope["headers"] = [header for header in scope["headers"] if header[0] not in _CREDENTIALS]
            await self._app(scope, replaying(body, receive), send)


def base_url(front: Front, request: Request) -> str:
    return (front.config.team.public_url or str(request.base_url)).rstrip("/")


def calls_mcp_tool(_scope: Scope, body: bytes) -> bool:
    """Other messages take no place among a caller's runs: one may be the answer that a run is waiting for."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return False
    return isinstance(message, dict) and message.get("method") == "tools/call"


async def _body(request: Request, limit: int) -> bytes:
    too_large = LimitError(f"The request is larger than the limit of {limit:,} bytes.", code="request_too_large")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        raise LimitError(f"The request did not arrive within {_BODY_SECONDS} s.", code="request_timeout") from None
    return bytes(body)
