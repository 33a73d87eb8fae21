"""Reading JSON Schema into the few kinds of type that TypeScript and Python can both declare."""

import json
import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from toolcrib.catalog.defaults import filled_in, fills_any
from toolcrib.listing import Json

_SCALARS = ("string", "number", "integer", "boolean", "null")
_COMBINERS = ("anyOf", "oneOf", "allOf")
_SHARED = ("$defs", "definitions")
_TAGS = (
    *("format", "default", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems", "deprecated"),
)
_SIZES = ("int32", "int64", "float", "double")
_MAX_SAFE_INTEGER = 2**53 - 1
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9]+")
# What generated code refers to, and what TypeScript or Python will not let a type be called.
_TAKEN = "Any Array False Literal Never None NotRequired Object Promise Protocol Record True TypeAlias TypedDict Unpack"


@dataclass(frozen=True, slots=True)
class Scalar:
    name: str
    """A JSON Schema type, or `unknown`, or `never`."""


@dataclass(frozen=True, slots=True)
class Values:
    values: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Named:
    name: str


@dataclass(frozen=True, slots=True)
class Array:
    item: "Node"


@dataclass(frozen=True, slots=True)
class Tuple:
    items: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    node: "Node"
    required: bool
    description: str = ""
    tags: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Object:
    members: tuple[Member, ...] = ()
    others: "Node | None" = None
    """The type of any other key, where the schema speaks of them."""


@dataclass(frozen=True, slots=True)
class Union:
    options: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Intersection:
    parts: tuple["Node", ...]


Node = Scalar | Values | Named | Array | Tuple | Object | Union | Intersection
UNKNOWN, NEVER, NULL = Scalar("unknown"), Scalar("never"), Scalar("null")


@dataclass(frozen=True, slots=True)
class Detail:
    """How much of a schema to keep."""

    depth: int = 20
    text: int | None = None
    members: int | None = None
    values: int | None = None


def resolve(root: Json, reference: object) -> Any:
    """What a local `$ref` points to, or None."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    target: Any = root
    for step in reference.split("/")[1:]:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        if isinstance(target, list) and key.isdecimal() and len(key) < 9 and int(key) < len(target):
            target = target[int(key)]
        elif isinstance(target, dict) and key in target:
            target = target[key]
        else:
            return None
    return target


def type_name(text: str) -> str:
    name = "".join(word[:1].upper() + word[1:] for word in _NOT_IN_A_NAME.split(text))[:80]
    return name if name[:1].isalpha() else f"Type{name}"


def union(options: Iterable[Node]) -> Node:
    flat = [each for option in options for each in (option.options if isinstance(option, Union) else (option,))]
    if UNKNOWN in flat:
        return UNKNOWN
    kept = [each for each in flat if each != NEVER]
    return Union(tuple(kept)) if len(kept) > 1 else kept[0] if kept else NEVER


@dataclass(slots=True)
class _Scope:
    """Definitions that several schemas have in common, and the names that they got."""

    definitions: dict[tuple[str, str], Any] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)


class Origin(NamedTuple):
    owner: str
    """The path of the tool that it was first needed for."""
    wish: str
    """What it would be called if no other type had that name."""


class Types:
    """The named types of one piece of generated code."""

    def __init__(self, detail: Detail, reserved: Iterable[str] = ()) -> None:
        self.detail = detail
        self.nodes: dict[str, Node] = {}
        self.owner = ""
        """The path of the tool whose types are being named."""
        self.origins: dict[str, Origin] = {}
        self.unnamed: set[str] = set()
        """The types that have no name in their schema."""
        self._taken = dict.fromkeys((*_TAKEN.split(), *reserved), 1)
        self._scopes = {False: _Scope(), True: _Scope()}
        """Apart from the rest are the definitions that read differently in arguments than in a result."""

    def claim(self, wish: str) -> str:
        """A name that nothing else has."""
        name = wish
        while name in self._taken:
            self._taken[wish] += 1
            name = f"{wish}{self._taken[wish]}"
        self._taken[name] = 1
        self.origins[name] = Origin(self.owner, wish)
        return name

    def declare(self, name: str, schema: Any, root: Json, *, fill: bool = False) -> None:
        """Give a claimed name to a schema, and name all that it refers to in `root`.

        With `fill`, a required property is optional if its default stands in for it.
        """
        blocks = ((block, root[block]) for block in _SHARED if isinstance(root.get(block), dict))
        definitions = {(block, key): each for block, members in blocks for key, each in members.items()}
        apart = fill and fills_any(list(definitions.values()), partial(resolve, root))
        if any(self._scopes[apart].definitions.get(key, each) != each for key, each in definitions.items()):
            self._scopes[apart] = _Scope()
        scope = self._scopes[apart]
        scope.definitions |= definitions
        reader = _Reader(self, root, scope.names, {"#": name} if schema is root else {}, fill)
        reader.read_all(name, schema)
        if reader.left_definitions:  # They lean on this root, so they mean something else in another.
            self._scopes[apart] = _Scope()


class _Reader:
    """References are queued, not followed, so that any web of them takes one pass and a shallow stack."""

    def __init__(self, types: Types, root: Json, shared: dict[str, str], own: dict[str, str], fill: bool) -> None:
        self._types, self._detail, self._root = types, types.detail, root
        self._shared, self._own, self._fill = shared, own, fill
        self._queue: deque[tuple[str, Any]] = deque()
        self._current: Any = None
        self.left_definitions = False

    def read_all(self, name: str, schema: Any) -> None:
        self._queue.append((name, schema))
        while self._queue:
            name, self._current = self._queue.popleft()
            self._types.nodes[name] = self._read(self._current, 0, bare=True)

    def _read(self, schema: Any, depth: int, *, bare: bool = False) -> Node:
        """`bare` holds until an object or array encloses the schema."""
        if schema is False:
            return NEVER
        if not isinstance(schema, dict) or depth >= self._detail.depth:
            return UNKNOWN
        parts = [self._own_type(schema, depth)]
        if "$ref" in schema:
            parts.append(self._reference(schema["$ref"], bare))
        for combiner in _COMBINERS:
            if isinstance(options := schema.get(combiner), list) and options:
                nodes = [self._read(option, depth + 1, bare=bare) for option in options]
                parts += nodes if combiner == "allOf" else [union(nodes)]
        node = _intersection(parts)
        return union([node, NULL]) if schema.get("nullable") is True and node not in (NEVER, NULL) else node

    def _own_type(self, schema: Json, depth: int) -> Node:
        values = (
            schema["enum"] if isinstance(schema.get("enum"), list) else [schema["const"]] if "const" in schema else None
        )
        if values is not None and (self._detail.values is None or len(values) <= self._detail.values):
            return Values(tuple(values)) if values else NEVER
        kinds = schema.get("type")
        if kinds is None:
            kinds = "object" if "properties" in schema else "array" if schema.keys() & {"items", "prefixItems"} else ""
        return union(self._of_kind(kind, schema, depth) for kind in _distinct_texts(kinds) or [""])

    def _of_kind(self, kind: str, schema: Json, depth: int) -> Node:
        if kind == "object":
            return self._object(schema, depth)
        if kind != "array":
            return Scalar(kind) if kind in _SCALARS else UNKNOWN
        items = schema.get("prefixItems", schema.get("items"))
        if isinstance(items, list) and items:
            return Tuple(tuple(self._read(item, depth + 1) for item in items))
        return Array(self._read(items, depth + 1))

    def _object(self, schema: Json, depth: int) -> Object:
        properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        filled = filled_in(schema, partial(resolve, self._root)) if self._fill else ()
        required = dict.fromkeys((name for name in _distinct_texts(schema.get("required")) if name not in filled), True)
        extra, patterns = schema.get("additionalProperties"), schema.get("patternProperties")
        others = None if extra is None else self._read(extra, depth + 1)
        if isinstance(patterns, dict) and patterns:
            others = union([*(self._read(each, depth + 1) for each in patterns.values()), others or NEVER])
        if properties:
            # Neither language can say that an object is closed, so types that differ only in that are one.
            others = None if others == NEVER else others
            properties = properties | {name: extra or True for name in required if name not in properties}
        if self._detail.members is not None and len(properties) > self._detail.members:
            kept = sorted(properties, key=lambda name: name not in required)[: self._detail.members]
            properties, others = {name: properties[name] for name in kept}, UNKNOWN
        return Object(
            tuple(self._member(str(name), each, name in required, depth) for name, each in properties.items()), others
        )

    def _member(self, name: str, schema: Any, required: bool, depth: int) -> Member:
        node = self._read(schema, depth + 1)
        if not isinstance(schema, dict) or self._detail.text == 0:
            return Member(name, node, required)
        notes = _notes(schema, self._root)
        description = notes.get("description")
        tags = [(tag, _tag_text(tag, notes[tag])) for tag in _TAGS if tag in notes and _is_telling(tag, notes[tag])]
        return Member(
            name,
            node,
            required,
            self._cut(description) if isinstance(description, str) else "",
            tuple((tag, self._cut(text)) for tag, text in tags),
        )

    def _cut(self, text: str) -> str:
        limit = self._detail.text
        return text if limit is None or len(text) <= limit else text[:limit] + "…"

    def _reference(self, reference: Any, bare: bool) -> Node:
        target = resolve(self._root, reference)
        if not isinstance(target, dict) or (bare and self._leads_back(target)):
            return NEVER if target is False else UNKNOWN
        if target.get("type") in _SCALARS and not target.keys() & {"enum", "const", "$ref", *_COMBINERS}:
            return self._read(target, 0)
        shared = reference.removeprefix("#/").partition("/")[0] in _SHARED
        self.left_definitions |= not shared
        names = self._shared if shared else self._own
        if reference not in names:
            names[reference] = self._types.claim(type_name(unquote(reference.rpartition("/")[2])))
            self._queue.append((names[reference], target))
        return Named(names[reference])

    def _leads_back(self, start: Json) -> bool:
        """Whether a type would be defined as itself, which no compiler accepts."""
        seen: set[int] = set()
        waiting = [start]
        while waiting:
            schema = waiting.pop()
            if schema is self._current or len(seen) > 2_000:
                return True
            if isinstance(schema, dict) and id(schema) not in seen:
                seen.add(id(schema))
                waiting.append(resolve(self._root, schema.get("$ref")))
                waiting += [each for key in _COMBINERS if isinstance(schema.get(key), list) for each in schema[key]]
        return False


def _intersection(parts: list[Node]) -> Node:
    # `"type": "object"` beside a combiner only repeats what the options say.
    telling = [part for part in parts if part not in (UNKNOWN, Object(), Array(UNKNOWN))]
    if len(telling) > 1:
        return Intersection(tuple(telling))
    return telling[0] if telling else next((part for part in parts if part != UNKNOWN), UNKNOWN)


def _distinct_texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(each for each in values if isinstance(each, str)))


def _notes(schema: Json, root: Json) -> Json:
    """A schema's keywords, over those of what it refers to or makes optional."""
    options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    real = [each for each in options if each != {"type": "null"}] if isinstance(options, list) else []
    inner = real[0] if len(real) == 1 else resolve(root, schema.get("$ref"))
    return inner | schema if isinstance(inner, dict) else schema


def _is_telling(tag: str, value: object) -> bool:
    if tag == "default":
        return value is not None
    if tag == "format":
        return isinstance(value, str) and value not in _SIZES
    return value is not False and value not in (None, _MAX_SAFE_INTEGER, -_MAX_SAFE_INTEGER)


def _tag_text(tag: str, value: object) -> str:
    if tag != "default" and isinstance(value, str | bool):
        return value if isinstance(value, str) else ""
    return json.dumps(value, ensure_ascii=False, default=str)
