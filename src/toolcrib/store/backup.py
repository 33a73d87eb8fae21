"""Backing up and restoring a SQLite store. Both work on a scratch copy, and replace a file only once that verifies."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection, delete, select
from sqlalchemy.exc import DBAPIError

from toolcrib.errors import ConflictError, InputError
from toolcrib.store import chain, engines, grants, journal, migrations, queries, tables, tokens
from toolcrib.store.records import RESUMABLE_RUNS

_SIDE_FILES = ("-wal", "-shm", "-journal")


@dataclass(frozen=True, slots=True)
class Restored:
    runs: list[str]
    grants: list[str]
    """The ids of the runs and standing approvals that were ended."""
    kept: Path | None = None
    """Where the store that was replaced now is."""
    revocations_kept: bool = False
    """Whether the replaced store could say which tokens were revoked after the backup."""


def back_up(store: Path, target: Path) -> chain.Verification:
    """Safe while gateways write. A broken chain is reported and still saved, since it is evidence."""
    if target.exists() and store.exists() and target.samefile(store):
        raise InputError(f"{target} is the store itself. Name another file.")
    with _copy_of(store, beside=target) as copy:
        with _opened(copy, store) as connection:
            verified = chain.verify(connection)
        _move(copy, target)
    return verified


def restore(backup: Path, store: Path, by: str) -> Restored:
    store = store.resolve()
    store.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _copy_of(backup, beside=store) as copy:
        with _opened(copy, backup) as connection:
            migrations.upgrade(connection)
            verified = chain.verify(connection)
            if verified.broken_at is not None:
                raise InputError(
                    f"The journal in {backup} is broken at entry {verified.broken_at}: {verified.reason}. "
                    "Nothing was restored; use another backup."
                )
            revoked = _revoked_tokens(store)
            ended = end_open(connection, by)
            for token_id in revoked or ():
                tokens.revoke(connection, token_id, by)
        kept = _set_aside(store)
        _move(copy, store)
    return replace(ended, kept=kept, revocations_kept=revoked is not None)


def end_open(connection: Connection, by: str) -> Restored:
    """End all that was open at the backup: it may have been spent, sent or withdrawn since. For either database."""
    runs = tables.runs
    held = queries.held_runs(connection)
    run_ids = [*connection.scalars(select(runs.c.id).where(runs.c.status.in_(RESUMABLE_RUNS))), *dict(held)]
    grant_ids = [grant.id for grant in grants.live(connection)]
    chain.note(connection, "restore", by=by)
    for grant_id in grant_ids:
        grants.revoke(connection, grant_id, by)
    for run_id, holder in held:
        journal.abandon(connection, run_id, holder, time.time())
    for run_id in run_ids:
        journal.end_run(connection, run_id, "restored")
    connection.execute(delete(tables.tokens).where(tables.tokens.c.kind != "agent"))
    return Restored(run_ids, grant_ids)


def _revoked_tokens(store: Path) -> list[str] | None:
    """None if the store is gone or damaged. Refuses one that is in use."""
    if not store.exists():
        return None
    try:
        with contextlib.closing(sqlite3.connect(store, timeout=1)) as database:
            # Each open connection to a WAL file holds a shared lock, so this fails even beside an idle gateway.
            database.execute("PRAGMA locking_mode=EXCLUSIVE")
            database.execute("BEGIN EXCLUSIVE")
            return [row[0] for row in database.execute("SELECT id FROM tokens WHERE revoked IS NOT NULL")]
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise ConflictError(
                f"The store {store} is in use. Stop every toolcrib gateway and console, then restore.",
                code="store_in_use",
            ) from None
        return None


def _set_aside(store: Path) -> Path | None:
    sides = [suffix for suffix in _SIDE_FILES if os.path.exists(f"{store}{suffix}")]
    if not (store.exists() or sides):
        return None
    kept = _new_file(store.parent, f"{store.name}.before-restore-{time.strftime('%Y%m%d-%H%M%S')}-")
    if store.exists():
        shutil.copyfile(store, kept)
    for suffix in sides:  # Left in place, the old store's log would be played into the restored one.
        os.replace(f"{store}{suffix}", f"{kept}{suffix}")
    return kept


@contextlib.contextmanager
def _copy_of(source: Path, *, beside: Path) -> Iterator[Path]:
    if not source.is_file():
        raise InputError(f"There is no store at {source}. Check the path.")
    copy = None
    try:
        copy = _new_file(beside.parent, f".{beside.name}.")
        with (
            contextlib.closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as origin,
            contextlib.closing(sqlite3.connect(copy)) as destination,
        ):
            origin.backup(destination)
        yield copy
    except (sqlite3.Error, DBAPIError) as error:
        raise InputError(f"Cannot copy {source}: {getattr(error, 'orig', error)}. Nothing was changed.") from None
    except OSError as error:
        raise InputError(f"Cannot write {beside}: {error.strerror}. Check the path and its permissions.") from None
    finally:
        if copy:
            copy.unlink(missing_ok=True)


@contextlib.contextmanager
def _opened(copy: Path, origin: Path) -> Iterator[Connection]:
    engine = engines.sqlite_engine(copy)
    try:
        with engine.begin() as connection:
            if migrations.stored_version(connection) is None:
                raise InputError(f"{origin} is not a toolcrib store. Give a file made by `toolcrib store backup`.")
            if (finding := connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()) != "ok":
                raise InputError(f"{origin} is damaged: {finding}. Nothing was changed.")
            yield connection
    finally:
        engine.dispose()


def _move(copy: Path, target: Path) -> None:
    # Out of WAL, it is one file, which can be read from a read-only disk.
    with contextlib.closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode=DELETE")
    os.replace(copy, target)


def _new_file(folder: Path, prefix: str) -> Path:
    """Private from its creation."""
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=prefix)
    os.close(descriptor)
    return Path(name)
