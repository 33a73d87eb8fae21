"""The texts by which a tool or snippet can be found."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from toolcrib.catalog.actions import Action, changes_by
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
_MAX_DEPTH = 3
_MAX_ALTERNATIVES = 24
_LEADS_ON = frozenset({"$ref", "items", "allOf", "anyOf", "oneOf"})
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
    changes: str
    """What an edit can do by its fields and their values."""
    phrases: str
    """What a pack says that people ask for."""


def path_of(entry: Entry) -> str:
    return entry.path if isinstance(entry, Tool) else entry.name


def name_of(entry: Entry) -> str:
    return entry.method if isinstance(entry, Tool) else entry.name


def connector_of(entry: Entry) -> str:
    return entry.connector if isinstance(entry, Tool) else "snippet"


def fields_of(entry: Entry, service: Service | None, action: Action) -> Fields:
    summary = first_sentence(entry.description)
    details = " ".join(entry.description[:MAX_DESCRIPTION].split())[len(summary) :]
    if not isinstance(entry, Tool) or service is None:
        return Fields(name_of(entry), connector_of(entry), summary, details, "", "", "", "", "")
    parameters = list(islice(_parameters(entry.spec.input_schema), MAX_PARAMETERS))
    return Fields(
        entry.method,
        f"{service.name} {service.display_name or ''}",
        summary or _title(entry),
        f"{details} {_title(entry)}" if summary else "",
        f"{service.description[:MAX_INSTRUCTIONS]} {service.instructions[:MAX_INSTRUCTIONS]}",
        " ".join([word for each in parameters for word in (each.name, *each.values)]),
        " ".join([each.note for each in parameters]),
        _changes(parameters) if action == Action.EDIT else "",
        " ".join(entry.verdict.phrases),
    )


def is_deprecated(tool: Tool) -> bool:
    if tool.spec.definition.get("deprecated") is True or tool.spec.annotations.get("deprecated") is True:
        return True
    text = f"{tool.description[:MAX_DESCRIPTION]}\n{_title(tool)}"
    return "deprecated" in text.lower() and _DEPRECATED.search(text) is not None


def _title(tool: Tool) -> str:
    title = tool.spec.definition.get("title") or tool.spec.annotations.get("title")
    return title[:200] if isinstance(title, str) else ""


class _Parameter(NamedTuple):
    name: str
    values: list[str]
    note: str
    locates: bool
    """Whether it says which thing is meant, as far as can be told."""


def _changes(parameters: list[_Parameter]) -> str:
    settable = [each for each in parameters if not each.locates]
    words = [word for each in settable for word in (each.name, *each.values)]
    return " ".join(dict.fromkeys([*changes_by(each.name for each in settable), *words]))


def _parameters(root: Json) -> Iterator[_Parameter]:
    """The parameters, then the members of those that hold objects, such as a request's body, level by level."""
    required = root["required"] if isinstance(root.get("required"), list) else []
    level, seen = [_alternatives(root, root)], set()
    for depth in range(_MAX_DEPTH):
        above, level = level, []
        for schema in chain.from_iterable(above):
            properties = schema.get("properties")
            for name, member in islice(properties.items(), MAX_PARAMETERS) if isinstance(properties, dict) else ():
                if (depth, name) not in seen:
                    seen.add((depth, name))
                    level.append(forms := _alternatives(member, root))
                    yield _parameter(name, forms, locates=not depth and name in required)


def _parameter(name: str, forms: list[Json], *, locates: bool) -> _Parameter:
    values: list[Any] = []
    note = ""
    for form in forms:
        if isinstance(listed := form.get("enum"), list):
            values += listed[:_MAX_ENUM_VALUES]
        elif "const" in form:
            values.append(form.get("title") or form["const"])
        if not note and isinstance(text := form.get("description"), str):
            note = text
    texts = [value[:_MAX_PARAMETER_TEXT] for value in values[:_MAX_ENUM_VALUES] if isinstance(value, str)]
    return _Parameter(name[:_MAX_PARAMETER_TEXT], texts, note[:_MAX_PARAMETER_TEXT], locates and not texts)


def _alternatives(schema: object, root: Json) -> list[Json]:
    """A schema, and those that it refers to, combines or lists."""
    found = [schema] if isinstance(schema, dict) else []
    for each in found:  # It grows as it is read.
        if len(found) < _MAX_ALTERNATIVES and not _LEADS_ON.isdisjoint(each):
            inner = [resolve(root, each.get("$ref")), each.get("items")]
            for key in ("allOf", "anyOf", "oneOf"):
                inner += each[key][:_MAX_ALTERNATIVES] if isinstance(each.get(key), list) else []
            found += [one for one in inner if isinstance(one, dict)]
    return found
