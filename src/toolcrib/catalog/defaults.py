"""Required arguments that a caller may leave out all the same, because a gateway fills in their defaults."""

from collections.abc import Callable
from typing import Any

from toolcrib.listing import Json

_KINDS: dict[type, tuple[str, ...]] = {
    str: ("string",),
    int: ("integer", "number"),
    float: ("number",),
    bool: ("boolean",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}

Resolve = Callable[[object], Any]
"""Gives what a `$ref` points to."""


def filled_in(schema: Json, resolve: Resolve) -> set[str]:
    """The required properties of an object whose defaults stand in for them."""
    required, properties = schema.get("required"), schema.get("properties")
    if not (isinstance(required, list) and isinstance(properties, dict)):
        return set()
    return {name for name in required if isinstance(name, str) and _has_default(properties.get(name), resolve)}


def fills_any(value: object, resolve: Resolve) -> bool:
    """Whether any schema within a value has such a property."""
    waiting, seen = [value], set()
    while waiting:
        if isinstance(each := waiting.pop(), dict | list) and id(each) not in seen:
            seen.add(id(each))
            if isinstance(each, dict) and filled_in(each, resolve):
                return True
            waiting += each.values() if isinstance(each, dict) else each
    return False


def _has_default(schema: object, resolve: Resolve) -> bool:
    if not isinstance(schema, dict):
        return False
    if "$ref" in schema and isinstance(target := resolve(schema["$ref"]), dict):
        schema = target | schema
    # A property with one value tells the options of a union apart, so a caller must still give it.
    is_tag = "const" in schema or (isinstance(schema.get("enum"), list) and len(schema["enum"]) == 1)
    return "default" in schema and not is_tag and _admits(schema, schema["default"])


def _admits(schema: object, value: object) -> bool:
    """By type and allowed values alone. Real schemas have defaults that they refuse, such as null for a string."""
    if not isinstance(schema, dict):
        return True
    if isinstance(values := schema.get("enum"), list) and value not in values:
        return False
    kinds = schema.get("type")
    return kinds is None or any(
        kind in (kinds if isinstance(kinds, list) else [kinds]) for kind in _KINDS.get(type(value), ())
    )
