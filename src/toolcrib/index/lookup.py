"""Listing, searching and showing. All of it reads metadata, and none of it runs a package."""

import asyncio
import copy
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from toolcrib.errors import InputError
from toolcrib.home import Home
from toolcrib.index.entry import EXTRA_KEY, SERVER_NAME_KEY, Entry
from toolcrib.index.errors import OptionsError
from toolcrib.index.firedrill import declared_entry
from toolcrib.index.installs import Install, list_installs
from toolcrib.index.reader import Index, Location, check_name, read_index, unless_cancelled
from toolcrib.index.selection import select
from toolcrib.listing import Json

if TYPE_CHECKING:
    from toolcrib.index.connected import Connected

DEFAULT_LIMIT = 25
MAX_LIMIT = 100
MAX_QUERY = 500
_SUGGESTIONS = 3


async def search_index(
    query: str = "",
    *,
    index: Location | None = None,
    offset: int = 0,
    limit: int = DEFAULT_LIMIT,
    ranked: bool = False,
    root: Location | None = None,
    cancel: asyncio.Event | None = None,
) -> Json:
    """A page of the active entries that hold every word of `query`, in the index's order. No query lists them all.

    `index` is the URL of an index or an MCP Registry, or a path under `root`; the bundled index by default. With
    `ranked`, the best come first and each names its `matchedOperations`. Cancel the task, or set `cancel` to get
    `TOOL_INDEX_CANCELLED`.
    """
    _check_options(query, offset, limit)
    loaded = await unless_cancelled(read_index(index, root), cancel)
    active = [entry for entry in loaded.entries if entry.active]
    found: list[tuple[Entry, Json]]
    if ranked and query.strip():
        from toolcrib.index.ranking import rank

        matches = await unless_cancelled(asyncio.to_thread(lambda: rank(active, query)), cancel)
        found = [(match.entry, {"matchedOperations": match.operations}) for match in matches]
    else:
        found = [(entry, {}) for entry in active if entry.mentions(query)]
    installs = list_installs(Home.find())
    tools = [_describe(entry, loaded, root, installs) | more for entry, more in found[offset : offset + limit]]
    page = {"tools": tools, "total": len(found), "offset": offset, "limit": limit}
    return {"schemaVersion": 1, "source": dict(loaded.source), **page}


async def select_package(
    selector: str, *, index: Location | None = None, root: Location | None = None, cancel: asyncio.Event | None = None
) -> Json | None:
    """The entry that `selector` names, as a search shows it, or None. Refuses one that is ambiguous or not active."""
    check_name(selector, "The selector")
    loaded = await unless_cancelled(read_index(index, root), cancel)
    entry = select(loaded, selector)
    return None if entry is None else _describe(entry, loaded, root, list_installs(Home.find()))


def installable(query: str, *, exclude: Collection[str] = (), connected: Collection["Connected"] = ()) -> list[Json]:
    """Up to three packages of the bundled index that answer a query well.

    None has an id in `exclude`, or is one of the `connected` servers.
    """
    from toolcrib.index.ranking import good_matches

    def is_wanted(entry: Entry) -> bool:
        return entry.id not in exclude and not any(server.provides(entry) for server in connected)

    return [
        {
            "id": match.entry.id,
            "description": match.entry.description,
            "operations": [match.entry.details(operation)["name"] for operation in match.operations[:_SUGGESTIONS]],
            "command": f"toolcrib add {match.entry.id}",
        }
        for match in good_matches(query[:MAX_QUERY], is_wanted)[:_SUGGESTIONS]
    ]


async def revoked_installs(index: str | None, home: Home) -> list[str]:
    """A warning for each installed release that the index has revoked."""
    loaded = await read_index(index)
    revoked = [entry for entry in loaded.entries if entry.lifecycle == "revoked"]
    return [
        f"{install.connector} runs {install.entry.release}, which {loaded.name} has revoked."
        f" Remove it: toolcrib remove {install.connector}"
        + (
            ""
            if install.config_file == home.config_file.resolve()
            else f" --config {shlex.quote(str(install.config_file))}"
        )
        for install in list_installs(home)
        if any(entry.is_release_of(install.entry) for entry in revoked)
    ]


def _check_options(query: object, offset: object, limit: object) -> None:
    if type(offset) is not int or offset < 0:
        raise OptionsError("The offset must be a whole number, 0 or more.")
    if type(limit) is not int or not 1 <= limit <= MAX_LIMIT:
        raise OptionsError(f"The limit must be a whole number from 1 to {MAX_LIMIT}.")
    if not isinstance(query, str) or len(query) > MAX_QUERY:
        raise OptionsError(f"The query must be text of at most {MAX_QUERY} characters.")


def _describe(entry: Entry, index: Index, root: Location | None, installs: list[Install]) -> Json:
    optional: Json = {"integrity": entry.source.get("integrity"), SERVER_NAME_KEY: entry.data.get(SERVER_NAME_KEY)}
    try:
        declared = _installed(entry, Path(root or "").resolve(), installs)
    except InputError as error:
        declared, optional["installProblem"] = None, f"It is installed, but {error.message.rstrip('.')}."
    known = declared or entry
    optional[EXTRA_KEY] = known.extra
    tool = {
        "id": entry.id,
        "packageName": entry.name,
        "version": entry.version,
        "title": entry.title,
        "description": entry.description,
        "operations": known.operations,
        "limitations": known.limitations,
        "installed": declared is not None,
        "source": entry.source,
        "installSource": entry.install_source,
        "metadataOrigin": "installed-declaration" if declared else "publisher",
        "indexSource": index.source,
    }
    # The bundled index is shared by every caller.
    return copy.deepcopy(tool | {key: value for key, value in optional.items() if value})


def _installed(entry: Entry, root: Path, installs: list[Install]) -> Entry | None:
    for install in installs:
        if install.entry.id == entry.id and install.entry.is_release_of(entry):
            return install.entry
    return declared_entry(entry, root)
