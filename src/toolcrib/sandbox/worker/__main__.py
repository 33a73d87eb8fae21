"""`python -m worker serve|compile ENGINE WASM CACHE`. Either ends when its input closes, as when the gateway dies."""

import os
import sys
import threading
from importlib import import_module
from pathlib import Path

from . import compiled, runs


def _leave_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main(action: str, engine: str, wasm: str, cache: str) -> None:
    kind = import_module(f"{__package__}.{engine}").Engine
    code = compiled.Cache(kind.FORMAT, Path(wasm), Path(cache) if cache else None)
    if action == "compile":
        threading.Thread(target=_leave_with_parent, daemon=True).start()
        if code.read() is None:
            print("compiling", flush=True)
            code.fill()
    else:
        compile_command = [*sys.orig_argv[: -len(sys.argv) + 1], "compile", engine, wasm, cache]
        runs.Worker(lambda: kind(code.engine, code.load(compile_command))).serve()
    os._exit(0)  # No busy thread is waited for.


threading.stack_size(compiled.THREAD_STACK)
main(*sys.argv[1:])
