"""Finding the config, and loading it in whichever dialect it is written."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from toolcrib.config.client_files import read_client_file, skipped_notice
from toolcrib.config.dialects import dialect_of
from toolcrib.config.documents import Document, read_document
from toolcrib.config.launchers import launches_toolcrib, name_for_command, name_for_url
from toolcrib.config.model import Config, ConnectorConfig, Limits
from toolcrib.config.native import read_native
from toolcrib.config.packs import with_packs
from toolcrib.config.references import Reference, escape, join, split
from toolcrib.environment import Environment
from toolcrib.errors import ConfigError
from toolcrib.home import Home


def load_config(path: Path | None, home: Home, environment: Environment | None = None) -> Config:
    """Load our TOML or a client's file. With no path: `TOOLCRIB_CONFIG`, then the user's file, else an empty config.

    Only a command that acts for its own process leaves out `environment`.
    """
    return with_packs(_load(path, home, environment or Environment.current()), home)


def _load(path: Path | None, home: Home, environment: Environment) -> Config:
    if not (path or environment.variables.get("TOOLCRIB_CONFIG") or os.path.lexists(home.config_file)):
        return Config(sources=(home.config_file,), environment=environment)
    document = read_document(config_path(path, home, environment))
    dialect = dialect_of(document)
    if dialect is None:
        return _own(document, environment)
    file = read_client_file(document, dialect, environment)
    entries = {entry.connector.name: entry for entry in file.entries}
    settings = _user_settings(home, environment, [entry.connector for entry in entries.values()])
    if settings.limits.call_seconds != Limits().call_seconds:  # The user's own default beats the client's.
        own = [
            replace(one, timeout=None) if one.timeout == dialect.call_seconds else one for one in settings.connectors
        ]
        settings = _user_settings(home, environment, own)
    return replace(
        settings,
        path=document.path,
        sources=(*file.sources, *settings.sources),
        rules=(*(rule for name, entry in entries.items() for rule in entry.rules(name)), *settings.rules),
        notices=tuple(file.notices) or (() if entries else (f"{document.path} has no servers.",)),
    )


def config_path(path: Path | None, home: Home, environment: Environment) -> Path:
    """The file that `load_config` reads, whether it exists or not."""
    return environment.locate(path or environment.variables.get("TOOLCRIB_CONFIG") or home.config_file)


def adhoc_config(target: Sequence[str], home: Home, environment: Environment | None = None) -> Config:
    """The config for one URL or command line, under the user's rules. The shell has already expanded its words."""
    environment = environment or Environment.current()
    if not target or not target[0].strip():
        raise ConfigError("No server was named. Give a URL, or a command after --.")
    if re.match(r"[a-z][a-z0-9+]+://", target[0], re.IGNORECASE):
        connector = _url_connector(target, environment)
    elif launches_toolcrib(target):
        raise ConfigError("That command launches toolcrib itself. Name the server behind it, or use --config.")
    else:
        command, *args = map(escape, target)
        connector = ConnectorConfig(
            name_for_command(target), environment.directory, environment=environment, command=command, args=tuple(args)
        )
    return with_packs(_user_settings(home, environment, [connector]), home)


def _url_connector(target: Sequence[str], environment: Environment) -> ConnectorConfig:
    if len(target) > 1 or not re.match(r"https?://[^/]", target[0], re.IGNORECASE):
        raise ConfigError("Give one http:// or https:// URL, or a command after --.")
    try:
        name = name_for_url(target[0])
    except ValueError:
        raise ConfigError("The URL's host cannot be read. Check its brackets.") from None
    if re.search(r"\.(json|ya?ml)($|\?)", target[0], re.IGNORECASE):
        return ConnectorConfig(name, environment.directory, environment=environment, openapi=escape(target[0]))
    return ConnectorConfig(name, environment.directory, environment=environment, url=escape(target[0]))


def _own(document: Document, environment: Environment) -> Config:
    config = read_native(document, environment)
    gateways = [one.name for one in config.connectors if one.command and launches_toolcrib([one.command, *one.args])]
    return replace(
        config,
        connectors=tuple(connector for connector in config.connectors if connector.name not in gateways),
        notices=tuple(map(skipped_notice, gateways)),
    )


def _user_settings(home: Home, environment: Environment, connectors: Sequence[ConnectorConfig]) -> Config:
    """The user's file with other connectors. Its `${file:...}` settings still start from its own folder."""
    path = home.config_file
    document = read_document(path) if os.path.lexists(path) else Document(path, "", {}, is_json=False)
    config = read_native(document, environment, connectors)
    store, webhook = (
        text and anchored(text, home.config_dir, environment) for text in (config.store, config.team.webhook)
    )
    return replace(config, path=None, store=store, team=replace(config.team, webhook=webhook))


def anchored(text: str, directory: Path, environment: Environment) -> str:
    """Make the file references of a text absolute."""
    return join(
        replace(part, name=str(environment.locate(part.name, directory)))
        if isinstance(part, Reference) and part.kind == "file"
        else part
        for part in split(text)
    )
