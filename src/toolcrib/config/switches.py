"""The off switches that clients keep outside a server's own entry, and often outside its file."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from toolcrib.config.dialects import CLAUDE_CODE, OPENCODE, Dialect, project_of
from toolcrib.config.documents import read_document
from toolcrib.config.model import ConnectorConfig
from toolcrib.config.places import claude_code_file, claude_code_folder
from toolcrib.config.tables import LooseTable
from toolcrib.environment import Environment


class Switches:
    """A switch that cannot be read raises: to go on without it could turn something on."""

    def __init__(self, top: LooseTable, dialect: Dialect, environment: Environment, *, everywhere: bool) -> None:
        self.sources: list[Path] = []
        self.off_elsewhere: set[str] = set()
        """Servers that are kept off because some other project has them off."""
        self._off: set[str] = set()
        self._allowed: tuple[str, ...] | None = None
        self._denied: list[str] = []
        self._globs: list[tuple[str, bool]] = []
        if dialect is OPENCODE:
            self._read_opencode(top)
        elif dialect is CLAUDE_CODE:
            self._read_claude_code(top, environment, everywhere)
        elif dialect.section == "mcpServers":
            self._read_gemini(top)

    def apply(self, connector: ConnectorConfig) -> ConnectorConfig:
        name = connector.name
        is_off = name in self._off or name.lower() in self._off or name in self.off_elsewhere
        is_allowed = self._allowed is None or name in self._allowed
        prefix = f"mcp__{_sanitised(name)}__"
        denied = _tails(prefix, [rule + "__*" if rule.count("__") == 1 else rule for rule in self._denied])
        connector = replace(
            connector,
            enabled=connector.enabled and is_allowed and not is_off,
            exclude_tools=(*connector.exclude_tools, *denied),
        )
        return self._apply_globs(connector)

    def _apply_globs(self, connector: ConnectorConfig) -> ConnectorConfig:
        """OpenCode's last match wins. Where two lists cannot say that, the tool stays off."""
        include, exclude = connector.include_tools, connector.exclude_tools
        for pattern, is_on in self._globs:
            for tail in _tails(f"{_sanitised(connector.name)}_", [pattern]):
                if tail == "*":
                    include, exclude = connector.include_tools if is_on else (), connector.exclude_tools
                elif not is_on:
                    exclude += (tail,)
                elif include is not None and connector.include_tools is None:
                    include += (tail,)
        return replace(connector, include_tools=include, exclude_tools=exclude)

    def _read_opencode(self, top: LooseTable) -> None:
        tools = top.table("tools")
        self._globs = [(pattern, tools.flag(pattern) is not False) for pattern in tools]
        if isinstance(permissions := top.get("permission"), dict):
            denied = [pattern for pattern, _ in self._globs if not tools.flag(pattern)]
            self._globs += [(pattern, action != "deny") for pattern, action in permissions.items()]
            if any(action != "deny" for action in permissions.values()):
                self._globs += [(pattern, False) for pattern in denied]

    def _read_gemini(self, top: LooseTable) -> None:
        mcp = top.table("mcp")
        self._off.update(mcp.names("excluded") or (), top.names("excludeMCPServers") or ())
        self._allowed = mcp.names("allowed") if "allowed" in mcp else top.names("allowMCPServers")
        if top.document.path.parent.name == ".gemini":
            for file in self._open(top.document.path.with_name("mcp-server-enablement.json")):
                self._off.update(name for name in file if file.table(name).flag("enabled") is False)

    def _read_claude_code(self, top: LooseTable, environment: Environment, everywhere: bool) -> None:
        path = top.document.path
        is_project_file = path.name == ".mcp.json"
        folder = (
            (project_of(path, CLAUDE_CODE, environment) or path.parent) if is_project_file else environment.directory
        )
        lists = ("disabledMcpServers", "disabledMcpjsonServers") if is_project_file else ("disabledMcpServers",)
        settings = self._open(claude_code_folder(environment) / "settings.json")
        if is_project_file or not everywhere:
            settings += self._open(folder / ".claude" / "settings.json", folder / ".claude" / "settings.local.json")
        for user in self._open(claude_code_file(environment)) if is_project_file else [top]:
            projects = user.table("projects")
            current = claude_project(projects, folder)
            settings += [user, projects.table(current)] if current else [user]
            if not is_project_file and (everywhere or not current):
                for name in projects:
                    self.off_elsewhere.update(projects.table(name).names("disabledMcpServers") or ())
        for table in settings:
            self._off.update(name for key in lists for name in table.names(key) or ())
            self._denied += [
                rule for rule in table.table("permissions").names("deny") or () if rule.startswith("mcp__")
            ]
        self.off_elsewhere -= self._off

    def _open(self, *paths: Path) -> list[LooseTable]:
        present = [path for path in paths if os.path.isfile(path)]
        self.sources += present
        return [LooseTable(read_document(path)) for path in present]


def claude_project(projects: LooseTable, folder: Path) -> str | None:
    """The key of the nearest project that holds a folder."""
    keys = {Path(key): key for key in projects}
    places = (folder, folder.resolve(), *folder.parents)
    return next((keys[place] for place in places if place in keys), None)


def _sanitised(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _tails(prefix: str, patterns: Iterable[str]) -> list[str]:
    """Globs that match NAME exactly when one of `patterns` matches `prefix` + NAME."""
    tails = []
    for pattern in patterns:
        for cut in range(1, min(len(pattern), 256) + 1):
            if fnmatchcase(prefix, pattern[:cut]):
                tails.append(pattern[cut - 1 :] if pattern[cut - 1] == "*" else pattern[cut:])
    return [tail for tail in dict.fromkeys(tails) if tail]
