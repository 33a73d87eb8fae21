"""What clients keep outside a server's own entry, and often outside its file: off switches, prompts and hooks."""

import contextlib
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from toolcrib.config.dialects import CLAUDE_CODE, GEMINI, OPENCODE, Dialect, project_of
from toolcrib.config.documents import read_document
from toolcrib.config.model import ConnectorConfig
from toolcrib.config.places import claude_code_file, claude_code_folder
from toolcrib.config.tables import LooseTable, folded
from toolcrib.environment import Environment
from toolcrib.errors import ConfigError


class Switches:
    """A switch that cannot be read raises: to go on without it could turn something on."""

    def __init__(self, top: LooseTable, dialect: Dialect, environment: Environment, *, everywhere: bool) -> None:
        self.sources: list[Path] = []
        self.off_elsewhere: set[str] = set()
        """Servers that are kept off because some other project has them off."""
        self._prefix = dialect.tool_prefix
        self._off: set[str] = set()
        self._allowed: tuple[str, ...] | None = None
        # These are globs over the names that the client gives to tools. In a list of pairs the last match wins.
        self._denied: list[str] = []
        self._is_on: list[tuple[str, bool]] = []
        self._asks: list[tuple[str, bool]] = []
        self._hook_matchers: list[str] = []
        if dialect is OPENCODE:
            self._read_opencode(top)
        elif dialect is CLAUDE_CODE:
            self._read_claude_code(top, environment, everywhere)
        elif dialect.section == "mcpServers":
            self._read_gemini(top, dialect)

    def apply(self, connector: ConnectorConfig) -> ConnectorConfig:
        name = connector.name
        is_off = name in self._off or name.lower() in self._off or name in self.off_elsewhere
        is_allowed = self._allowed is None or name in self._allowed
        connector = replace(
            connector,
            enabled=connector.enabled and is_allowed and not is_off,
            exclude_tools=(*connector.exclude_tools, *_tails(self._prefix_of(name), self._denied)),
        )
        return self._apply_globs(connector)

    def prompted(self, server: str) -> list[str]:
        """Globs over the tools that the client always asks about. A narrower exception is lost, so its tools ask."""
        globs: list[str] = []
        for pattern, asks in self._asks:
            tails = _tails(self._prefix_of(server), [pattern])
            globs = globs + tails if asks else [] if "*" in tails else [glob for glob in globs if glob not in tails]
        return ["*"] if "*" in globs else list(dict.fromkeys(globs))

    def is_hooked(self, server: str) -> bool:
        """Whether a hook that can stop a call names this server, and so would not see its calls behind toolcrib."""
        named = re.compile(re.escape(self._prefix_of(server).rstrip("_")) + r"(?![A-Za-z0-9-])")
        return any(map(named.search, self._hook_matchers))

    def _prefix_of(self, server: str) -> str:
        return self._prefix.format(re.sub(r"[^A-Za-z0-9_-]", "_", server))

    def _apply_globs(self, connector: ConnectorConfig) -> ConnectorConfig:
        """Where two lists cannot say that the last match wins, the tool stays off."""
        include, exclude = connector.include_tools, connector.exclude_tools
        for pattern, is_on in self._is_on:
            for tail in _tails(self._prefix_of(connector.name), [pattern]):
                if tail == "*":
                    include, exclude = connector.include_tools if is_on else (), connector.exclude_tools
                elif not is_on:
                    exclude += (tail,)
                elif include is not None and connector.include_tools is None:
                    include += (tail,)
        return replace(connector, include_tools=include, exclude_tools=exclude)

    def _read_opencode(self, top: LooseTable) -> None:
        tools = top.table("tools")
        self._is_on = [(pattern, tools.flag(pattern) is not False) for pattern in tools]
        denied = [pattern for pattern, _ in self._is_on if not tools.flag(pattern)]
        actions = _opencode_actions(top)
        self._is_on += [(pattern, action != "deny") for pattern, action in actions]
        if any(action != "deny" for _, action in actions):
            self._is_on += [(pattern, False) for pattern in denied]
        self._asks = [(pattern, action == "ask") for pattern, action in actions]
        agents = top.table("agent")
        for name in agents:  # toolcrib cannot tell which agent calls.
            self._ask_about(pattern for pattern, action in _opencode_actions(agents.table(name)) if action == "ask")

    def _read_gemini(self, top: LooseTable, dialect: Dialect) -> None:
        mcp = top.table("mcp")
        self._off.update(mcp.names("excluded") or (), top.names("excludeMCPServers") or ())
        self._allowed = mcp.names("allowed") if "allowed" in mcp else top.names("allowMCPServers")
        if dialect is GEMINI:
            self._denied += top.table("tools").names("exclude") or ()
            self._ask_about(top.table("tools").names("confirmationRequired") or ())
            self._read_hooks(top, "BeforeTool")
        folder = top.document.path.parent
        if folder.name == ".gemini":
            for file in self._open(folder / "mcp-server-enablement.json"):
                self._off.update(name for name in file if file.table(name).flag("enabled") is False)
            for file in self._open(*sorted(folder.glob("policies/*.toml"))):
                for rule in _tables(file, "rule"):
                    self._read_gemini_policy(rule)

    def _read_gemini_policy(self, rule: LooseTable) -> None:
        """A denial that holds only for some arguments or modes becomes a prompt."""
        tools = rule.names("toolName") if isinstance(rule.get("toolName"), list) else [rule.text("toolName") or "*"]
        server = rule.text("mcpName")
        prefix = self._prefix.format("*") if server == "*" else self._prefix_of(server) if server else ""
        patterns = [prefix + tool for tool in tools or () if server or tool.startswith("mcp_")]
        is_conditional = any(key in rule for key in ("argsPattern", "modes", "toolAnnotations", "subagent"))
        if rule.get("decision") == "deny" and not is_conditional:
            self._denied += patterns
        elif rule.get("decision") in ("deny", "ask_user"):
            self._ask_about(patterns)

    def _read_claude_code(self, top: LooseTable, environment: Environment, everywhere: bool) -> None:
        path = top.document.path
        is_project_file = path.name == ".mcp.json"
        folder = environment.directory
        if is_project_file:
            folder = project_of(path, CLAUDE_CODE, environment) or path.parent
        lists = ("disabledMcpServers", "disabledMcpjsonServers") if is_project_file else ("disabledMcpServers",)
        own = claude_code_folder(environment)
        settings = self._open(own / "settings.json", own / "settings.local.json")
        if is_project_file or not everywhere:
            settings += self._open(*_project_settings(folder))
        for user in self._open(claude_code_file(environment)) if is_project_file else [top]:
            projects = user.table("projects")
            current = claude_project(projects, folder)
            settings += [user, projects.table(current)] if current else [user]
            if not is_project_file and (everywhere or not current):
                for name in projects:
                    self.off_elsewhere.update(projects.table(name).names("disabledMcpServers") or ())
            if not is_project_file and everywhere:
                self._read_claude_projects([folder, *map(Path, projects)], own)
        for table in settings:
            self._off.update(name for key in lists for name in table.names(key) or ())
            self._denied += _claude_rules(table, "deny")
            self._ask_about(_claude_rules(table, "ask"))
            self._read_hooks(table, "PreToolUse")
        self.off_elsewhere -= self._off

    def _read_claude_projects(self, folders: Iterable[Path], own: Path) -> None:
        """One config will serve them all, so what any of them denies or asks about asks everywhere."""
        for path in (path for folder in folders for path in _project_settings(folder)):
            if path.parent == own:  # The home folder as a project: these are the user's settings, read as such.
                continue
            with contextlib.suppress(ConfigError):  # Claude Code cannot use such a file either.
                for table in self._open(path):
                    self._ask_about([*_claude_rules(table, "ask"), *_claude_rules(table, "deny")])
                    self._read_hooks(table, "PreToolUse")

    def _read_hooks(self, settings: LooseTable, event: str) -> None:
        self._hook_matchers += [hook.text("matcher") or "" for hook in _tables(settings.table("hooks"), event)]

    def _ask_about(self, patterns: Iterable[str]) -> None:
        self._asks += [(pattern, True) for pattern in patterns]

    def _open(self, *paths: Path) -> list[LooseTable]:
        present = [path for path in paths if os.path.isfile(path)]
        self.sources += present
        return [LooseTable(read_document(path)) for path in present]


def claude_project(projects: LooseTable, folder: Path) -> str | None:
    """The key of the nearest project that holds a folder."""
    keys = {Path(key): key for key in projects}
    places = (folder, folder.resolve(), *folder.parents)
    return next((keys[place] for place in places if place in keys), None)


def _project_settings(folder: Path) -> list[Path]:
    return [folder / ".claude" / "settings.json", folder / ".claude" / "settings.local.json"]


def _claude_rules(settings: LooseTable, kind: str) -> list[str]:
    """`mcp__notes` stands for every tool of that server."""
    rules = [rule.partition("(")[0] for rule in settings.table("permissions").names(kind) or ()]
    return [rule + "__*" if rule.count("__") == 1 else rule for rule in rules if rule.startswith(("mcp__", "*"))]


def _opencode_actions(owner: LooseTable) -> list[tuple[str, str]]:
    """A lone word covers every tool. OpenCode checks an MCP call as the input `*`. An unknown word asks."""
    written = owner.get("permission")
    permissions = written if isinstance(written, dict) else {"*": written}
    actions = [(glob, one.get("*") if isinstance(one, dict) else one) for glob, one in permissions.items()]
    words = [(glob, folded(str(action))) for glob, action in actions if action is not None]
    return [(glob, word if word in ("allow", "deny") else "ask") for glob, word in words]


def _tables(owner: LooseTable, key: str) -> list[LooseTable]:
    items = owner.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise owner.error(key, "must be a list of tables.")
    return [LooseTable(owner.document, (*owner.keys, key), item) for item in items]


def _tails(prefix: str, patterns: Iterable[str]) -> list[str]:
    """Globs that match NAME exactly when one of `patterns` matches `prefix` + NAME."""
    tails = []
    for pattern in patterns:
        for cut in range(1, min(len(pattern), 256) + 1):
            if fnmatchcase(prefix, pattern[:cut]):
                tails.append(pattern[cut - 1 :] if pattern[cut - 1] == "*" else pattern[cut:])
    return [tail for tail in dict.fromkeys(tails) if tail]
