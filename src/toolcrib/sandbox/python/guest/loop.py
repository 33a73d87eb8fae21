"""The event loop. Its only events are the gateway's replies, and its clock moves only when they arrive."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from . import host
from .stand_ins import StandIn
from .values import plain

SLEEP = "sleep"
_LONGEST_SLEEP = 10**9


class ToolError(RuntimeError):
    """A call failed."""

    __module__ = "builtins"
    code = "tool_error"
    _reply: dict[str, Any] | None = None
    _line: int | None = None


class Reply(NamedTuple):
    arrived: float
    id: int
    value: Any
    error: dict[str, Any] | None
    stand_in: int | None


class Task(asyncio.Task[Any]):
    """Hashed by its place in the run and not by its address, so that a set of tasks has one order in every build."""

    _count = 0

    def __init__(self, coroutine: Any, **options: Any) -> None:
        Task._count = self._number = Task._count + 1
        super().__init__(coroutine, **options)

    def __hash__(self) -> int:
        return self._number


class Loop(asyncio.BaseEventLoop):
    _ready: deque[asyncio.Handle]

    def __init__(self) -> None:
        super().__init__()
        self.reset(0, host.exchange)

    def reset(self, now: float, exchange: Callable[[dict[str, Any]], Any]) -> None:
        self.now = now
        self._exchange = exchange
        self._count = Task._count = 0
        self._put_off: list[Reply] = []
        self._unsent: list[list[Any]] = []
        self._open: dict[int, tuple[asyncio.Future[Any], int | None]] = {}

    def request(self, name: str, args: Any, kwargs: dict[str, Any], line: int | None) -> asyncio.Future[Any]:
        if self._count >= host.limits["requests"]:
            host.fail("requests", line=line)
        args, kwargs = plain((args, kwargs), line)
        future = self.create_future()
        self._unsent.append([self._count, name, args, line, kwargs])
        self._open[self._count] = future, line
        self._count += 1
        return future

    def sleep(self, seconds: float) -> asyncio.Future[Any]:
        return self.request(SLEEP, (min(max(0, seconds), _LONGEST_SLEEP),), {}, host.current_line())

    def block(self, future: asyncio.Future[Any]) -> Any:
        """Wait for one request while no task runs."""
        while not future.done():
            for reply in self._wait():
                if self._open[reply.id][0] is future:
                    self.resolve(reply)
                else:
                    self._put_off.append(reply)
        return future.result()

    def finish(self, result: Any) -> NoReturn:
        if any(name != SLEEP for _, name, *_ in self._unsent):  # Calls of the last step must still be made.
            self._exchange({"requests": self._unsent})
        host.end({"result": result})

    def _wait(self) -> list[Reply]:
        if all(future.done() for future, _ in reversed(self._open.values())):
            host.fail("script_error", "The script's tasks all wait for each other, so it cannot go on.")
        requests, self._unsent = self._unsent, []
        message = self._exchange({"requests": requests})
        self.now = message["now"]
        return [Reply(self.now, *reply) for reply in message["replies"]]

    def resolve(self, reply: Reply) -> None:
        future, line = self._open.pop(reply.id)
        if future.done():
            return
        if reply.error is None:
            future.set_result(reply.value if reply.stand_in is None else StandIn((reply.stand_in,)))
        else:
            failure = ToolError(reply.error["message"])
            vars(failure).update(reply.error, _reply=reply.error, _line=line)
            future.set_exception(failure)

    # What asyncio asks of a loop.

    def run_until_complete(self, future: Any) -> Any:
        """Unlike asyncio's own loops, this one may be entered again, since a script is always inside it."""
        future = asyncio.tasks.ensure_future(future, loop=self)
        outer = asyncio.current_task(self)
        if outer is not None:
            asyncio.tasks._leave_task(self, outer)
        try:
            while not future.done():
                if not self._ready:
                    replies, self._put_off = self._put_off or self._wait(), []
                    for reply in replies:
                        self.resolve(reply)
                elif not (handle := self._ready.popleft()).cancelled():
                    handle._run()
        finally:
            if outer is not None:
                asyncio.tasks._enter_task(self, outer)
        return future.result()

    def create_task(self, coro: Any, **options: Any) -> Task:
        return Task(coro, loop=self, **options)

    def time(self) -> float:
        return self.now

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        timer = asyncio.TimerHandle(when, callback, args, self, context)

        def start() -> None:
            if not timer.cancelled():
                self.sleep(round(when - self.now, 6)).add_done_callback(ring)

        def ring(_: object) -> None:
            if not timer.cancelled():
                timer._run()

        self.call_soon(start)
        return timer

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        """There are no threads, so the function runs in a task."""

        async def run() -> Any:
            return func(*args)

        return self.create_task(run())

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """A callback's failure ends the script. The other reports come from the collector, at no fixed time."""
        if "handle" in context:
            raise context["exception"]

    def is_running(self) -> bool:
        return True

    def close(self) -> None:
        """The loop lasts as long as the run."""

    def _write_to_self(self) -> None:
        """Nothing needs waking."""


loop = Loop()
