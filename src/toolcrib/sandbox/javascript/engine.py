"""QuickJS under wasmtime. Each run has its own instance, with its own memory, deadline and clock.

This drives the WebAssembly build that quickjs-rs ships, since that package's own host offers no cap on total memory,
no way to stop a long built-in, and no control of the clock. It is part of the worker, and imports nothing of toolcrib.
"""

import hashlib
import os
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import wasmtime

TICK_SECONDS = 0.02
THREAD_STACK = 8 << 20
_WASM_STACK = 2 << 20
_PAGE = 1 << 16
_NOT_SUPPORTED = 58  # In WASI's numbering.

_running = threading.local()


class Stopped(Exception):
    """The instance cannot go on. The argument says why: `time`, `memory` or `stack`."""


class Engine:
    def __init__(self, wasm: Path, cache: Path | None, runtime: str) -> None:
        config = wasmtime.Config()
        config.epoch_interruption = True
        config.max_wasm_stack = _WASM_STACK
        self.engine = wasmtime.Engine(config)
        self.module = _compile(self.engine, wasm.read_bytes(), cache)
        self.linker = _link(self.engine, self.module)
        # Copying the memory of a booted instance is much quicker than booting again.
        self.image, self.handles = Instance(self, 1 << 30, 60, print).boot(runtime)

    def instance(self, memory: int, seconds: float, on_print: Callable[[bytes], None]) -> "Instance":
        instance = Instance(self, memory + len(self.image), seconds, on_print)
        instance.restore(self.image)
        return instance


class Instance:
    def __init__(self, engine: Engine, memory: int, seconds: float, on_print: Callable[[bytes], None]) -> None:
        self.now = 0.0
        self.cancelled = False
        self._engine = engine
        self._seconds = seconds
        self._on_print = on_print
        self._store = wasmtime.Store(engine.engine)
        self._store.set_limits(memory_size=memory)
        self._store.set_epoch_deadline(1 << 30)
        self._exports: Any = engine.linker.instantiate(self._store, engine.module).exports(self._store)
        self._memory = cast(wasmtime.Memory, self._exports["memory"])

    def boot(self, runtime: str) -> tuple[bytearray, dict[str, int]]:
        _running.instance = self
        slots = self._call("qjs_alloc", 8)
        self._call("set_prop", self._call("global_object"), *self._put(b"$print"), self._function(b"print"))
        if self._call("eval_code", *self._put(runtime.encode()), slots):
            raise RuntimeError("The JavaScript runtime failed to load.")
        handles = {"step": self._handle_at(slots), "nothing": self._call("new_undefined"), "slots": slots}
        return self._memory.read(self._store), handles

    def restore(self, image: bytearray) -> None:
        self._memory.grow(self._store, (len(image) - self._memory.data_len(self._store)) // _PAGE)
        self._memory.write(self._store, image, 0)

    def step(self, message: bytes, now: float) -> bytes:
        """Hand the runtime a message, run until nothing is left to do, and return its report."""
        _running.instance, self.now = self, now
        self._store.set_epoch_deadline(int(self._seconds / TICK_SECONDS) + 2)
        started = time.monotonic()
        try:
            pointer, length = self._put(message)
            text = self._call("new_string", pointer, length)
            self._call("qjs_free", pointer, length)
            self._call("free_value", self._call_runtime(text))
            self._call("free_value", text)
            while self._call("execute_pending_jobs") > 0:
                pass
            report = self._call_runtime(self._engine.handles["nothing"])
            data = self._string(report)
            self._call("free_value", report)
        except (wasmtime.Trap, wasmtime.WasmtimeError, InterruptedError) as error:
            if time.monotonic() - started >= self._seconds:
                raise Stopped("time") from None
            overflowed = "out of bounds" in str(error) or "stack exhausted" in str(error)
            raise Stopped("stack" if overflowed else "memory") from None
        self._seconds = max(0, self._seconds - (time.monotonic() - started))
        return data

    def close(self) -> None:
        self._store.close()

    def _call(self, name: str, *args: int) -> int:
        result: int = self._exports[name](self._store, *args)
        return result

    def _call_runtime(self, argument: int) -> int:
        handles = self._engine.handles
        slots = handles["slots"]
        self.write(slots, struct.pack("<i", argument))
        if not argument or self._call("call_function", handles["step"], handles["nothing"], slots, 1, slots + 4):
            raise Stopped("memory")  # The runtime catches everything else.
        return self._handle_at(slots + 4)

    def _function(self, name: bytes) -> int:
        return self._call("new_function", *self._put(name))

    def _put(self, data: bytes) -> tuple[int, int]:
        if not (pointer := self._call("qjs_alloc", len(data))):
            raise Stopped("memory")
        self.write(pointer, data)
        return pointer, len(data)

    def write(self, pointer: int, data: bytes) -> None:
        self._memory.write(self._store, data, pointer)

    def _handle_at(self, pointer: int) -> int:
        return int.from_bytes(self._memory.read(self._store, pointer, pointer + 4), "little", signed=True)

    def _string(self, handle: int) -> bytes:
        if self._call("get_string", handle):
            raise Stopped("memory")
        pointer = self._call("qjs_last_ptr")
        data = bytes(self._memory.read(self._store, pointer, pointer + self._call("qjs_last_len")))
        self._call("qjs_result_free")
        return data

    def print(self, argv: int) -> int:
        with suppress(Stopped):
            self._on_print(self._string(self._handle_at(argv)))
        return self._call("new_undefined")


def _link(engine: wasmtime.Engine, module: wasmtime.Module) -> wasmtime.Linker:
    """The guest gets a clock and a way to print. Every other import is refused, so it has no WASI to speak of."""

    def interrupt() -> int:
        if _running.instance.cancelled:
            raise InterruptedError
        return 0

    def answer(pointer: int, data: bytes) -> int:
        _running.instance.write(pointer, data)
        return 0

    provided: dict[str | None, Callable[..., int | None]] = {
        "host_interrupt": interrupt,
        "host_call": lambda _name, _length, _this, _count, argv: _running.instance.print(argv),
        "host_module_normalize": lambda *_: 0,
        "host_module_load": lambda *_: 0,
        "clock_time_get": lambda _id, _precision, out: answer(out, struct.pack("<q", _nanoseconds())),
        "random_get": lambda out, length: answer(out, bytes(length)),
        "environ_sizes_get": lambda count, size: answer(count, bytes(4)) + answer(size, bytes(4)),
        "proc_exit": lambda _status: None,
    }
    linker = wasmtime.Linker(engine)
    for needed in module.imports:
        assert isinstance(needed.type, wasmtime.FuncType)
        function = provided.get(needed.name, lambda *_: _NOT_SUPPORTED)
        linker.define_func(needed.module, needed.name or "", needed.type, function)
    return linker


def _nanoseconds() -> int:
    return int(_running.instance.now * 1000) * 1_000_000


def _compile(engine: wasmtime.Engine, wasm: bytes, cache: Path | None) -> wasmtime.Module:
    """A cached file is a digest, then machine code that wasmtime refuses if it was made by another version."""
    if cache is None:
        return wasmtime.Module(engine, wasm)
    path = cache / f"v1-{hashlib.sha256(wasm).hexdigest()[:16]}.cwasm"
    with suppress(OSError, wasmtime.WasmtimeError):
        saved = path.read_bytes()
        if hashlib.sha256(saved[32:]).digest() == saved[:32]:
            return wasmtime.Module.deserialize(engine, saved[32:])
    module = wasmtime.Module(engine, wasm)
    code, scratch = module.serialize(), path.with_suffix(f".{os.getpid()}")
    with suppress(OSError):
        scratch.write_bytes(hashlib.sha256(code).digest() + code)
        scratch.replace(path)
    return module
