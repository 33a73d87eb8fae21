"""Running other people's code without letting it block the event loop or write to standard output."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TextIO, TypeVar

T = TypeVar("T")

_in_tool = contextvars.ContextVar("toolcrib_in_tool", default=False)


class _Stdout:
    """Stands in for `sys.stdout` while tools run: their output goes to standard error, and the host's passes."""

    lock = threading.Lock()
    users = 0

    def __init__(self, real: TextIO) -> None:
        self.real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if _in_tool.get() else self.real, name)


@contextlib.contextmanager
def prints_to_stderr() -> Iterator[None]:
    with _Stdout.lock:
        _Stdout.users += 1
        if sys.stdout is not None and not isinstance(sys.stdout, _Stdout):
            sys.stdout = _Stdout(sys.stdout)
    token = _in_tool.set(True)
    try:
        yield
    finally:
        _in_tool.reset(token)
        with _Stdout.lock:
            _Stdout.users -= 1
            if not _Stdout.users and isinstance(sys.stdout, _Stdout):
                sys.stdout = sys.stdout.real


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` in a daemon thread of its own: one that hangs neither fills a pool nor keeps the process alive."""
    done: concurrent.futures.Future[tuple[Any, BaseException | None]] = concurrent.futures.Future()

    def run() -> None:
        if not done.set_running_or_notify_cancel():
            return
        try:
            with prints_to_stderr():
                value = work()
        except BaseException as error:
            done.set_result((None, error))  # As a value, since a future cannot hold StopIteration or a cancellation.
        else:
            done.set_result((value, None))

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="toolcrib-tool", daemon=True).start()
    value, error = await asyncio.wrap_future(done)
    if isinstance(error, StopIteration):
        raise RuntimeError("the function raised StopIteration") from error
    if error is not None:
        raise error
    result: T = value
    return result


async def run(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call an async or blocking function. A generator's items are gathered in a list."""

    def blocking() -> Any:
        value = function(*args, **kwargs)
        return list(value) if inspect.isgenerator(value) else value

    with prints_to_stderr():
        is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        value = function(*args, **kwargs) if is_async else await in_thread(blocking)
        if inspect.isawaitable(value):
            value = await value
        return [item async for item in value] if inspect.isasyncgen(value) else value
