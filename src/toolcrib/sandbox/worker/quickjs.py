"""QuickJS under wasmtime. Each run has its own instance, with its own memory and clock.

This drives the WebAssembly build that quickjs-rs ships, since that package's own host offers no cap on total memory,
no way to stop a long built-in, and no control of the clock.
"""

import ctypes
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import wasmtime
from wasmtime import _ffi as ffi
from wasmtime._func import enter_wasm

from . import urls
from .runs import Stopped, current

_RUNTIME_FOLDER = Path(__file__).parent.with_name("javascript")
_WEB = ("interfaces", "url", "encoding", "clone", "random", "locale", "numbers", "dates", "collation")
_RUNTIME = (*(f"web/{name}.js" for name in _WEB), "values.js", "stand_ins.js", "runtime.js")
_PAGE = 1 << 16
_NOT_SUPPORTED = 58  # In WASI's numbering.
_HOST_FUNCTIONS: dict[bytes, Callable[[bytes], bytes | None]] = {
    b"print": lambda lines: current.run.print(lines + b"\n"),
    b"end": lambda report: current.run.end(report),
    b"url": urls.answer,
}
"""Each is a global of the runtime, with `$` before its name, takes one string and may give one."""


class Engine:
    FORMAT = wasmtime.Module

    def __init__(self, engine: wasmtime.Engine, module: wasmtime.Module) -> None:
        self.engine, self.module = engine, module
        self.linker = _link(engine, module)
        self.result_counts = {
            each.name: len(each.type.results) for each in module.exports if isinstance(each.type, wasmtime.FuncType)
        }
        runtime = "\n".join((_RUNTIME_FOLDER / name).read_text("utf-8") for name in _RUNTIME)
        # Copying the memory of a booted instance is much quicker than booting again.
        with wasmtime.Store(engine) as store:
            store.set_epoch_deadline(1)
            self.image, self.handles = Instance(self, store).boot(f"(() => {{{runtime}}})()")

    def instance(self, store: wasmtime.Store) -> "Instance":
        instance = Instance(self, store)
        instance.restore(self.image)
        return instance


class Instance:
    def __init__(self, engine: Engine, store: wasmtime.Store) -> None:
        current.instance = self
        self.base_memory = 0
        self.now = 0.0
        self._engine = engine
        self._store = store
        self._exports: Any = engine.linker.instantiate(store, engine.module).exports(store)
        self._memory = cast(wasmtime.Memory, self._exports["memory"])

    def boot(self, runtime: str) -> tuple[bytearray, dict[str, int]]:
        slots = self._call("qjs_alloc", 8)
        for name in _HOST_FUNCTIONS:
            self._call("set_prop", self._call("global_object"), *self._put(b"$" + name), self._function(name))
        if self._call("eval_code", *self._put(runtime.encode()), slots):
            raise RuntimeError("The JavaScript runtime failed to load.")
        handles = {"step": self._handle_at(slots), "nothing": self._call("new_undefined"), "slots": slots}
        return self._memory.read(self._store), handles

    def restore(self, image: bytearray) -> None:
        self._memory.grow(self._store, (len(image) - self._memory.data_len(self._store)) // _PAGE)
        self._memory.write(self._store, image, 0)
        self.base_memory = len(image)

    def run(self, message: bytes) -> None:
        while True:
            self.now = current.run.now
            message = current.run.exchange(self._step(message))

    def _step(self, message: bytes) -> bytes:
        """Hand the runtime a message, run until nothing is left to do, and return its report."""
        text = self._new_string(message)
        self._call("free_value", self._call_runtime(text))
        self._call("free_value", text)
        while self._call("execute_pending_jobs") > 0:
            pass
        report = self._call_runtime(self._engine.handles["nothing"])
        data = self._string(report)
        self._call("free_value", report)
        return data

    def _call(self, name: str, *args: int) -> int:
        """Every export takes and gives i32. Calling a `Func` looks that up anew, which takes most of its time."""
        values = (ffi.wasmtime_val_t * (len(args) + 1))()  # Zeroed, which marks each as an i32. The last is the result.
        for position, argument in enumerate(args):
            values[position].of.i32 = argument
        function, results = ctypes.byref(self._exports[name]._func), self._engine.result_counts[name]
        with enter_wasm(self._store) as trap:
            context, result = self._store._context(), ctypes.byref(values[-1])
            if error := ffi.wasmtime_func_call(context, function, values, len(args), result, results, trap):
                raise wasmtime.WasmtimeError._from_ptr(error)
        return int(values[-1].of.i32)

    def _call_runtime(self, argument: int) -> int:
        handles = self._engine.handles
        slots = handles["slots"]
        self.write(slots, struct.pack("<i", argument))
        if not argument or self._call("call_function", handles["step"], handles["nothing"], slots, 1, slots + 4):
            raise Stopped("memory")  # The runtime catches everything else.
        return self._handle_at(slots + 4)

    def _function(self, name: bytes) -> int:
        return self._call("new_function", *self._put(name))

    def _new_string(self, data: bytes) -> int:
        pointer, length = self._put(data)
        text = self._call("new_string", pointer, length)
        self._call("qjs_free", pointer, length)
        return text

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

    def call_host(self, name: int, length: int, argv: int) -> int:
        with suppress(Stopped):
            function = _HOST_FUNCTIONS[bytes(self._memory.read(self._store, name, name + length))]
            if (answer := function(self._string(self._handle_at(argv)))) is not None:
                return self._new_string(answer)
        return self._call("new_undefined")


def _link(engine: wasmtime.Engine, module: wasmtime.Module) -> wasmtime.Linker:
    """The guest gets a clock and the host functions. Every other import is refused, so it has no WASI to speak of."""

    def answer(pointer: int, data: bytes) -> int:
        current.instance.write(pointer, data)
        return 0

    provided: dict[str | None, Callable[..., int | None]] = {
        "host_interrupt": lambda: 0,
        "host_call": lambda name, length, _this, _count, argv: current.instance.call_host(name, length, argv),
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
    return int(current.instance.now * 1000) * 1_000_000
