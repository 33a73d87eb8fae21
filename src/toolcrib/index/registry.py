"""An MCP Registry as an index. Its own search reads only names, so all of it is copied and searched here."""

import asyncio
import contextlib
import hashlib
import json
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toolcrib import __version__
from toolcrib.errors import InputError
from toolcrib.home import cache_folder, write_atomically
from toolcrib.index.download import download, new_client
from toolcrib.index.entry import SERVER_NAME_KEY
from toolcrib.index.errors import PackageIndexError, ReadError
from toolcrib.index.format import parse_json
from toolcrib.index.server_json import REGISTRY_META, entry_from_server_json
from toolcrib.index.spelling import one_line
from toolcrib.listing import Json

if TYPE_CHECKING:
    import httpx2

UNREVIEWED = "Unreviewed: anyone may publish to a registry, and we have not run or checked this server."
MAX_PAGES = 2_000
RETRY_SECONDS = (1, 5)
_PAGE_SIZE = 100
_MAX_PAGE_BYTES = 16 << 20
_MAX_TOTAL_BYTES = 512 << 20
_COPY_FORMAT = 1
_WHOLE_READ_SECONDS = 7 * 86_400
"""A registry may lose or reset its data, which asking for changes never shows."""
_OVERLAP_SECONDS = 3_600
"""Changes are asked for from a little before the last read, since its clock and ours differ."""


@dataclass(slots=True)
class Servers:
    """The latest version of each server of a registry."""

    versions: dict[str, str] = field(default_factory=dict)
    entries: dict[str, Json] = field(default_factory=dict)
    """By server name, those that can be added."""
    read_at: float = 0
    whole_at: float = 0

    def update(self, records: Iterable[Any]) -> None:
        for record in records:
            try:
                server = record.get("server", record)
                name, version = one_line(server["name"], 200), str(server.get("version"))
                is_latest = (record.get("_meta") or {}).get(REGISTRY_META, {}).get("isLatest", True)
            except (KeyError, TypeError, AttributeError):
                continue
            if is_latest or self.versions.get(name) == version:
                self.versions[name] = version
                self.entries.pop(name, None)
                # One server that cannot be added must not hide the rest.
                with contextlib.suppress(PackageIndexError):
                    entry = entry_from_server_json(record, name).with_limitation(UNREVIEWED).data
                    self.entries[name] = {**entry, SERVER_NAME_KEY: name}

    def as_index(self, location: str, **more: str) -> tuple[Json, Json]:
        """The document and its source."""
        left_out = len(self.versions) - len(self.entries)
        source = {"kind": "registry", "location": location, "reviewed": False, "leftOut": left_out, **more}
        return {"schemaVersion": 1, "packages": [self.entries[name] for name in sorted(self.entries)]}, source


def has_copy(endpoint: str) -> bool:
    return (file := _copy_file(endpoint)) is not None and file.exists()


async def read_registry(endpoint: str) -> tuple[Json, Json]:
    """Bring the copy up to date and give it. If the registry is away, the old copy answers with a `warning`."""
    file = _copy_file(endpoint)
    copy = await asyncio.to_thread(_load, file) if file else None
    try:
        servers = await _refresh(endpoint, copy)
    except PackageIndexError as error:
        if copy is None:
            raise
        warning = f"{error.message} Using the copy of {_timestamp(copy.read_at)}, which may offer a withdrawn server."
        return copy.as_index(endpoint, readAt=_timestamp(copy.read_at), warning=warning)
    if file:
        await asyncio.to_thread(_save, file, servers)
    return servers.as_index(endpoint, readAt=_timestamp(servers.read_at))


async def _refresh(endpoint: str, copy: Servers | None) -> Servers:
    now = time.time()
    if copy and 0 <= now - copy.whole_at < _WHOLE_READ_SECONDS:
        servers = Servers(dict(copy.versions), dict(copy.entries), now, copy.whole_at)
        # Of every version: one that was deleted is no longer the latest.
        query = {"updated_since": _timestamp(copy.read_at - _OVERLAP_SECONDS)}
    else:
        servers, query = Servers(read_at=now, whole_at=now), {"version": "latest"}
    async with new_client() as client:
        async for records in _pages(client, endpoint, {**query, "limit": str(_PAGE_SIZE)}):
            servers.update(records)
    return servers


async def _pages(client: "httpx2.AsyncClient", endpoint: str, query: dict[str, str]) -> AsyncIterator[list[Any]]:
    cursors: set[str] = set()
    size = 0
    while True:
        data = await _download_page(client, endpoint, query, RETRY_SECONDS if cursors else ())
        match parse_json(data, endpoint):
            case {"servers": list() | None as records, **rest}:
                yield records or []
            case _:
                raise PackageIndexError(f"{endpoint} is not an MCP Registry: it lists no `servers`. Check the URL.")
        metadata = rest.get("metadata")
        if not isinstance(metadata, dict) or not (cursor := metadata.get("nextCursor") or metadata.get("next_cursor")):
            return
        if (cursor := str(cursor)) in cursors:
            raise PackageIndexError(f"The pages of {endpoint} go round in a circle. Tell whoever runs that registry.")
        cursors.add(cursor)
        size += len(data)
        if len(cursors) >= MAX_PAGES or size > _MAX_TOTAL_BYTES:
            raise PackageIndexError(
                f"{endpoint} is over the limit of {MAX_PAGES:,} pages or {_MAX_TOTAL_BYTES >> 20} MiB."
                " Give `add` the URL of one server's server.json.",
                code="TOOL_INDEX_TOO_LARGE",
            )
        query = {**query, "cursor": cursor}


async def _download_page(
    client: "httpx2.AsyncClient", endpoint: str, query: dict[str, str], pauses: Iterable[float]
) -> bytes:
    """Midway through hundreds of pages, one failure should not lose them all."""
    for pause in pauses:
        with contextlib.suppress(PackageIndexError):
            return await download(client, endpoint, query, _MAX_PAGE_BYTES)
        await asyncio.sleep(pause)
    try:
        return await download(client, endpoint, query, _MAX_PAGE_BYTES)
    except ReadError as error:
        advice = "Check the URL, or try again later: a registry may be away."
        raise ReadError(f"the registry at {endpoint}", error.reason, error.status, advice) from None


def _copy_file(endpoint: str) -> Path | None:
    try:
        return cache_folder("registries") / f"{hashlib.sha256(ascii(endpoint).encode()).hexdigest()[:32]}.json"
    except InputError:
        return None


def _header(body: bytes) -> bytes:
    """A copy that is damaged, or whose entries another version made, is not used."""
    return f"{_COPY_FORMAT} {__version__} {hashlib.sha256(body).hexdigest()}".encode()


def _load(file: Path) -> Servers | None:
    with contextlib.suppress(OSError):
        header, _, body = file.read_bytes().partition(b"\n")
        if header == _header(body):
            return Servers(**json.loads(body))
    return None


def _save(file: Path, servers: Servers) -> None:
    body = json.dumps({name: getattr(servers, name) for name in Servers.__slots__}).encode()
    with contextlib.suppress(InputError):
        write_atomically(file, _header(body) + b"\n" + body)


def _timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
