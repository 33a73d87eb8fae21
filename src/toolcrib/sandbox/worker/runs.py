"""Runs, each on a thread of its own so that a busy one delays no other, and their limits."""

import ctypes
import json
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Protocol

import wasmtime
from wasmtime import _ffi as ffi

from . import wire

_TICK_SECONDS = 0.02
_BURST_SECONDS = 0.01
"""A run that takes its instance this soon after it was made is one of a burst."""
_CLOSED = "closed"

current = threading.local()
"""`current.run` is this thread's run, for the functions that an instance imports."""


class Stopped(Exception):
    """The instance cannot go on. The argument says why, as a kind of failure that the session knows."""


class Instance(Protocol):
    base_memory: int
    """What the engine itself takes, in bytes."""

    def run(self, message: bytes) -> None:
        """Run a script from its first message until it is stopped, which raises."""


class Engine(Protocol):
    engine: wasmtime.Engine

    def instance(self, store: wasmtime.Store) -> Instance: ...


class Run:
    """Its instance is made before the run is wanted."""

    def __init__(self, worker: "Worker") -> None:
        self.number = self.memory = self.seed = 0
        self.seconds = self.now = 0.0
        self.stopped: str | None = None
        self.inbox: SimpleQueue[tuple[float, bytes] | None] = SimpleQueue()
        self._worker = worker
        self._deadline = float("inf")
        self._in_burst = False
        threading.Thread(target=self._main, daemon=True).start()

    def exchange(self, report: bytes) -> bytes:
        if self.stopped is not None:
            raise Stopped(self.stopped)
        self._worker.send(self.number, wire.REPORT, report)
        self._worker.busy.discard(self)
        if self._in_burst:  # The next script is likely as close behind, and should not have to wait for an instance.
            self._in_burst = False
            self._worker.make_spare()
        return self._receive()

    def print(self, text: bytes) -> None:
        if self.stopped is None:
            self._worker.send(self.number, wire.PRINTED, text)

    def end(self, report: bytes) -> None:
        """Send a last report from the middle of a step. The instance is stopped at the next tick."""
        if self.stopped is None:
            self.stopped = _CLOSED
            self._worker.send(self.number, wire.REPORT, report)

    def is_over(self) -> bool:
        """Time is this thread's CPU time, so neither waiting nor a busy machine counts."""
        if self.stopped is None and time.thread_time() > self._deadline:
            self.stopped = "time"
        return self.stopped is not None

    def _receive(self) -> bytes:
        if (step := self.inbox.get()) is None:
            raise Stopped(self.stopped)
        self._worker.watch(self)
        self.now, message = step
        return message

    def _main(self) -> None:
        current.run, started = self, False
        try:
            engine = self._worker.engine()
            with wasmtime.Store(engine.engine) as store:
                store.set_epoch_deadline(1)
                ffi.wasmtime_store_epoch_deadline_callback(store.ptr(), _on_tick, None, _NO_FINALIZER)
                instance = engine.instance(store)
                ready = time.monotonic()
                message, started = self._receive(), True
                self._in_burst = time.monotonic() - ready < _BURST_SECONDS
                store.set_limits(memory_size=instance.base_memory + self.memory)
                self._deadline = time.thread_time() + self.seconds
                instance.run(message)
        except Exception as error:
            reason = self.stopped or _reason(error)
            if self.stopped != _CLOSED and (started or self.inbox.get()):
                self._worker.send(self.number, wire.STOPPED, reason.encode())
        finally:
            self._worker.busy.discard(self)
        if started:
            self._worker.make_spare()


def _reason(error: Exception) -> str:
    if isinstance(error, Stopped):
        return str(error)
    if not isinstance(error, wasmtime.Trap | wasmtime.WasmtimeError):
        return str(error) or repr(error)
    cause = str(error).strip().rpartition("\n")[2].strip()
    if "get-stderr" in cause:  # The interpreter is giving up, and wants to say so.
        return "memory"
    if "unknown import" in cause:
        return "outside"
    if "out of bounds" in cause or "stack exhausted" in cause:
        return "stack"
    return "memory" if "unreachable" in cause else cause


def trap() -> int:
    """For a function that wasmtime calls directly: the result that stops the instance."""
    return ctypes.addressof(ffi.wasmtime_error_new(b"stopped").contents)


# wasmtime's Python layer can only trap at a tick that is fixed beforehand. Its C interface can ask at every tick.
_, _TickCallback, _, _Finalizer = ffi.dll.wasmtime_store_epoch_deadline_callback.argtypes
_NO_FINALIZER = _Finalizer()


@_TickCallback  # type: ignore[untyped-decorator]
def _on_tick(_context: Any, _data: Any, ticks: Any, _kind: Any) -> int:
    ticks[0] = 1
    return trap() if current.run.is_over() else 0


class Worker:
    def __init__(self, load: Callable[[], Engine]) -> None:
        self.busy: set[Run] = set()
        self._load = load
        self._engine: Engine | Exception | None = None
        self._loaded = threading.Event()
        self._wanted = threading.Event()
        self._writing = threading.Lock()
        self._runs: dict[int, Run] = {}
        self._spares: deque[Run] = deque()

    def serve(self) -> None:
        threading.Thread(target=self._tick, daemon=True).start()
        self.make_spare()
        read = sys.stdin.buffer.read
        while len(header := read(wire.HEADER.size)) == wire.HEADER.size:
            number, kind, now, length = wire.HEADER.unpack(header)
            if kind == wire.STEP:
                self._runs[number].inbox.put((now, read(length)))
            elif kind == wire.OPEN:
                run = self._runs[number] = self._spares.popleft() if self._spares else Run(self)
                run.number = number
                run.memory, run.seconds, run.seed = json.loads(read(length))
            else:
                run = self._runs.pop(number)
                run.stopped = _CLOSED
                run.inbox.put(None)

    def engine(self) -> Engine:
        self._loaded.wait()
        if isinstance(self._engine, Exception):
            raise Stopped(f"its engine cannot be loaded: {self._engine}")
        assert self._engine
        return self._engine

    def watch(self, run: Run) -> None:
        self.busy.add(run)
        if not self._wanted.is_set():
            self._wanted.set()

    def make_spare(self) -> None:
        if not self._spares:
            self._spares.append(Run(self))

    def send(self, number: int, kind: int, payload: bytes = b"") -> None:
        with self._writing:
            sys.stdout.buffer.write(wire.HEADER.pack(number, kind, 0, len(payload)))
            sys.stdout.buffer.write(payload)
            sys.stdout.buffer.flush()

    def _tick(self) -> None:
        """Loads the engine, then has every busy run check its limits at intervals. An idle worker does not wake."""
        try:
            self._engine = engine = self._load()
        except Exception as error:
            self._engine = error
            return
        finally:
            self._loaded.set()
            self.send(0, wire.READY)
        while self._wanted.wait():
            self._wanted.clear()
            if self.busy:
                self._wanted.set()
            time.sleep(_TICK_SECONDS)
            engine.engine.increment_epoch()
