"""Reading an index from the package, a file, a URL or an MCP Registry."""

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

from toolcrib.index.download import download, kind_of_url, new_client
from toolcrib.index.entry import Entry
from toolcrib.index.errors import OptionsError, PackageIndexError, ReadError
from toolcrib.index.format import DATA, MAX_BYTES, check_size, parse_json, validate_index
from toolcrib.listing import Json

T = TypeVar("T")
Location = str | os.PathLike[str]

_MAX_NAME = 4096
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_REGISTRY_PATH = re.compile(r"(.*/v0(?:\.1)?)(?:/servers)?/?")


@dataclass(frozen=True, slots=True)
class Index:
    document: Json
    source: Json
    """Its `kind` and `location`. A registry that was away has a `warning`."""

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
    elif is_url(place := os.fspath(location)):
        index = await _read_url(place)
    else:
        index = await _read_document(place, root)
    if portable:
        validate_index(index.document, portable=True, name=index.source["location"])
    return index


async def _read_document(place: str, root: Location | None = None) -> Index:
    index = Index(*await read_json(place, root))
    validate_index(index.document, name=index.source["location"])
    return index


async def _read_url(url: str) -> Index:
    """A registry is known by the path of its API. A bare host may be an index or a registry."""
    check_name(url, "The index's location")
    kind_of_url(url)
    api, is_bare = _REGISTRY_PATH.fullmatch(url), not urlsplit(url).path.strip("/")
    if not (api or is_bare):
        return await _read_document(url)
    from toolcrib.index.registry import has_copy, read_registry

    endpoint = f"{api[1]}/servers" if api else f"{url.rstrip('/')}/v0.1/servers"
    if api or has_copy(endpoint):
        return Index(*await read_registry(endpoint))
    try:
        return await _read_document(url)
    except PackageIndexError as as_index:
        if as_index.code in ("TOOL_INDEX_TIMEOUT", "TOOL_INDEX_TOO_LARGE"):
            raise
        try:
            return Index(*await read_registry(endpoint))
        except PackageIndexError as as_registry:
            is_away = isinstance(as_registry, ReadError) and as_registry.status != 404
            raise (as_registry if is_away else as_index) from None


async def read_json(location: Location, root: Location | None = None) -> tuple[Any, Json]:
    """The JSON at a path or URL, and the `kind` and `location` of where it came from."""
    place = os.fspath(location)
    check_name(place, "The index's location")
    if is_url(place):
        kind = kind_of_url(place)
        async with new_client() as client:
            data = await download(client, place)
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
            raise ReadError(path, "it is not a regular file" if path.exists() else "there is no such file")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ReadError(path, error.strerror) from None
    check_size(len(data), path)
    return data
