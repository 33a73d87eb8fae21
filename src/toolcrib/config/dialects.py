"""How each client spells its file and behaves, and which client a file or a connection belongs to."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from toolcrib.config.documents import Document
from toolcrib.config.model import Inheritance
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
    """What is known of one client. docs/clients.md gives the source of each fact."""

    name: str
    title: str
    section: str = "mcpServers"
    variables: str = "(?!)"
    folders: tuple[str, ...] = ()
    """The folders that hold its file, in a project or in the user's home."""
    tool_prefix: str = "{}_"
    """What its rules put before a tool's name, given the server's."""
    timeout_unit: float | None = None
    """In seconds. None when the number has to show it."""
    call_seconds: float | None = None
    """How long it waits for a call where the entry does not say."""
    timeout_key: str | None = None
    """The key that makes it wait longer for our entry."""
    passes: Inheritance = "all"
    """How much of its environment it gives to servers."""
    hands_on: str | None = None
    """How an entry's env asks for a variable that the client might hold back."""
    redirect: str | None = None
    """Where its OAuth logins end, if we can listen there too."""
    redirect_port: int | None = None
    announces: str = "(?!)"
    """Its `clientInfo.name`."""
    declines_unseen: bool = False
    """It may decline a form that it never showed."""
    drops_content: bool = False
    """Its model gets only `structuredContent`, where a result has that."""
    instruction_chars: int | None = None
    """Where it cuts a server's instructions."""


CLAUDE_DESKTOP = Dialect("claude-desktop", "Claude Desktop", call_seconds=600, passes="basic")
CLAUDE_CODE = Dialect(
    "claude-code",
    "Claude Code",
    variables=_SHELL,
    tool_prefix="mcp__{}__",
    timeout_unit=0.001,
    call_seconds=1800,
    redirect="http://localhost{port}/callback",
    announces="claude[- ]code.*|claude-agent-sdk.*|local-agent-mode.*",
    declines_unseen=True,
    drops_content=True,
    instruction_chars=2048,
)
CURSOR = Dialect(
    "cursor", "Cursor", variables=f"{_EDITOR}|{_ENV}", folders=(".cursor",), call_seconds=600, hands_on="${{env:{}}}"
)
VSCODE = Dialect("vscode", "VS Code", "servers", f"{_EDITOR}|{_ENV}|{_VSCODE}", (".vscode",), call_seconds=600)
CODEX = Dialect(
    "codex",
    "Codex",
    "mcp_servers",
    folders=(".codex",),
    timeout_unit=1,
    call_seconds=300,
    timeout_key="tool_timeout_sec",
    passes="basic",
    announces="codex.*",
    declines_unseen=True,
    drops_content=True,
)
GEMINI = Dialect(
    "gemini",
    "Gemini CLI",
    variables=f"{_SHELL}|{_BARE}",
    folders=(".gemini",),
    tool_prefix="mcp_{}_",
    timeout_unit=0.001,
    call_seconds=600,
    timeout_key="timeout",
    passes="no-secrets",
    hands_on="${{{}}}",
    redirect="http://localhost{port}/oauth/callback",
)
WINDSURF = Dialect(
    "windsurf", "Windsurf", variables=f"{_ENV}|{_FILE}", folders=(".devin",), call_seconds=600, hands_on="${{env:{}}}"
)
ZED = Dialect(
    "zed", "Zed", "context_servers", folders=(".zed",), timeout_unit=1, call_seconds=60, timeout_key="timeout"
)
OPENCODE = Dialect(
    "opencode",
    "OpenCode",
    "mcp",
    _BRACES,
    (".opencode",),
    timeout_unit=0.001,
    call_seconds=60,
    timeout_key="timeout",
    redirect="http://127.0.0.1{port}/mcp/oauth/callback",
    redirect_port=19876,
)
UNKNOWN = Dialect("unknown", "an MCP client", variables=f"{_EDITOR}|{_ENV}|{_FILE}|{_VSCODE}|{_SHELL}", passes="basic")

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


@lru_cache(maxsize=16)  # It is asked at every call.
def announced_as(name: str) -> Dialect:
    return next((one for one in CLIENTS.values() if re.fullmatch(one.announces, name.lower())), UNKNOWN)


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
