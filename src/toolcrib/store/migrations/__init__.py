"""Bring a database to the current schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from toolcrib.errors import StoreError
from toolcrib.store.tables import VERSION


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
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, VERSION)
