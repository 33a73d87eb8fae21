"""How each kind of database is opened and locked."""

import os
import sqlite3
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from toolcrib.errors import ConfigError
from toolcrib.listing import Json

_BUSY_SECONDS = 30
_WRITE_LOCK = int.from_bytes(b"toolcrib")
# The timeout frees the lock if its owner's machine vanishes in mid-transaction. With `synchronous_commit` off, a
# crash could lose the row that keeps a write from being sent twice; its other values all flush, and stay.
_LOCK_POSTGRESQL = f"""
SELECT set_config('idle_in_transaction_session_timeout', '10s', true),
       set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
       pg_advisory_xact_lock({_WRITE_LOCK})
"""


def sqlite_engine(path: Path) -> Engine:
    # SQLite gives its side files the mode of the main one.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
        hide_parameters=True,
    )
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            # Switching to WAL ignores the busy timeout when two processes create the file together.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    # With less than FULL, a power cut could lose the row that keeps a write from being sent twice.
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA fullfsync=ON")  # On macOS a plain fsync leaves the data in the drive's cache.
    connection.execute("PRAGMA secure_delete=ON")


def postgresql_engine(address: str) -> Engine:
    try:
        url = make_url(address).set(drivername="postgresql+psycopg")
        defaults = {
            "connect_timeout": 5,
            "tcp_user_timeout": 15_000,
            "keepalives_idle": 10,
            "client_encoding": "utf8",
            "application_name": "toolcrib",
        }
        return create_engine(
            url,
            connect_args={name: value for name, value in defaults.items() if name not in url.query},
            # At a stricter default, a writer would go on seeing the rows from before it got the lock.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except (ArgumentError, ValueError):
        raise ConfigError("`store` is not a valid URL. Write it as postgresql://USER:PASSWORD@HOST/DATABASE.") from None
    except ImportError:
        raise ConfigError(
            "A PostgreSQL store needs the `postgres` extra. In toolcrib's folder, run: pip install '.[postgres]'"
        ) from None


def begin_write(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.dialect.name == "sqlite" else _LOCK_POSTGRESQL)


def begin_snapshot(connection: Connection) -> None:
    """Make all the queries that follow see one moment."""
    sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql("BEGIN" if sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def give_space_back(connection: Connection) -> None:
    """Shrink a SQLite file to what it holds. PostgreSQL's autovacuum makes the space reusable by itself."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("VACUUM")
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def upsert(connection: Connection, table: Table, rows: Sequence[Json]) -> None:
    if rows:
        connection.execute(_upsert_statement(connection.dialect.name, table), rows)


@cache
def _upsert_statement(dialect: str, table: Table) -> Insert:
    statement: Any
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        statement = sqlite.insert(table)
    else:
        from sqlalchemy.dialects import postgresql

        statement = postgresql.insert(table)
    others = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    upserting: Insert = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)
    return upserting
