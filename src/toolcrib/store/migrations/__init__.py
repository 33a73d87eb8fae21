"""Bring a database to the current schema."""

import secrets
from pathlib import Path

from sqlalchemy import Connection, insert, inspect, text

from toolcrib.errors import StoreError
from toolcrib.store.tables import VERSION, metadata, settings


def stored_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    version: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return version


def upgrade(connection: Connection) -> None:
    """Runs under the write lock, so of several processes that start together only the first finds work to do."""
    version = stored_version(connection)
    if version == VERSION:
        return
    if version is not None and not (version.isdigit() and int(version) < int(VERSION)):
        raise StoreError(
            f"The store has format {version}, and this toolcrib reads formats up to {VERSION}. Upgrade toolcrib.",
            code="store_too_new",
        )
    if version is None:
        _create(connection)
    else:
        migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, VERSION)


def _create(connection: Connection) -> None:
    """What the migrations would make of an empty database, without the 0.2 s and 10 MB that Alembic takes to load."""
    metadata.create_all(connection, checkfirst=False)
    first_settings = [{"name": "key", "value": secrets.token_hex(32)}, {"name": "revision", "value": "0"}]
    connection.execute(insert(settings), first_settings)
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:version)"), {"version": VERSION})
