"""Turning a connector's references into values, at launch."""

import contextlib
import os
import re
from dataclasses import replace
from pathlib import Path

from toolcrib.config.credentials import credential_spans, looks_secret, map_credentials
from toolcrib.config.documents import dotted
from toolcrib.config.model import ConnectorConfig, IdentityConfig
from toolcrib.config.references import WORKSPACE, Reference, escape, map_texts, split
from toolcrib.config.sources import input_file, read_env_file, read_keyring, read_secret, variable_for
from toolcrib.config.variables import account_of, inherited
from toolcrib.environment import WORKSPACE_VARIABLE, Environment
from toolcrib.errors import ConfigError, InputError

# Redacting anything shorter would garble ordinary words.
MIN_SECRET_LENGTH = 6


def resolve(connector: ConnectorConfig) -> ConnectorConfig:
    """The connector as it is launched, in the environment that it was loaded for."""
    if connector.error is not None:
        raise ConfigError(connector.error)
    try:
        return _resolve(connector)
    except InputError as error:
        raise ConfigError(f"{connector.name} cannot start: {error.message}", **error.details) from None


def expand(text: str, directory: Path, environment: Environment | None = None) -> str:
    """Expand the references in a setting. Relative files start from `directory`."""
    expander = _Expander(directory, environment or Environment.current())
    expanded = expander.expand("the config", text)
    expander.check()
    return expanded


def identity_advice(connector: ConnectorConfig, name: str) -> str:
    """How to supply an identity, in a sentence."""
    identity = next((identity for identity in connector.identities if identity.name == name), None)
    if identity is None:
        table = dotted(("connectors", connector.name, "identities", name))
        return f'Add [{table}] to toolcrib.toml with env = "VARIABLE", file = "PATH" or keyring = "SERVICE/USER".'
    ways = []
    if variable := identity_variable(identity):
        ways.append(f"set the environment variable {variable}")
    if identity.file:
        ways.append(f"put the secret in {connector.environment.locate(identity.file, connector.directory)}")
    if identity.keyring:
        ways.append("run `keyring set {} {}`".format(*identity.keyring.rsplit("/", 1)))
    advice = ", or ".join(ways)
    return f"{advice[0].upper()}{advice[1:]}."


def files_read(connector: ConnectorConfig) -> list[Path]:
    """Its env file and its identities' files, whether they exist or not."""
    names = [identity.file for identity in connector.identities if identity.file]
    if connector.env_file:
        with contextlib.suppress(InputError):
            names.append(expand(connector.env_file, connector.directory, connector.environment))
    return [connector.environment.locate(name, connector.directory) for name in names]


def identity_variable(identity: IdentityConfig) -> str | None:
    return (
        identity.env if identity.env or identity.file or identity.keyring else variable_for("identity", identity.name)
    )


def _resolve(connector: ConnectorConfig) -> ConnectorConfig:
    directory, environment = connector.directory, connector.environment
    identities = {
        identity.name: _identity_secret(identity, directory, environment) for identity in connector.identities
    }
    expander = _Expander(directory, environment, identities)
    from_file: dict[str, str] = {}
    if connector.env_file:
        env_file = environment.locate(expander.expand("env_file", connector.env_file), directory)
        expander.check()
        from_file = read_env_file(env_file)
        expander.variables = {**from_file, **environment.variables}
    if connector.cwd == WORKSPACE and environment.workspace is None:
        connector = replace(connector, cwd=escape(str(environment.directory)))
    resolved = map_texts(connector, expander.expand)
    expander.check()
    resolved = _without(resolved, expander.left_out)
    resolved = replace(
        resolved,
        command=resolved.command and environment.expand_user(resolved.command),
        env={**from_file, **resolved.env},
        env_file=None,
        headers={name: _header(name, value) for name, value in resolved.headers.items()},
        cwd=str(environment.locate(resolved.cwd, directory)) if resolved.cwd else None,
        identity_secrets={name: secret for name, secret in identities.items() if secret},
    )
    account = account_of(connector)
    if connector.inherit_env != "basic":
        for name, value in inherited(connector).items():
            if looks_secret(name) or name in account:
                expander.note_secrets("env", name, value)
    return replace(resolved, secrets=_secrets(resolved, expander.secrets), env={**account, **resolved.env})


def _without(connector: ConnectorConfig, places: set[str]) -> ConnectorConfig:
    """Leave out the entries that lack an optional value. An argument takes its flag with it."""
    args: list[str] = []
    for index, argument in enumerate(connector.args):
        if f"args.{index}" not in places:
            args.append(argument)
        elif args and not argument.startswith("-") and re.fullmatch(r"--?\w[\w-]*", connector.args[index - 1]):
            args.pop()
    return replace(
        connector,
        args=tuple(args),
        env={key: value for key, value in connector.env.items() if f"env.{key}" not in places},
        headers={key: value for key, value in connector.headers.items() if f"headers.{key}" not in places},
    )


def _header(name: str, value: str) -> str:
    """HTTP libraries refuse these too, but quote the value as they do."""
    if odd := re.search(r"[^\t\x20-\x7e]", value.strip()):
        raise ConfigError(
            f"the header {name} holds U+{ord(odd[0]):04X}, and a header takes only ASCII text. Retype it."
        )
    return value.strip()


def _secrets(resolved: ConnectorConfig, referenced: dict[str, str]) -> dict[str, str]:
    found = {f"identity.{name}": secret for name, secret in resolved.identity_secrets.items()}
    map_credentials(resolved, found.setdefault)
    labels: dict[str, str] = {}
    for label, value in (found | referenced).items():
        if len(value) >= MIN_SECRET_LENGTH or label.startswith("identity."):
            labels.setdefault(value, label)
    return {label: value for value, label in labels.items()}


def _identity_secret(identity: IdentityConfig, directory: Path, environment: Environment) -> str | None:
    if secret := environment.variables.get(identity_variable(identity) or ""):
        return secret
    file = environment.locate(identity.file, directory) if identity.file else None
    if file and os.path.exists(file) and (secret := read_secret(file)):
        return secret
    try:
        return read_keyring(identity.keyring) if identity.keyring else None
    except ConfigError:
        return None


class _Expander:
    def __init__(
        self, directory: Path, environment: Environment, identities: dict[str, str | None] | None = None
    ) -> None:
        self._directory = directory
        self._environment = environment
        self._identities = identities or {}
        self._unset: dict[str, str] = {}
        self.variables = environment.variables
        self.left_out: set[str] = set()
        self.secrets: dict[str, str] = {}

    def expand(self, place: str, text: str) -> str:
        try:
            parts = split(text)
        except ConfigError as error:
            raise ConfigError(f"{place} {error.message}") from None
        return "".join(part if isinstance(part, str) else self._value(place, part) for part in parts)

    def check(self) -> None:
        """Name every unset variable at once."""
        if self._unset:
            names = ", ".join(f"{name} (used in {place})" for name, place in self._unset.items())
            subject, them = (
                (f"variables {names} are", "them") if len(self._unset) > 1 else (f"variable {names} is", "it")
            )
            raise ConfigError(
                f"the environment {subject} not set. Set {them} where toolcrib starts: "
                "under a client, that is the env of toolcrib's own entry.",
                variables=list(self._unset),
            )

    def _value(self, place: str, reference: Reference) -> str:
        kind, name = reference.kind, reference.name
        if kind == "place":
            folder = self._environment.user_home if name == "userHome" else self._environment.workspace
            if folder is None:
                raise ConfigError(
                    f"{place} uses ${{{name}}}, and nothing says which project is open. In a terminal, go to the "
                    "project's folder. In a client, open a project or run `toolcrib connect` again. "
                    f"Or set {WORKSPACE_VARIABLE} to the folder."
                )
            return folder.name if name == "workspaceFolderBasename" else str(folder)
        if kind == "identity":
            if name not in self._identities:
                raise ConfigError(
                    f"{place} refers to the identity {name}. Declare it under the connector's identities."
                )
            if not self._identities[name]:
                self.left_out.add(place)
            return self._identities[name] or ""
        if kind == "env":
            value = self._variable(place, reference)
        elif kind == "input":
            value = self._input(place, name)
        else:
            value = (
                read_secret(self._environment.locate(name, self._directory)) if kind == "file" else read_keyring(name)
            )
        self.note_secrets(kind, name, value)
        return value

    def note_secrets(self, kind: str, name: str, value: str) -> None:
        key = "secret" if kind in ("file", "keyring") else name
        for index, (start, end) in enumerate(credential_spans(key, value)):
            self.secrets[f"{kind}:{name}" + (f".{index}" if index else "")] = value[start:end]

    def _variable(self, place: str, reference: Reference) -> str:
        value = self.variables.get(reference.name)
        if not value and reference.default is not None:
            return self.expand(place, reference.default)
        if value is None and reference.optional:
            self.left_out.add(place)
        elif value is None:
            self._unset.setdefault(reference.name, re.sub(r"^args\.\d+", "args", place))
        return value or ""

    def _input(self, place: str, name: str) -> str:
        variable, file = variable_for("input", name), input_file(name, self._directory)
        if variable not in self.variables and os.path.exists(file):
            return read_secret(file)
        return self._variable(f"{place}, for VS Code's input {name}", Reference("env", variable))
