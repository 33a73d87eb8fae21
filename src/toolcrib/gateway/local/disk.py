"""Saving and putting back the files of a server that shares our disk."""

import asyncio
import contextlib
import hashlib
import os
import socket
import stat
import subprocess
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

from toolcrib.environment import Environment
from toolcrib.gateway.local.folders import Folders, is_within
from toolcrib.rules import Pack
from toolcrib.text import shorten
from toolcrib.undo import NotUndoable
from toolcrib.undo.disk import Node

MAX_BYTES = 20 * 1024 * 1024
MAX_ENTRIES = 10_000
_GIT_SECONDS = 60

Hold = Callable[[Sequence[str]], Awaitable[None]]
"""Keeps other calls from these paths, and from all above and beneath them, until this call has ended."""


@dataclass(frozen=True, slots=True)
class LocalDisk:
    folders: Folders
    pack: Pack | None
    environment: Environment
    hold: Hold

    @property
    def machine(self) -> str:
        return socket.gethostname()

    def places(self, spelt: str) -> list[str]:
        if "\0" in spelt or not _is_text(spelt):
            raise NotUndoable("its path is not one that a file can have")
        return self.folders.places(spelt, self.folders.starts(spelt, self.pack))

    def within_folders(self, path: str) -> bool:
        return any(is_within(os.path.normpath(path), folder) for folder in self.folders.allowed)

    def kind_of(self, path: str) -> str:
        return "absent" if not os.path.lexists(path) else "folder" if os.path.isdir(path) else "file"

    def first_missing(self, path: str) -> str:
        while not os.path.lexists(parent := os.path.dirname(path)) and parent != path:
            path = parent
        return path

    async def look(self, paths: Sequence[str]) -> list[Node]:
        await self.hold(paths)
        try:
            return await asyncio.to_thread(_look, paths)
        except OSError as error:
            raise NotUndoable(f"{error.filename} cannot be read: {error.strerror}") from None

    async def put(self, nodes: Sequence[Node]) -> None:
        try:
            await asyncio.to_thread(_put, nodes)
        except OSError as error:
            raise NotUndoable(f"{error.filename2 or error.filename} cannot be put back: {error.strerror}") from None

    async def git(self, folder: str, *words: str, given: str = "", may_fail: bool = False) -> str:
        await self.hold([folder])
        inherited = {name: value for name, value in self.environment.variables.items() if not name.startswith("GIT_")}
        # `config` must show the real setting; any other command might run it.
        quiet = () if words[0] == "config" else ("-c", "core.fsmonitor=false")
        try:
            done = await asyncio.to_thread(
                subprocess.run,
                ["git", "-C", folder, *quiet, *words],
                input=given.encode(errors="surrogateescape"),
                capture_output=True,
                timeout=_GIT_SECONDS,
                env={**inherited, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"},
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise NotUndoable(f"git could not be run: {error}") from None
        if done.returncode and not may_fail:
            raise NotUndoable(f"git failed: {shorten(done.stderr.decode(errors='replace').strip(), 300)}")
        text = "" if done.returncode else done.stdout.decode(errors="replace")
        if "-z" in words and "\ufffd" in text:
            raise NotUndoable("a file in the repository has a name that is not UTF-8")
        return text


def _look(paths: Sequence[str]) -> list[Node]:
    found: dict[str, os.stat_result] = {}
    size = 0
    for root in paths:
        if os.path.realpath(parent := os.path.dirname(root)) != parent:
            raise NotUndoable(f"{parent} has become a link, and now leads elsewhere")
        for path, status in _entries(root):
            found[path] = status
            size += status.st_size if stat.S_ISREG(status.st_mode) else 0
            if size > MAX_BYTES or len(found) > MAX_ENTRIES:
                limit = f"{MAX_BYTES >> 20} MB and {MAX_ENTRIES:,} files"
                raise NotUndoable(f"{root} is over the limit of {limit} that is saved for one call")
    return [_node(path, found[path]) for path in sorted(found)]


def _entries(root: str) -> Iterator[tuple[str, os.stat_result]]:
    waiting = [root]
    while waiting:
        path = waiting.pop()
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            yield path, (status := os.lstat(path))
            if stat.S_ISDIR(status.st_mode):
                waiting += (os.path.join(path, name) for name in os.listdir(path))


def _node(path: str, status: os.stat_result) -> Node:
    mode, stamp = stat.S_IMODE(status.st_mode), f"{status.st_ino}:{status.st_ctime_ns}"
    if not _is_text(path):
        raise NotUndoable(f"a name in {os.path.dirname(path)!r} is not UTF-8")
    if stat.S_ISDIR(status.st_mode):
        return Node(path, "folder", mode, stamp=stamp)
    if stat.S_ISLNK(status.st_mode):
        return Node(path, "link", digest=os.readlink(path), stamp=stamp)
    if not stat.S_ISREG(status.st_mode):
        raise NotUndoable(f"{path} is a device, pipe or socket")
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    digest = hashlib.sha256(data).hexdigest()
    with contextlib.suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return Node(path, "file", mode, digest, text=data.decode(), stamp=stamp)
    return Node(path, "file", mode, digest, data=data, stamp=stamp)


def _put(nodes: Sequence[Node]) -> None:
    """All that is needed is written before anything is removed, so a full disk loses nothing."""
    ordered = sorted(nodes, key=lambda node: node.path)
    contents = {node.path: _contents(node) for node in ordered if node.kind == "file"}
    gone = [node.path for node in reversed(ordered) if node.kind == "absent"]
    for node in (each for each in ordered if each.kind != "absent"):
        is_folder = os.path.isdir(node.path) and not os.path.islink(node.path)
        if os.path.lexists(node.path) and (node.kind == "link" or is_folder != (node.kind == "folder")):
            for path in [*(each for each in gone if is_within(each, node.path)), node.path]:
                _remove(path)
            gone = [each for each in gone if not is_within(each, node.path)]
        os.makedirs(node.path if node.kind == "folder" else os.path.dirname(node.path), exist_ok=True)
        if node.kind == "link":
            os.symlink(str(node.digest), node.path)
        elif node.kind == "file":
            _replace(node.path, contents[node.path], node.mode or 0)
    for path in gone:
        _remove(path)
    for node in reversed(ordered):
        if node.kind == "folder":
            os.chmod(node.path, node.mode or 0)


def _contents(node: Node) -> bytes:
    data = node.data if node.data is not None else (node.text or "").encode()
    if hashlib.sha256(data).hexdigest() != node.digest:
        raise NotUndoable(f"the saved copy of {node.path} is no longer whole")
    return data


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)


def _replace(path: str, data: bytes, mode: int) -> None:
    """Unlike `write_atomically`, this replaces a link itself, and sets the mode before the file appears."""
    folder = os.path.dirname(path)
    descriptor, scratch = tempfile.mkstemp(dir=folder, prefix=".toolcrib-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError, AttributeError):  # Only root can keep another's ownership.
            owner = os.lstat(path if os.path.lexists(path) else folder)
            os.chown(scratch, owner.st_uid, owner.st_gid)
        os.chmod(scratch, mode)
        os.replace(scratch, path)
    except BaseException:
        os.unlink(scratch)
        raise


def _is_text(path: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in path)
