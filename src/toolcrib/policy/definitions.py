"""Whether two definitions of a tool mean the same, and how they differ."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from toolcrib.listing import Json

_UNORDERED = frozenset({"required", "enum", "type", "anyOf", "oneOf", "allOf"})
# Under these keys the children are named by the author, so a child called `default` is not the keyword.
_NAMED = frozenset({"properties", "patternProperties", "$defs", "definitions"})
_LITERAL = frozenset({"default", "const", "examples", "example"})
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def definition_digest(definition: Json) -> str:
    """Equal for two definitions exactly when `changed_definition` finds no difference."""
    return hashlib.sha256(_encode(_meaning(definition)).encode()).hexdigest()


def changed_definition(old: Json, new: Json) -> list[str]:
    """A `-` line for each value that went and a `+` line for each that came, never cut."""
    return list(_differences(_meaning(old), _meaning(new), ""))


def _meaning(definition: Json) -> Any:
    # Libraries differ on whether they send an absent field as null.
    return _canonical({key: value for key, value in definition.items() if value is not None})


def _canonical(value: Any, named: bool = False) -> Any:
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = dict(value)
    for key, child in value.items():
        if not isinstance(child, dict | list) or (key in _LITERAL and not named):
            continue
        if named or key not in _UNORDERED or isinstance(child, dict):
            result[key] = _canonical(child, not named and key in _NAMED)
        elif key == "required" and not child:
            del result[key]
        else:
            result[key] = sorted(child if key == "enum" else _canonical(child), key=_order)
    return result


def _order(value: Any) -> tuple[bool, str]:
    return (True, value) if isinstance(value, str) else (False, _encode(value))


def _differences(old: Json, new: Json, prefix: str) -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from _differences(old[key], new[key], f"{prefix}{key}.")
        elif key not in old or key not in new or _encode(old[key]) != _encode(new[key]):
            for sign, side in (("-", old), ("+", new)):
                if key in side:
                    yield f"{sign} {prefix}{key}: {json.dumps(side[key], ensure_ascii=False, sort_keys=True)}"
