"""The process that JavaScript runs in, started by path so that it loads nothing but wasmtime.

Runs share the process and nothing else. Each step has a thread, so a busy run delays no other.
"""

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolcrib.sandbox.javascript import engine, wire
else:
    import engine
    import wire


class Run:
    def __init__(self, number: int, memory: int, seconds: float) -> None:
        self.number = number
        self.limits = memory, seconds
        self.instance: engine.Instance | None = None
        self.closed = False
        self.lock = threading.Lock()


class Worker:
    def __init__(self, wasm: Path, cache: Path | None, threads: int) -> None:
        self._writing = threading.Lock()
        self._runs: dict[int, Run] = {}
        self._busy: set[Run] = set()
        self._wanted = threading.Event()
        self._threads = ThreadPoolExecutor(threads)
        names = ("web.js", "locale.js", "values.js", "runtime.js")
        parts = [(Path(__file__).parent / name).read_text("utf-8") for name in names]
        self._engine = self._threads.submit(engine.Engine, wasm, cache, "(() => {" + "\n".join(parts) + "})()")
        threading.Thread(target=self._tick, daemon=True).start()

    def serve(self) -> None:
        while len(header := sys.stdin.buffer.read(wire.HEADER.size)) == wire.HEADER.size:
            number, kind, now, length = wire.HEADER.unpack(header)
            payload = sys.stdin.buffer.read(length)
            if kind == wire.OPEN:
                self._runs[number] = Run(number, *json.loads(payload))
            elif kind == wire.STEP:
                self._threads.submit(self._step, self._runs[number], payload, now)
            else:
                run = self._runs.pop(number)
                run.closed = True
                if run.instance is not None:
                    run.instance.cancelled = True
                self._threads.submit(self._close, run)

    def _send(self, run: Run, kind: int, payload: bytes) -> None:
        with self._writing:
            sys.stdout.buffer.write(wire.HEADER.pack(run.number, kind, 0, len(payload)))
            sys.stdout.buffer.write(payload)
            sys.stdout.buffer.flush()

    def _step(self, run: Run, message: bytes, now: float) -> None:
        with run.lock:
            try:
                if run.instance is None:
                    run.instance = self._engine.result().instance(
                        *run.limits, lambda lines: self._send(run, wire.PRINTED, lines)
                    )
                self._busy.add(run)
                self._wanted.set()
                if not run.closed:
                    self._send(run, wire.REPORT, run.instance.step(message, now))
            except engine.Stopped as stop:
                self._send(run, wire.STOPPED, str(stop).encode())
            except Exception as error:
                self._send(run, wire.STOPPED, repr(error).encode())
            finally:
                self._busy.discard(run)

    def _close(self, run: Run) -> None:
        with run.lock:
            if run.instance is not None:
                run.instance.close()
                run.instance = None

    def _tick(self) -> None:
        """Deadlines are counted in ticks, which pass only while something runs."""
        while self._wanted.wait():
            self._wanted.clear()
            while self._busy:
                time.sleep(engine.TICK_SECONDS)
                self._engine.result().engine.increment_epoch()


if __name__ == "__main__":
    threading.stack_size(engine.THREAD_STACK)
    try:
        Worker(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2] else None, int(sys.argv[3])).serve()
    finally:
        os._exit(0)  # The gateway has gone, so no busy thread is waited for.
