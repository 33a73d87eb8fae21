"""Tools whose inferred undo has failed. They ask until a person clears them."""

from sqlalchemy import Connection, delete, select

from toolcrib.store import chain, settings
from toolcrib.store.engines import upsert
from toolcrib.store.tables import calls, distrusted


def add(connection: Connection, connector: str, method: str, call_id: str, reason: str) -> None:
    upsert(connection, distrusted, [{"connector": connector, "method": method, "call_id": call_id, "reason": reason}])
    chain.note(connection, "distrust", connector=connector, method=method, call=call_id)
    settings.revise(connection)


def clear(connection: Connection, path: str, by: str) -> bool:
    """By the tool's path, or its original spellings. False if nothing is held against it."""
    rows = connection.execute(select(distrusted, calls.c.path).join(calls, calls.c.id == distrusted.c.call_id)).all()
    named = [row for row in rows if path in (row.path, f"{row.connector}.{row.method}")]
    for row in named:
        connection.execute(delete(distrusted).where(distrusted.c.call_id == row.call_id))
        chain.note(connection, "trust", connector=row.connector, method=row.method, by=by)
        settings.revise(connection)
    return bool(named)


def reasons(connection: Connection) -> dict[str, dict[str, str]]:
    """By connector and original tool name."""
    found: dict[str, dict[str, str]] = {}
    for row in connection.execute(select(distrusted)):
        found.setdefault(row.connector, {})[row.method] = row.reason
    return found
