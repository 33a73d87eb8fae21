"""The entry that starts toolcrib, as each client wants it written."""

import shutil
import sys
import sysconfig
from collections.abc import Sequence

from toolcrib.config.client_files import ClientFile
from toolcrib.config.dialects import CLAUDE_CODE, CODEX, CURSOR, GEMINI, OPENCODE, VSCODE, WINDSURF
from toolcrib.config.model import Config
from toolcrib.config.references import references_in, references_of
from toolcrib.config.resolution import identity_variable
from toolcrib.config.sources import input_file, variable_for
from toolcrib.listing import Json

# Without these, the gateway and `toolcrib approve` could open different stores.
_HOME_VARIABLES = ("TOOLCRIB_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
# The clients that may keep variables from a server unless its entry names them.
_HANDED_ON = {CURSOR: "${{env:{}}}", WINDSURF: "${{env:{}}}", GEMINI: "${{{}}}"}


def serve_command(config: Config, profile: str | None) -> list[str]:
    script = shutil.which("toolcrib", path=sysconfig.get_path("scripts"))
    # -P keeps the modules of whichever project is open off the import path.
    program = [script] if script else [sys.executable, "-P", "-m", "toolcrib"]
    return [*program, "serve", "--config", str(config.path), *(["--profile", profile] if profile else [])]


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
    handed = {name: _HANDED_ON[client].format(name) for name in needed_variables(config) if client in _HANDED_ON}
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
        if names := names + [name for name in wanted if name not in names]:
            entry["env_vars"] = names
        entry["tool_timeout_sec"] = earlier.get("tool_timeout_sec", config.limits.run_seconds)
    return earlier | entry | ({env_key: env} if env else {})


def inputs_asked_by(file: ClientFile, config: Config) -> list[str]:
    """The inputs that VS Code can go on asking for, and hand to the gateway."""
    owner = file.document.data.get("mcp") if len(file.section) > 1 else file.document.data
    inputs = owner.get("inputs") if file.dialect is VSCODE and isinstance(owner, dict) else None
    declared = [item.get("id") for item in inputs if isinstance(item, dict)] if isinstance(inputs, list) else []
    return [name for name in unanswered_inputs(config) if name in declared]
