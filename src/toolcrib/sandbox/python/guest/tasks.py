"""Where `asyncio` and `time` differ from the real ones, and what becomes of work that a script leaves open."""

import asyncio
import inspect
import time
from collections.abc import Iterable
from typing import Any

from . import host
from .loop import loop

_unfinished: dict[asyncio.Future[Any], None] = {}
"""What the script started and has not taken charge of, in order."""

_unstarted: dict[tuple[str, int], list[Any] | None] = {}
"""By name and line, the coroutines of a call that the check could not see awaited. None once one has started."""


def install() -> None:
    for function in (sleep, create_task, ensure_future, gather, wait, as_completed, run):
        setattr(asyncio, function.__name__, function)
    asyncio.new_event_loop = lambda: loop
    time.sleep = lambda seconds: loop.block(loop.sleep(seconds))  # type: ignore[arg-type]
    # The host answers the system's clock too, but slowly and only to the microsecond.
    time.time = time.monotonic = time.perf_counter = lambda: loop.now
    time.time_ns = time.monotonic_ns = time.perf_counter_ns = lambda: int(loop.now * 1e9)
    time.process_time = time.thread_time = lambda: 0.0
    time.process_time_ns = time.thread_time_ns = lambda: 0


async def sleep(delay: float, result: Any = None) -> Any:
    """Even a delay of 0 is a request, or a script that polls would never get a reply."""
    await loop.sleep(delay)
    return result


def create_task(coro: Any, **options: Any) -> Any:
    return _started(loop.create_task(coro, **options) if asyncio.iscoroutine(coro) else ensure_future(coro))


def ensure_future(awaitable: Any, *, loop: Any = None) -> Any:
    return _started(asyncio.tasks.ensure_future(awaitable))


def gather(*awaitables: Any, return_exceptions: bool = False) -> Any:
    if len(awaitables) == 1 and isinstance(awaitables[0], list):
        awaitables = tuple(awaitables[0])
    return _started(asyncio.tasks.gather(*awaitables, return_exceptions=return_exceptions))


async def wait(fs: Iterable[Any], **options: Any) -> Any:
    tasks = observed(fs)
    return await asyncio.tasks.wait(tasks, **options) if tasks else (set(), set())


def as_completed(fs: Iterable[Any], **options: Any) -> Any:
    return asyncio.tasks.as_completed(observed(fs), **options)


def run(main: Any, **options: Any) -> Any:
    return loop.run_until_complete(main)


def observed(awaitables: Iterable[Any]) -> list[Any]:
    """As tasks, started in order. The script has taken charge of them, so the run may end without them."""
    tasks = [asyncio.tasks.ensure_future(each) for each in awaitables]
    for task in tasks:
        _unfinished.pop(task, None)
    return tasks


def _started(future: asyncio.Future[Any]) -> asyncio.Future[Any]:
    _unfinished[future] = None
    future.add_done_callback(lambda done: _unfinished.pop(done, None))
    return future


def watch(value: Any, name: str, line: int) -> Any:
    if inspect.iscoroutine(value):
        value.__qualname__ = f"_tc_{name}"
        if (made := _unstarted.setdefault((name, line), [])) and _has_started(made[-1]):
            _unstarted[name, line] = None
        elif made is not None:
            made.append(value)
    return value


def _has_started(coroutine: Any) -> bool:
    return inspect.getcoroutinestate(coroutine) != inspect.CORO_CREATED


async def settle(result: Any) -> Any:
    """Let the tasks that nobody waited for end, and report a call that never started."""
    if asyncio.iscoroutine(result) or asyncio.isfuture(result):
        result = await result
    while _unfinished:
        del _unfinished[future := next(iter(_unfinished))]
        if not future.done():
            try:
                await future
            except asyncio.CancelledError:
                continue
    for (name, line), made in _unstarted.items():
        if made and not any(map(_has_started, made)):
            host.fail("never_awaited", name, line)
    return result
