"""Tools whose inferred undo has failed. They ask until a person clears them."""

from sqlalchemy import Connection, delete, select

from toolcrib.store import chain, settings
from toolcrib.store.engines import upsert
from toolcrib.store.tables import distrusted


def add(connection: Connection, connector: str, method: str, call_id: str, reason: str) -> None:
    upsert(connection, distrusted, [{"connector": connector, "method": method, "call_id": call_id, "reason": reason}])
    chain.note(connection, "distrust", connector=connector, method=method, call=call_id)
    settings.revise(connection)


def clear(connection: Connection, connector: str, method: str, by: str) -> None:
    connection.execute(delete(distrusted).where(distrusted.c.connector == connector, distrusted.c.method == method))
    chain.note(connection, "trust", connector=connector, method=method, by=by)
    settings.revise(connection)


def reasons(connection: Connection) -> dict[str, dict[str, str]]:
    """By connector and original tool name."""
    found: dict[str, dict[str, str]] = {}
    for row in connection.execute(select(distrusted)):
        found.setdefault(row.connector, {})[row.method] = row.reason
    return found
