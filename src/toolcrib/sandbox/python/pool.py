"""Monty's worker processes. Each serves one session at a time, and is wiped between sessions."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from pydantic_monty import AsyncMonty, AsyncMontySession, MontyError

from toolcrib.sandbox.guardian import Guardian
from toolcrib.sandbox.limits import MAX_SESSIONS, too_many_sessions

_IDLE_SECONDS = 30.0


@dataclass(eq=False, slots=True)
class Worker:
    """A pool of one, since Monty's own pools never shrink."""

    monty: AsyncMonty
    session: AsyncMontySession | None = None
    pid: int | None = None


class Pool:
    def __init__(self) -> None:
        self._guardian = Guardian()
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._fewest_idle = 0
        self._chores: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def acquire(self, **options: Any) -> Worker:
        """Never waits for a free worker: a parent that holds one may be waiting for this session."""
        if not self._idle and self._chores:
            await asyncio.wait(self._chores, timeout=0.01)
        if self._idle:
            worker = self._idle.pop()
            self._fewest_idle = min(self._fewest_idle, len(self._idle))
        elif len(self._workers) >= MAX_SESSIONS:
            raise too_many_sessions()
        else:
            worker = Worker(AsyncMonty(min_processes=0, max_processes=1))
        try:
            if worker not in self._workers:
                self._workers.add(worker)
                await worker.monty.__aenter__()
            worker.session = await worker.monty.checkout(**options).__aenter__()
        except BaseException:
            self.release(worker, reuse=False)
            raise
        pid = worker.session.worker_pid
        self._guardian.replace(worker.pid, pid)
        worker.pid = pid
        return worker

    def release(self, worker: Worker, *, reuse: bool) -> None:
        self._later(self._recycle(worker) if reuse else self._retire(worker))

    async def close(self) -> None:
        await asyncio.gather(*self._chores)
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        idle, self._idle = self._idle, []
        await asyncio.gather(*map(self._retire, idle))
        self._workers.clear()
        guardian, self._guardian = self._guardian, Guardian()
        await asyncio.to_thread(guardian.close)

    def _later(self, chore: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    async def _recycle(self, worker: Worker) -> None:
        if await _end_session(worker) and worker in self._workers:
            self._idle.append(worker)
            if self._timer is None and len(self._idle) > 1:
                self._schedule_shedding()
        else:
            await self._retire(worker)

    async def _retire(self, worker: Worker) -> None:
        await _end_session(worker)
        await worker.monty.__aexit__(None, None, None)
        self._workers.discard(worker)
        self._guardian.replace(worker.pid, None)

    def _schedule_shedding(self) -> None:
        self._fewest_idle = len(self._idle)
        self._timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._shed)

    def _shed(self) -> None:
        """Retire as many workers as went unused for the whole period, but keep one warm."""
        for _ in range(min(self._fewest_idle, len(self._idle) - 1)):
            self._later(self._retire(self._idle.pop(0)))
        self._timer = None
        if len(self._idle) > 1:
            self._schedule_shedding()


async def _end_session(worker: Worker) -> bool:
    session, worker.session = worker.session, None
    try:
        if session is not None:
            await session.__aexit__(None, None, None)
    except MontyError:
        return False
    return True
