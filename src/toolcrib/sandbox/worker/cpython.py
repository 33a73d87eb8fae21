"""CPython under wasmtime: the image that `python/image.py` builds.

Of WASI it gets the run's clock, the run's entropy, an empty environment and an empty list of folders. Every other
import traps.
"""

import ctypes
import random
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import wasmtime
from wasmtime import _ffi as ffi
from wasmtime import component

from .runs import Stopped, current, trap

_BASE_MEMORY = 30 << 20
_ENTROPY_TAG = 0x6D6F6E74


class Engine:
    FORMAT = component.Component

    def __init__(self, engine: wasmtime.Engine, image: component.Component) -> None:
        self.engine, self._image = engine, image
        self._linker = component.Linker(engine)
        self._linker.define_unknown_imports_as_traps(image)
        self._linker.allow_shadowing = True
        with self._linker.root() as root:
            for name, function in ((b"exchange", _exchange), (b"emit", _emit)):
                ffi.wasmtime_component_linker_instance_add_func(
                    root.ptr(), ctypes.create_string_buffer(name), len(name), function, None, _NO_FINALIZER
                )
            for interface in image.type.imports(engine):
                if functions := _WASI.get(interface.partition("@")[0]):
                    with root.add_instance(interface) as instance:
                        for member, answer in functions.items():
                            instance.add_func(member, answer)

    def instance(self, store: wasmtime.Store) -> "Instance":
        return Instance(store, self._linker.instantiate(store, self._image))


class Instance:
    base_memory = _BASE_MEMORY

    def __init__(self, store: wasmtime.Store, exports: component.Instance) -> None:
        self._store = store
        warm, self._run = (exports.get_func(store, name) for name in ("warm", "run"))
        current.exchange = lambda report: report
        self._call(warm, b"Any text.")

    def run(self, message: bytes) -> None:
        current.entropy, current.exchange = None, current.run.exchange
        self._call(self._run, message)

    def _call(self, function: Any, text: bytes) -> None:
        argument = ffi.wasmtime_component_val_t()
        _set_text(argument, text)
        error = ffi.wasmtime_component_func_call(function._func, self._store._context(), argument, 1, None, 0)
        ffi.wasmtime_component_val_delete(argument)
        if error:
            raise wasmtime.WasmtimeError._from_ptr(error)


def _wall_clock(_: Any) -> SimpleNamespace:
    seconds, fraction = divmod(current.run.now, 1)
    carry, microseconds = divmod(round(fraction * 1e6), 10**6)
    return SimpleNamespace(seconds=int(seconds) + carry, nanoseconds=microseconds * 1000)


def _entropy(_: Any, length: int) -> bytes:
    """A stream apart from that of `random.seed(seed)`. Paused runs depend on how it is derived."""
    if current.entropy is None:
        seed = abs(current.run.seed)
        words = max(1, -(-seed.bit_length() // 32))
        current.entropy = random.Random(seed | _ENTROPY_TAG << 32 * words)
    return bytes(current.entropy.randbytes(length))


_WASI: dict[str, dict[str, Callable[..., Any]]] = {
    "wasi:cli/environment": {"get-environment": lambda _: [], "get-arguments": lambda _: []},
    "wasi:filesystem/preopens": {"get-directories": lambda _: []},
    "wasi:clocks/wall-clock": {"now": _wall_clock},
    "wasi:clocks/monotonic-clock": {"now": lambda _: int(current.run.now * 1e9)},
    "wasi:random/random": {"get-random-bytes": _entropy},
}

# Every step passes through these two. wasmtime's Python layer would look their types up and decode their text each
# time, so they are given to its C interface.
_NO_FINALIZER = ctypes.CFUNCTYPE(None, ctypes.c_void_p)()
_Bytes = ctypes.POINTER(ffi.wasm_byte_t)


def _text(value: Any) -> bytes:
    string = value.of.string
    return ctypes.string_at(string.data, string.size)


def _set_text(value: Any, text: bytes) -> None:
    value.kind = ffi.WASMTIME_COMPONENT_STRING
    ffi.wasm_byte_vec_new(value.of.string, len(text), ctypes.cast(ctypes.c_char_p(text), _Bytes))


@ffi.wasmtime_component_func_callback_t  # type: ignore[untyped-decorator]
def _exchange(_data: Any, _context: Any, _type: Any, args: Any, _count: int, results: Any, _results: int) -> int:
    try:
        message = current.exchange(_text(args[0]))
    except (Stopped, OSError):
        return trap()
    _set_text(results[0], message)
    return 0


@ffi.wasmtime_component_func_callback_t  # type: ignore[untyped-decorator]
def _emit(_data: Any, _context: Any, _type: Any, args: Any, *_: Any) -> int:
    try:
        current.run.print(_text(args[0]))
    except OSError:
        return trap()
    return 0
