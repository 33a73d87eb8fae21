"""Large payloads, stored as compressed chunks that they share, so that many edits of one file cost little."""

import hashlib
import zlib
from collections.abc import Iterator
from itertools import islice

from sqlalchemy import Connection, delete, insert, select

from toolcrib.errors import StoreError
from toolcrib.store.tables import calls, chunks, runs

_MARK = "chunks:"
"""Starts a payload column that lists chunks. Any other is JSON."""
_SMALLEST_PACKED = 16_384
_SMALLEST_CHUNK, _LARGEST_CHUNK = 4_096, 65_536
_PER_QUERY = 500
# A chunk ends where the last 13 bytes, each reduced to one arbitrary bit, spell `_CUT`. That depends on the content
# and not on the offset, so the chunks after an inserted line stay the same.
_BITS = bytes(hashlib.sha256(bytes([byte])).digest()[0] & 1 for byte in range(256))
_CUT = bytes([0, 0, 0, 1, 0, 1, 1, 0, 0, 1, 1, 1, 1])


def pack(connection: Connection, payload: str) -> str:
    """What the payload column is to hold."""
    if len(payload) < _SMALLEST_PACKED:
        return payload
    pieces = [(hashlib.sha256(piece).hexdigest()[:32], piece) for piece in _split(payload.encode())]
    new = dict(pieces)
    for ids in _batches(list(new)):
        for stored in connection.scalars(select(chunks.c.id).where(chunks.c.id.in_(ids))):
            del new[stored]
    if new:
        connection.execute(insert(chunks), [{"id": name, "data": zlib.compress(piece)} for name, piece in new.items()])
    return _MARK + ",".join(name for name, _ in pieces)


def unpack(connection: Connection, stored: str | None) -> str | None:
    """None if it was pruned, even since its row was read."""
    if stored is None or not stored.startswith(_MARK):
        return stored
    names = _names(stored)
    found: dict[str, bytes] = {}
    for ids in _batches(list(set(names))):
        found |= {row.id: row.data for row in connection.execute(select(chunks).where(chunks.c.id.in_(ids)))}
    try:
        return b"".join(zlib.decompress(found[name]) for name in names).decode()
    except KeyError:
        return None
    except (zlib.error, UnicodeError, TypeError):
        raise StoreError("A payload in the store is damaged. `toolcrib log --verify` names its entry.") from None


def sweep(connection: Connection) -> None:
    """Drop the chunks that no payload lists any more."""
    unused = set(connection.scalars(select(chunks.c.id)))
    for table in (runs, calls):
        for stored in connection.scalars(select(table.c.payload).where(table.c.payload.startswith(_MARK))):
            unused.difference_update(_names(stored))
    for ids in _batches(list(unused)):
        connection.execute(delete(chunks).where(chunks.c.id.in_(ids)))


def _split(data: bytes) -> Iterator[bytes]:
    bits, start = data.translate(_BITS), 0
    while start < len(data):
        cut = bits.find(_CUT, start + _SMALLEST_CHUNK, start + _LARGEST_CHUNK)
        end = start + _LARGEST_CHUNK if cut < 0 else cut + len(_CUT)
        yield data[start:end]
        start = end


def _names(stored: str) -> list[str]:
    return stored.removeprefix(_MARK).split(",")


def _batches(names: list[str]) -> Iterator[list[str]]:
    rest = iter(names)
    return iter(lambda: list(islice(rest, _PER_QUERY)), [])
