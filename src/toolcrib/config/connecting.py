"""Putting toolcrib in a client's file, in place of the servers that it now holds."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from toolcrib.config.client_files import ClientFile, Entry, read_client_file
from toolcrib.config.dialects import CLAUDE_DESKTOP, CODEX, OPENCODE, Dialect
from toolcrib.config.documents import Document, Keys, dotted, parse_document, read_document
from toolcrib.config.editing import put_member, remove_member
from toolcrib.config.gateway_entry import (
    gateway_entry,
    inputs_asked_by,
    needed_variables,
    serve_command,
    unanswered_inputs,
)
from toolcrib.config.importing import launch_key, likeness, widens, wider
from toolcrib.config.model import Config, ConnectorConfig, Rule
from toolcrib.config.places import user_files
from toolcrib.config.sources import input_file, variable_for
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
    rules = [*config.rules, *(config.profiles[profile].rules if profile else ())]
    for entry in file.entries:
        alike = [] if entry.stays else served[launch_key(entry.connector, folder)]
        _decide(plan, entry, max(alike, key=lambda one: likeness(one, entry.connector), default=None), rules)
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


def _decide(plan: Connection, entry: Entry, ours: ConnectorConfig | None, rules: Sequence[Rule]) -> None:
    theirs = entry.connector
    is_on = theirs.enabled or entry.off_elsewhere
    if ours is None or entry.stays:
        if is_on:
            plan.remaining[theirs.name] = entry.stays or "toolcrib does not have it"
    elif is_on and (loss := _loss(entry, ours, rules)):
        plan.remaining[theirs.name] = loss
    else:
        plan.removed.append(entry.keys)
        plan.notices += _differences(ours, theirs)


def _loss(entry: Entry, ours: ConnectorConfig, rules: Sequence[Rule]) -> str | None:
    """What would stop working, or stop asking, if `ours` took the entry's place."""
    if not ours.enabled:
        return "it is off in toolcrib"
    for wanted in entry.rules(ours.name):
        if not _always_asks(wanted.pattern, rules):
            table = dotted(("tools", wanted.pattern))
            return f'it asks before some calls here. Run `toolcrib init`, or set approval = "always" in [{table}]'
    oauth = entry.connector.oauth
    if oauth and (oauth.client_id or oauth.redirect_uri) and not (ours.oauth and ours.oauth.redirect_uri):
        address = oauth.redirect_uri or "an address on localhost that its OAuth client accepts"
        table = dotted(("connectors", ours.name))
        return f"its login needs a registered redirect address. In [{table}], set oauth.redirect_uri to {address}"
    return None


def _always_asks(pattern: str, rules: Sequence[Rule]) -> bool:
    covering = [one for one in rules if one.approval and (one.pattern == pattern or fnmatchcase(pattern, one.pattern))]
    exact = [rule for rule in covering if not re.search(r"[*?[]", rule.pattern)]
    return bool(covering) and (exact or covering)[-1].approval == "always"


def _differences(ours: ConnectorConfig, theirs: ConnectorConfig) -> list[str]:
    table, notices = f"[{dotted(('connectors', ours.name))}]", []
    if widens(ours, theirs):
        notices.append(
            f"{theirs.name}, or some of its tools, is off here but on in toolcrib. "
            f"To keep it off, edit {table} or use a profile."
        )
    elif widens(theirs, ours):
        notices.append(f"{table} offers fewer tools than {theirs.name} did here.")
    lacking = []
    if theirs.timeout and theirs.timeout > (ours.timeout or 0):
        lacking.append(f"timeout = {theirs.timeout:g}")
    if wider(ours.inherit_env, theirs.inherit_env) != ours.inherit_env:
        lacking.append(f'inherit_env = "{theirs.inherit_env}"')
    if lacking:
        notices.append(f"To give {theirs.name} what it had here, set {' and '.join(lacking)} in {table}.")
    if ours.url and not any(header.lower() == "authorization" for header in ours.headers):
        notices.append(f"Logins do not carry over. If {ours.name} needs one, run `toolcrib login {ours.name}`.")
    return notices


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
    inputs = [one for one in unanswered_inputs(config) if one not in inputs_asked_by(file, config)]
    unset += [variable_for("input", one) for one in inputs]
    if unset:
        cautions.append(
            f"{file.dialect.title} may not supply {', '.join(unset)}. Give the values in the env of {name}."
            + "".join(f" Or put {one} in {input_file(one, config.path.parent)}." for one in inputs if config.path)
        )
    if "archive-v0" in Path(plan.command[0]).parts:
        cautions.append("This toolcrib runs from uv's cache, which may be cleared. Install it with `uv tool install`.")
    return cautions
