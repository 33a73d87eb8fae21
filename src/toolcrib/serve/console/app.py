"""The console's routes, and the guard that every one of them stands behind."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from toolcrib.errors import ForbiddenError, NotFoundError, ToolcribError
from toolcrib.gateway import Front
from toolcrib.serve.console.pages import approvals, connectors, files, login, packages, runs, tools, undo
from toolcrib.serve.console.rendering import ASSET_TYPES, asset, html
from toolcrib.serve.console.visits import Console, Visit, read_form
from toolcrib.serve.http.auth import Authenticator
from toolcrib.serve.http.guards import HostGuard
from toolcrib.serve.http.replies import status_of

log = logging.getLogger(__name__)

Page = Callable[[Visit], Awaitable[Response]]
Handler = Callable[[Console, Request], Awaitable[Response]]

PAGES: dict[str, dict[str, Page]] = {
    "/": {"GET": approvals.front},
    "/approvals": {"GET": approvals.show, "POST": approvals.decide},
    "/approvals/json": {"GET": approvals.summary},
    "/approvals/{id}": {"GET": approvals.show_one},
    "/approvals/{id}/json": {"GET": approvals.whole_plan},
    "/calls/{id}": {"GET": approvals.whole_call},
    "/calls/{id}/files/{number}": {"GET": files.of_call},
    "/tools": {"GET": tools.browse},
    "/tools/{path}": {"GET": tools.show, "POST": tools.call},
    "/tools/{path}/rule": {"POST": tools.change_rule},
    "/runs": {"GET": runs.recent, "POST": runs.try_script},
    "/runs/{id}": {"GET": runs.show, "POST": runs.act},
    "/runs/{id}/status": {"GET": runs.status},
    "/runs/{id}/json": {"GET": runs.whole_run},
    "/runs/{id}/files/{number}": {"GET": files.of_run},
    "/runs/{id}/since": {"POST": undo.since},
    "/connectors": {"GET": connectors.show, "POST": connectors.act},
    "/index": {"GET": packages.browse},
    "/index/{id}": {"GET": packages.show, "POST": packages.install},
    "/logout": {"POST": login.log_out},
    "/{anything:path}": {},
}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not no-referrer, under which browsers send our own forms with the Origin `null`.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def console_app(front: Front, *, local: bool) -> ASGIApp:
    """To be served at `/`.

    A `local` console answers on loopback, to the operator alone. Any other takes reviewers' tokens too, and leaves the
    Host and Origin checks to the site that mounts it.
    """
    console = Console(front, local, Authenticator(front))
    handlers: dict[str, Handler] = {f"/static/{name}": _asset(name) for name in ASSET_TYPES}
    handlers |= {"/login": login.log_in} | {path: _behind_login(pages) for path, pages in PAGES.items()}
    router = Router([_route(console, path, handler) for path, handler in handlers.items()], redirect_slashes=False)
    return HostGuard(router) if local else router


def _route(console: Console, path: str, handler: Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            response = await handler(console, request)
        except ClientDisconnect:
            response = Response(status_code=400)
        except Exception as error:
            response = await _error_page(error, getattr(request.state, "visit", None))
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return Route(path, endpoint, methods=_METHODS)


def _asset(name: str) -> Handler:
    """The same for everyone, and needed by the login page. Its address changes with its content."""

    async def handler(_console: Console, _request: Request) -> Response:
        return Response(asset(name), headers={"Cache-Control": "max-age=86400"}, media_type=ASSET_TYPES[name])

    return handler


def _behind_login(pages: dict[str, Page]) -> Handler:
    async def handler(console: Console, request: Request) -> Response:
        if (session := await console.session_of(request)) is None:
            return await login.ask(console, request.scope["path"] if "GET" in pages else "/")
        posted, limits = request.method == "POST", console.front.limits
        form = await read_form(request, limits.request_bytes) if posted else ImmutableMultiDict()
        visit = request.state.visit = Visit(console, request, session, form)
        request.state.caller = session.caller
        if posted and not hmac.compare_digest(visit.sent("csrf").encode(), session.csrf.encode()):
            raise ForbiddenError("That form is not from this login. Go back, reload the page, and send it again.")
        if (page := pages.get("GET" if request.method == "HEAD" else request.method)) is None:
            raise NotFoundError("There is no such page. Pick one from the menu.")
        await console.front.freshen()
        if not posted:
            return await page(visit)
        console.quotas.count_request(session.caller.name, limits.requests_per_minute)
        with console.quotas.running(session.caller.name, limits.concurrent_runs):
            return await page(visit)

    return handler


async def _error_page(error: Exception, visit: Visit | None) -> Response:
    if not isinstance(error, ToolcribError):
        log.error("A console page failed", exc_info=error)
        status, message = 500, "The console failed unexpectedly. Its log has more."
    else:
        status, message = status_of(error), visit.with_options(error.message) if visit else error.message
        if visit is None and status >= 500:  # The database's own words are not for strangers.
            message = "Logins cannot be checked just now. Try again in a moment."
    heading = HTTPStatus(status).phrase.capitalize()
    return await html("error.html", status, visit=visit, heading=heading, message=message)
