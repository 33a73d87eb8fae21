"""What is remembered about connectors: listings, pinned definitions, the names given, and result shapes."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, select, update

from toolcrib.catalog.shapes import merge_shapes
from toolcrib.listing import Json
from toolcrib.store import chain, settings
from toolcrib.store.engines import upsert
from toolcrib.store.tables import listings, names, shapes


@dataclass(frozen=True, slots=True)
class SavedListing:
    listed: float
    listing: str
    pins: str | None
    """Loaded only where the listing differs from them."""


def load(connection: Connection, fingerprint: str) -> SavedListing | None:
    query = select(listings.c.listed, listings.c.listing, listings.c.differs)
    row = connection.execute(query.where(listings.c.fingerprint == fingerprint)).first()
    if row is None:
        return None
    return SavedListing(row.listed, row.listing, pins(connection, fingerprint) if row.differs else None)


def listed_at(connection: Connection, fingerprint: str) -> float:
    return connection.scalar(select(listings.c.listed).where(listings.c.fingerprint == fingerprint)) or 0


def pins(connection: Connection, fingerprint: str) -> str | None:
    text: str | None = connection.scalar(select(listings.c.pins).where(listings.c.fingerprint == fingerprint))
    return text


def save(connection: Connection, fingerprint: str, listing: str, pinned: str, *, differs: bool) -> None:
    row = {"fingerprint": fingerprint, "listed": time.time(), "differs": differs, "listing": listing, "pins": pinned}
    upsert(connection, listings, [row])


def accept(connection: Connection, fingerprint: str, listing: str, pinned: str, *, connector: str, by: str) -> None:
    save(connection, fingerprint, listing, pinned, differs=False)
    chain.note(connection, "accept", connector=connector, fingerprint=fingerprint, by=by)
    settings.revise(connection)


def touch(connection: Connection, fingerprint: str) -> None:
    connection.execute(update(listings).where(listings.c.fingerprint == fingerprint).values(listed=time.time()))


def given_names(connection: Connection, scope: str) -> dict[str, str]:
    given: dict[str, str] = json.loads(connection.scalar(select(names.c.given).where(names.c.scope == scope)) or "{}")
    return given


def give_names(connection: Connection, scope: str, given: Mapping[str, str]) -> None:
    upsert(connection, names, [{"scope": scope, "given": json.dumps({**given, **given_names(connection, scope)})}])


def shapes_of(connection: Connection, fingerprint: str) -> dict[str, Json]:
    rows = connection.execute(select(shapes).where(shapes.c.fingerprint == fingerprint))
    return {row.path: json.loads(row.shape) for row in rows}


def save_shapes(connection: Connection, learned: Mapping[tuple[str, str], Json]) -> None:
    """Merge shapes, keyed by fingerprint and path, into those already known."""
    for (fingerprint, path), shape in learned.items():
        query = select(shapes.c.shape).where(shapes.c.fingerprint == fingerprint, shapes.c.path == path)
        known = connection.scalar(query)
        merged = json.dumps(merge_shapes(json.loads(known), shape) if known else shape)
        if merged != known:
            upsert(connection, shapes, [{"fingerprint": fingerprint, "path": path, "shape": merged}])
