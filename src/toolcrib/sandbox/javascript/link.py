"""The gateway's end of the worker process."""

import asyncio
import itertools
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from toolcrib.errors import InputError
from toolcrib.home import cache_folder
from toolcrib.sandbox.guardian import worker_environment
from toolcrib.sandbox.javascript import wire
from toolcrib.sandbox.limits import MAX_SESSIONS, Limits, too_many_sessions

Listener = Callable[[int, bytes], None]

_IDLE_SECONDS = 300.0


class Link:
    """One worker, from its start to its end. It leaves when it has been idle for a while."""

    def __init__(self) -> None:
        self.alive = True
        self._listeners: dict[int, Listener] = {}
        self._numbers = itertools.count()
        self._input: asyncio.StreamWriter | None = None
        self._early: list[bytes] = []
        self._timer: asyncio.TimerHandle | None = None
        self._task = asyncio.create_task(self._run())

    def open(self, limits: Limits, listener: Listener) -> int:
        if len(self._listeners) >= MAX_SESSIONS:
            raise too_many_sessions()
        if self._timer is not None:
            self._timer.cancel()
        number = next(self._numbers)
        self._listeners[number] = listener
        self.send(number, wire.OPEN, json.dumps([limits.memory_mb << 20, limits.seconds]).encode())
        return number

    def send(self, number: int, kind: int, payload: bytes = b"", now: float = 0) -> None:
        frame = wire.HEADER.pack(number, kind, now, len(payload)) + payload
        if self._input is None:
            self._early.append(frame)
        elif self.alive:
            self._input.write(frame)

    def release(self, number: int) -> None:
        if self._listeners.pop(number, None) is not None and self.alive:
            self.send(number, wire.CLOSE)
            if not self._listeners:
                self._timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.kill)

    def kill(self) -> None:
        if self.alive:
            self.alive = False
            self._task.cancel()

    async def close(self) -> None:
        self.kill()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        process, reason = None, b""
        try:
            process = await _spawn()
            assert process.stdin and process.stdout
            self._input = process.stdin
            self._input.write(b"".join(self._early))
            self._early.clear()
            while True:
                number, kind, _, length = wire.HEADER.unpack(await process.stdout.readexactly(wire.HEADER.size))
                payload = await process.stdout.readexactly(length)
                if listener := self._listeners.get(number):
                    listener(kind, payload)
        except asyncio.IncompleteReadError:
            pass
        except OSError as error:
            reason = str(error).encode()
        finally:
            self.alive = False
            if self._timer is not None:
                self._timer.cancel()
            for listener in list(self._listeners.values()):
                listener(wire.STOPPED, reason)
            if process is not None:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.communicate(b"")


async def _spawn() -> asyncio.subprocess.Process:
    try:
        cache = str(cache_folder("javascript"))
    except InputError:
        cache = ""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-S", "-s", Path(__file__).with_name("worker.py")),
        *(_folder_of("quickjs_rs") / "_guest.wasm", cache, str(2 * MAX_SESSIONS)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=worker_environment() | {"PYTHONPATH": str(_folder_of("wasmtime").parent)},
        start_new_session=True,
        limit=1 << 20,
    )


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent
