"""The way in, and out."""

import re
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from toolcrib.gateway import spelled
from toolcrib.serve.console import sessions
from toolcrib.serve.console.rendering import html
from toolcrib.serve.console.sessions import LoginError
from toolcrib.serve.console.visits import Console, Visit, read_form, redirect

_FORM_BYTES = 64 * 1024
_OWN_PATH = re.compile(r"(/[\w.-]+)+", re.ASCII)


async def log_in(console: Console, request: Request) -> Response:
    """By a link's GET or a token's POST. A HEAD, as from a link checker, spends nothing."""
    wanted = "/"
    try:
        if request.method == "POST" and not console.local:
            form = await read_form(request, _FORM_BYTES)
            wanted = form.get("next", "") if _OWN_PATH.fullmatch(form.get("next", "")) else "/"
            secret = await sessions.from_token(console.front, console.authenticator, form.get("token", "").strip())
        elif request.method == "GET" and (token := request.query_params.get("token")):
            secret = await sessions.from_link(console.front, token)
        else:
            return redirect("/") if await console.session_of(request) else await ask(console)
    except LoginError as error:
        if request.method == "GET" and await console.session_of(request):
            return redirect("/")
        return await ask(console, wanted, error.message)
    if earlier := await console.session_of(request):  # Or logging out would leave it alive.
        await sessions.end(console.front, earlier)
    return _with_cookie(redirect(wanted), console, request, secret)


def _with_cookie(response: Response, console: Console, request: Request, secret: str) -> Response:
    # Lax, not Strict: the link to an approval is followed from a chat on another site.
    response.set_cookie(
        console.cookie,
        console.cookie_of(request).holding(secret),
        max_age=sessions.OPERATOR_SECONDS,
        httponly=True,
        samesite="lax",
        secure=not console.local and _is_secure(console, request),
    )
    return response


def _is_secure(console: Console, request: Request) -> bool:
    """Behind a proxy that ends TLS, only `team.public_url` tells."""
    public = urlsplit(console.front.config.team.public_url or "")
    return request.url.scheme == "https" or (public.scheme, public.hostname) == ("https", request.url.hostname)


async def ask(console: Console, wanted: str = "/", refusal: str | None = None) -> Response:
    """Only a console on loopback names its config to someone who has not logged in."""
    link = spelled(console.front.store_source(), "console", "--link") if console.local else "toolcrib console --link"
    return await html("login.html", 401, local=console.local, next=wanted, refusal=refusal, link_command=link)


async def log_out(visit: Visit) -> Response:
    await sessions.end(visit.front, visit.session)
    return _with_cookie(redirect("/"), visit.console, visit.request, "")
