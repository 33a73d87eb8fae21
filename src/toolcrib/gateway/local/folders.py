"""Where one local server works, and which real paths a path in its arguments may mean."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self
from urllib.parse import unquote

from toolcrib.config import local
from toolcrib.config.model import ConnectorConfig
from toolcrib.rules import Pack


@dataclass(frozen=True, slots=True)
class Folders:
    """All are real paths."""

    home: str
    working: str
    launched_with: tuple[str, ...]
    roots: tuple[str, ...]
    """The client's, which a server may take in place of those that it was launched with."""
    allowed: tuple[str, ...]
    """Where its writes may run unasked."""

    @classmethod
    def of(cls, config: ConnectorConfig, earlier: "Folders | None" = None) -> Self:
        environment = config.environment
        home = os.path.realpath(config.env.get("HOME") or environment.user_home)
        working, launched_with = os.path.realpath(local.working_folder(config)), _real(local.launch_folders(config))
        if config.folders is not None:
            allowed = _real(environment.locate(folder, config.directory) for folder in config.folders)
        else:
            by_chance = is_within(os.path.realpath(environment.user_home), working) or working == os.sep
            allowed = launched_with if by_chance else (*launched_with, working)
        offered = environment.roots if config.command and config.roots else None
        roots = _real(path for root in offered or () if (path := root.path) and os.path.isdir(path))
        # A server that is told of no roots may keep the ones that it had.
        return cls(home, working, launched_with, roots or (earlier.roots if earlier else ()), allowed)

    def starts(self, spelt: str, pack: Pack | None) -> tuple[str, ...]:
        """The folders that a relative path may start from."""
        relative_to = pack.relative_to if pack else None
        if relative_to == "cwd":
            return (self.working,)
        if relative_to is None:
            return (self.working, *self.launched_with, *self.roots)
        each = None if ".." in spelt else 1  # A path that leaves the first folder may be tried from the next.
        return (*self.launched_with[:each], *self.roots[:each]) or (self.working,)

    def expanded(self, spelt: str) -> str:
        if spelt[:5].lower() == "file:":
            return unquote(re.sub(r"^file:(//[^/]*)?(/(?=\w:))?", "", spelt, flags=re.IGNORECASE)).replace("\0", "")
        if home := re.match(r"(~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=$|[/\\])", spelt):
            return self.home + spelt[home.end() :]
        return os.path.expanduser(spelt) if spelt.startswith("~") else spelt

    def places(self, spelt: str, starts: Sequence[str]) -> list[str]:
        """Servers differ on whether `..` comes before or after a link, and on whether they follow a last link."""
        found = []
        for joined in dict.fromkeys(os.path.join(start, self.expanded(spelt)) for start in starts):
            plain = os.path.normpath(joined)
            for path in dict.fromkeys((plain, joined, _as_stored(plain))):
                found.append(os.path.realpath(path))
                if os.path.islink(path):
                    found.append(os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)))
        return list(dict.fromkeys(found))


def is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def _real(paths: Iterable[str | PurePath]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(os.path.realpath, paths)))


def _as_stored(path: str) -> str:
    """A server may take `é` for the `e` and accent in the name of a file that exists."""
    if path.isascii() or os.path.lexists(path):
        return path
    stored, *names = PurePath(path).parts
    for name in names:
        if not name.isascii() and not os.path.lexists(os.path.join(stored, name)) and os.access(stored, os.R_OK):
            wanted, present = unicodedata.normalize("NFC", name), os.listdir(stored) if os.path.isdir(stored) else []
            name = next((each for each in present if unicodedata.normalize("NFC", each) == wanted), name)
        stored = os.path.join(stored, name)
    return stored
