"""Where a client works. Only the doors take this from the process, so that one process can serve many clients."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self


@dataclass(frozen=True, slots=True)
class Environment:
    directory: Path
    variables: Mapping[str, str] = field(repr=False)

    @classmethod
    def current(cls) -> Self:
        return cls(Path.cwd(), os.environ)

    @property
    def user_home(self) -> Path:
        return Path(self.variables.get("USERPROFILE" if os.name == "nt" else "HOME") or Path.home())

    def expand_user(self, path: str) -> str:
        if path == "~" or path.startswith(("~/", f"~{os.sep}")):
            return str(self.user_home) + path[1:]
        return os.path.expanduser(path)

    def locate(self, path: str | Path, start: Path | None = None) -> Path:
        """The absolute form of a path as a person wrote it. A relative one begins at `start`, or at our directory."""
        return Path(os.path.normpath(self.directory / (start or "") / self.expand_user(str(path))))
