"""The texts by which a tool or snippet can be found."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from toolcrib.catalog.model import Service, Snippet, Tool
from toolcrib.catalog.schemas import resolve
from toolcrib.catalog.words import first_sentence
from toolcrib.listing import Json

Entry = Tool | Snippet

MAX_DESCRIPTION = 4_000
MAX_INSTRUCTIONS = 300
MAX_PARAMETERS = 80
_MAX_PARAMETER_TEXT = 300
_MAX_ENUM_VALUES = 40
_DEPRECATED = re.compile(
    r"(?:^|[.!\n(\[])[\W_]{0,8}(?i:deprecated)\s*(?:[^\w\s]|$|(?i:use|in favou?r|since|as of)\b)"
    r"|\bDEPRECATED\b"
    r"|(?i:\b(?:this|tool|method|endpoint|operation|function) (?:is|has been) (?:now )?deprecated)"
)


class Fields(NamedTuple):
    name: str
    connector: str
    summary: str
    details: str
    instructions: str
    parameters: str
    parameter_notes: str


def path_of(entry: Entry) -> str:
    return entry.path if isinstance(entry, Tool) else entry.name


def name_of(entry: Entry) -> str:
    return entry.method if isinstance(entry, Tool) else entry.name


def connector_of(entry: Entry) -> str:
    return entry.connector if isinstance(entry, Tool) else "snippet"


def fields_of(entry: Entry, service: Service | None) -> Fields:
    summary = first_sentence(entry.description)
    details = " ".join(entry.description[:MAX_DESCRIPTION].split())[len(summary) :]
    if not isinstance(entry, Tool) or service is None:
        return Fields(name_of(entry), connector_of(entry), summary, details, "", "", "")
    names, notes = _parameters(entry.spec.input_schema)
    return Fields(
        entry.method,
        f"{service.name} {service.display_name or ''}",
        summary or _title(entry),
        f"{details} {_title(entry)}" if summary else "",
        f"{service.description[:MAX_INSTRUCTIONS]} {service.instructions[:MAX_INSTRUCTIONS]}",
        " ".join(names),
        " ".join(notes),
    )


def is_deprecated(tool: Tool) -> bool:
    if tool.spec.definition.get("deprecated") is True or tool.spec.annotations.get("deprecated") is True:
        return True
    text = f"{tool.description[:MAX_DESCRIPTION]}\n{_title(tool)}"
    return "deprecated" in text.lower() and _DEPRECATED.search(text) is not None


def _title(tool: Tool) -> str:
    title = tool.spec.definition.get("title") or tool.spec.annotations.get("title")
    return title[:200] if isinstance(title, str) else ""


def _parameters(schema: Json) -> tuple[list[str], list[str]]:
    names: list[str] = []
    notes: list[str] = []
    for name, parameter in islice(_properties(schema), MAX_PARAMETERS):
        names.append(name[:_MAX_PARAMETER_TEXT])
        if isinstance(values := parameter.get("enum"), list):
            names += [value[:_MAX_PARAMETER_TEXT] for value in values[:_MAX_ENUM_VALUES] if isinstance(value, str)]
        if isinstance(note := parameter.get("description"), str):
            notes.append(note[:_MAX_PARAMETER_TEXT])
    return names, notes


def _properties(root: Json) -> Iterator[tuple[str, Json]]:
    """The parameters, then the members of those that are objects, such as a request's body."""
    parameters = list(_members(root, root))
    yield from parameters
    for _, parameter in parameters:
        yield from _members(parameter, root)


def _members(schema: Json, root: Json) -> Iterator[tuple[str, Json]]:
    target = resolve(root, schema["$ref"]) if "$ref" in schema else schema
    if isinstance(target, dict) and isinstance(properties := target.get("properties"), dict):
        for name, member in islice(properties.items(), MAX_PARAMETERS):
            yield name, member if isinstance(member, dict) else {}
