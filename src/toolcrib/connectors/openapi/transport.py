"""Sending one request: what a failure says about whether it ran, and where a redirect may lead."""

import asyncio
import http.cookiejar
from collections.abc import Mapping
from dataclasses import dataclass

import httpx2

from toolcrib import __version__
from toolcrib.errors import ConnectorError, OutcomeUnknownError

MAX_REDIRECTS = 5
_CONNECT_SECONDS = 10
# Below the five seconds after which many servers close an idle connection, so that a write never races that.
_KEEP_ALIVE_SECONDS = 4
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.UnsupportedProtocol)


@dataclass(frozen=True, slots=True)
class Reply:
    url: httpx2.URL
    status: int
    reason: str
    headers: httpx2.Headers
    content: bytes | None
    """None when it was larger than the limit."""
    charset: str | None


class _QuietUrl(httpx2.URL):
    """httpx2 logs each URL, and a query can hold a key."""

    def __str__(self) -> str:
        return origin(self) + self.path


def origin(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode('ascii')}"


def web_url(text: str, base: httpx2.URL | None = None) -> httpx2.URL | None:
    """`text` as an absolute http or https URL, if it is one."""
    try:
        url = base.join(text) if base else httpx2.URL(text)
        return url if url.scheme in ("http", "https") and url.host and (url.port or 0) < 65_536 else None
    except (httpx2.InvalidURL, ValueError):
        return None


class Transport:
    """Timeouts belong to the gateway, which cancels the call."""

    def __init__(self) -> None:
        self._client: httpx2.AsyncClient | None = None
        self._opening = asyncio.Lock()

    async def send(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], content: bytes | None, *, limit: int
    ) -> Reply:
        """Follows a redirect only within the origin, and only where that cannot repeat a write."""
        for _ in range(MAX_REDIRECTS + 1):
            reply = await self._exchange(method, url, headers, content, limit)
            follows = (301, 302, 303, 307, 308) if method in ("GET", "HEAD") else (307, 308)
            if reply.status not in follows or "location" not in reply.headers:
                break
            target = web_url(reply.headers["location"], url)
            if target is None or origin(target) != origin(url):
                break
            url = target
        return reply

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.aclose()

    async def _exchange(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], content: bytes | None, limit: int
    ) -> Reply:
        async with self._opening:
            client = self._client = self._client or await asyncio.to_thread(_new_client)
        try:
            sent = {"user-agent": f"toolcrib/{__version__}", "accept-encoding": "gzip, deflate", **headers}
            request = httpx2.Request(
                method, url, headers=[(name.encode(), value.encode()) for name, value in sent.items()], content=content
            )
            request.url = _QuietUrl(request.url)
            request.extensions["timeout"] = client.timeout.as_dict()
            response = await client.send(request, stream=True)
            try:
                body = await _read(response, limit)
            finally:
                await response.aclose()
        except _NOT_SENT as error:
            raise ConnectorError(f"Could not connect to {origin(url)}: {error or type(error).__name__}.") from None
        except httpx2.LocalProtocolError:
            # Its own text would quote the header, which may be a secret.
            raise ConnectorError(
                "A header's name or value is not allowed in HTTP. Check `headers` and the identities."
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise OutcomeUnknownError(f"The reply from {origin(url)} was lost ({type(error).__name__}).") from None
        return Reply(
            url, response.status_code, response.reason_phrase, response.headers, body, response.charset_encoding
        )


def _new_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=100, keepalive_expiry=_KEEP_ALIVE_SECONDS),
        # One caller's cookies must not be kept for the next.
        cookies=http.cookiejar.CookieJar(http.cookiejar.DefaultCookiePolicy(allowed_domains=())),
    )


async def _read(response: httpx2.Response, limit: int) -> bytes | None:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)
