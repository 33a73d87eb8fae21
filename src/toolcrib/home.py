"""Where config and state live, and how files are written there."""

import os
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from toolcrib.errors import InputError
from toolcrib.folders import home_folders
from toolcrib.text import decode

_PIECE_BYTES = 1024 * 1024
"""Asked for all that a limit allows at once, `read` would reserve that much for the smallest file."""


@dataclass(frozen=True, slots=True)
class Home:
    config_dir: Path
    state_dir: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> Self:
        path = Path(folder).expanduser().absolute()
        return cls(path, path)

    @classmethod
    def find(cls) -> Self:
        return cls(*map(Path, home_folders()))

    @property
    def config_file(self) -> Path:
        return self.config_dir / "toolcrib.toml"

    def state(self, *parts: str) -> Path:
        """A private folder under the state folder, created if need be."""
        path = self.state_dir
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for part in parts:
                path /= part
                path.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot create {path}: {error.strerror}. Set TOOLCRIB_HOME to a folder that you can write to."
            ) from None
        return path


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file whole or not at all. A new file is private; an old one keeps its mode, and a link its target."""
    target = path.resolve()
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, scratch = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                os.chmod(scratch, target.stat().st_mode & 0o777)
            os.replace(scratch, target)
        except BaseException:
            os.unlink(scratch)
            raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check the path and its permissions.") from None


def read_text(path: Path, *, limit: int) -> str:
    """Read a person's text file of at most `limit` bytes, in whichever Unicode encoding it was saved."""
    try:
        with path.open("rb") as file:
            data = b"".join(islice(iter(lambda: file.read(_PIECE_BYTES), b""), limit // _PIECE_BYTES + 1))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes. Check that it is the right file.")
    return decode(data, str(path))


def cache_folder(name: str) -> Path:
    """A private folder for things that can be made again."""
    if not (root := os.environ.get("TOOLCRIB_CACHE")):
        if home := os.environ.get("TOOLCRIB_HOME"):
            return Home.at(home).state("cache", name)
        import platformdirs

        root = platformdirs.user_cache_dir("toolcrib", appauthor=False)
    return Home.at(root).state(name)
