"""Where a client works. Only the doors take this from the process, so that one process can serve many clients."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

WORKSPACE_VARIABLE = "TOOLCRIB_WORKSPACE"


@dataclass(frozen=True, slots=True)
class Root:
    """A folder that the client works in."""

    uri: str
    name: str | None = None

    @property
    def path(self) -> Path | None:
        """None unless it is on this machine."""
        try:
            parts = urlsplit(self.uri)
        except ValueError:
            return None
        path = Path(unquote(parts.path).removeprefix("/" if os.name == "nt" else ""))
        return path if parts.scheme == "file" and parts.netloc in ("", "localhost") and path.is_absolute() else None


@dataclass(frozen=True, slots=True)
class Environment:
    directory: Path
    variables: Mapping[str, str] = field(repr=False)
    roots: tuple[Root, ...] | None = None
    """None if the client does not tell them."""

    @classmethod
    def current(cls) -> Self:
        return cls(Path.cwd(), os.environ)

    @property
    def user_home(self) -> Path:
        return Path(self.variables.get("USERPROFILE" if os.name == "nt" else "HOME") or Path.home())

    @property
    def workspace(self) -> Path | None:
        """The project that the client has open, if that is known. Editors may start us in the home or root folder."""
        told = self.variables.get(WORKSPACE_VARIABLE)
        if told and os.path.isabs(self.expand_user(told)):
            return self.locate(told)
        if folders := [path for root in self.roots or () if (path := root.path)]:
            return self.directory if self.directory in folders else folders[0]
        is_too_wide = self.directory.resolve() in (self.user_home.resolve(), Path(self.directory.anchor))
        return None if told is not None or is_too_wide else self.directory

    def expand_user(self, path: str) -> str:
        if path == "~" or path.startswith(("~/", f"~{os.sep}")):
            return str(self.user_home) + path[1:]
        return os.path.expanduser(path)

    def locate(self, path: str | Path, start: Path | None = None) -> Path:
        """The absolute form of a path as a person wrote it. A relative one begins at `start`, or at our directory."""
        return Path(os.path.normpath(self.directory / (start or "") / self.expand_user(str(path))))
