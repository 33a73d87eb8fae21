"""One server's entry in a client's file, as a connector.

Every client's keys are understood in every file: people paste entries from one client to another, and an off switch
that was overlooked would widen what the agent can do.
"""

import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from toolcrib.config.credentials import looks_secret
from toolcrib.config.dialects import CLAUDE_CODE, GEMINI, OPENCODE, VSCODE, ZED, Dialect
from toolcrib.config.logins import read_oauth
from toolcrib.config.model import ConnectorConfig
from toolcrib.config.native import TRANSPORTS, address
from toolcrib.config.references import VARIABLE, WORKSPACE, WORKSPACE_ONLY, Part, Reference, escape, join, map_texts
from toolcrib.config.sources import variable_for
from toolcrib.config.tables import LooseTable, folded, suggestion
from toolcrib.environment import Environment
from toolcrib.errors import ConfigError

_INCLUDE_KEYS = ("includeTools", "enabledTools", "allowedTools")
_EXCLUDE_KEYS = ("excludeTools", "disabledTools")
URL_KEYS = ("httpUrl", "serverUrl", "url")
# Claude Code sets this only for a plugin's own servers.
_PLUGIN_ROOT = "CLAUDE_PLUGIN_ROOT"


@dataclass(frozen=True, slots=True)
class EntryReader:
    dialect: Dialect
    top: LooseTable
    project: Path | None
    environment: Environment

    def read(self, name: str, servers: LooseTable) -> ConnectorConfig:
        """An entry that cannot be used comes back with its `error`."""
        connector = ConnectorConfig(
            name, self.top.document.path.parent, environment=self.environment, in_client_file=True
        )
        try:
            entry = servers.table(name)
            connector = replace(connector, enabled=not entry.flag("disabled") and entry.flag("enabled") is not False)
            return self._complete(connector, entry)
        except ConfigError as error:
            return replace(connector, error=error.message)

    def _complete(self, connector: ConnectorConfig, entry: LooseTable) -> ConnectorConfig:
        kind = folded(entry.text("type") or "")
        has_url = any(entry.get(key) for key in URL_KEYS)
        is_remote = has_url and not (entry.get("command") and kind in ("", "stdio", "local"))
        connector = self._remote(connector, entry) if is_remote else self._local(connector, entry)
        connector = map_texts(connector, lambda place, text: self._translate(entry, place, text))
        connector = _with_named_variables(connector, entry)
        if connector.command and self.project:
            connector = replace(connector, cwd=self._in_project(connector.cwd or "."))
        elif connector.cwd == WORKSPACE:
            connector = replace(connector, cwd=WORKSPACE_ONLY)
        if connector.env_file and self.project:
            connector = replace(connector, env_file=self._in_project(connector.env_file))
        include = entry.names(entry.first(*_INCLUDE_KEYS))
        timeout = self._seconds(entry)
        return replace(
            connector,
            # Gemini CLI allows `name(arguments)` here.
            include_tools=None if include is None else tuple(tool.partition("(")[0] for tool in include),
            exclude_tools=tuple(tool for key in _EXCLUDE_KEYS for tool in entry.names(key) or ()),
            timeout=timeout or self.dialect.call_seconds,
            startup_timeout=timeout if self.dialect in (OPENCODE, GEMINI) else _startup_seconds(entry),
            description=entry.text("description") or "",
        )

    def _local(self, connector: ConnectorConfig, entry: LooseTable) -> ConnectorConfig:
        written = entry.get("command")
        launch = entry.table("command") if isinstance(written, dict) else entry
        if isinstance(written, list):
            words = entry.texts("command") or ("",)
        else:
            words = self._words((launch.text("command" if launch is entry else "path") or "").strip())
        if not words[0].strip():
            near = next((key for key in entry if suggestion(key, ("command", "url")).startswith("Did")), None)
            if near and folded(near) not in ("command", "url"):
                raise entry.error(near, f"is not a known key. {suggestion(near, ('command', 'url'))}")
            raise entry.error(None, "needs a command or a url. Add the one that reaches the server.")
        return replace(
            connector,
            command=words[0].strip(),
            args=words[1:] + (launch.texts("args") or ()),
            env=launch.mapping("env") | entry.mapping("environment"),
            env_file=entry.text("envFile"),
            inherit_env=self.dialect.passes,
            cwd=entry.text("cwd"),
        )

    def _remote(self, connector: ConnectorConfig, entry: LooseTable) -> ConnectorConfig:
        url_key, type_key = next(key for key in URL_KEYS if entry.get(key)), entry.first("type", "transport")
        if self.dialect is CLAUDE_CODE and type_key not in entry:
            raise entry.error(None, 'has a url but no type, so Claude Code skips it. Add "type": "http" to use it.')
        if "headersHelper" in entry:
            raise entry.error("headersHelper", "runs a command, which toolcrib does not do. Give headers instead.")
        transport = entry.choice(type_key, {**TRANSPORTS, "remote": None})
        if transport == "http" and self.dialect is VSCODE:
            transport = None  # VS Code falls back to SSE.
        return replace(
            connector,
            url=address(entry, url_key),
            headers=entry.mapping("headers") | entry.mapping("http_headers"),
            transport="http" if url_key == "httpUrl" else transport,
            oauth=read_oauth(entry, self.top, self.dialect),
        )

    def _seconds(self, entry: LooseTable) -> float | None:
        """The limit on a call that the file states."""
        if seconds := entry.number("tool_timeout_sec"):
            return seconds
        timeout = entry.number("timeout")
        if not timeout and self.dialect is ZED:
            timeout = self.top.number("context_server_timeout")
        elif not timeout and self.dialect is OPENCODE:
            timeout = self.top.table("experimental").number("mcp_timeout")
        if not timeout or (self.dialect is CLAUDE_CODE and timeout < 1000):  # Claude Code ignores those.
            return None
        return round(timeout * (self.dialect.timeout_unit or (0.001 if timeout >= 1000 else 1)), 6)

    def _words(self, command: str) -> tuple[str, ...]:
        """Cursor runs a whole command line written in `command`. A program whose path has spaces stays whole."""
        if not re.search(r"\s", command) or re.search(r"[&|;<>`]", command) or self._is_program(command):
            return (command,)
        try:
            words = tuple(shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command))
        except ValueError:
            return (command,)
        return words if self._is_program(words[0]) or re.fullmatch(r"[\w.-]+", words[0]) else (command,)

    def _is_program(self, command: str) -> bool:
        return os.path.isfile(self.environment.locate(command, self.project))

    def _in_project(self, path: str) -> str:
        if self.project is None or path.startswith(("$", "~")) or os.path.isabs(path):
            return path
        return os.path.normpath(os.path.join(escape(str(self.project)), path))

    def _translate(self, entry: LooseTable, place: str, text: str) -> str:
        """Rewrite the client's variables as our references. All else is literal."""
        parts: list[Part] = []
        position = 0
        for match in re.finditer(self.dialect.variables, text):
            found = {group: value for group, value in match.groupdict().items() if value is not None}
            if "unknown" in found:
                raise entry.error(
                    place.partition(".")[0], f"uses {match[0]}, which only the editor knows. Write it out."
                )
            parts += [text[position : match.start()], self._part(found)]
            position = match.end()
        return join([*parts, text[position:]])

    def _part(self, found: dict[str, str]) -> Part:
        if "editor" in found:
            return self._editor_variable(found["editor"])
        if "file" in found:
            return Reference("file", str(self.environment.locate(found["file"], self.top.document.path.parent)))
        if "input" in found:
            return self._input(found["input"])
        if found.get("name") == _PLUGIN_ROOT and _PLUGIN_ROOT not in self.environment.variables:
            return str(self.top.document.path.parent)
        default = found.pop("default", None)
        return Reference("env", found.popitem()[1], default)

    def _editor_variable(self, name: str) -> Part:
        if name in ("pathSeparator", "/"):
            return os.sep
        if name == "userHome":
            return Reference("place", name)
        if name == "workspaceFolderBasename":
            return self.project.name if self.project else Reference("place", name)
        return str(self.project) if self.project else Reference("place", "workspaceFolder")

    def _input(self, name: str) -> Part:
        inputs = self.top.get("inputs")
        for item in inputs if isinstance(inputs, list) else ():
            is_it = isinstance(item, dict) and item.get("id") == name
            if (
                is_it
                and isinstance(default := item.get("default"), str)
                and re.fullmatch(r"[^{}\0\ud800-\udfff]+", default)
            ):
                return Reference("env", variable_for("input", name), default)
        return Reference("input", name)


def _with_named_variables(connector: ConnectorConfig, entry: LooseTable) -> ConnectorConfig:
    """Codex has no references: its keys name variables, and it leaves out those that are unset."""

    def reference(key: str, name: object, *, needed: bool = False) -> str:
        if not isinstance(name, str) or not re.fullmatch(VARIABLE, name):
            raise entry.error(key, "must give the bare names of variables.")
        return str(Reference("env", name, optional=not (needed or looks_secret(name))))

    if connector.command:
        items = entry.get("env_vars") or []
        if not isinstance(items, list):
            raise entry.error("env_vars", "must be a list of names.")
        names = [item.get("name") if isinstance(item, dict) else item for item in items]
        handed = {str(name): reference("env_vars", name) for name in names}
        return replace(connector, env={**handed, **connector.env})
    headers = {key: reference("env_http_headers", name) for key, name in entry.mapping("env_http_headers").items()}
    if token := entry.text("bearer_token_env_var"):
        headers["Authorization"] = "Bearer " + reference("bearer_token_env_var", token, needed=True)
    return replace(connector, headers={**connector.headers, **headers})


def _startup_seconds(entry: LooseTable) -> float | None:
    return entry.number("startup_timeout_sec") or (entry.number("startup_timeout_ms") or 0) / 1000 or None
