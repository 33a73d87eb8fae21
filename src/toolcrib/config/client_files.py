"""A client's whole file: where its servers are, and what cannot be carried over."""

import glob
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from toolcrib.config.dialects import CLAUDE_CODE, CLAUDE_DESKTOP, CODEX, UNKNOWN, VSCODE, ZED, Dialect, project_of
from toolcrib.config.documents import Document, Keys
from toolcrib.config.entries import URL_KEYS, EntryReader
from toolcrib.config.launchers import launches_toolcrib
from toolcrib.config.logins import foreign_login
from toolcrib.config.model import ConnectorConfig, Rule
from toolcrib.config.switches import Switches, claude_project
from toolcrib.config.tables import LooseTable, suggestion
from toolcrib.environment import Environment
from toolcrib.text import counted

MAX_ENTRIES = 2_000


@dataclass(frozen=True, slots=True)
class Entry:
    keys: Keys
    connector: ConnectorConfig
    prompted: tuple[str, ...] = ()
    """Globs over the tools that the client was told always to ask about."""
    off_elsewhere: bool = False
    """The client has it off only in some projects."""
    stays: str | None = None
    """Why it cannot move behind toolcrib without a loss."""

    def rules(self, name: str) -> list[Rule]:
        return [Rule(f"{glob.escape(name)}.{tool}", approval="always") for tool in self.prompted]


@dataclass(slots=True)
class ClientFile:
    document: Document
    dialect: Dialect
    section: Keys
    """Where its own servers are, or would be."""
    entries: list[Entry] = field(default_factory=list)
    """Of two with one name, the client uses the later."""
    gateways: list[Entry] = field(default_factory=list)
    """The entries that launch toolcrib."""
    out_of_reach: dict[str, str] = field(default_factory=dict)
    """The servers that are not among the entries, and why."""
    notices: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)


def read_client_file(
    document: Document, dialect: Dialect, environment: Environment, *, everywhere: bool = False
) -> ClientFile:
    """With `everywhere`, the servers are wanted for all projects, so one that is off in any stays off."""
    top = LooseTable(document)
    if dialect in (UNKNOWN, VSCODE) and _is_recorded_catalog(top):
        raise top.error(None, "is a recorded catalog, not a config. Give it with --catalog.")
    is_nested = dialect is VSCODE and "servers" not in top and "mcp" in top
    owner = top.table("mcp") if is_nested else top
    servers = owner.table(dialect.section)
    section = servers.keys
    if dialect.section not in owner and (dialect is UNKNOWN or document.path.name == ".mcp.json"):
        servers = _unwrapped(top)
        section = servers.keys
    elif dialect.section not in owner and "mcp" in document.path.name and _is_flat(top):
        servers = top
    switches = Switches(top, dialect, environment, everywhere=everywhere)
    file = ClientFile(document, dialect, section, sources=[document.path, *switches.sources])
    _add_entries(
        file,
        servers,
        EntryReader(dialect, owner, project_of(document.path, dialect, environment), environment),
        switches,
    )
    if dialect is CLAUDE_CODE:
        _add_project_entries(file, top, switches, environment)
    names = {entry.connector.name for entry in file.entries}
    for name in sorted(names & switches.off_elsewhere):
        file.notices.append(f"{name} stays off, because a Claude Code project has it off.")
    for key in sorted(document.repeated & {dialect.section, *names}):
        file.notices.append(f"{document.path} has {key} twice. The last one counts.")
    return file


def skipped_notice(name: str) -> str:
    return f"Skipped {name}: it launches toolcrib itself."


def _is_recorded_catalog(top: LooseTable) -> bool:
    servers = top.data.get("servers", [top.data])
    first = servers[0] if isinstance(servers, list) and servers else None
    return "mcpServers" not in top and isinstance(first, dict) and isinstance(first.get("tools"), list)


def _is_flat(top: LooseTable) -> bool:
    tables = [top.table(name) for name, written in top.data.items() if isinstance(written, dict)]
    return any(isinstance(table.get(key), str | list) for table in tables for key in ("command", *URL_KEYS))


def _unwrapped(top: LooseTable) -> LooseTable:
    """Plugins and READMEs give the servers with no `mcpServers` around them."""
    if _is_flat(top):
        return top
    for key in top:
        if (near := suggestion(key, ("mcpServers", "servers", "context_servers"))).startswith("Did"):
            raise top.error(key, f"holds no servers that toolcrib can read. {near}")
    if top.data.keys() - {"$schema"}:
        raise top.error(None, "has no mcpServers, servers, context_servers or mcp. Check that it is a client's config.")
    return top.table("mcpServers")


def _add_entries(file: ClientFile, servers: LooseTable, reader: EntryReader, switches: Switches) -> None:
    if len(servers.data) > MAX_ENTRIES:
        raise servers.error(None, f"has more than the limit of {MAX_ENTRIES:,} servers. Split the file.")
    for name, written in servers.data.items():
        keys = (*servers.keys, name)
        entry = LooseTable(file.document, keys, written if isinstance(written, dict) else {})
        connector = switches.apply(reader.read(name, servers))
        if isinstance(written, str) and re.match(r"//|#|[_$]comment|\$schema", name):
            continue
        if file.dialect is ZED and "settings" in entry and "command" not in entry and "url" not in entry:
            file.out_of_reach[name] = "an extension starts it"
            file.notices.append(f"Skipped {name}: a Zed extension starts it, and the file does not say how.")
        elif connector.command and launches_toolcrib([connector.command, *connector.args]):
            file.gateways.append(Entry(keys, connector))
            file.notices.append(skipped_notice(name))
        else:
            prompted = _prompted(entry) if file.dialect is CODEX else tuple(switches.prompted(name))
            stays = _why_it_stays(connector, entry, switches)
            file.entries.append(Entry(keys, connector, prompted, name in switches.off_elsewhere, stays))
            if stays and not connector.error:
                file.notices.append(f"{name} is better left in {file.dialect.title}: {stays}.")
            if file.dialect is CLAUDE_DESKTOP and re.search(r"\$\{\w", str(written)):
                file.notices.append(f"{name} gets its ${{...}} unexpanded, as it does from Claude Desktop.")


def _why_it_stays(connector: ConnectorConfig, entry: LooseTable, switches: Switches) -> str | None:
    if connector.error:
        return connector.error.rstrip(".")
    if entry.get("sandboxEnabled") is True:
        return "toolcrib would run it without VS Code's sandbox"
    if switches.is_hooked(connector.name):
        return "a hook checks its calls, and would not see them behind toolcrib"
    if re.search(r"\s-|[&|;<>`]", command := connector.command or "") and not os.path.isfile(command):
        return "its command is a command line that toolcrib cannot split. Put the arguments in args"
    return foreign_login(entry) if connector.url else None


def _add_project_entries(file: ClientFile, top: LooseTable, switches: Switches, environment: Environment) -> None:
    projects = top.table("projects")
    current = claude_project(projects, environment.directory)
    for key in projects:
        servers = projects.table(key).table("mcpServers")
        if key == current:
            _add_entries(file, servers, EntryReader(CLAUDE_CODE, top, Path(key), environment), switches)
        elif servers.data:
            file.out_of_reach |= dict.fromkeys(servers, f"it belongs to the project {key}")
            file.notices.append(
                f"Left out {counted(len(servers.data), 'server')} of the project {key} ({', '.join(servers)}). "
                "Run toolcrib in that folder to include them."
            )


def _prompted(entry: LooseTable) -> tuple[str, ...]:
    if entry.get("default_tools_approval_mode") == "prompt":
        return ("*",)
    tools = entry.get("tools")
    modes = tools.items() if isinstance(tools, dict) else ()
    return tuple(tool for tool, mode in modes if isinstance(mode, dict) and mode.get("approval_mode") == "prompt")
