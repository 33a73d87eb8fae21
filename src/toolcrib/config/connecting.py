"""Putting toolcrib in a client's file, in place of the servers that it now holds."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from toolcrib.config.client_files import ClientFile, Entry, read_client_file
from toolcrib.config.dialects import CLAUDE_DESKTOP, CODEX, OPENCODE, Dialect
from toolcrib.config.documents import Document, Keys, parse_document, read_document
from toolcrib.config.editing import put_member, remove_member
from toolcrib.config.gateway_entry import (
    gateway_entry,
    inputs_asked_by,
    needed_variables,
    serve_command,
    unanswered_inputs,
)
from toolcrib.config.importing import launch_key, likeness, widens
from toolcrib.config.model import Config, ConnectorConfig
from toolcrib.config.places import user_files
from toolcrib.config.sources import variable_for
from toolcrib.config.tables import suggestion
from toolcrib.environment import Environment
from toolcrib.errors import ConfigError


@dataclass(slots=True)
class Connection:
    """A planned edit of one file."""

    file: ClientFile
    gateway: Keys
    command: list[str]
    text: str = ""
    variables: list[str] = field(default_factory=list)
    removed: list[Keys] = field(default_factory=list)
    remaining: dict[str, str] = field(default_factory=dict)
    """The servers that still bypass the gate, and why."""
    notices: list[str] = field(default_factory=list)

    @property
    def changes(self) -> bool:
        return self.text != self.file.document.text


def plan_connections(client: Dialect, config: Config, path: Path | None, profile: str | None) -> list[Connection]:
    """For the named file; else for each of the user's files that has servers; else for the client's usual file."""
    if profile is not None and profile not in config.profiles:
        advice = suggestion(profile, config.profiles) if config.profiles else f"Add [profiles.{profile}] to it."
        raise ConfigError(f"{config.path} has no profile {profile}. {advice}")
    paths = [path] if path else user_files(client, config.environment)
    files = [_client_file(read_document(one), client, config.environment) for one in paths if os.path.isfile(one)]
    unused = [file for file in files if file.document.path.name == paths[0].name or client is OPENCODE]
    chosen = [file for file in files if file.entries or file.gateways] or unused[:1]
    chosen = chosen or [_client_file(_new_document(paths[0], client), client, config.environment)]
    return [_plan(file, config, profile) for file in chosen]


def _client_file(document: Document, client: Dialect, environment: Environment) -> ClientFile:
    if document.is_json == (client is CODEX):
        raise ConfigError(f"{document.path} is not in the format of {client.title}. Check the client and the path.")
    return read_client_file(document, client, environment, everywhere=True)


def _new_document(path: Path, client: Dialect) -> Document:
    return Document(path, "", {}, is_json=client is not CODEX)


def _plan(file: ClientFile, config: Config, profile: str | None) -> Connection:
    document = file.document
    plan = Connection(file, _gateway_keys(file), serve_command(config, profile))
    folder = config.path.parent if config.path else Path()
    globs = config.profiles[profile].connectors if profile else None
    served: dict[str, list[ConnectorConfig]] = defaultdict(list)
    for connector in config.connectors:
        if globs is None or any(fnmatchcase(connector.name, glob) for glob in globs):
            served[launch_key(connector, folder)].append(connector)
    for entry in file.entries:
        _decide(plan, entry, [] if entry.connector.error else served[launch_key(entry.connector, folder)])
    plan.remaining |= file.out_of_reach

    earlier = document.member(plan.gateway) or {}
    entry_table = gateway_entry(file, config, plan.command, earlier)
    plan.variables = [name for key in ("env", "environment", "env_vars") for name in map(str, entry_table.get(key, ()))]
    plan.text = document.text
    for keys in plan.removed:
        plan.text = remove_member(plan.text, keys, is_json=document.is_json)
    if entry_table != earlier:
        plan.text = put_member(plan.text, plan.gateway, entry_table, is_json=document.is_json)
    plan.notices += _cautions(plan, config)
    return plan


def _gateway_keys(file: ClientFile) -> Keys:
    for gateway in file.gateways:
        if gateway.keys[:-1] == file.section:
            return gateway.keys
    name = "toolcrib"
    while file.document.member((*file.section, name)) is not None:
        name += "-gateway"
    return (*file.section, name)


def _decide(plan: Connection, entry: Entry, alike: list[ConnectorConfig]) -> None:
    theirs = entry.connector
    ours = max(alike, key=lambda connector: likeness(connector, theirs), default=None)
    is_on = theirs.enabled or entry.off_elsewhere
    if ours is None:
        if is_on:
            plan.remaining[theirs.name] = "toolcrib cannot read it" if theirs.error else "toolcrib does not have it"
    elif is_on and not ours.enabled:
        plan.remaining[theirs.name] = "it is off in toolcrib"
    else:
        plan.removed.append(entry.keys)
        if widens(ours, theirs):
            plan.notices.append(
                f"{theirs.name}, or some of its tools, is off here but on in toolcrib. "
                f"To keep it off, edit [connectors.{ours.name}] or use a profile."
            )
        elif widens(theirs, ours):
            plan.notices.append(f"[connectors.{ours.name}] offers fewer tools than {theirs.name} did here.")


def _cautions(plan: Connection, config: Config) -> list[str]:
    file, name = plan.file, plan.gateway[-1]
    after = read_client_file(
        parse_document(file.document.path, plan.text), file.dialect, config.environment, everywhere=True
    )
    cautions = []
    gateway = next(entry.connector for entry in after.gateways if entry.keys == plan.gateway)
    if not gateway.enabled or gateway.include_tools == ():
        cautions.append(f"The settings of {file.dialect.title} keep {name} off. Allow it there.")
    unset = [one for one in needed_variables(config) if one not in plan.variables and file.dialect is CLAUDE_DESKTOP]
    unset += [
        variable_for("input", one) for one in unanswered_inputs(config) if one not in inputs_asked_by(file, config)
    ]
    if unset:
        cautions.append(
            f"{file.dialect.title} may not supply {', '.join(unset)}. Give the values in the env of {name}."
        )
    if "archive-v0" in Path(plan.command[0]).parts:
        cautions.append("This toolcrib runs from uv's cache, which may be cleared. Install it with `uv tool install`.")
    return cautions
