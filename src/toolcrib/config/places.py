"""Where each client keeps its servers."""

import sys
from pathlib import Path

from toolcrib.config.dialects import Dialect
from toolcrib.environment import Environment

PROJECT_FILES = (
    ".mcp.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".devin/mcp_config.json",
    ".zed/settings.json",
    "opencode.json",
    "opencode.jsonc",
)


def user_files(client: Dialect, environment: Environment) -> list[Path]:
    """The files that the client may read for this user, whether they exist or not. The usual one is first."""
    home = environment.user_home
    xdg = _folder(environment, "XDG_CONFIG_HOME", home / ".config")
    roaming = _folder(environment, "APPDATA", home / "AppData" / "Roaming")
    local = _folder(environment, "LOCALAPPDATA", home / "AppData" / "Local")
    on_windows = sys.platform == "win32"
    apps = {"win32": roaming, "darwin": home / "Library" / "Application Support"}.get(sys.platform, xdg)
    dotfiles = roaming if on_windows else xdg
    match client.name:
        case "claude-desktop":
            packaged = sorted(local.glob("Packages/Claude_*/LocalCache/Roaming")) if on_windows else []
            return [folder / "Claude" / "claude_desktop_config.json" for folder in (*packaged, apps)]
        case "claude-code":
            return [claude_code_file(environment)]
        case "cursor":
            return [home / ".cursor" / "mcp.json"]
        case "vscode":
            users = [apps / edition / "User" for edition in ("Code", "Code - Insiders")]
            profiles = [file for user in users for file in sorted(user.glob("profiles/*/mcp.json"))]
            return [*(user / "mcp.json" for user in users), *profiles, *(user / "settings.json" for user in users)]
        case "codex":
            return [_folder(environment, "CODEX_HOME", home / ".codex") / "config.toml"]
        case "gemini":
            return [_folder(environment, "GEMINI_CLI_HOME", home) / ".gemini" / "settings.json"]
        case "windsurf":
            folders = [home / ".codeium" / "windsurf", home / ".codeium" / "windsurf-next", dotfiles / "devin"]
            return [folder / "mcp_config.json" for folder in folders]
        case "zed":
            return [(home / ".config" if sys.platform == "darwin" else dotfiles) / "zed" / "settings.json"]
        case _:
            folders = [xdg / "opencode", *([roaming / "opencode", local / "opencode"] if on_windows else [])]
            folders.append(_folder(environment, "OPENCODE_CONFIG_DIR", folders[0]))
            files = [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]
            return list(dict.fromkeys([_folder(environment, "OPENCODE_CONFIG", files[0]), *files]))


def claude_code_file(environment: Environment) -> Path:
    return _folder(environment, "CLAUDE_CONFIG_DIR", environment.user_home) / ".claude.json"


def claude_code_folder(environment: Environment) -> Path:
    return _folder(environment, "CLAUDE_CONFIG_DIR", environment.user_home / ".claude")


def _folder(environment: Environment, variable: str, default: Path) -> Path:
    return environment.directory / (environment.variables.get(variable) or default)
