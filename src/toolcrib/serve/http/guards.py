"""Host and Origin checks, which keep other sites' pages away from a server that a browser can reach."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from toolcrib.errors import ForbiddenError
from toolcrib.serve.http.replies import error_reply
from toolcrib.text import shorten

_DEFAULT_PORTS = {"http": 80, "https": 443}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class HostGuard:
    """Answers 421 to a foreign Host and 403 to a foreign Origin.

    Loopback names and the address that a connection arrived at always pass as Host, and so does the Host's own
    origin. An entry of `hosts` is `name`, for any port, or `name:port`.
    """

    def __init__(self, app: ASGIApp, hosts: Iterable[str] = (), origins: Iterable[str] = ()) -> None:
        self._app = app
        self._hosts = {_address(host.rpartition("://")[2].rstrip("/").removesuffix(":*")) for host in hosts}
        self._origins = {_origin(origin.rstrip("/")) for origin in origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (error_reply(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> ForbiddenError | None:
        headers = Headers(scope=scope)
        host = ",".join(headers.getlist("host"))
        address = _address(host)
        if address is None or not self._is_ours(address, scope):
            return ForbiddenError(
                f"This server does not answer to the host {shorten(host, 100)!r}. "
                "The operator can name it in `team.public_url` or `team.allowed_hosts`.",
                code="foreign_host",
            )
        for origin in headers.getlist("origin"):
            if not self._may_ask(origin, address):
                return ForbiddenError(
                    f"Pages from {shorten(origin, 100)!r} may not call this server. "
                    "The operator can name it in `team.allowed_origins`.",
                    code="foreign_origin",
                )
        return None

    def _is_ours(self, address: tuple[str, int | None], scope: Scope) -> bool:
        name = address[0]
        arrived_at = (scope.get("server") or ("",))[0]
        return is_loopback(name) or name == arrived_at or address in self._hosts or (name, None) in self._hosts

    def _may_ask(self, text: str, host: tuple[str, int | None]) -> bool:
        if (origin := _origin(text)) is None:
            return False
        scheme, name, port = origin
        same_name = name == host[0] or (is_loopback(name) and is_loopback(host[0]))
        return origin in self._origins or (same_name and port == (host[1] or _DEFAULT_PORTS.get(scheme)))


def _address(text: str) -> tuple[str, int | None] | None:
    """The name and port of `name[:port]`, if it is that and nothing more."""
    try:
        parts = urlsplit(f"//{text}")
        return (parts.hostname, parts.port) if parts.hostname and parts.netloc == text and "@" not in text else None
    except ValueError:
        return None


def _origin(text: str) -> tuple[str, str, int | None] | None:
    scheme, _, rest = text.lower().partition("://")
    address = _address(rest)
    return address and (scheme, address[0], address[1] or _DEFAULT_PORTS.get(scheme))
