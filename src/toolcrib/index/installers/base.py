"""What the installers share: running the user's own tools, and checking what they fetched."""

import asyncio
import base64
import contextlib
import hashlib
import os
import re
import shutil
import signal
import sys
import tarfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from toolcrib.index.entry import Entry
from toolcrib.index.errors import InstallError, MismatchError

STEP_SECONDS = 600
_MAX_MANIFEST = 1024 * 1024
_LINES_SHOWN = 12
_PROGRAM_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,213}")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")


@dataclass(frozen=True, slots=True)
class Program:
    """An installed server."""

    name: str
    command: tuple[str, ...]
    integrity: str | None = None
    """The digest of the archive, where that archive is the same on every platform."""


async def run(program: str, *args: str | Path, cwd: Path, doing: str, env: Mapping[str, str] | None = None) -> str:
    """Run a program with no shell and no input, and give its output. `doing` completes "Could not ..."."""
    if (path := shutil.which(program)) is None:
        raise InstallError(f"Could not {doing}: {program} is not on PATH. Install it and try again.")
    process = await asyncio.create_subprocess_exec(
        path,
        *args,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        output, errors = await asyncio.wait_for(process.communicate(), STEP_SECONDS)
    except TimeoutError:
        raise InstallError(f"Could not {doing} within {STEP_SECONDS} seconds. Check the network.") from None
    finally:
        await _stop(process)
    if process.returncode:
        lines = (errors or output).decode(errors="replace").strip().splitlines()[-_LINES_SHOWN:]
        said = _URL_CREDENTIALS.sub("", "\n".join(f"  {line[:500]}" for line in lines))
        raise InstallError(f"Could not {doing}:\n{said}")
    return output.decode(errors="replace").strip()


async def _stop(process: asyncio.subprocess.Process) -> None:
    """End an unfinished step with its children, which would go on writing to a folder that is being removed."""
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


def spell_integrity(algorithm: str, digest: bytes) -> str:
    return f"{algorithm}-{base64.b64encode(digest).decode()}"


def integrity_of(archive: Path, algorithm: str) -> str:
    with archive.open("rb") as file:
        return spell_integrity(algorithm, hashlib.file_digest(file, algorithm).digest())


def check_integrity(entry: Entry, archive: Path) -> None:
    for allowed in (pin.split() for pin in entry.pins):
        found = integrity_of(archive, allowed[0].partition("-")[0])
        if found not in allowed:
            raise MismatchError(
                f"The integrity of {entry.release} is {found}, and its entry pins {' or '.join(allowed)}."
                " Nothing was installed. Tell whoever keeps the entry."
            )


def mismatch(entry: Entry, name: object, version: object) -> MismatchError:
    return MismatchError(
        f"The entry names {entry.release}, but the package calls itself {name}@{version}."
        " Nothing was installed. Tell whoever keeps the entry."
    )


def choose_program(entry: Entry, offered: Collection[str]) -> str:
    """The command that the entry names; else the only one, or the one named as the package is."""
    offered = [name for name in offered if _PROGRAM_NAME.fullmatch(name)]
    named = entry.extra.get("program")
    if named is None and len(offered) == 1:
        return next(iter(offered))
    for name in [named] if named else [entry.name.rpartition("/")[2], entry.id]:
        if name in offered:
            return name
    if not offered:
        raise InstallError(f"{entry.release} has no command to start, so it is not an MCP server that can be added.")
    raise InstallError(
        f"{entry.release} has the commands {', '.join(sorted(offered))}."
        " Its entry must name the one that starts the server, as `toolcrib.program`."
    )


def top_file(archive: Path, name: str) -> bytes | None:
    """A small file in the top folder of a tar archive."""
    with tarfile.open(archive) as members:
        for member in members:
            is_it = member.isfile() and member.name.partition("/")[2] == name and member.size <= _MAX_MANIFEST
            if is_it and (file := members.extractfile(member)):
                return file.read()
    return None
