"""From OpenAPI's dialects to self-contained JSON Schema 2020-12."""

import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from toolcrib.connectors.openapi.document import Document, Unusable, list_of, object_of, steps
from toolcrib.listing import Json

_MAX_DEPTH = 64
_MAX_PARTS = 256
_IN_PLACE = ("allOf", "anyOf", "oneOf")
_DEFS = "#/$defs/"
_NUMBER = (int, float)
_ANNOTATIONS: dict[str, Any] = {
    **dict.fromkeys(("title", "description"), str),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly"), bool),
    "default": object,
}
# Keywords that are copied when their value has the right type, which real documents do not always give.
_COPIED: dict[str, Any] = {
    **_ANNOTATIONS,
    **dict.fromkeys(("format", "pattern", "contentEncoding", "contentMediaType"), str),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), _NUMBER),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"), int),
    **dict.fromkeys(("minContains", "maxContains"), int),
    "uniqueItems": bool,
    "enum": list,
    "const": object,
    "dependentRequired": dict,
}
_ONE = frozenset(
    {"items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems", "propertyNames", "contains"}
    | {"not", "if", "then", "else"}
)
_MANY = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
_NAMED = frozenset({"properties", "patternProperties", "dependentSchemas"})
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")

FILE: Json = {
    "type": ["string", "object"],
    "format": "binary",
    "description": "A file: its text, or an object with its text or base64.",
    "properties": {name: {"type": "string"} for name in ("text", "base64", "filename", "contentType")},
    "additionalProperties": False,
}


@dataclass(slots=True)
class _Definition:
    reference: str
    spared: frozenset[str]
    """Properties that it requires, and that the schema which takes it in marks as one-way."""
    schema: Any = None
    uses: tuple[str, ...] = ()
    fault: str | None = None


class Schemas:
    """Converts the schemas of one direction. Each referenced schema is converted once, and shared by all tools."""

    def __init__(self, document: Document, direction: Literal["request", "response"]) -> None:
        self._document = document
        self._for_request = direction == "request"
        self._names: dict[tuple[tuple[str, ...], frozenset[str]], str] = {}
        self._definitions: dict[str, _Definition] = {}

    def convert(self, node: Any) -> Json:
        """A schema whose references lead into `$defs`. One that is only a reference is written out."""
        schema = _as_object(self._convert(node, 0))
        for _ in range(_MAX_DEPTH):
            if "$ref" not in schema or not schema.keys() <= {"$ref", *_ANNOTATIONS}:
                return schema
            beside = {key: value for key, value in schema.items() if key != "$ref"}
            schema = _as_object(self._definition(schema["$ref"].removeprefix(_DEFS)).schema) | beside
        raise Unusable("a schema's $ref goes round in a circle")

    def complete(self, schema: Json) -> Json:
        """`schema` with the definitions that it reaches, and no others."""
        reached: Json = {}
        waiting = _uses(schema)
        for name in waiting:
            if name not in reached:
                definition = self._definition(name)
                reached[name] = definition.schema
                waiting.extend(definition.uses)
        return {**schema, "$defs": reached} if reached else schema

    def properties(self, schema: Json) -> Json:
        """The properties of a converted schema, with those of the schemas that it is made of."""
        found: Json = {}
        parts, seen = [schema], set()
        for part in parts:
            if isinstance(part, dict) and id(part) not in seen:
                seen.add(id(part))
                found = object_of(part, "properties") | found
                parts.extend(self.parts(part))
        return found

    def with_properties(self, schema: Json, replaced: Json) -> Json:
        """A converted schema with some properties replaced. The definitions that declare them are written out."""
        written = itertools.count()

        def rewritten(part: Any) -> Any:
            if not isinstance(part, dict) or replaced.keys().isdisjoint(self.properties(part)):
                return part
            if next(written) > _MAX_DEPTH:  # The schema takes itself in.
                return part
            copy = {key: value for key, value in part.items() if key != "$ref"}
            if "$ref" in part:
                copy["allOf"] = [self.parts(part)[0], *list_of(part, "allOf")]
            if "properties" in part:
                copy["properties"] = {name: replaced.get(name, each) for name, each in part["properties"].items()}
            return copy | {key: list(map(rewritten, copy[key])) for key in _IN_PLACE if key in copy}

        return _as_object(rewritten(schema))

    def parts(self, schema: Json) -> list[Any]:
        target = [self._definition(schema["$ref"].removeprefix(_DEFS)).schema] if "$ref" in schema else []
        return [*target, *list_of(schema, "allOf"), *list_of(schema, "anyOf")]

    def _definition(self, name: str) -> _Definition:
        definition = self._definitions[name]
        if definition.schema is None and definition.fault is None:
            try:
                definition.schema = self._convert(self._document.at(definition.reference), 0, definition.spared)
                definition.uses = tuple(_uses(definition.schema))
            except Unusable as error:
                definition.fault = str(error)
        if definition.fault is not None:
            raise Unusable(definition.fault)
        return definition

    def _name(self, reference: Any, spared: frozenset[str]) -> str:
        target = self._document.at(reference)
        if spared:
            spared = (spared & self._all_required(target)) - self._one_way(target)
        pointer = tuple(steps(reference))
        if (pointer, spared) not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", pointer[-1]) or "Schema"
            while name in self._definitions:
                name += f"_{len(self._definitions)}"
            self._names[pointer, spared] = name
            self._definitions[name] = _Definition(reference, spared)
        return self._names[pointer, spared]

    def _convert(self, node: Any, depth: int, spared: frozenset[str] = frozenset()) -> Json | bool:
        if isinstance(node, bool):
            return node
        if not isinstance(node, dict | None):
            raise Unusable("a schema is not an object")
        if depth > _MAX_DEPTH:
            raise Unusable(f"a schema is nested more than {_MAX_DEPTH} deep")
        node = node or {}
        if "$dynamicRef" in node:
            raise Unusable("$dynamicRef is not supported")
        if "$ref" in node and self._document.version < "3.1":  # There, keywords beside a reference do not count.
            node = {key: node[key] for key in ("$ref", "nullable", "x-nullable", *_ANNOTATIONS) if key in node}
        schema = self._keywords(node, depth, spared)
        if self._for_request and _is_file(node):
            schema = as_file(schema)
        return _nullable(schema) if node.get("nullable") is True or node.get("x-nullable") is True else schema

    def _keywords(self, node: Json, depth: int, spared: frozenset[str]) -> Json:
        if node.keys() & {"required", "properties", "allOf"}:
            spared |= self._one_way(node)
        schema: Json = {}
        for key, value in node.items():
            if key == "$ref":
                schema[key] = _DEFS + self._name(value, spared)
            elif key == "type" and (kinds := _types(value)):
                schema[key] = kinds[0] if len(kinds) == 1 else kinds
            elif key == "required" and (required := _required(node, spared)):
                schema[key] = required
            elif key in _IN_PLACE and isinstance(value, list) and value:
                schema[key] = [self._convert(each, depth + 1, spared) for each in value]
            elif key in _COPIED and isinstance(value, _COPIED[key]):
                schema[key] = value
            elif key in _ONE and isinstance(value, dict | bool):
                schema[key] = self._convert(value, depth + 1)
            elif (key in _MANY or key == "items") and isinstance(value, list) and value:
                schema["prefixItems" if key == "items" else key] = [self._convert(each, depth + 1) for each in value]
            elif key in _NAMED and isinstance(value, dict):
                schema[key] = {name: self._convert(each, depth + 1) for name, each in value.items()}
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
                schema[exclusive] = schema.pop(bound)
        # The branches of real documents overlap and lean on a discriminator, so `oneOf` would refuse sound values.
        if "oneOf" in schema and "anyOf" not in schema:
            schema["anyOf"] = schema.pop("oneOf")
        return schema

    def _one_way(self, node: Json) -> frozenset[str]:
        """The properties that a schema or its parts require, but that travel only in the other direction."""
        flag = "readOnly" if self._for_request else "writeOnly"
        owners = [object_of(part, "properties") for part in self._made_of(node, ("allOf",))]
        return frozenset(
            name
            for name in self._all_required(node)
            for owner in owners
            if name in owner and any(part.get(flag) is True for part in self._made_of(owner[name], ("allOf",)))
        )

    def _all_required(self, node: Json) -> set[str]:
        parts = self._made_of(node, _IN_PLACE)
        return {name for part in parts for name in list_of(part, "required") if isinstance(name, str)}

    def _made_of(self, node: Any, keywords: tuple[str, ...]) -> list[Json]:
        """A schema of the document, and those that it takes in by reference or under `keywords`."""
        found: dict[int, Json] = {}
        waiting = [node]
        for part in waiting:
            if isinstance(part, dict) and id(part) not in found and len(found) < _MAX_PARTS:
                found[id(part)] = part
                waiting += [each for keyword in keywords for each in list_of(part, keyword)]
                if "$ref" in part:
                    with suppress(Unusable):
                        waiting.append(self._document.at(part["$ref"]))
        return list(found.values())


def as_file(schema: Json, form: Json = FILE) -> Json:
    return form | {"description": f"{schema.get('description', '')} {FILE['description']}".strip()}


def _required(node: Json, spared: frozenset[str]) -> list[str]:
    names = dict.fromkeys(name for name in list_of(node, "required") if isinstance(name, str))
    return [name for name in names if name not in spared]


def _uses(schema: Any) -> list[str]:
    """The definitions that a converted schema names. Values such as `default` are data, whatever they hold."""
    names, parts = [], [schema]
    for part in parts:
        for key, value in part.items() if isinstance(part, dict) else ():
            if key == "$ref":
                names.append(value.removeprefix(_DEFS))
            elif key in _ONE:
                parts.append(value)
            elif key in _MANY or key in _NAMED:
                parts.extend(value.values() if key in _NAMED else value)
    return names


def _as_object(schema: Json | bool) -> Json:
    return schema if isinstance(schema, dict) else {} if schema else {"not": {}}


def _types(value: Any) -> list[str]:
    listed = ["null" if each is None else each for each in value] if isinstance(value, list) else [value]
    given = [each.strip().lower() for each in listed if isinstance(each, str)]
    return [kind for kind in _TYPES if kind in given]


def _is_file(node: Json) -> bool:
    raw = node.get("contentMediaType") == "application/octet-stream" and "contentEncoding" not in node
    return raw or node.get("type") == "file" or "binary" in (node.get("format"), node.get("contentEncoding"))


def _nullable(schema: Json) -> Json:
    if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const", "not"}:
        inner = {key: value for key, value in schema.items() if key not in _ANNOTATIONS}
        notes = {key: value for key, value in schema.items() if key in _ANNOTATIONS}
        return {**notes, "anyOf": [inner, {"type": "null"}]}
    if "type" in schema:
        schema["type"] = _types([*_types(schema["type"]), "null"])
    if None not in schema.get("enum", [None]):
        schema["enum"] = [*schema["enum"], None]
    return schema
