"""Putting an exact release into a folder of its own, without running any of it."""

import tarfile
import zipfile
from pathlib import Path

from toolcrib.index.entry import Entry
from toolcrib.index.errors import InstallError
from toolcrib.index.installers import git, npm, python
from toolcrib.index.installers.base import Program

_INSTALLERS = {"npm": npm.install_release, "pypi": python.install_release, "git": git.install_release}


async def install(entry: Entry, folder: Path) -> Program | None:
    """Install into an empty folder, and check name, version and integrity. A remote server needs no program."""
    if entry.kind == "remote":
        return None
    try:
        return await _INSTALLERS[entry.kind](entry, folder)
    except (OSError, ValueError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise InstallError(f"Could not install {entry.release}: {error}") from None
