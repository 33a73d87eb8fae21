"""Background tasks that are kept until they end, and end with their owner."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    async def apart(self, work: Coroutine[Any, Any, T]) -> T:
        """In a task of its own, which is cancelled once and left to record how it ended, whatever its caller does."""
        task = self.start(work)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            if not task.cancelling():
                task.cancel()
            raise

    async def settle(self, seconds: float | None = None) -> None:
        """Wait for the work, which goes on if the wait ends first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._running:
                    await asyncio.wait(self._running)

    async def cancel(self) -> None:
        for task in self._running:
            if not task.cancelling():  # A second request would cut its clean-up short.
                task.cancel()
        await self.settle()

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()  # Whoever needs the outcome awaits the task; asyncio need not warn.
