"""Reading an index from the package, a file or a URL."""

import asyncio
import json
import os
import re
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from toolcrib.index.entry import Entry
from toolcrib.index.errors import OptionsError, PackageIndexError
from toolcrib.index.format import DATA, MAX_BYTES, parse_json, validate_index
from toolcrib.listing import Json

T = TypeVar("T")
Location = str | os.PathLike[str]

TIMEOUT_SECONDS = 10
_MAX_NAME = 4096
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True, slots=True)
class Index:
    document: Json
    source: Json
    """Its `kind` and `location`."""

    @property
    def entries(self) -> list[Entry]:
        return [Entry(data) for data in self.document["packages"]]

    @property
    def name(self) -> str:
        return "the bundled index" if self.source["kind"] == "bundled" else str(self.source["location"])


@cache
def bundled_index() -> Index:
    path = DATA / "bundled.json"
    return Index(json.loads(path.read_bytes()), {"kind": "bundled", "location": str(path)})


async def read_index(location: Location | None, root: Location | None = None, *, portable: bool = False) -> Index:
    if location is None or (location == "bundled" and not Path(root or "", location).is_file()):
        index = bundled_index()
        if not portable:
            return index
    else:
        index = Index(*await read_json(location, root))
    validate_index(index.document, portable=portable, name=index.source["location"])
    return index


async def read_json(location: Location, root: Location | None = None) -> tuple[Any, Json]:
    """The JSON at a path or URL, and the `kind` and `location` of where it came from."""
    place = os.fspath(location)
    check_name(place, "The index's location")
    if is_url(place):
        kind = _kind_of_url(place)
        data = await _download(place, loopback=urlsplit(place).hostname in _LOOPBACK)
    else:
        kind, place = "file", os.path.abspath(Path(root or "", os.path.expanduser(place)))
        data = await asyncio.to_thread(read_file, Path(place))
    return parse_json(data, place), {"kind": kind, "location": place}


async def unless_cancelled(work: Coroutine[Any, Any, T], cancel: asyncio.Event | None) -> T:
    if cancel is None:
        return await work
    task, signal = asyncio.create_task(work), asyncio.create_task(cancel.wait())
    try:
        if not cancel.is_set():
            await asyncio.wait((task, signal), return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
        signal.cancel()
        await asyncio.gather(task, signal, return_exceptions=True)
    if cancel.is_set():
        raise PackageIndexError("Reading the index was cancelled.", code="TOOL_INDEX_CANCELLED")
    return task.result()


def is_url(text: str) -> bool:
    return _SCHEME.match(text) is not None


def check_name(text: object, what: str) -> None:
    if not isinstance(text, str) or not 0 < len(text) <= _MAX_NAME:
        raise OptionsError(f"{what} must be text of 1 to {_MAX_NAME:,} characters.")


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise _read_failed(path, "it is not a regular file" if path.exists() else "there is no such file")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _read_failed(path, error.strerror) from None
    check_size(len(data), path)
    return data


def check_size(size: int, place: object) -> None:
    if size > MAX_BYTES:
        raise PackageIndexError(f"{place} is over the limit of 2 MiB. Split the index.", code="TOOL_INDEX_TOO_LARGE")


def _kind_of_url(url: str) -> str:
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


async def _download(url: str, *, loopback: bool) -> bytes:
    import httpx2

    headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
    # With a transport of its own, a client ignores the environment's proxies but still trusts its certificates.
    transport = httpx2.AsyncHTTPTransport() if loopback else None
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            httpx2.AsyncClient(transport=transport, timeout=None) as client,
            client.stream("GET", url, headers=headers, follow_redirects=False) as response,
        ):
            _check_status(response.status_code, url)
            check_size(int(response.headers.get("Content-Length", 0)), url)
            data = bytearray()
            async for chunk in response.aiter_raw():
                data += chunk
                check_size(len(data), url)
            return bytes(data)
    except TimeoutError:
        message = f"{url} did not arrive within {TIMEOUT_SECONDS} seconds. Try again, or download it and give the file."
        raise PackageIndexError(message, code="TOOL_INDEX_TIMEOUT") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise _read_failed(url, str(error) or type(error).__name__) from None


def _check_status(status: int, url: str) -> None:
    if 300 <= status < 400:
        message = f"{url} answered with a redirect ({status}), which is never followed. Give the final URL."
        raise PackageIndexError(message, code="TOOL_INDEX_REDIRECT")
    if not 200 <= status < 300:
        raise _read_failed(url, f"the server answered {status}")


def _read_failed(place: object, reason: str | None) -> PackageIndexError:
    return PackageIndexError(f"Cannot read {place}: {reason}. Check the location.", code="TOOL_INDEX_READ_FAILED")
