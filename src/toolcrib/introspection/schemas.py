"""A forgiving view of a JSON Schema: references followed, branches merged, malformed parts read as empty."""

from collections.abc import Iterator
from typing import Any

from toolcrib.listing import Json

_MAX_NODES = 64
_COMPOSITE = frozenset({"$ref", "anyOf", "oneOf", "allOf"})
_CONTAINER = _COMPOSITE | {"properties", "items"}
_MAX_DEPTH = 4
_MAX_CONTAINERS = 256


class Shape:
    __slots__ = ("_parts", "_root")

    def __init__(self, schema: object, root: Json | None = None) -> None:
        own = schema if isinstance(schema, dict) else {}
        self._root = own if root is None else root
        self._parts = [own] if _COMPOSITE.isdisjoint(own) else _parts_of(own, self._root)

    def get(self, keyword: str, otherwise: Any = None) -> Any:
        for part in self._parts:
            if keyword in part:
                return part[keyword]
        return otherwise

    def child(self, name: str) -> "Shape":
        return Shape(self.properties.get(name), self._root)

    def item(self) -> "Shape":
        return Shape(self.get("items"), self._root)

    def children(self) -> dict[str, "Shape"]:
        return {name: Shape(schema, self._root) for name, schema in self.properties.items()}

    def nested_objects(self) -> Iterator[tuple[tuple[str, ...], "Shape"]]:
        """The objects within, nearest first, each with the keys that lead to it. A list adds no key.

        Branches are kept apart here, as two of them may hold different things under one key.
        """
        queue: list[tuple[tuple[str, ...], Shape]] = [((), self)]
        for path, shape in queue:
            for part in shape._parts:
                inner = [(path, part.get("items"))]
                if isinstance(properties := part.get("properties"), dict):
                    if path:
                        yield path, Shape(part, self._root)
                    if len(path) < _MAX_DEPTH:
                        inner += [((*path, key), schema) for key, schema in properties.items()]
                for keys, schema in inner:
                    if len(queue) < _MAX_CONTAINERS and isinstance(schema, dict) and not _CONTAINER.isdisjoint(schema):
                        queue.append((keys, Shape(schema, self._root)))

    @property
    def properties(self) -> Json:
        found: Json = {}
        for part in self._parts:
            if isinstance(properties := part.get("properties"), dict):
                if len(self._parts) == 1:
                    return properties
                found = properties | found
        return found

    @property
    def required(self) -> list[str]:
        return self._strings("required")

    @property
    def types(self) -> set[str]:
        """Empty where any type will do."""
        if any(not part for part in self._parts[1:]):
            return set()
        types = {*self._strings("type"), *(part["type"] for part in self._parts if isinstance(part.get("type"), str))}
        return types | {"null"} if types and self.get("nullable") is True else types

    @property
    def choices(self) -> list[Any]:
        constants = [part["const"] for part in self._parts if "const" in part]
        return constants + [value for part in self._parts for value in _items(part, "enum")]

    @property
    def description(self) -> str:
        text = self.get("description")
        return text.lower() if isinstance(text, str) else ""

    @property
    def is_object(self) -> bool:
        return self.types - {"null"} == {"object"} or (not self.types and bool(self.properties))

    def _strings(self, keyword: str) -> list[str]:
        return [value for part in self._parts for value in _items(part, keyword) if isinstance(value, str)]


def _items(schema: Json, keyword: str) -> list[Any]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def _parts_of(schema: Json, root: Json) -> list[Json]:
    parts = [schema]
    for part in parts:
        if len(parts) >= _MAX_NODES:
            break
        branches = [*_items(part, "anyOf"), *_items(part, "oneOf"), *_items(part, "allOf"), _target(part, root)]
        parts += [branch for branch in branches if isinstance(branch, dict)]
    return parts


def _target(schema: Json, root: Json) -> object:
    reference = schema.get("$ref")
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    target: object = root
    for step in reference.split("/")[1:]:
        target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target
