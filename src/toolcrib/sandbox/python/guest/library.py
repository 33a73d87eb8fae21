"""The standard library of a machine that has no files."""

import csv
import functools
import importlib
import io
import marshal
import os
import socket
import sqlite3
import sys
import typing
import uuid
import warnings
import zlib
import zoneinfo
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

WITHOUT_IMPORT = frozenset(
    """
    ast asyncio base64 binascii bisect calendar cmath codecs collections contextlib copy csv dataclasses datetime
    decimal difflib email enum fnmatch fractions functools gzip hashlib heapq hmac html io ipaddress itertools json
    logging math operator os pathlib posixpath pprint random re secrets shlex sqlite3 statistics string struct sys
    textwrap time tomllib traceback typing unicodedata urllib uuid xml zipfile zlib zoneinfo
    """.split()  # noqa: SIM905
)
_ALSO_LOADED = """
    _strptime email.message email.parser email.policy email.utils encodings.ascii encodings.cp437 encodings.latin_1
    encodings.utf_16 encodings.utf_8_sig html.parser urllib.parse xml.etree.ElementTree
""".split()  # noqa: SIM905
_LEFT_OUT = frozenset(
    """
    __phello__ _pyrepl antigravity config-3 ctypes curses dbm ensurepip idlelib multiprocessing pydoc_data
    site-packages tkinter turtle turtledemo venv wsgiref xmlrpc
    """.split()  # noqa: SIM905
)

_zones: dict[str, bytes] = {}


class _Stored:
    """Imports the modules that were not loaded at the build, from their compiled code."""

    def __init__(self, root: Path) -> None:
        self._modules: dict[str, tuple[bytes, bool]] = {}
        for path in _files(root):
            parts = path.relative_to(root).with_suffix("").parts
            is_package = parts[-1] == "__init__"
            name = ".".join(parts[:-1] if is_package else parts)
            if path.suffix == ".py" and name not in sys.modules and parts[-1] != "__main__":
                code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
                self._modules[name] = zlib.compress(marshal.dumps(code), 1), is_package

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        found = self._modules.get(name)
        return found and ModuleSpec(name, self, is_package=found[1])  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(marshal.loads(zlib.decompress(self._modules[module.__name__][0])), vars(module))


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.partition(".")[0] not in _LEFT_OUT and path.name != "__pycache__":
            yield from _files(path) if path.is_dir() else [path]


def install() -> None:
    for name in (*sorted(WITHOUT_IMPORT), *_ALSO_LOADED):
        importlib.import_module(name)
    _store_zones(Path(__file__).parent.with_name("zones"))
    sys.meta_path[-1] = _Stored(Path(typing.__file__).parent)  # In place of the finder that searches folders.
    sys.modules["typing_extensions"] = typing
    for category in (DeprecationWarning, FutureWarning, SyntaxWarning):
        warnings.simplefilter("ignore", category)
    warnings.filterwarnings("ignore", "coroutine .* was never awaited")
    socket.getfqdn = lambda name="": name or "localhost"  # For a message's id.
    uuid.getnode = lambda: 1 << 40
    sqlite3.connect = _connect
    csv.field_size_limit = _field_size_limit


def _store_zones(root: Path) -> None:
    def load(key: str) -> io.BytesIO:
        if key not in _zones:
            raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return io.BytesIO(_zones[key])

    _zones.update({str(path.relative_to(root)): path.read_bytes() for path in _files(root)})
    zoneinfo.reset_tzpath([])
    zoneinfo._common.load_tzdata = load  # type: ignore[assignment]
    zoneinfo.available_timezones = lambda: set(_zones)


@functools.wraps(sqlite3.connect)
def _connect(*args: Any, **kwargs: Any) -> Any:
    """This build of SQLite would put a large sort in a file, and draw the same numbers in every run."""
    connection = sqlite3.dbapi2.connect(*args, **kwargs)
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.create_function("random", 0, lambda: int.from_bytes(os.urandom(8), signed=True))
    connection.create_function("randomblob", 1, lambda length: os.urandom(max(1, int(length))))
    return connection


def _field_size_limit(new_limit: int | None = None, _original: Any = csv.field_size_limit) -> Any:
    """Scripts commonly pass `sys.maxsize`, which for them is that of a 64-bit machine."""
    return _original() if new_limit is None else _original(min(new_limit, sys.maxsize))
