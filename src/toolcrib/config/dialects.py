"""How each client spells its file, and which client a file belongs to."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from toolcrib.config.documents import Document
from toolcrib.config.references import VARIABLE
from toolcrib.config.tables import LooseTable, folded
from toolcrib.environment import Environment

# The groups of these patterns are read by `entries.py`.
_SHELL = rf"\$\{{(?P<name>{VARIABLE})(?::-(?P<default>[^{{}}]*+))?\}}"
_ENV = rf"\$\{{env:(?P<env>{VARIABLE})\}}"
_FILE = r"\$\{file:(?P<file>[^{}\n]++)\}"
_EDITOR = r"\$\{(?P<editor>workspaceFolder(?:Basename|:[^{}]*+)?|workspaceRoot|userHome|pathSeparator|cwd|/)\}"
_VSCODE = r"\$\{input:(?P<input>[^{}\n]++)\}|\$\{(?P<unknown>(?:config|command):[^{}]*+|file\w*+|execPath)\}"
_BARE = r"\$(?P<bare>[A-Za-z_][A-Za-z0-9_]*+)" + (r"|%(?P<percent>[A-Za-z_]\w*+)%" if os.name == "nt" else "")
_BRACES = rf"\{{env:(?P<env>{VARIABLE})\}}|\{{file:(?P<file>[^{{}}\n]++)\}}"


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str
    title: str
    section: str = "mcpServers"
    variables: str = "(?!)"
    timeout_unit: float | None = 0.001
    """In seconds. None when the number has to show it."""
    folders: tuple[str, ...] = ()
    """The folders that hold its file, in a project or in the user's home."""


CLAUDE_DESKTOP = Dialect("claude-desktop", "Claude Desktop", timeout_unit=None)
CLAUDE_CODE = Dialect("claude-code", "Claude Code", variables=_SHELL)
CURSOR = Dialect("cursor", "Cursor", variables=f"{_EDITOR}|{_ENV}", timeout_unit=None, folders=(".cursor",))
VSCODE = Dialect("vscode", "VS Code", "servers", f"{_EDITOR}|{_ENV}|{_VSCODE}", None, (".vscode",))
CODEX = Dialect("codex", "Codex", "mcp_servers", timeout_unit=1, folders=(".codex",))
GEMINI = Dialect("gemini", "Gemini CLI", variables=f"{_SHELL}|{_BARE}", folders=(".gemini",))
WINDSURF = Dialect("windsurf", "Windsurf", variables=f"{_ENV}|{_FILE}", timeout_unit=None, folders=(".devin",))
ZED = Dialect("zed", "Zed", "context_servers", timeout_unit=1, folders=(".zed",))
OPENCODE = Dialect("opencode", "OpenCode", "mcp", _BRACES, folders=(".opencode",))
UNKNOWN = Dialect(
    "unknown", "an MCP client", variables=f"{_EDITOR}|{_ENV}|{_FILE}|{_VSCODE}|{_SHELL}", timeout_unit=None
)

CLIENTS = {
    dialect.name: dialect
    for dialect in (CLAUDE_DESKTOP, CLAUDE_CODE, CURSOR, VSCODE, CODEX, GEMINI, WINDSURF, ZED, OPENCODE)
}

_FILE_NAMES = (
    (r"claude_desktop_config\.json", CLAUDE_DESKTOP),
    (r".*\.claude\.json|\.mcp\.json|managed-mcp\.json", CLAUDE_CODE),
    (r"opencode\.jsonc?", OPENCODE),
)
_WINDSURF_FOLDERS = ("windsurf", "windsurf-next", "devin")
_GEMINI_KEYS = frozenset({"httpurl", "includetools", "excludetools", "trust"})


def dialect_of(document: Document) -> Dialect | None:
    """None for our own TOML. The top key decides; among files with `mcpServers`, the path and then the content."""
    top = LooseTable(document)
    if not document.is_json:
        return CODEX if "connectors" not in top and ("mcp_servers" in top or _by_path(document.path) is CODEX) else None
    by_path = _by_path(document.path)
    if by_path and by_path.section in top:
        return by_path
    if "mcpServers" in top:
        return _by_content(top)
    mcp = top.get("mcp")
    if "servers" in top or (isinstance(mcp, dict) and "servers" in mcp):
        return VSCODE
    if "context_servers" in top:
        return ZED
    return by_path or (OPENCODE if "mcp" in top else _by_content(top))


def project_of(path: Path, dialect: Dialect, environment: Environment) -> Path | None:
    """The project that a file belongs to, or None for a user's file."""
    if path.parent.name in dialect.folders:
        project = path.parent.parent
    elif path.name == ".mcp.json":
        project = path.parent
    else:
        return None
    homes = (environment.user_home, Path(environment.variables.get("GEMINI_CLI_HOME") or environment.user_home))
    return None if project in homes else project


def _by_path(path: Path) -> Dialect | None:
    for pattern, dialect in _FILE_NAMES:
        if re.fullmatch(pattern, path.name.lower()):
            return dialect
    folder = path.parent.name.lower()
    if folder in _WINDSURF_FOLDERS:
        return WINDSURF
    return next((one for one in CLIENTS.values() if folder in one.folders or folder == one.name != "claude-code"), None)


def _by_content(top: LooseTable) -> Dialect:
    if "numStartups" in top or isinstance(top.get("projects"), dict):
        return CLAUDE_CODE
    servers = top.get("mcpServers")
    entries = [entry for entry in servers.values() if isinstance(entry, dict)] if isinstance(servers, dict) else []
    has_gemini_keys = "mcp" in top or any(folded(key) in _GEMINI_KEYS for entry in entries for key in entry)
    return GEMINI if has_gemini_keys and "${env:" not in top.document.text else UNKNOWN
