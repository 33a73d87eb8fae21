"""A tool's signature on one line, so that a simple call needs no `describe`. `…` marks whatever is left out."""

import json
from functools import partial
from itertools import islice
from typing import Any

from toolcrib.catalog.defaults import filled_in
from toolcrib.catalog.schemas import resolve
from toolcrib.listing import Json, ToolSpec
from toolcrib.results import wrapper_key
from toolcrib.text import printable, shorten

MAX_INPUT = 200
MAX_OUTPUT = 70
_MOST_VALUES = 8
_MOST_OPTIONS = 4
_MOST_STEPS = 300
_SCALARS = ("string", "number", "integer", "boolean", "null")


def signature(spec: ToolSpec) -> str:
    """What follows the path, as in `({path: string, head?: number}): string`, whatever the script's language."""
    schema = spec.input_schema
    takes = _fitted(schema, schema, MAX_INPUT, (3, 2, 1), fill=True) or _outermost(schema)
    call = f"({'' if takes in ('object', 'any') else takes})"
    root, key = spec.output_schema or {}, wrapper_key(spec)
    if not root:
        return call
    gives = _fitted(root["properties"][key] if key else root, root, MAX_OUTPUT, (2, 1, 0)) or "…"
    # Such a string arrives parsed if it holds JSON.
    return call if gives == "any" or (key == "result" and "string" in gives.split("|")) else f"{call}: {gives}"


def _fitted(schema: Any, root: Json, room: int, depths: tuple[int, ...], *, fill: bool = False) -> str | None:
    return next((text for depth in depths if len(text := _Outline(root, fill=fill).of(schema, depth)) <= room), None)


def _outermost(schema: Json) -> str:
    """The parameters, required ones first, as far as they fit."""
    text = _Outline(schema, MAX_INPUT - 8, fill=True).of(schema, 1)
    return text if len(text) <= MAX_INPUT else "…"


class _Outline:
    def __init__(self, root: Json, room: int | None = None, *, fill: bool = False) -> None:
        self._root, self._room, self._fill = root, room, fill
        self._steps = 0

    def of(self, schema: Any, depth: int, hops: int = 0) -> str:
        self._steps += 1
        if not isinstance(schema, dict):
            return "any"
        if self._steps > _MOST_STEPS or hops > 8:
            return "…"
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        if isinstance(values, list) and values:
            return "|".join([*map(_literal, values[:_MOST_VALUES]), *["…"] * (len(values) > _MOST_VALUES)])
        if isinstance(properties := schema.get("properties"), dict) and properties:
            return self._object(schema, depth) if depth else "{…}"
        if "$ref" in schema:
            return self.of(resolve(self._root, schema["$ref"]), depth, hops + 1)
        if isinstance(parts := schema.get("allOf"), list) and parts:
            return self.of(parts[0], depth, hops + 1) if len(parts) == 1 else "{…}"
        kinds = schema.get("type")
        options = schema.get("anyOf") or schema.get("oneOf")
        if not options and isinstance(kinds, list):
            options = [schema | {"type": kind} for kind in kinds[: len(_SCALARS) + 2]]
        if isinstance(options, list) and options:
            shown = [self.of(each, depth, hops + 1) for each in options[:_MOST_OPTIONS]]
            return "|".join(dict.fromkeys([*shown, *["…"] * (len(options) > _MOST_OPTIONS)]))
        if kinds == "array":
            item = self.of(schema.get("items"), depth, hops + 1)
            return f"({item})[]" if "|" in item and not item.startswith("{") else f"{item}[]"
        return kinds if kinds in (*_SCALARS, "object") else "any"

    def _object(self, schema: Json, depth: int) -> str:
        properties, required = schema["properties"], schema.get("required")
        needed = {name for name in required if isinstance(name, str)} if isinstance(required, list) else set()
        if self._fill:
            needed -= filled_in(schema, partial(resolve, self._root))
        members, size = [], 0
        for name in islice(sorted(properties, key=lambda name: name not in needed), MAX_INPUT // 4):
            key = name if name.isascii() and name.isidentifier() else _literal(name)
            member = f"{key}{'' if name in needed else '?'}: {self.of(properties[name], depth - 1)}"
            size += len(member) + 2
            if self._room is not None and size > self._room:
                break
            members.append(member)
        return "{" + ", ".join([*members, *["…"] * (len(members) < len(properties))]) + "}"


def _literal(value: Any) -> str:
    return shorten(printable(json.dumps(value, ensure_ascii=False, default=str)), 60)
