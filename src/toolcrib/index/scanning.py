"""Scanning a server, and recording what it showed in its entry."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

from toolcrib.config import resolve
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors import build_connector
from toolcrib.errors import ConnectorError
from toolcrib.home import Home
from toolcrib.index.entry import EXTRA_KEY, Entry
from toolcrib.index.errors import InstallError
from toolcrib.index.format import MAX_OPERATIONS
from toolcrib.index.installers.base import Program
from toolcrib.index.spelling import first_sentence, one_line, slug
from toolcrib.listing import Json, Listing
from toolcrib.policy import classify
from toolcrib.policy.verdict import Verdict

SCAN_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Scan:
    listing: Listing
    verdicts: Mapping[str, Verdict]


async def scan(config: ConnectorConfig, home: Home) -> Scan:
    """Start the server, list its tools and stop it. No tool is called."""
    resolved = resolve(config)
    connector = build_connector(resolved, home)
    try:
        listing = await asyncio.wait_for(connector.list_tools(), SCAN_SECONDS)
    except TimeoutError:
        raise ConnectorError(f"{config.name} did not list its tools within {SCAN_SECONDS} seconds.") from None
    finally:
        await connector.close()
    if not listing.tools:
        raise InstallError(f"{config.name} started, but it lists no tools. Check its settings.")
    return Scan(listing, classify(listing.tools, connector=config.name))


def with_operations(entry: Entry, found: Scan, *, descriptions: bool = True) -> Entry:
    """The entry with the scanned tools as its operations. A fidelity or other key that one already had is kept."""
    earlier = {operation["id"]: operation for operation in entry.operations}
    details: dict[str, Json] = {}
    for spec in found.listing.tools[:MAX_OPERATIONS]:
        stem = slug(spec.name)
        operation = next(name for number in count(1) if (name := _numbered(stem, number)) not in details)
        detail = {
            "name": one_line(spec.name, 512) if spec.name != operation else "",
            "safety": found.verdicts[spec.name].safety,
            "description": first_sentence(spec.description) if descriptions else "",
        }
        details[operation] = {key: value for key, value in detail.items() if value}
    # A scan shows what a tool declares and nothing of how it behaves, which the format calls `contract`.
    operations = [earlier.get(operation, {"id": operation, "fidelity": "contract"}) for operation in details]
    tool = {**entry.data["tool"], "operations": operations}
    return Entry({**entry.data, "tool": tool, EXTRA_KEY: {**entry.extra, "operations": details}})


def with_program(entry: Entry, program: Program | None) -> Entry:
    """The entry with the command that was found, and pinned to the archive that was fetched."""
    if program is None:
        return entry
    source = {**entry.source, "integrity": entry.source.get("integrity", program.integrity)}
    known = {key: value for key, value in source.items() if value}
    return Entry({**entry.data, "source": known, EXTRA_KEY: {**entry.extra, "program": program.name}})


def _numbered(stem: str, number: int) -> str:
    return stem if number == 1 else f"{stem}_{number}"
