"""The gateway's end of a worker process."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import cast

from toolcrib.errors import InputError, ToolcribError
from toolcrib.home import cache_folder
from toolcrib.listing import Language
from toolcrib.sandbox.limits import Limits
from toolcrib.sandbox.worker import wire

Listener = Callable[[int, bytes], None]

_IDLE_SECONDS = 300.0
_CLOSE_SECONDS = 0.002

# Only what an interpreter needs in order to start. On Windows, wasmtime finds its library by the processor's name.
_INHERITED = ("SYSTEMROOT", "PROCESSOR_ARCHITECTURE", "PROCESSOR_ARCHITEW6432", "LD_LIBRARY_PATH", "PYTHONHOME")


@dataclass(frozen=True, slots=True)
class Launch:
    """How a language's worker is started."""

    language: Language
    module: str
    """In `worker/`."""
    wasm: Callable[[], Path]
    """May block."""

    def command(self, action: str) -> list[str]:
        try:
            cache = str(cache_folder(self.language))
        except InputError:
            if action == "compile":
                raise
            cache = ""
        return [sys.executable, "-S", "-P", "-m", "worker", action, self.module, str(self.wasm()), cache]

    def compile(self, on_start: Callable[[], None]) -> None:
        """Compile the engine for this machine, unless the cache has it."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            self.command("compile"), stdin=pipe, stdout=pipe, stderr=pipe, env=_environment()
        ) as process:
            assert process.stdout and process.stderr
            if process.stdout.readline():
                on_start()
            complaint = process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
            if process.wait():
                raise InputError(
                    f"The {self.language} sandbox could not be compiled: {complaint or 'its process was killed'}."
                    " Check that TOOLCRIB_CACHE is a folder with room that you can write to."
                )


class Link(asyncio.SubprocessProtocol):
    """One worker, from its start to its end. It leaves when it has been idle for a while."""

    def __init__(self, launch: Launch, has_runs: Callable[[], bool]) -> None:
        self._has_runs = has_runs
        self._used = False
        self.alive = True
        self._launch = launch
        self._listeners: dict[int, Listener] = {}
        self._numbers = itertools.count(1)
        self._input: asyncio.WriteTransport | None = None
        self._unsent = bytearray()
        self._received = bytearray()
        self._ready, self._ending, self._ended = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._run())

    async def ready(self) -> None:
        await self._ready.wait()

    def open(self, limits: Limits, seed: int, listener: Listener) -> int:
        """The worker hears of it with its first step."""
        number = next(self._numbers)
        self._listeners[number] = listener
        payload = json.dumps([limits.memory_mb << 20, limits.seconds, seed]).encode()
        self._unsent += wire.HEADER.pack(number, wire.OPEN, 0, len(payload)) + payload
        return number

    def send(self, number: int, kind: int, payload: bytes = b"", now: float = 0) -> None:
        self._unsent += wire.HEADER.pack(number, kind, now, len(payload))
        self._unsent += payload
        self._used = True
        self._flush()

    def release(self, number: int) -> None:
        if self._listeners.pop(number, None) is not None and self.alive:
            # The worker then makes its next instance, which should not take a core from the answer to this run.
            self._unsent += wire.HEADER.pack(number, wire.CLOSE, 0, 0)
            asyncio.get_running_loop().call_later(_CLOSE_SECONDS, self._flush)

    async def close(self) -> None:
        self._end()
        await asyncio.wait([self._task])

    def _end(self) -> None:
        self.alive = False
        self._ending.set()

    def _flush(self) -> None:
        if self._input is not None and not self._input.is_closing():
            frames, self._unsent = self._unsent, bytearray()
            self._input.write(frames)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        received = self._received
        received += cast(bytes, data)
        while len(received) >= wire.HEADER.size:
            number, kind, _, length = wire.HEADER.unpack_from(received)
            if len(received) < (end := wire.HEADER.size + length):
                return
            payload = bytes(received[wire.HEADER.size : end])
            del received[:end]
            if kind == wire.READY:
                self._ready.set()
            elif listener := self._listeners.get(number):
                listener(kind, payload)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._end()

    def process_exited(self) -> None:
        self._ended.set()

    async def _run(self) -> None:
        process, reason = None, ""
        try:
            command = await asyncio.to_thread(self._launch.command, "serve")
            process, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *command, stderr=None, env=_environment(), start_new_session=True
            )
            self._input = cast(asyncio.WriteTransport, process.get_pipe_transport(0))
            self._flush()
            while self.alive and (self._used or self._has_runs() or not self._ready.is_set()):
                self._used = False
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ending.wait(), _IDLE_SECONDS)
        except (OSError, ToolcribError) as error:
            reason = str(error).removesuffix(".")
        finally:
            self._end()
            self._ready.set()
            for listener in list(self._listeners.values()):
                listener(wire.STOPPED, reason.encode())
            if process is not None:
                with suppress(ProcessLookupError):
                    process.kill()
                try:
                    await self._ended.wait()
                finally:
                    process.close()


def _environment() -> dict[str, str]:
    """None of the gateway's secrets."""
    folders = dict.fromkeys([Path(__file__).parent, *(folder_of(name).parent for name in ("wasmtime", "filelock"))])
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"PYTHONPATH": os.pathsep.join(map(str, folders))}


def folder_of(package: str) -> Path:
    if (spec := find_spec(package)) is None or spec.origin is None:
        raise InputError(f"Scripts need the package {package}. Install toolcrib again, with its dependencies.")
    return Path(spec.origin).parent
