"""Every route of `serve --http`, and the guard that each stands behind."""

import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol
from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toolcrib.config.model import TeamConfig
from toolcrib.errors import ConfigError, InputError, NotFoundError, StoreError
from toolcrib.gateway import Front
from toolcrib.serve.http import api
from toolcrib.serve.http.admission import METADATA_PATH, Admission, base_url, calls_mcp_tool
from toolcrib.serve.http.auth import promptly
from toolcrib.serve.http.guards import HostGuard, is_loopback
from toolcrib.serve.http.operations import RUN_HEADER
from toolcrib.serve.http.replies import error_reply, json_reply
from toolcrib.serve.http.server import listen, run_server, url_of
from toolcrib.serve.http.webhook import announcing
from toolcrib.serve.telemetry import exporting
from toolcrib.text import shorten

log = logging.getLogger("toolcrib.requests")


class Door(Protocol):
    def http(self) -> contextlib.AbstractAsyncContextManager[ASGIApp]: ...


async def serve_http(
    front: Front, mcp_door: Door, host: str, port: int, *, no_auth: bool, on_ready: Callable[[str], None]
) -> None:
    """Serve until a signal or a cancellation has drained it. `on_ready` gets the base URL, without `/mcp`."""
    from toolcrib.serve.console import console_app  # It imports this package.

    host = host.strip("[]")
    team = _exposure(front.config.team, host, no_auth)
    with listen(host, port) as listener, front.serving_console(url := url_of(listener), team.public_url):
        async with exporting(front), mcp_door.http() as mcp, announcing(front):
            routes = Router(
                _routes(front, mcp, no_auth), redirect_slashes=False, default=console_app(front, local=False)
            )
            app = HostGuard(routes, _hosts(team, host), _origins(team))
            await run_server(_Logged(app), listener, lambda: on_ready(url))


def _exposure(team: TeamConfig, host: str, no_auth: bool) -> TeamConfig:
    for name in team.allowed_hosts:
        if "*" in name.removesuffix(":*"):
            raise ConfigError(f"`team.allowed_hosts` takes no pattern such as {name!r}. Name each host.")
    for origin in team.allowed_origins:
        if "*" in origin or "://" not in origin:
            raise ConfigError(f"{origin!r} in `team.allowed_origins` is no origin. Write each as https://HOST[:PORT].")
    if not no_auth:
        return team
    if not is_loopback(host):
        raise InputError(f"--no-auth is for loopback only, and {host!r} is not. Use 127.0.0.1, or mint tokens.")
    return replace(team, public_url=None, allowed_hosts=())  # Or a proxy in front would open it to anyone.


def _routes(front: Front, mcp: ASGIApp, no_auth: bool) -> list[Route]:
    admission = Admission(front, no_auth=no_auth)
    mcp = _for_pages(admission.to(mcp, calls_mcp_tool), front.config.team)
    json_api = _for_pages(admission.to(api.api_app(front), api.starts_run), front.config.team)

    async def alive(_request: Request) -> Response:
        return json_reply({"status": "ok"})

    async def ready(_request: Request) -> Response:
        try:
            await promptly(front.check_store())
        except StoreError as error:
            return error_reply(error)
        return json_reply({"status": "ready"})

    async def metadata(request: Request) -> Response:
        jwt, suffix = front.config.team.jwt, request.scope["path"].removeprefix(METADATA_PATH)
        if jwt is None or suffix not in ("", "/mcp"):
            return error_reply(NotFoundError("This gateway runs no login of its own. Ask its operator for a token."))
        resource = base_url(front, request) + suffix
        return json_reply(
            {"resource": resource, "authorization_servers": [jwt.issuer], "bearer_methods_supported": ["header"]}
        )

    return [
        *(Route(path, mcp) for path in ("/mcp", "/mcp/")),
        *(Route(path, json_api) for path in ("/api/{rest:path}", *api.DOCUMENT_PATHS)),
        Route("/.well-known/{rest:path}", metadata),
        Route("/healthz", alive),
        Route("/readyz", ready),
    ]


def _hosts(team: TeamConfig, bound: str) -> list[str]:
    public = urlsplit(team.public_url or "").hostname or bound
    return [*(f"[{name}]" if ":" in name else name for name in (bound, public)), *team.allowed_hosts]


def _origins(team: TeamConfig) -> list[str]:
    public = urlsplit(team.public_url or "")
    return [*([f"{public.scheme}://{public.netloc}"] if public.netloc else []), *team.allowed_origins]


def _for_pages(app: ASGIApp, team: TeamConfig) -> ASGIApp:
    """Lets the pages of `allowed_origins` read replies. They send a token like anyone else."""
    if not team.allowed_origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=[origin.lower().rstrip("/") for origin in team.allowed_origins],
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["Mcp-Session-Id", "WWW-Authenticate", "Retry-After", RUN_HEADER],
    )


class _Logged:
    """A line for each request. Queries, headers and bodies stay out of it, as they carry arguments and secrets."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.monotonic(), None
        state = scope.setdefault("state", {})

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if log.isEnabledFor(logging.INFO):
                facts = {
                    "method": scope["method"],
                    "path": shorten(scope["path"], 200),
                    "status": status,
                    "caller": state["caller"].name if "caller" in state else None,
                    "milliseconds": round(1000 * (time.monotonic() - began), 1),
                }
                log.info("%s %s %s", facts["method"], facts["path"], status, extra={"facts": facts})
