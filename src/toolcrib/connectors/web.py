"""Where every HTTP client is made, and redirects are followed. Addresses are shown without what may be a key."""

from collections.abc import Collection
from contextlib import suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from toolcrib import __version__
from toolcrib.connectors.network import Router
from toolcrib.environment import Environment
from toolcrib.errors import ConnectorError

MAX_REDIRECTS = 5
NEVER_SENT = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
    httpx2.UnsupportedProtocol,
    httpx2.LocalProtocolError,
)
_CONNECT_SECONDS = 15
_REDIRECTS = (301, 302, 303, 307, 308)


def new_client(
    environment: Environment, *, idle_seconds: float = 4, connections: int | None = 100, cookies: bool = False
) -> httpx2.AsyncClient:
    """A client with a timeout for connecting only.

    By default it hangs up before the five seconds after which many servers do, so that a write never races that.
    """
    limits = httpx2.Limits(max_connections=connections, max_keepalive_connections=32, keepalive_expiry=idle_seconds)
    return httpx2.AsyncClient(
        transport=Router(environment.variables, limits),
        trust_env=False,
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        headers={"User-Agent": f"toolcrib/{__version__}", "Accept-Encoding": "gzip, deflate"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=None if cookies else ())),
        event_hooks={"request": [_hush]},
    )


async def send(
    client: httpx2.AsyncClient,
    method: str,
    url: httpx2.URL,
    headers: dict[str, str],
    content: bytes | None = None,
    *,
    resend_on: Collection[int] = (301, 302, 307, 308),
) -> httpx2.Response:
    """A streamed response. A redirect is followed only to the same server, and otherwise it is the response.

    `resend_on` holds the redirects after which a request other than GET or HEAD is known not to have run.
    """
    raw = [(name.encode(), value.encode("utf-8", "replace")) for name, value in headers.items()]
    follows, hops = _REDIRECTS if method in ("GET", "HEAD") else resend_on, 0
    while True:
        response = await client.send(client.build_request(method, url, headers=raw, content=content), stream=True)
        response.request.url = url
        target = redirect_target(response) if response.status_code in follows else None
        if target is None or not is_same_server(url, target) or (hops := hops + 1) > MAX_REDIRECTS:
            return response
        await response.aclose()
        url = target


async def read(response: httpx2.Response, limit: int) -> bytes | None:
    """The body, or None if it is larger than `limit`. Closes the response."""
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > limit:
                return None
    finally:
        await response.aclose()
    return bytes(body)


def web_url(text: str, base: httpx2.URL | None = None) -> httpx2.URL | None:
    """`text` as an absolute http or https URL, if it is one."""
    with suppress(httpx2.InvalidURL, ValueError):
        url = base.join(text) if base else httpx2.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 65_536:
            return url
    return None


def parse_url(text: object, what: str) -> httpx2.URL:
    if url := web_url(text if isinstance(text, str) else ""):
        return url
    raise ConnectorError(f"{what} is not an http:// or https:// address.")


def origin(url: httpx2.URL) -> str:
    """The only part of an address that is shown: keys are put in queries, and in paths too."""
    return f"{url.scheme}://{url.netloc.decode('ascii')}"


def redirect_target(response: httpx2.Response) -> httpx2.URL | None:
    return web_url(response.headers["location"], response.request.url) if response.has_redirect_location else None


def is_same_server(url: httpx2.URL, target: httpx2.URL) -> bool:
    upgrade = (url.scheme, target.scheme) == ("http", "https") and url.port is None and target.port is None
    return origin(url) == origin(target) or (upgrade and url.host == target.host)


def status_line(response: httpx2.Response) -> str:
    return f"HTTP {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}".strip()


class _QuietUrl(httpx2.URL):
    def __str__(self) -> str:
        return origin(self)


async def _hush(request: httpx2.Request) -> None:
    """httpx2 logs each URL."""
    request.url = _QuietUrl(request.url)
