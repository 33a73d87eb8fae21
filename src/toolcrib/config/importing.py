"""Moving in: the servers of the clients on this machine, merged into our TOML."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from toolcrib.config.client_files import ClientFile, Entry, read_client_file
from toolcrib.config.credentials import map_literal_credentials
from toolcrib.config.dialects import CLAUDE_DESKTOP, CLIENTS, dialect_of
from toolcrib.config.documents import Document, read_document
from toolcrib.config.editing import locked, own_document, put_table, save_own
from toolcrib.config.model import ConnectorConfig, Inheritance, Rule
from toolcrib.config.native import read_native
from toolcrib.config.places import PROJECT_FILES, user_files
from toolcrib.config.references import (
    WORKSPACE,
    WORKSPACE_ONLY,
    Part,
    Reference,
    escape,
    join,
    map_texts,
    references_of,
    split,
)
from toolcrib.config.rendering import changed_fields, plain_table, portable
from toolcrib.config.sources import SECRETS_FOLDER, input_file, read_secret
from toolcrib.environment import Environment
from toolcrib.errors import ConfigError, ConflictError
from toolcrib.home import write_atomically

_LAUNCH_KEYS = ("command", "args", "env", "env_file", "cwd", "url", "headers", "oauth")


@dataclass(slots=True)
class Server:
    """One server, however many clients have it."""

    connector: ConnectorConfig
    is_new: bool
    found: list[tuple[ClientFile, Entry]] = field(default_factory=list)

    @property
    def clients(self) -> list[str]:
        return list(dict.fromkeys(file.dialect.name for file, _ in self.found))


@dataclass(slots=True)
class ImportPlan:
    target: Document
    files: list[ClientFile] = field(default_factory=list)
    servers: list[Server] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    """The clients' prompts that our file lacks."""
    notices: list[str] = field(default_factory=list)

    @property
    def new(self) -> list[Server]:
        return [server for server in self.servers if server.is_new]

    def unanswered_inputs(self) -> list[str]:
        """The VS Code inputs that the new servers need. The editor keeps their values to itself."""
        names = [one.name for server in self.new for one in references_of(server.connector) if one.kind == "input"]
        return [name for name in dict.fromkeys(names) if not input_file(name, self.target.path.parent).exists()]


def plan_import(target: Path, environment: Environment, named: Sequence[Path] = ()) -> ImportPlan:
    """What importing would do: from the named files, or else from every client's file for this user."""
    plan = ImportPlan(own_document(target))
    plan.files = [_named_file(path, environment) for path in named] if named else _user_files(plan.notices, environment)
    servers = [Server(connector, False) for connector in read_native(plan.target, environment).connectors]
    names = {server.connector.name.lower() for server in servers}
    by_launch: dict[str, list[Server]] = defaultdict(list)
    for server in servers:
        by_launch[launch_key(server.connector, target.parent)].append(server)
    for file in plan.files:
        plan.notices += file.notices
        for entry in file.entries:
            theirs = entry.connector
            if theirs.error:
                plan.notices.append(f"Left out {theirs.name}: {theirs.error}")
            if entry.stays:
                continue
            alike = by_launch[launch_key(theirs, target.parent)]
            if (same := _duplicate(theirs, alike)) is None:
                same = Server(replace(theirs, name=_free_name(theirs.name, file, names)), True)
                alike.append(same)
                servers.append(same)
            elif same.is_new:
                same.connector = _merged(same.connector, theirs)
            same.found.append((file, entry))
    plan.servers = [server for server in servers if server.found]
    asked = [rule for one in plan.servers for _, entry in one.found for rule in entry.rules(one.connector.name)]
    written = plan.target.data.get("tools", ())
    plan.rules = list({rule.pattern: rule for rule in asked if rule.pattern not in written}.values())
    for server in plan.new:
        if len({access(entry.connector) for _, entry in server.found}) > 1:
            name = server.connector.name
            plan.notices.append(f"{name} has different switches in different clients. Whatever was off stays off.")
    return plan


def apply_import(plan: ImportPlan, answers: Mapping[str, str]) -> list[Path]:
    """Write the plan, and give the private files that now hold its literal secrets and the answers to inputs."""
    path, folder = plan.target.path, plan.target.path.parent
    with locked(path):
        if own_document(path).text != plan.target.text:
            raise ConflictError(f"{path} changed after the preview. Run `toolcrib init` again.")
        secrets = {input_file(name, folder): answer for name, answer in answers.items()}
        text = plan.target.text
        for server in plan.new:
            name = server.connector.name
            text = put_table(text, ("connectors", name), plain_table(_as_stored(server, folder, secrets)))
        for rule in plan.rules:
            text = put_table(text, ("tools", rule.pattern), changed_fields(rule))
        if secrets:  # Config folders are often kept in a dotfiles repository.
            write_atomically(folder / SECRETS_FOLDER / ".gitignore", b"*\n")
        for file, secret in secrets.items():
            write_atomically(file, f"{secret}\n".encode())
        save_own(path, text)
    return list(secrets)


def launch_key(connector: ConnectorConfig, folder: Path) -> str:
    """Equal for two entries that start the same server with the same credentials. `folder` holds our TOML."""

    def spelt_out(text: str) -> str:
        return join(part if isinstance(part, str) else value_of(part) for part in split(text))

    def value_of(reference: Reference) -> Part:
        file = folder / reference.name
        if reference.kind == "file" and file.parent == folder / SECRETS_FOLDER and os.path.isfile(file):
            return read_secret(file)
        return replace(reference, default=reference.default and spelt_out(reference.default))

    table = plain_table(map_texts(portable(connector), lambda _, text: spelt_out(text)))
    if table.get("cwd") in (WORKSPACE, WORKSPACE_ONLY, escape(str(folder))):
        del table["cwd"]
    table["oauth"] = {key: value for key, value in table.get("oauth", {}).items() if key != "redirect_uri"}
    is_mcp = connector.command or connector.url
    return json.dumps([table.get(key) for key in _LAUNCH_KEYS] if is_mcp else connector.name, sort_keys=True)


def access(connector: ConnectorConfig) -> tuple[bool, frozenset[str] | None, frozenset[str]]:
    include = None if connector.include_tools is None else frozenset(connector.include_tools)
    return connector.enabled, include, frozenset(connector.exclude_tools)


def widens(ours: ConnectorConfig, theirs: ConnectorConfig) -> bool:
    """Whether `ours` may offer something that `theirs` has off."""
    return ours.enabled and access(_merged(ours, theirs)) != access(ours)


def wider(first: Inheritance, second: Inheritance) -> Inheritance:
    return max(first, second, key=get_args(Inheritance).index)


def likeness(ours: ConnectorConfig, theirs: ConnectorConfig) -> tuple[bool, ...]:
    """Ranks the connectors that start the same server as a client's entry."""
    return ours.name.lower() == theirs.name.lower(), access(ours) == access(theirs), ours.enabled == theirs.enabled


def _duplicate(theirs: ConnectorConfig, alike: list[Server]) -> Server | None:
    """Under another name and with other switches, the same command is a second server on purpose."""
    duplicates = [
        server
        for server in alike
        if not server.is_new
        or access(server.connector) == access(theirs)
        or any(entry.connector.name.lower() == theirs.name.lower() for _, entry in server.found)
    ]
    return max(duplicates, key=lambda server: likeness(server.connector, theirs), default=None)


def _named_file(path: Path, environment: Environment) -> ClientFile:
    document = read_document(environment.locate(path))
    dialect = dialect_of(document)
    if dialect is None:
        raise ConfigError(f"{path} is not a client's file. Name one that has mcpServers or the like.")
    return read_client_file(document, dialect, environment, everywhere=True)


def _user_files(notices: list[str], environment: Environment) -> list[ClientFile]:
    files, seen = [], set()
    for client in CLIENTS.values():
        for path in filter(os.path.isfile, user_files(client, environment)):
            seen.add(path)
            try:
                files.append(read_client_file(read_document(path), client, environment, everywhere=True))
            except ConfigError as error:
                notices.append(f"Left out a file of {client.title}: {error.message}")
    # A project's files come with a clone, so their commands are not yet this person's.
    for name in PROJECT_FILES:
        if os.path.isfile(path := environment.locate(name)) and path not in seen:
            notices.append(f"Left out this folder's {name}. If you trust it, run `toolcrib init --from {name}`.")
    return files


def _free_name(wanted: str, file: ClientFile, taken: set[str]) -> str:
    name, number = wanted.strip() or "server", 1
    while name.lower() in taken:
        name = f"{wanted}_{file.dialect.name.replace('-', '_')}{number if number > 1 else ''}"
        number += 1
    taken.add(name.lower())
    return name


def _merged(first: ConnectorConfig, second: ConnectorConfig) -> ConnectorConfig:
    include = first.include_tools if second.include_tools is None else second.include_tools
    if first.include_tools is not None and include is not None:
        include = tuple(tool for tool in first.include_tools if tool in include)
    return replace(
        first,
        enabled=first.enabled and second.enabled,
        include_tools=include,
        exclude_tools=tuple(dict.fromkeys(first.exclude_tools + second.exclude_tools)),
        inherit_env=wider(first.inherit_env, second.inherit_env),
        cwd=WORKSPACE_ONLY if second.cwd == WORKSPACE_ONLY else first.cwd,
        oauth=first.oauth if first.oauth and first.oauth.redirect_uri else second.oauth or first.oauth,
        transport=first.transport or second.transport,
        timeout=max(first.timeout or 0, second.timeout or 0) or None,
        startup_timeout=max(first.startup_timeout or 0, second.startup_timeout or 0) or None,
        description=first.description or second.description,
    )


def _as_stored(server: Server, folder: Path, secrets: dict[Path, str]) -> ConnectorConfig:
    """The connector with each literal secret moved into `secrets`, under the file that will hold it."""
    connector = portable(server.connector)
    if server.clients == [CLAUDE_DESKTOP.name] and connector.cwd == WORKSPACE:
        connector = replace(connector, cwd=None)  # That app gives its servers no useful folder.

    def set_aside(label: str, secret: str) -> Reference:
        stem = re.sub(r"[^a-z0-9_.]+", "-", f"{connector.name}.{label}".lower()).strip(".-")[:100]
        file, number = folder / SECRETS_FOLDER / stem, 1
        while file in secrets or file.exists():
            number += 1
            file = file.with_name(f"{stem}-{number}")
        secrets[file] = secret
        return Reference("file", f"{SECRETS_FOLDER}/{file.name}")

    return map_literal_credentials(connector, set_aside)
