"""A form for a tool's arguments, made from its schema. The gateway checks them; this only gives them their types."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from toolcrib import strict_json
from toolcrib.errors import InvalidArgumentsError
from toolcrib.listing import Json
from toolcrib.text import shorten

MAX_FIELDS = 200
MAX_CHOICES = 500
_MOST_HOPS = 4
_OUTLINE_VALUES = 100
_LONG_TEXT = re.compile(r"body|code|comment|content|description|markdown|message|prompt|script|sql|text", re.IGNORECASE)
_BLANKS: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False}

Control = Literal["line", "text", "number", "choice", "json"]


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    control: Control
    kind: str
    """Its JSON type, as shown beside the name."""
    required: bool
    description: str
    placeholder: str
    choices: Sequence[tuple[str, str]] = ()
    """Each as JSON, and as it is shown."""

    @property
    def key(self) -> str:
        """In plain ASCII, since browsers alter line breaks and nulls in a field's name."""
        return "arg." + quote(self.name, safe="", errors="replace")


def fields_of(schema: Json) -> list[Field] | None:
    """Required ones first. None where a form could not say all that the schema allows."""
    top = _resolved(schema, schema)
    properties, required = top.get("properties"), top.get("required")
    if not isinstance(properties, dict) or not properties:
        is_open = top.get("additionalProperties") or top.keys() & {"anyOf", "oneOf", "allOf", "patternProperties"}
        return None if is_open or required else []
    if len(properties) > MAX_FIELDS:
        return None
    needed = required if isinstance(required, list) else []
    fields = [_field(name, _resolved(each, schema), name in needed, schema) for name, each in properties.items()]
    return sorted(fields, key=lambda field: not field.required)


def arguments_from(fields: Sequence[Field], form: Mapping[str, str]) -> Json:
    """A field left empty is left out."""
    arguments = {}
    for field in fields:
        text = form.get(field.key, "")
        if field.control in ("line", "text"):
            if text:
                arguments[field.name] = text
        elif text.strip():
            arguments[field.name] = parse_json(text, field.name, field.kind if field.control == "number" else "JSON")
    return arguments


def parse_json(text: str, name: str, wanted: str = "JSON") -> Any:
    try:
        return strict_json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
    except ValueError as error:
        cause = shorten(str(error), 200)
    raise InvalidArgumentsError(f"{name} is not a valid {wanted} value ({cause}). Mend it, and call again.")


def outline(schema: Json) -> str:
    """The required arguments with blank values, for a person to fill in."""
    return json.dumps(_blank(schema, schema) or {}, ensure_ascii=False, indent=2)


def _field(name: str, schema: Json, required: bool, root: Json) -> Field:
    kind = _kind(schema)
    values = [True, False] if kind == "boolean" else schema.get("enum")
    choices: list[tuple[str, str]] = []
    control: Control = "json"
    if isinstance(values, list) and 0 < len(values) <= MAX_CHOICES:
        control, choices = "choice", [(json.dumps(value), _label(value)) for value in values]
    elif kind == "string":
        control = "text" if _LONG_TEXT.search(name) else "line"
    elif kind in ("integer", "number"):
        control = "number"
    if schema.get("default") is not None:
        placeholder = f"Default: {_label(schema['default'])}"
    else:
        placeholder = json.dumps(_blank(schema, root), ensure_ascii=False) if kind in ("array", "object") else ""
    description = schema.get("description")
    about = description if isinstance(description, str) else ""
    return Field(name, control, kind or "JSON", required, about, shorten(placeholder, 200), choices)


def _label(value: Any) -> str:
    return value if isinstance(value, str) and value.strip() else json.dumps(value, ensure_ascii=False)


def _kind(schema: Json) -> str | None:
    declared = schema.get("type")
    kinds = [each for each in (declared if isinstance(declared, list) else [declared]) if each != "null"]
    return kinds[0] if len(kinds) == 1 and isinstance(kinds[0], str) else None


def _resolved(schema: Any, root: Json) -> Json:
    """Through references, and through a union whose only other member is null."""
    found: Json = schema if isinstance(schema, dict) else {}
    for _ in range(_MOST_HOPS):
        key = next((key for key in ("$ref", "anyOf", "oneOf", "allOf") if key in found), None)
        if key is None or not isinstance(inner := _sole_member(found[key], root), dict):
            break
        found = inner | {name: value for name, value in found.items() if name != key}
    return found


def _sole_member(value: Any, root: Json) -> Any:
    if isinstance(value, list):
        members = [each for each in value if not (isinstance(each, dict) and each.get("type") == "null")]
        return members[0] if len(members) == 1 else None
    if not isinstance(value, str) or not value.startswith("#/"):
        return None
    target: Any = root
    for part in value.split("/")[1:]:
        target = target.get(part.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target


def _blank(schema: Any, root: Json, room: int = _OUTLINE_VALUES) -> Any:
    """An object shares its `room` among its members, so that a schema that refers to itself ends soon."""
    found = _resolved(schema, root)
    kind, properties, required = _kind(found), found.get("properties"), found.get("required")
    if isinstance(found.get("enum"), list) and found["enum"]:
        return found["enum"][0]
    if kind == "array":
        return [_blank(found["items"], root, room // 2)] if "items" in found and room else []
    if isinstance(properties, dict) and isinstance(required, list):
        names = [name for name in required[:room] if isinstance(name, str)]
        return {name: _blank(properties.get(name), root, room // (len(names) + 1)) for name in names}
    return {} if kind == "object" else _BLANKS.get(kind or "")
