"""Connectors as TOML tables and as lines for a person."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from toolcrib.config.credentials import map_literal_credentials
from toolcrib.config.documents import dotted, quoted
from toolcrib.config.loading import anchored
from toolcrib.config.model import ConnectorConfig
from toolcrib.config.native import CONNECTOR_KEYS
from toolcrib.config.references import WORKSPACE, escape, map_texts
from toolcrib.listing import Json
from toolcrib.text import printable

MASK = "***"


def connector_table(connector: ConnectorConfig) -> Json:
    """The table for an unresolved connector. Its paths are absolute, so it means the same in any folder."""
    return plain_table(portable(connector))


def portable(connector: ConnectorConfig) -> ConnectorConfig:
    """The same connector, with no path that starts from its file's folder."""
    directory, environment = connector.directory, connector.environment
    connector = map_texts(connector, lambda _, text: anchored(text, directory, environment))
    python = connector.python
    if python and re.search(r"\.py(:|$)|[/\\]", python):
        python = str(environment.locate(python, directory))
    elif python and os.path.isfile(directory / f"{python}.py"):
        python = str(environment.locate(f"{python}.py", directory))
    return replace(
        connector,
        cwd=_absolute(connector.cwd or WORKSPACE, directory) if connector.command else None,
        env_file=connector.env_file and _absolute(connector.env_file, directory),
        openapi=connector.openapi and _absolute(connector.openapi, directory),
        python=python,
        folders=connector.folders and tuple(_absolute(folder, directory) for folder in connector.folders),
        identities=tuple(
            replace(identity, file=identity.file and str(environment.locate(identity.file, directory)))
            for identity in connector.identities
        ),
    )


def plain_table(connector: ConnectorConfig) -> Json:
    table = {key: value for key, value in changed_fields(connector).items() if key in CONNECTOR_KEYS}
    if connector.identities:
        table["identities"] = {identity.name: changed_fields(identity) for identity in connector.identities}
    return table


def shown_connector(connector: ConnectorConfig) -> str:
    """An unresolved connector's command line or address, with literal secrets masked."""
    masked = map_literal_credentials(connector, lambda label, secret: MASK)
    words = [masked.command, *masked.args] if masked.command else [masked.url or masked.openapi or masked.python or ""]
    return printable(" ".join(f"'{word}'" if re.search(r"\s", word) else word for word in words))


def toml_table(header_parts: Sequence[str], table: Mapping[str, Any]) -> str:
    """A header and its keys, ending in a newline. Keys whose value is None are left out."""
    lines = [f"[{dotted(header_parts)}]"] if header_parts else []
    lines += [f"{dotted([key])} = {toml_value(value)}" for key, value in table.items() if value is not None]
    # These can only be inside strings, where an escape keeps them from acting on a terminal or an editor.
    return "".join(re.sub(r"[^\x20-\x7e]", _escaped, line) + "\n" for line in lines)


def toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{dotted([key])} = {toml_value(item)}" for key, item in value.items() if item is not None)
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, int | float):
        return str(value).lower().removesuffix(".0")
    return quoted(str(value))


def changed_fields(model: Any) -> Json:
    """The fields of a config value that differ from their defaults, less the name that heads its table."""
    table = {}
    for field in fields(model):
        value = getattr(model, field.name)
        if field.name not in ("name", "pattern") and value != field.default and value != {}:
            table[field.name] = _plain(value)
    return table


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return changed_fields(value) if is_dataclass(value) else value


def _absolute(path: str, directory: Path) -> str:
    if re.match(r"[$~]|\w+://", path) or os.path.isabs(path):
        return path
    return os.path.normpath(os.path.join(escape(str(directory.absolute())), path))


def _escaped(match: re.Match[str]) -> str:
    character = match[0]
    if "\ud800" <= character <= "\udfff":
        return "\\uFFFD"
    return character if character.isprintable() else f"\\U{ord(character):08X}"
