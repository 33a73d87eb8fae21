"""Fetching JSON over HTTP, with no credentials and no redirects."""

import asyncio
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from toolcrib.index.errors import PackageIndexError, ReadError
from toolcrib.index.format import MAX_BYTES, check_size

if TYPE_CHECKING:
    import httpx2

TIMEOUT_SECONDS = 10
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def kind_of_url(url: str) -> str:
    """`https` or `loopback`. Any other URL is refused."""
    try:
        parts = urlsplit(url)
        plain = parts.hostname and parts.port != 0 and "@" not in parts.netloc and not re.search(r"[?#\\\s]", url)
    except ValueError:
        plain = False
    if plain and parts.scheme == "https":
        return "https"
    if plain and parts.scheme == "http" and parts.hostname in _LOOPBACK:
        return "loopback"
    # The URL is not repeated, since it may hold a password or token.
    raise PackageIndexError(
        "An index URL must be https://, or http:// on loopback, with no credentials, query or fragment."
        " Download a private index with your own tools and give the file.",
        code="TOOL_INDEX_URL_INVALID",
    )


def new_client() -> "httpx2.AsyncClient":

    from toolcrib.connectors import web
    from toolcrib.environment import Environment

    return web.new_client(Environment.current())


async def download(
    client: "httpx2.AsyncClient", url: str, query: dict[str, str] | None = None, limit: int = MAX_BYTES
) -> bytes:
    import httpx2

    headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            client.stream("GET", url, params=query, headers=headers, follow_redirects=False) as response,
        ):
            _check_status(response.status_code, url)
            check_size(int(response.headers.get("Content-Length", 0)), url, limit)
            data = bytearray()
            async for chunk in response.aiter_raw():
                data += chunk
                check_size(len(data), url, limit)
            return bytes(data)
    except TimeoutError:
        message = f"{url} did not arrive within {TIMEOUT_SECONDS} seconds. Try again, or download it and give the file."
        raise PackageIndexError(message, code="TOOL_INDEX_TIMEOUT") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise ReadError(url, str(error) or type(error).__name__) from None


def _check_status(status: int, url: str) -> None:
    if 300 <= status < 400:
        message = f"{url} answered with a redirect ({status}), which is never followed. Give the final URL."
        raise PackageIndexError(message, code="TOOL_INDEX_REDIRECT")
    if not 200 <= status < 300:
        raise ReadError(url, f"the server answered {status}", status)
