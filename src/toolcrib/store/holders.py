"""Which of the processes that hold runs are still alive."""

import contextlib
import os
import time
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import Connection, delete, func, select

from toolcrib.store.database import Store
from toolcrib.store.engines import upsert
from toolcrib.store.tables import holders

if TYPE_CHECKING:
    from filelock import BaseFileLock

LEASE_SECONDS = 15


class Presence(Protocol):
    id: str

    async def announce(self) -> None:
        """Call before holding a run, and every few seconds while holding any."""

    async def living(self, ids: Collection[str]) -> set[str]: ...

    async def withdraw(self) -> None: ...


def presence_on(store: Store) -> Presence:
    return _FileLocks(store.file.with_name(store.file.name + "-holders")) if store.file else _Leases(store)


class _FileLocks:
    """On one machine: the system frees a lock the moment its process dies, and never while it merely sleeps."""

    def __init__(self, folder: Path) -> None:
        self.id = os.urandom(6).hex()
        self._folder = folder
        self._own: BaseFileLock | None = None

    async def announce(self) -> None:
        if self._own is None:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._own = self._lock(self.id).acquire().lock

    async def living(self, ids: Collection[str]) -> set[str]:
        return {each for each in ids if each == self.id or self._is_locked(each)}

    async def withdraw(self) -> None:
        if self._own is not None:
            self._own.release()
            self._own = None
            self._remove(self.id)

    def _is_locked(self, holder: str) -> bool:
        if not (self._folder / holder).exists():
            return False
        try:
            self._lock(holder).acquire(blocking=False).lock.release()
        except TimeoutError:
            return True
        self._remove(holder)
        return False

    def _lock(self, holder: str) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self._folder / holder, mode=0o600, thread_local=False)

    def _remove(self, holder: str) -> None:
        with contextlib.suppress(OSError):
            (self._folder / holder).unlink()


class _Leases:
    """Across machines: a lease by the database's clock. One wrongly taken for dead is fenced off by the journal."""

    def __init__(self, store: Store) -> None:
        self.id = os.urandom(6).hex()
        self._store = store
        self._renew_at = 0.0

    async def announce(self) -> None:
        if (now := time.monotonic()) >= self._renew_at:
            await self._store.write_aside(self._renew)
            self._renew_at = now + LEASE_SECONDS / 5

    async def living(self, ids: Collection[str]) -> set[str]:
        return await self._store.read(self._living, ids) | ({self.id} & set(ids))

    async def withdraw(self) -> None:
        if self._renew_at:
            await self._store.write(
                lambda connection: connection.execute(delete(holders).where(holders.c.id == self.id))
            )

    def _renew(self, connection: Connection) -> None:
        now = _database_times(connection)[0]
        upsert(connection, holders, [{"id": self.id, "seen": now}])
        connection.execute(delete(holders).where(holders.c.seen < now - 86_400))

    @staticmethod
    def _living(connection: Connection, ids: Collection[str]) -> set[str]:
        now, started = _database_times(connection)
        query = select(holders.c.id).where(holders.c.id.in_(ids))
        # Just after the database restarts, nobody has had the chance to renew.
        if now - started > LEASE_SECONDS:
            query = query.where(holders.c.seen > now - LEASE_SECONDS)
        return set(connection.scalars(query))


def _database_times(connection: Connection) -> tuple[float, float]:
    moments = (func.clock_timestamp(), func.pg_postmaster_start_time())
    row = connection.execute(select(*(func.extract("epoch", moment) for moment in moments))).one()
    return float(row[0]), float(row[1])
