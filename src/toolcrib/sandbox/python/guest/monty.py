"""For replaying a run that was begun on Monty, the engine before this one: its orders and its UUIDs.

A replay must make the recorded calls with the recorded numbers, so whatever decides their order has to be as it was.
"""

import asyncio
import builtins
import functools
import random
import uuid
from collections.abc import Iterable, Iterator, MutableSet
from typing import Any

from . import tasks
from .loop import Loop, Reply, loop


class OrderedSet(MutableSet[Any]):
    """Monty's sets kept the order of insertion."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._items = dict.fromkeys(items)

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return self._hash()

    def __repr__(self) -> str:
        return f"{{{repr(list(self))[1:-1]}}}" if self else "set()"

    def __and__(self, other: Iterable[Any]) -> "OrderedSet":
        smaller, larger = sorted((self, OrderedSet(other)), key=len)
        return OrderedSet(item for item in smaller if item in larger)

    def add(self, value: Any) -> None:
        self._items[value] = None

    def discard(self, value: Any) -> None:
        self._items.pop(value, None)

    def pop(self) -> Any:
        return self._items.popitem()[0]

    def update(self, *others: Iterable[Any]) -> None:
        self._items = self.union(*others)._items

    def difference_update(self, *others: Iterable[Any]) -> None:
        self._items = self.difference(*others)._items

    def intersection_update(self, *others: Iterable[Any]) -> None:
        self.difference_update(self - self.intersection(*others))

    def union(self, *others: Iterable[Any]) -> "OrderedSet":
        return OrderedSet(item for each in (self, *others) for item in each)

    copy = union

    def difference(self, *others: Iterable[Any]) -> Any:
        return self - OrderedSet().union(*others)

    def intersection(self, *others: Iterable[Any]) -> "OrderedSet":
        return functools.reduce(OrderedSet.__and__, others, self.copy())

    def symmetric_difference(self, other: Iterable[Any]) -> Any:
        return self ^ OrderedSet(other)

    def issubset(self, other: Iterable[Any]) -> bool:
        return self <= OrderedSet(other)

    def issuperset(self, other: Iterable[Any]) -> bool:
        return self >= OrderedSet(other)


def ordered(value: Any) -> Any:
    """Put around each operand of a set operator, since a dict's keys would give a real set."""
    return OrderedSet(value) if isinstance(value, type({}.keys())) else value


class _DepthFirstLoop(Loop):
    """In Monty a task that ended handed over at once to the one that waited for it."""

    _resolving = False

    def resolve(self, reply: Reply) -> None:
        self.call_soon(setattr, self, "now", reply.arrived)
        self._resolving = True
        super().resolve(reply)
        self._resolving = False

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        handle = super().call_soon(callback, *args, context=context)
        if args and asyncio.isfuture(args[0]) and not self._resolving:
            self._ready.rotate(1)
        return handle


class _TaskGroup:
    """A failure was raised as it was, and cancelled nothing."""

    async def __aenter__(self) -> "_TaskGroup":
        self._tasks: list[Any] = []
        return self

    def create_task(self, coroutine: Any, **options: Any) -> Any:
        self._tasks.append(tasks.create_task(coroutine, **options))
        return self._tasks[-1]

    async def __aexit__(self, *error: object) -> None:
        while self._tasks:
            await self._tasks.pop(0)


def install() -> None:
    loop.__class__ = _DepthFirstLoop
    vars(builtins).update(_tc_set=OrderedSet)
    vars(asyncio).update(
        gather=_gather, wait=_wait, wait_for=_wait_for, as_completed=_as_completed, TaskGroup=_TaskGroup
    )
    uuid.uuid4 = _uuid4


@functools.cache
def _uuid_source() -> random.Random:
    return random.Random()


def _uuid4() -> uuid.UUID:
    digits = f"{_uuid_source().getrandbits(128):032x}"
    return uuid.UUID(f"{digits[:12]}4{digits[13:16]}{_uuid_source().choice('89ab')}{digits[17:]}")


async def _gather(*awaitables: Any, **options: Any) -> Any:
    """It started nothing until it was awaited."""
    return await tasks.gather(*awaitables, **options)


async def _wait(awaitables: Iterable[Any], timeout: float | None = None, **options: Any) -> Any:
    started = tasks.observed(awaitables)
    waiting = [loop.create_task(asyncio.tasks.wait(started, **options))]
    if timeout is not None:
        waiting.append(loop.create_task(tasks.sleep(timeout)))
    await asyncio.tasks.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    return OrderedSet(task for task in started if task.done()), OrderedSet(task for task in started if not task.done())


async def _wait_for(awaitable: Any, timeout: float | None) -> Any:
    [task] = tasks.observed([awaitable])
    await _wait([task], timeout)
    if task.cancel():
        raise TimeoutError(f"No result came within {timeout} s.")
    return task.result()


def _as_completed(awaitables: Iterable[Any]) -> list[Any]:
    started = tasks.observed(awaitables)

    async def first() -> Any:
        await _wait(started, return_when=asyncio.FIRST_COMPLETED)
        return started.pop([task.done() for task in started].index(True)).result()

    return [first() for _ in started]
