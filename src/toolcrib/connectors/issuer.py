"""Requests to an OAuth authorization server."""

import asyncio
import base64
import json
import time
from dataclasses import dataclass, field, replace
from urllib.parse import quote, urlencode

import httpx2

from toolcrib.connectors import web
from toolcrib.connectors.network import explain
from toolcrib.environment import Environment
from toolcrib.errors import ConnectorError
from toolcrib.listing import Json
from toolcrib.redaction import Secrets
from toolcrib.text import printable, shorten

_REQUEST_SECONDS = 30
_MAX_REPLY_BYTES = 1024 * 1024
_EARLY_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Client:
    """Who we are to one issuer, and the one resource that its tokens are for, if they are bound to one."""

    issuer: str
    resource: str
    token_endpoint: str
    id: str
    secret: str | None = field(repr=False)
    auth_method: str


@dataclass(frozen=True, slots=True)
class Login:
    client: Client
    access_token: str = field(repr=False)
    refresh_token: str | None = field(repr=False)
    refresh_at: float | None
    scopes: list[str]
    """Those granted, and any that the server has asked for since. The next login asks for them all."""
    unattended: bool = False
    """Granted on the client's own credentials, which can simply be presented again."""


class GrantRefusedError(ConnectorError):
    """The issuer said no, as opposed to being out of reach."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


async def fetch(
    environment: Environment,
    url: str | httpx2.URL,
    headers: dict[str, str] | None = None,
    body: Json | str | None = None,
) -> tuple[httpx2.Response, Json]:
    """Get, or post a form's text or JSON. Gives the response and its JSON object, if it has one."""
    at, sent = httpx2.URL(url), {"accept": "application/json"}
    if body is not None:
        sent["content-type"] = "application/x-www-form-urlencoded" if isinstance(body, str) else "application/json"
    sent |= {name.lower(): value for name, value in (headers or {}).items()}
    content = None if body is None else (body if isinstance(body, str) else json.dumps(body)).encode()
    try:
        async with asyncio.timeout(_REQUEST_SECONDS), web.new_client(environment) as client:
            response = await web.send(client, "GET" if body is None else "POST", at, sent, content)
            endless = response.headers.get("content-type", "").startswith("text/event-stream")
            data = None if endless else await web.read(response, _MAX_REPLY_BYTES)
            await response.aclose()
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        raise ConnectorError(f"{web.origin(at)} cannot be reached: {explain(error)}.") from None
    try:
        reply = json.loads(data or b"")
    except (ValueError, RecursionError):
        reply = None
    return response, reply if isinstance(reply, dict) else {}


def complaint(response: httpx2.Response, reply: Json) -> str:
    """The error's code only: its description may quote what we sent."""
    return shorten(printable(str(reply.get("error") or web.status_line(response))), 80)


async def grant(environment: Environment, client: Client, form: dict[str, str], scopes: list[str]) -> Login:
    form, headers = form | ({"resource": client.resource} if client.resource else {}), {}
    if client.secret and client.auth_method == "client_secret_basic":
        pair = f"{quote(client.id, safe='')}:{quote(client.secret, safe='')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    else:
        form["client_id"] = client.id
        if client.secret and client.auth_method != "none":
            form["client_secret"] = client.secret
    response, reply = await fetch(environment, client.token_endpoint, headers, urlencode(form))
    token, renewal = reply.get("access_token"), reply.get("refresh_token")
    if not (response.is_success and isinstance(token, str) and token and token.isascii() and token.isprintable()):
        passing = response.status_code == 429 or response.status_code >= 500
        reason = Secrets([client.secret or ""]).scrub(complaint(response, reply))
        message = f"{web.origin(response.request.url)} gave no token ({reason})."
        raise ConnectorError(message) if passing else GrantRefusedError(message, reason)
    return Login(client, token, renewal if isinstance(renewal, str) else None, _refresh_time(reply), scopes)


async def grant_unattended(environment: Environment, client: Client, scopes: list[str]) -> Login:
    form = {"grant_type": "client_credentials", **({"scope": " ".join(scopes)} if scopes else {})}
    return replace(await grant(environment, client, form, scopes), unattended=True)


async def refresh(environment: Environment, login: Login) -> Login:
    if login.unattended:
        return await grant_unattended(environment, login.client, login.scopes)
    if not login.refresh_token:
        raise GrantRefusedError("The issuer gave no refresh token.")
    form = {"grant_type": "refresh_token", "refresh_token": login.refresh_token}
    fresh = await grant(environment, login.client, form, login.scopes)
    return replace(fresh, refresh_token=fresh.refresh_token or login.refresh_token)


def _refresh_time(reply: Json) -> float | None:
    try:
        lifetime = float(reply["expires_in"])
        return time.time() + lifetime - min(_EARLY_SECONDS, lifetime / 4) if 0 < lifetime < 1e12 else None
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
