"""Telling whether a server of an index is one that is already connected, under whatever name."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from toolcrib.config.model import ConnectorConfig
from toolcrib.index.entry import Entry

_SHARED_TOOLS = 0.6
"""Releases of one server differ, and rival servers have some names in common, such as `create_issue`."""
_TELLING_TOOLS = 4
_VERSION_OR_EXTRAS = re.compile(r"(?<=.)[@=<>~\[:].*")
_GENERIC_PROGRAMS = ("mcp", "mcp-server")


@dataclass(frozen=True, slots=True)
class Connected:
    config: ConnectorConfig
    tools: Collection[str] = ()
    """Their original names, where they are known."""

    def provides(self, entry: Entry) -> bool:
        return (
            _plain(self.config.name) == _plain(entry.id)
            or self._starts(entry)
            or self._reaches(entry)
            or self._has_tools_of(entry)
        )

    def _starts(self, entry: Entry) -> bool:
        """By its package, as `npx`, `uvx` and `python -m` take it or as it lies installed, or by its command."""
        package, program = _plain(entry.name), _plain(entry.extra.get("program", entry.name))
        for word in self._words():
            path = _plain(word.replace("\\", "/"))
            command = re.sub(r"-(exe|cmd)$", "", path.rpartition("/")[2])
            if (
                _VERSION_OR_EXTRAS.sub("", path.removeprefix("-from=").removeprefix("-package=")) == package
                or f"node-modules/{package}/" in path
                or (command == program and program not in _GENERIC_PROGRAMS)
            ):
                return True
        return False

    def _reaches(self, entry: Entry) -> bool:
        """By its vendor's domain, as in `mcp.notion.com`. A bridge such as `mcp-remote` has it among its arguments."""
        names = {entry.id, *entry.keywords}
        for word in (self.config.url or "", self.config.base_url or "", *self._words()):
            try:
                labels = (urlsplit(word).hostname or "").split(".")
            except ValueError:
                continue
            if word.startswith("http") and len(labels) > 1 and labels[-2] in names:
                return True
        return False

    def _has_tools_of(self, entry: Entry) -> bool:
        ours, theirs = set(self.tools), {entry.details(operation["id"])["name"] for operation in entry.operations}
        needed = max(_TELLING_TOOLS, _SHARED_TOOLS * min(len(ours), len(theirs)))
        return len(ours & theirs) >= needed or (bool(ours) and ours == theirs)

    def _words(self) -> list[str]:
        """A shell's command line is one argument."""
        return [word for argument in (self.config.command or "", *self.config.args) for word in argument.split()]


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
