"""Single values that every process on a store shares."""

import secrets

from sqlalchemy import Connection, select, update

from toolcrib.store.tables import settings


def key(connection: Connection) -> bytes:
    return bytes.fromhex(_get(connection, "key"))


def revision(connection: Connection) -> str:
    """Changes whenever pins or snippets do, so that a running gateway knows to read them again."""
    return _get(connection, "revision")


def revise(connection: Connection) -> None:
    connection.execute(update(settings).where(settings.c.name == "revision").values(value=secrets.token_hex(8)))


def _get(connection: Connection, name: str) -> str:
    return str(connection.scalar(select(settings.c.value).where(settings.c.name == name)))
