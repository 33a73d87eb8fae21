"""The hash chain. Each event holds a row's metadata and the digest of its payload, never the payload."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Table, insert, select, update

from toolcrib.errors import StoreError
from toolcrib.listing import Json
from toolcrib.store import payloads
from toolcrib.store.engines import begin_snapshot, upsert
from toolcrib.store.tables import CHAINED, calls, events, runs

_START = "0" * 64
_PAGE = 500
_encode = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True, slots=True)
class Verification:
    entries: int
    head: str
    broken_at: int | None = None
    reason: str | None = None


def record(connection: Connection, table: Table, rows: Sequence[Json]) -> None:
    """Insert or replace whole rows, each with its event."""
    rows = [{**row, "digest": digest(row["payload"])} for row in rows]
    first = _append(connection, [_event(table, row) for row in rows])
    for offset, row in enumerate(rows):
        row["seq"] = first + offset
        if table in (runs, calls):
            row["payload"] = payloads.pack(connection, row["payload"])
    upsert(connection, table, rows)


def change(connection: Connection, table: Table, row_id: str, **values: Any) -> None:
    """Change a row's metadata, leaving its payload alone."""
    row = connection.execute(select(*metadata_columns(table)).where(table.c.id == row_id)).one()
    seq = _append(connection, [_event(table, {**row._asdict(), **values})])
    connection.execute(update(table).where(table.c.id == row_id).values(seq=seq, **values))


def note(connection: Connection, action: str, **facts: Any) -> None:
    """Record an act that has no row of its own."""
    _append(connection, [{"action": action, **facts}])


def metadata_columns(table: Table) -> list[Any]:
    return [column for column in table.c if column.name != "payload"]


def _event(table: Table, row: Json) -> Json:
    facts = {name: value for name, value in row.items() if value is not None and name not in ("payload", "seq")}
    return {"table": table.name, **facts}


def _append(connection: Connection, bodies: Sequence[Json]) -> int:
    """Gives the number of the first new event."""
    if not bodies:
        return 0
    head = connection.execute(select(events.c.seq, events.c.hash).order_by(events.c.seq.desc()).limit(1)).first()
    last, link = (head.seq, head.hash) if head else (0, _START)
    now = time.time()
    rows = []
    for seq, body in enumerate(bodies, last + 1):
        text = _encode({"at": now, **body})
        link = _link(link, seq, text)
        rows.append({"seq": seq, "body": text, "hash": link})
    connection.execute(insert(events), rows)
    return int(last) + 1


def _link(previous: str, seq: int, body: str) -> str:
    return digest(f"{previous}\n{seq}\n{body}")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def verify(connection: Connection, checkpoint: tuple[int, str] | None = None) -> Verification:
    """Find the first event that is out of the chain, or that its row no longer agrees with."""
    begin_snapshot(connection)
    count, head = 0, _START
    query = select(events).order_by(events.c.seq).limit(_PAGE)
    while page := connection.execute(query.where(events.c.seq > count)).all():
        disagreements = _disagreements(connection, page)
        for event in page:
            count += 1
            head = _link(head, count, str(event.body))
            if event.seq != count:
                return Verification(count - 1, head, count, "it is missing")
            if event.hash != head:
                return Verification(count - 1, head, count, "it was changed, moved or inserted")
            if checkpoint and checkpoint[0] == count and checkpoint[1] != head:
                return Verification(count - 1, head, count, "the chain up to here is not the one in the checkpoint")
            if count in disagreements:
                return Verification(count - 1, head, count, disagreements[count])
    if checkpoint and checkpoint[0] > count:
        return Verification(count, head, count + 1, f"the checkpoint has {checkpoint[0]} entries; the end was cut off")
    for table in CHAINED.values():
        if stray := connection.scalar(select(table.c.id).where(~table.c.seq.between(1, count)).limit(1)):
            return Verification(count, head, count + 1, f"{stray} has no entry; it was inserted or the end was cut off")
    return _strays(connection, Verification(count, head))


def _disagreements(connection: Connection, page: Sequence[Row[Any]]) -> dict[int, str]:
    found: dict[int, str] = {}
    bodies = {event.seq: _parse(event.body) for event in page}
    for name, table in CHAINED.items():
        about = {seq: body for seq, body in bodies.items() if body.get("table") == name}
        ids = {str(body.get("id")) for body in about.values()}
        rows = {row.id: row._asdict() for row in connection.execute(select(table).where(table.c.id.in_(ids)))}
        for seq, body in about.items():
            if fault := _disagreement(connection, table, seq, body, rows.get(body.get("id"))):
                found[seq] = f"{body.get('id')} {fault}"
    return found


def _disagreement(connection: Connection, table: Table, seq: int, body: Json, row: Json | None) -> str | None:
    if row is None:
        return "was removed"
    if row["seq"] > seq:
        return None
    if row["seq"] < seq or {"at": body.get("at"), **_event(table, row)} != body:
        return "was changed"
    try:
        payload = payloads.unpack(connection, row["payload"])
    except StoreError:
        return "has a damaged payload"
    return None if payload is None or digest(payload) == row["digest"] else "has a changed payload"


def _strays(connection: Connection, sound: Verification) -> Verification:
    """Catch a row that borrows the event of another."""
    for table in CHAINED.values():
        query = select(table.c.id, table.c.seq).join(events, events.c.seq == table.c.seq)
        stray = connection.execute(query.where(~events.c.body.contains('"id":"' + table.c.id + '"')).limit(1)).first()
        if stray:
            return Verification(sound.entries, sound.head, stray.seq, f"{stray.id} was inserted or changed")
    return sound


def _parse(text: str) -> Json:
    try:
        body = json.loads(text)
    except (TypeError, ValueError):
        return {}
    return body if isinstance(body, dict) else {}
