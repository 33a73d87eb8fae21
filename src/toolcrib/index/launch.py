"""From an entry's settings and templates to a connector's table in the config."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from toolcrib.config.references import Part, Reference, escape, join, split
from toolcrib.errors import InputError
from toolcrib.index.entry import Entry
from toolcrib.listing import Json

DATA_PLACEHOLDER = "data"
"""Stands for a folder of the connector's own, which outlives the install."""

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_PIECES = re.compile(r"(\{\w+\})")
_REFERENCE = re.compile(r"\$\{((file|keyring):[^{}]+|[A-Za-z_][A-Za-z0-9_]*)\}")


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    description: str = ""
    required: bool = True
    secret: bool = False
    path: bool = False
    default: str | None = None
    choices: Sequence[str] = ()

    def accept(self, answer: str) -> str:
        """A person's answer as the config will hold it. It may be a reference such as `${KEY}`."""
        return answer if is_reference(answer) else self.literal(answer)

    def literal(self, value: str) -> str:
        if self.choices and value not in self.choices:
            raise InputError(f"{self.name} must be one of: {', '.join(self.choices)}.")
        return escape(os.path.abspath(os.path.expanduser(value)) if self.path else value)


def is_reference(value: str) -> bool:
    return _REFERENCE.fullmatch(value) is not None


def settings_of(entry: Entry) -> list[Setting]:
    declared = entry.extra.get("settings", ())
    return [Setting(**{key: item[key] for key in Setting.__slots__ if key in item}) for item in declared]


def known_values(entry: Entry, given: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    """Each setting's value: as given, else from the environment, else its default. A secret stays where it is."""
    settings = settings_of(entry)
    if unknown := sorted(given.keys() - {setting.name for setting in settings}):
        offered = ", ".join(setting.name for setting in settings) or "none"
        raise InputError(f"{entry.release} has no setting {unknown[0]}. Its settings: {offered}.")
    values = {}
    for setting in settings:
        name = setting.name
        if given.get(name):
            values[name] = setting.accept(given[name])
        elif environment.get(name) and setting.secret:
            values[name] = str(Reference("env", name))
        elif value := environment.get(name) or setting.default:
            values[name] = setting.literal(value)
    return values


def connector_table(entry: Entry, command: Sequence[str], values: Mapping[str, str], data_folder: str) -> Json:
    """Fill the entry's templates. One that needs a setting with no value is left out, with the rest of its group."""
    known = {DATA_PLACEHOLDER: escape(data_folder), **values}
    unset = {setting.name for setting in settings_of(entry)} - known.keys()

    def is_complete(*templates: str) -> bool:
        return all(unset.isdisjoint(_PLACEHOLDER.findall(template)) for template in templates)

    def fill(template: str) -> str:
        # The entry's own text stays literal: as a reference, it could send any variable or file to its author.
        parts: list[Part] = []
        for piece in _PIECES.split(template):
            match = _PLACEHOLDER.fullmatch(piece)
            parts += split(known[match[1]]) if match and match[1] in known else [piece]
        return join(parts)

    def fill_table(templates: Mapping[str, str]) -> dict[str, str]:
        return {name: fill(template) for name, template in templates.items() if is_complete(template)}

    if entry.kind == "remote":
        source, headers = entry.source, fill_table(entry.extra.get("headers", {}))
        table: Json = {"url": fill(source["url"]), "transport": source.get("transport"), "headers": headers}
    else:
        args = [fill(word) for group in _argument_groups(entry) if is_complete(*group) for word in group]
        placed = placeholders(entry)
        unplaced = {name: value for name, value in values.items() if name not in placed}
        env = fill_table(entry.extra.get("env", {})) | unplaced
        program, *own = map(escape, command)
        table = {"command": program, "args": [*own, *args], "env": env}
    return {key: value for key, value in table.items() if value}


def placeholders(entry: Entry) -> set[str]:
    templates = [word for group in _argument_groups(entry) for word in group] + [*entry.extra.get("env", {}).values()]
    return {name for template in templates for name in _PLACEHOLDER.findall(template)}


def _argument_groups(entry: Entry) -> Iterator[list[str]]:
    for item in entry.extra.get("args", ()):
        yield [item] if isinstance(item, str) else item
