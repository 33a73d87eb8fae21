"""Requests to an authorization server. They block: a refresh runs in a thread, where no cancelling can lose it."""

import base64
import json
import time
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import httpx2

from toolcrib.connectors.mcp import web
from toolcrib.connectors.mcp.oauth.vault import Client, Login
from toolcrib.connectors.mcp.wire import as_object
from toolcrib.errors import ConnectorError
from toolcrib.listing import Json
from toolcrib.text import printable, shorten

_REQUEST_SECONDS = 30
_MAX_REPLY_BYTES = 1024 * 1024
_MAX_REDIRECTS = 5
_EARLY_SECONDS = 60


class GrantRefusedError(ConnectorError):
    """The issuer said no, as opposed to being out of reach."""


def fetch(method: str, url: str | httpx2.URL, **options: Any) -> tuple[httpx2.Response, Json]:
    """The response and its JSON object, if it has one. Redirects are followed within the origin only."""
    at = httpx2.URL(url)
    options["headers"] = {"Accept": "application/json", **options.get("headers", {})}
    try:
        with httpx2.Client(timeout=_REQUEST_SECONDS, **web.client_options()) as client:
            for _ in range(_MAX_REDIRECTS):
                with client.stream(method, at, **options) as response:
                    target = web.redirect_target(response)
                    if target is None or not web.is_same_server(at, target):
                        return response, _read_json(response)
                    at = target
            return response, {}
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ImportError, ValueError) as error:
        raise ConnectorError(f"{web.origin(at)} cannot be reached: {web.explain(error)}.") from None


def _read_json(response: httpx2.Response) -> Json:
    if response.headers.get("content-type", "").startswith("text/event-stream"):
        return {}
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            return {}
    try:
        return as_object(json.loads(body))
    except (ValueError, RecursionError):
        return {}


def complaint(response: httpx2.Response, reply: Json) -> str:
    """The error's code only: its description may quote what we sent."""
    return shorten(printable(str(reply.get("error") or web.status_line(response))), 80)


def grant(client: Client, form: dict[str, str], scopes: list[str]) -> Login:
    form, headers = {**form, "resource": client.resource}, {}
    if client.secret and client.auth_method == "client_secret_basic":
        pair = f"{quote(client.id, safe='')}:{quote(client.secret, safe='')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    else:
        form["client_id"] = client.id
        if client.secret and client.auth_method != "none":
            form["client_secret"] = client.secret
    response, reply = fetch("POST", client.token_endpoint, data=form, headers=headers)
    token, renewal = reply.get("access_token"), reply.get("refresh_token")
    if not (response.is_success and isinstance(token, str) and token and token.isascii() and token.isprintable()):
        passing = response.status_code == 429 or response.status_code >= 500
        message = f"{web.origin(response.request.url)} gave no token ({complaint(response, reply)})."
        raise ConnectorError(message) if passing else GrantRefusedError(message)
    return Login(client, token, renewal if isinstance(renewal, str) else None, _refresh_time(reply), scopes)


def grant_unattended(client: Client, scopes: list[str]) -> Login:
    form = {"grant_type": "client_credentials", **({"scope": " ".join(scopes)} if scopes else {})}
    return replace(grant(client, form, scopes), unattended=True)


def refresh(login: Login) -> Login:
    if login.unattended:
        return grant_unattended(login.client, login.scopes)
    if not login.refresh_token:
        raise GrantRefusedError("The issuer gave no refresh token.")
    fresh = grant(login.client, {"grant_type": "refresh_token", "refresh_token": login.refresh_token}, login.scopes)
    return replace(fresh, refresh_token=fresh.refresh_token or login.refresh_token)


def _refresh_time(reply: Json) -> float | None:
    try:
        lifetime = int(reply["expires_in"])
        return time.time() + lifetime - min(_EARLY_SECONDS, lifetime / 4) if lifetime > 0 else None
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
