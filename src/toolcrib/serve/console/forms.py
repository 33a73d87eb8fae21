"""A form for a tool's arguments, made from its schema. The gateway checks them; this only gives them their types."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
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
_DEEPEST_GROUP = 3
_OUTLINE_VALUES = 100
_LONG_TEXT = re.compile(r"body|code|comment|content|description|markdown|message|prompt|script|sql|text", re.IGNORECASE)
_BLANKS: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False}

_KINDS = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object", str: "string"}
_ANY_KIND = frozenset(_KINDS.values())

Control = Literal["line", "text", "list", "number", "choice", "json", "group"]


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    key: str
    """In plain ASCII, since browsers alter line breaks and nulls in a field's name."""
    control: Control
    kinds: frozenset[str]
    """The JSON types that it may have, null aside."""
    required: bool
    description: str
    placeholder: str
    choices: Sequence[tuple[str, str]] = ()
    """Each as JSON, and as it is shown."""
    members: Sequence["Field"] = ()
    """A group's own fields, or for JSON those of the objects that it holds."""

    @property
    def kind(self) -> str:
        """As shown beside the name."""
        if self.control == "list":
            return "strings, one on each line"
        return "any value" if self.kinds == _ANY_KIND else " or ".join(sorted(self.kinds, reverse=True)) or "JSON"


def fields_of(schema: Json) -> list[Field] | None:
    """Required ones first. None where a form could not say all that the schema allows."""
    top = _resolved(schema, schema)
    properties = top.get("properties")
    if not isinstance(properties, dict) or not properties:
        is_open = top.get("additionalProperties") or top.keys() & {"anyOf", "oneOf", "allOf", "patternProperties"}
        return None if is_open or top.get("required") else []
    return None if len(properties) > MAX_FIELDS else _Builder(schema).members(top, "arg.", 0)


def arguments_from(fields: Sequence[Field], form: Mapping[str, str], *, lenient: bool = False) -> Json:
    """A field left empty is left out. `lenient` keeps as text what is not a valid value."""
    arguments: Json = {}
    for field in fields:
        text = form.get(field.key, "")
        if field.control == "group":
            if _is_filled(field, form) or field.required:
                arguments[field.name] = arguments_from(field.members, form, lenient=lenient)
        elif text if field.control in ("line", "text") else text.strip():
            try:
                arguments[field.name] = _value(field, text)
            except InvalidArgumentsError:
                if not lenient:
                    raise
                arguments[field.name] = text
    return arguments


def _is_filled(field: Field, form: Mapping[str, str]) -> bool:
    if field.control == "group":
        return any(_is_filled(member, form) for member in field.members)
    return bool(form.get(field.key))


def _value(field: Field, text: str) -> Any:
    """Where a string will do, text is one unless it spells a value of another type that the field takes."""
    if field.control not in ("line", "text", "list"):
        return parse_json(text, field.name, field.kind if field.control == "number" else "JSON")
    with contextlib.suppress(InvalidArgumentsError):
        kind = _KINDS.get(type(value := parse_json(text, field.name)))
        if kind != "string" and (kind in field.kinds or (kind == "integer" and "number" in field.kinds)):
            return value
    return [line for line in text.split("\n") if line.strip()] if field.control == "list" else text


def form_from(fields: Sequence[Field], arguments: Any) -> dict[str, str] | None:
    """What to put in the fields, or None if they cannot say these arguments."""
    form = dict(_filled(fields, arguments))
    said = arguments_from(fields, form, lenient=True)
    return form if json.dumps(said, sort_keys=True) == json.dumps(arguments, sort_keys=True) else None


def _filled(fields: Sequence[Field], arguments: Any) -> Iterator[tuple[str, str]]:
    for field in fields:
        if not isinstance(arguments, dict) or field.name not in arguments:
            continue
        value = arguments[field.name]
        if field.control == "group":
            yield from _filled(field.members, value)
        elif field.control == "choice":
            yield from ((field.key, choice) for choice, _ in field.choices if choice == json.dumps(value))
        elif isinstance(value, str) and field.control in ("number", "json") and _is_unfinished(value):
            yield field.key, value
        elif not (isinstance(value, str) and field.control in ("line", "text")):
            yield field.key, json.dumps(value, ensure_ascii=False)
        elif "\r" not in value and (field.control == "text" or "\n" not in value):
            yield field.key, value


def _is_unfinished(text: str) -> bool:
    """Whether it is what a lenient reading keeps of a value that is not yet valid."""
    try:
        parse_json(text, "")
    except InvalidArgumentsError:
        return bool(text.strip()) and "\r" not in text
    return False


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


class _Builder:
    """Nested objects share what is left of `MAX_FIELDS`, so that a schema that refers to itself ends soon."""

    def __init__(self, root: Json) -> None:
        self._root, self._room = root, MAX_FIELDS

    def members(self, schema: Json, prefix: str, depth: int) -> list[Field]:
        properties, required = schema.get("properties"), schema.get("required")
        if not isinstance(properties, dict) or len(properties) > self._room or depth > _DEEPEST_GROUP:
            return []
        self._room -= len(properties)
        needed = required if isinstance(required, list) else []
        fields = [
            self._field(name, prefix + quote(name, safe="", errors="replace"), each, name in needed, depth)
            for name, each in properties.items()
        ]
        return sorted(fields, key=lambda field: not field.required)

    def _field(self, name: str, key: str, given: Any, required: bool, depth: int) -> Field:
        schema = _resolved(given, self._root)
        kinds, items = self._kinds(schema), _resolved(schema.get("items"), self._root)
        values = [True, False] if kinds == {"boolean"} else schema.get("enum")
        choices: list[tuple[str, str]] = []
        members: list[Field] = []
        control: Control = "json"
        if isinstance(values, list) and 0 < len(values) <= MAX_CHOICES:
            control, choices = "choice", [(json.dumps(value), _label(value)) for value in values]
        elif "string" in kinds:
            control = "text" if _LONG_TEXT.search(name) or kinds & {"array", "object"} else "line"
        elif kinds and kinds <= {"integer", "number"}:
            control = "number"
        elif kinds == {"array"} and _kind(items) == "string":
            control = "list"
        else:
            members = self.members(items if kinds == {"array"} else schema, f"{key}/", depth + 1)
            control = "group" if members and kinds == {"object"} else "json"
        if schema.get("default") is not None:
            placeholder = f"Default: {_label(schema['default'])}"
        else:
            blank = _blank(schema, self._root) if control == "json" else None
            placeholder = "" if blank is None else json.dumps(blank, ensure_ascii=False)
        description = schema.get("description")
        about = description if isinstance(description, str) else ""
        return Field(name, key, control, kinds, required, about, shorten(placeholder, 200), choices, members)

    def _kinds(self, schema: Json, hops: int = 2) -> frozenset[str]:
        if declared := schema.get("type"):
            named = declared if isinstance(declared, list) else [declared]
            return frozenset(each for each in _ANY_KIND if each in named)
        if isinstance(union := schema.get("anyOf") or schema.get("oneOf"), list):
            members = (_resolved(each, self._root) for each in union[: MAX_FIELDS if hops else 0])
            return frozenset(kind for member in members for kind in self._kinds(member, hops - 1))
        if isinstance(values := [schema["const"]] if "const" in schema else schema.get("enum"), list):
            return frozenset(_KINDS[type(each)] for each in values if each is not None)
        if implied := {kind for key, kind in (("properties", "object"), ("items", "array")) if key in schema}:
            return frozenset(implied)
        return _ANY_KIND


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
