"""An engine's WebAssembly, compiled for this machine once and kept in a private folder."""

import os
import sys
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import wasmtime

THREAD_STACK = 16 << 20
_WASM_STACK = 8 << 20
_KEPT_SECONDS = 30 * 86_400


class Cache:
    """A file's name holds the checksum of its content, since damaged machine code would be run as it is."""

    def __init__(self, kind: Any, wasm: Path, folder: Path | None) -> None:
        config = wasmtime.Config()
        config.epoch_interruption = True
        config.max_wasm_stack = _WASM_STACK
        wasmtime._ffi.wasmtime_config_async_stack_size_set(config.ptr(), THREAD_STACK)  # Unused, but must be larger.
        self.engine = wasmtime.Engine(config)
        self._kind, self._wasm, self._folder = kind, wasm, folder
        release = next(Path(wasmtime.__file__).parent.parent.glob("wasmtime-*"), Path("wasmtime")).stem
        self._key = f"v2-{wasm.stem}-{wasm.stat().st_size}-{release}-{sys.platform}-{wasmtime._ffi.machine}"

    def load(self, compile_command: Sequence[str]) -> Any:
        """Compiling takes far more memory than running, so another process does it where the result can be kept."""
        if (code := self.read()) is None and self._folder:
            import subprocess

            quiet = subprocess.DEVNULL
            with subprocess.Popen(compile_command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as compiler:
                compiler.wait()
            code = self.read()
        return code or self._compile()

    def fill(self) -> None:
        """Of several processes that start together, one compiles and the others wait for it."""
        from filelock import FileLock

        assert self._folder
        with FileLock(self._folder / "compiling.lock"):
            if self.read() is not None:
                return
            code, scratch = self._compile().serialize(), self._folder / "compiling.part"
            for old in self._folder.glob("*.cwasm"):
                with suppress(OSError):
                    if old.name.startswith(self._key) or old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                        old.unlink()
            scratch.write_bytes(code)
            os.replace(scratch, self._folder / f"{self._key}-{zlib.crc32(code):08x}.cwasm")

    def _compile(self) -> Any:
        return self._kind(self.engine, self._wasm.read_bytes())

    def read(self) -> Any:
        for path in self._folder.glob(f"{self._key}-*.cwasm") if self._folder else ():
            with suppress(OSError, wasmtime.WasmtimeError):
                if path.stem.endswith(_checksum(path)):
                    try:
                        return self._kind.deserialize_file(self.engine, str(path))
                    except wasmtime.WasmtimeError:  # As on a volume that is mounted `noexec`.
                        return self._kind.deserialize(self.engine, path.read_bytes())
        return None


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while piece := file.read(1 << 18):
            checksum = zlib.crc32(piece, checksum)
    return f"{checksum:08x}"
