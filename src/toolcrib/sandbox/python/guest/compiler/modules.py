"""Which modules and members a script may use. What would need files, a network, processes or threads is refused."""

import importlib
from types import ModuleType
from typing import Any

OUTSIDE = frozenset(
    """
    asyncio.create_subprocess_exec asyncio.create_subprocess_shell asyncio.open_connection asyncio.start_server
    asyncio.subprocess builtins.open codecs.open fileinput ftplib getpass glob http.client http.server imaplib io.open
    mailbox os.path.exists os.path.getmtime os.path.getsize os.path.isdir os.path.isfile os.path.islink poplib pty
    select selectors shelve shutil smtplib socket socketserver ssl subprocess tempfile urllib.request webbrowser
    """.split()  # noqa: SIM905
)
THREADS = frozenset({"threading", "_thread", "concurrent", "multiprocessing"})
_IN_OS = frozenset(
    "path sep linesep pathsep extsep altsep curdir pardir fspath fsencode fsdecode PathLike urandom error".split()  # noqa: SIM905
) | {"SEEK_SET", "SEEK_CUR", "SEEK_END"}

MISSING: Any = object()


def reaches_outside(path: str) -> bool:
    parts = path.split(".")
    if parts[0] == "os" and len(parts) > 1 and parts[1] not in _IN_OS:
        return True
    return any(".".join(parts[:length]) in OUTSIDE for length in (1, 2, 3))


def find(path: str) -> Any:
    """A module or its member, or `MISSING`."""
    parent, _, name = path.rpartition(".")
    if reaches_outside(path) or path in THREADS:
        return MISSING
    if parent:
        if (owner := find(parent)) is MISSING:
            return MISSING
        if hasattr(owner, name) or not isinstance(owner, ModuleType):
            return getattr(owner, name, MISSING)
    try:
        return importlib.import_module(path)
    except (ImportError, ValueError):
        return MISSING


def exported(path: str) -> list[str]:
    if (module := find(path)) is MISSING:
        return []
    return list(getattr(module, "__all__", None) or (name for name in dir(module) if not name.startswith("_")))
