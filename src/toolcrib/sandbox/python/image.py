"""The sandbox's image: CPython and `guest/` as one WebAssembly component, the same for every platform.

The package's build hook makes it, and loads this file by its path, so it imports nothing of toolcrib.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

TOOLS = ("componentize_py", "tzdata", "wasmtime")
"""What building needs."""

_FOLDER = Path(__file__).parent

# The order of a set of strings depends on the hash seed, which CPython draws as it starts, and so once for each build.
# A paused run must outlive an upgrade, but componentize-py passes no environment on. It does link every extension
# module that it finds, so this one sets PYTHONHASHSEED=0 from a constructor, which runs before the interpreter starts.
_FIXED_HASH_SEED = r"""
(module
  (@dylink.0 (mem-info (memory 32 0)) (needed "libc.so"))
  (import "env" "memory" (memory 0))
  (import "env" "__memory_base" (global $base i32))
  (import "env" "setenv" (func $setenv (param i32 i32 i32) (result i32)))
  (data (global.get $base) "0\00PYTHONHASHSEED\00")
  (func (export "__wasm_call_ctors")
    (drop (call $setenv (i32.add (global.get $base) (i32.const 2)) (global.get $base) (i32.const 1)))))
"""


def _sources() -> list[Path]:
    return sorted([*_FOLDER.glob("guest/**/*.py"), _FOLDER / "guest" / "world.wit"], key=Path.as_posix)


def path() -> Path:
    """Named after its sources, so that a checkout never runs an image that was made from others."""
    digest = hashlib.sha256()
    for source in (Path(__file__), *_sources()):
        digest.update(source.read_bytes())
    return _FOLDER / f"cpython-{digest.hexdigest()[:16]}.wasm"


def build() -> Path:
    """Make the image if it is not there, and remove those of other sources."""
    target = path()
    if target.exists():
        return target
    import wasmtime

    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, "stage")
        shutil.copytree(_FOLDER / "guest", stage / "guest", ignore=shutil.ignore_patterns("__pycache__"))
        _copy_zones(stage / "zones")
        (stage / "seed.cpython-314-wasm32-wasi.so").write_bytes(wasmtime.wat2wasm(_FIXED_HASH_SEED))
        # componentize-py also searches the active environment for modules, so it is shown an empty one.
        Path(scratch, "empty", "site-packages").mkdir(parents=True)
        made = subprocess.run(
            [
                *(sys.executable, "-c", "import componentize_py; componentize_py.script()"),
                *("--quiet", "--wit-path", stage / "guest" / "world.wit", "--world", "sandbox", "componentize"),
                *("guest.app", "--python-path", stage, "--output", Path(scratch, "image.wasm")),
            ],
            env=os.environ | {"VIRTUAL_ENV": str(Path(scratch, "empty"))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if made.returncode:
            raise RuntimeError(f"componentize-py failed:\n{made.stderr.partition('Stack backtrace')[0]}")
        partial = shutil.move(Path(scratch, "image.wasm"), target.with_suffix(f".{os.getpid()}.part"))
        os.replace(partial, target)
    for stale in set(_FOLDER.glob("cpython-*.wasm")) - {target}:
        stale.unlink(missing_ok=True)
    return target


def _copy_zones(target: Path) -> None:
    spec = find_spec("tzdata")
    assert spec and spec.origin
    package = Path(spec.origin).parent
    for name in (package / "zones").read_text("ascii").split():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(package / "zoneinfo" / name, target / name)


if __name__ == "__main__":
    build()
