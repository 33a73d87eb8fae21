"""The entry that starts toolcrib, as each client wants it written."""

import math
import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import replace

from toolcrib.config.client_files import ClientFile
from toolcrib.config.dialects import CLAUDE_CODE, CODEX, CURSOR, OPENCODE, VSCODE, project_of
from toolcrib.config.model import Config
from toolcrib.config.references import WORKSPACE, references_in, references_of
from toolcrib.config.resolution import identity_variable
from toolcrib.config.sources import input_file, variable_for
from toolcrib.config.variables import ACCOUNT, KEYRING, NETWORK
from toolcrib.environment import WORKSPACE_VARIABLE
from toolcrib.listing import Json

# Without these, the gateway and `toolcrib approve` could open different stores and caches.
_HOME_VARIABLES = ("TOOLCRIB_HOME", "TOOLCRIB_CACHE", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
# Beyond the longest run: time for its servers to start, and for a question to a person.
_SPARE_SECONDS = 120


def serve_command(config: Config, profile: str | None) -> list[str]:
    script = shutil.which("toolcrib", path=sysconfig.get_path("scripts"))
    # -P keeps the modules of whichever project is open off the import path.
    program = [script] if script else [sys.executable, "-P", "-m", "toolcrib"]
    serve = ["serve", "--shared"] if os.name == "posix" else ["serve"]
    return [*program, *serve, "--config", str(config.path), *(["--profile", profile] if profile else [])]


def needed_variables(config: Config) -> list[str]:
    connectors = [connector for connector in config.connectors if connector.enabled]
    references = [reference for connector in connectors for reference in references_of(connector)]
    references += [one for text in (config.store, config.team.webhook) for one in references_in(text or "")]
    names = {reference.name for reference in references if reference.kind == "env"}
    names.update(identity_variable(identity) or "" for connector in connectors for identity in connector.identities)
    return sorted(names - {""})


def unanswered_inputs(config: Config) -> list[str]:
    return sorted(
        {
            reference.name
            for connector in config.connectors
            for reference in references_of(connector)
            if connector.enabled
            and reference.kind == "input"
            and not input_file(reference.name, connector.directory).exists()
        }
    )


def gateway_entry(file: ClientFile, config: Config, command: Sequence[str], earlier: Json) -> Json:
    """`earlier` is the entry that toolcrib has already, whose other settings stay."""
    client = file.dialect
    variables = config.environment.variables
    env = {name: str(config.environment.locate(variables[name])) for name in _HOME_VARIABLES if variables.get(name)}
    handed = {}
    if client.hands_on:
        held_back = [name for name in _own_needs(config) if client.passes != "all" and variables.get(name)]
        handed = {name: client.hands_on.format(name) for name in needed_variables(config) + held_back}
    if _tells_workspace(file, config):
        handed[WORKSPACE_VARIABLE] = WORKSPACE
    handed |= {variable_for("input", name): f"${{input:{name}}}" for name in inputs_asked_by(file, config)}
    env_key = "environment" if client is OPENCODE else "env"
    env = handed | (earlier.get(env_key) or {}) | env

    entry: Json = {"command": command[0], "args": list(command[1:])}
    if client is OPENCODE:
        entry = {"type": "local", "command": list(command)}
    elif client in (CLAUDE_CODE, VSCODE):
        entry = {"type": "stdio", **entry}
    elif client is CODEX:
        names = list(earlier.get("env_vars") or ())
        wanted = needed_variables(config) + [variable_for("input", name) for name in unanswered_inputs(config)]
        entry["env_vars"] = names + [name for name in dict.fromkeys(wanted + _own_needs(config)) if name not in names]
    key = client.timeout_key or "timeout"
    if client.timeout_unit and (client.timeout_key or key in earlier):
        longest = math.ceil((config.limits.run_seconds + _SPARE_SECONDS) / client.timeout_unit)
        entry[key] = max(longest, earlier[key]) if type(earlier.get(key)) in (int, float) else longest
    return earlier | entry | ({env_key: env} if env else {})


def _own_needs(config: Config) -> list[str]:
    """What the gateway and its servers use without naming it."""
    inherits = any(connector.enabled and connector.inherit_env != "basic" for connector in config.connectors)
    return [*NETWORK, *KEYRING, *((*ACCOUNT, "SSH_AUTH_SOCK") if inherits else ())]


def _tells_workspace(file: ClientFile, config: Config) -> bool:
    """In a window with no folder, VS Code refuses to start an entry that has the variable. It sends roots instead."""
    in_project = project_of(file.document.path, file.dialect, config.environment) is not None
    if not (file.dialect is CURSOR or (file.dialect is VSCODE and in_project)):
        return False
    enabled = [replace(one, cwd=None) if one.cwd == WORKSPACE else one for one in config.connectors if one.enabled]
    return any(each.kind == "place" and each.name != "userHome" for one in enabled for each in references_of(one))


def inputs_asked_by(file: ClientFile, config: Config) -> list[str]:
    """The inputs that VS Code can go on asking for, and hand to the gateway."""
    owner = file.document.data.get("mcp") if len(file.section) > 1 else file.document.data
    inputs = owner.get("inputs") if file.dialect is VSCODE and isinstance(owner, dict) else None
    declared = [item.get("id") for item in inputs if isinstance(item, dict)] if isinstance(inputs, list) else []
    return [name for name in unanswered_inputs(config) if name in declared]
