"""Gets runs into the journal: writes at once and durably, reads in batches off their own path."""

import asyncio
import contextlib
import itertools
import logging
import time

from toolcrib.errors import StoreError
from toolcrib.store import Store, journal, queries
from toolcrib.store.holders import presence_on
from toolcrib.store.records import Batch, Start
from toolcrib.tasks import Tasks

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.2
_PRESENCE_SECONDS = 1
_MOST_WAITING_RUNS = 50_000


class Recorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._presence = presence_on(store)
        self._turns = itertools.count()
        self._held: set[str] = set()
        self._waiting: list[Batch] = []
        self._tasks = Tasks()
        self._flushing: asyncio.Task[None] | None = None
        self._committing = 0
        """How many batches that waited are on their way into the store."""
        self._closing = False

    def new_holder(self) -> str:
        """A mark for one turn at one run. It counts as alive until `release`, or until its last batch is stored."""
        holder = f"{self._presence.id}:{next(self._turns)}"
        self._held.add(holder)
        return holder

    def release(self, holder: str) -> None:
        self._held.discard(holder)

    async def announce(self) -> None:
        await self._presence.announce()

    async def commit(self, batch: Batch | None = None, *, starting: Start | None = None) -> None:
        """Store all that waits, then `batch`. `starting` is a call in it that is about to be sent."""
        if batch is None and not self._waiting and not self._committing:
            return
        if batch is not None and batch.run["status"] == "running":
            await self._presence.announce()
        earlier, self._waiting = self._waiting, []
        self._committing += len(earlier)
        try:
            if batch is not None and starting is not None:
                await self._store.write(journal.start_call, earlier, batch, starting)
            else:
                await self._store.write(journal.save, [*earlier, batch] if batch else earlier)
        except BaseException:
            self._waiting[:0] = earlier
            self._flush_soon()
            raise
        finally:
            self._committing -= len(earlier)
        self._held.difference_update(each.holder for each in earlier)

    def later(self, batch: Batch) -> None:
        """Store a run's last batch shortly, and keep trying while the store is away."""
        if batch.first and len(self._waiting) >= _MOST_WAITING_RUNS:
            log.error(
                "The store is away and %d runs wait for it, so a run that only read goes unrecorded.",
                len(self._waiting),
            )
            self.release(batch.holder)
            return
        self._waiting.append(batch)
        self._flush_soon()

    async def recover(self, lifetime: float) -> None:
        """Release the runs of dead processes, which may then wait for `lifetime`, and end runs that waited too long."""
        if held := await self._store.read(queries.held_runs):
            living = await self._presence.living({str(holder).partition(":")[0] for _, holder in held})
            for run_id, holder in held:
                process = str(holder).partition(":")[0]
                if process not in living or (process == self._presence.id and holder not in self._held):
                    await self._store.write(journal.abandon, run_id, holder, time.time() + lifetime)
        for run_id in await self._store.read(queries.overdue_runs):
            await self._store.write(journal.end_run, run_id, "expired")

    async def stay_present(self) -> None:
        """For ever, and apart from other upkeep: a process that is merely busy must not be taken for dead."""
        while True:
            await asyncio.sleep(_PRESENCE_SECONDS)
            if self._held:
                with contextlib.suppress(StoreError):
                    await self._presence.announce()

    async def close(self) -> None:
        self._closing = True
        if self._flushing:
            self._flushing.cancel()
        await self._tasks.settle()
        try:
            await self.commit()
        except StoreError as error:
            log.error("%d runs could not be recorded: %s", len(self._waiting), error.message)
        with contextlib.suppress(StoreError):
            await self._presence.withdraw()

    def _flush_soon(self) -> None:
        if self._waiting and not self._closing and (self._flushing is None or self._flushing.done()):
            self._flushing = self._tasks.start(self._flush())

    async def _flush(self) -> None:
        while self._waiting:
            await asyncio.sleep(_BATCH_SECONDS)
            try:
                # Shielded, or closing in mid-commit would store the batch twice.
                await asyncio.shield(self._tasks.start(self.commit()))
            except StoreError:
                await asyncio.sleep(1)
