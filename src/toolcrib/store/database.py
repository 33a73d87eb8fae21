"""Synchronous database work, run off the event loop."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from toolcrib.errors import ConfigError, StoreError
from toolcrib.home import Home
from toolcrib.store import engines, migrations, settings
from toolcrib.store.tables import VERSION

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_READERS = 4
# After a slow failure, the work queued behind it fails at once instead of each waiting out its own timeout.
_SLOW_FAILURE_SECONDS = 1.0


class Store:
    key: bytes
    """The secret of this store's keyed hashes."""

    def __init__(self, address: str | None, home: Home) -> None:
        self.file = sqlite_file(address, home)
        try:
            self._engine = engines.sqlite_engine(self.file) if self.file else engines.postgresql_engine(str(address))
        except OSError as error:
            raise StoreError(f"Cannot create the store {self.file}: {error.strerror}. Check `store`.") from None
        # One thread, so that a write whose waiter was cancelled still ends before the next begins.
        self._writer = ThreadPoolExecutor(1, "toolcrib-store-write")
        self._readers = ThreadPoolExecutor(_READERS, "toolcrib-store-read")
        self._outage: tuple[float, str] = (0, "")
        self._away = False

    @classmethod
    async def open(cls, address: str | None, home: Home) -> Self:
        store = cls(address, home)
        try:
            if await store.read(migrations.stored_version) != VERSION:
                await store.write(migrations.upgrade)
            store.key = await store.read(settings.key)
        except BaseException:
            await store.close()
            raise
        return store

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self._readers.submit(self._run, lambda c: work(c, *args, **kwargs), False))

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Returns once the transaction is durable. After a `StoreError` it may or may not have been committed."""
        return await asyncio.wrap_future(self._writer.submit(self._run, lambda c: work(c, *args, **kwargs), True))

    async def write_aside(self, work: Callable[[Connection], T]) -> T:
        """Past the lock and its queue, for a PostgreSQL row that no other process changes."""
        return await self.read(work)

    async def shrink(self) -> None:
        """In the queue of writes, but outside a transaction."""
        await asyncio.wrap_future(self._writer.submit(self._run, engines.give_space_back, False))

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self._engine.dispose()

    def _run(self, work: Callable[[Connection], T], writes: bool) -> T:
        began = time.monotonic()
        if began < self._outage[0]:
            raise StoreError(self._outage[1])
        try:
            with self._engine.begin() as connection:
                if writes:
                    engines.begin_write(connection)
                result = work(connection)
        except (DBAPIError, PoolTimeoutError, sqlite3.Error) as error:
            message = self._explain(error)
            if time.monotonic() - began > _SLOW_FAILURE_SECONDS:
                self._outage = (time.monotonic() + _SLOW_FAILURE_SECONDS, message)
            self._report(away=True, message=message)
            raise StoreError(message) from None
        self._report(away=False, message="The database is back.")
        return result

    def _report(self, *, away: bool, message: str) -> None:
        """Once for each change. A file that cannot be written may still be read, so it would flap."""
        if self._away != away and not self.file:
            self._away = away
            log.warning("%s", message)

    def _explain(self, error: Exception) -> str:
        cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        if self.file:
            return (
                f"The store {self.file} cannot be used: {cause}. No write is sent without it. "
                "Check the disk and the file, or restore a backup with `toolcrib store restore`."
            )
        return f"The database is unavailable: {cause}. No write is sent until it is back; try again shortly."


def sqlite_file(address: str | None, home: Home) -> Path | None:
    """The file that a `store` setting names, or None for PostgreSQL."""
    if address is None:
        return home.state() / "toolcrib.db"
    scheme, separator, rest = address.partition("://")
    if scheme.lower().partition("+")[0] in ("postgresql", "postgres") and separator:
        return None
    if separator and scheme.lower() != "sqlite":
        raise ConfigError(
            f"`store` cannot be a {scheme}:// URL. Give a postgresql:// URL or the path of a SQLite file."
        )
    return Path(rest.removeprefix("/") if separator else address).expanduser().absolute()
