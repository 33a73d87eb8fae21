"""The daemons' private folder, and the socket that each installation has there."""

import contextlib
import os
import socket
import stat
import struct
import sys
import zlib
from collections.abc import Iterator

import toolcrib
from toolcrib.folders import home_folders

_LONGEST_ADDRESS = 100
"""Bytes. The systems' own limits are 104 and 108."""


class Unavailable(Exception):
    """Why the daemon cannot be used, as a clause."""


def folder() -> str:
    return os.path.join(home_folders()[1], "daemon")


def log_file() -> str:
    return os.path.join(folder(), "daemon.log")


def sockets() -> list[str]:
    """Of every installation, alive or not."""
    try:
        return sorted(entry.path for entry in os.scandir(folder()) if entry.name.endswith(".sock"))
    except OSError:
        return []


def own_socket() -> str:
    """Its name changes with the installed code, so two versions never meet, even under one version number."""
    package = os.path.dirname(os.path.abspath(toolcrib.__file__))
    facts = [toolcrib.__version__, sys.prefix, package, _last_change(package)]
    with contextlib.suppress(OSError):  # Paths mean something else in a container, or on another host with this home.
        facts += [os.readlink("/proc/self/ns/mnt"), os.uname().nodename]
    return os.path.join(folder(), f"{toolcrib.__version__}-{zlib.crc32(ascii(facts).encode()):08x}.sock")


def _last_change(path: str) -> int:
    entries = (entry for entry in os.scandir(path) if entry.name != "__pycache__")
    changes = (
        _last_change(entry.path) if entry.is_dir() else entry.stat().st_mtime_ns
        for entry in entries
        if entry.is_dir() or entry.name.endswith(".py")
    )
    return max(changes, default=0)


def make_folder() -> None:
    os.makedirs(os.path.dirname(path := folder()), mode=0o700, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.mkdir(path, mode=0o700)
    require_private(path)


def require_private(path: str) -> None:
    status = os.lstat(path)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise Unavailable(f"{path} is not a folder that only you can open (mode 700)")


def require_same_user(peer: socket.socket) -> None:
    """Where the system tells. Elsewhere the folder's mode is the only guard."""
    if sys.platform == "linux":
        _, user, _ = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if user != os.getuid():
            raise Unavailable("the other end of its socket is another user's")


def daemon_pid(peer: socket.socket, path: str) -> int | None:
    """Of the daemon at the other end, without its help. None where the system does not tell."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            pid, _, _ = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            with open(f"/proc/{pid}/cmdline", "rb") as command:  # While it starts, the pid is still its front's.
                return pid if os.fsencode(path) in command.read().split(b"\0") else None
    return None


@contextlib.contextmanager
def address(path: str) -> Iterator[str]:
    """What to bind or connect to. A path that is too long is reached from its folder, so no other thread may run."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield path
        return
    with contextlib.chdir(os.path.dirname(path)):
        yield os.path.basename(path)
