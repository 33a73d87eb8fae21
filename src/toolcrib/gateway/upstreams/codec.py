"""Any value made of our dataclasses and plain containers, as JSON. No list of fields has to be kept up to date."""

import dataclasses
from collections.abc import Mapping
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import PurePath
from typing import Any

_SCALARS = frozenset({str, int, float, bool, type(None)})
_CONTAINERS: Mapping[str, Any] = {"tuple": tuple, "list": list, "frozenset": frozenset, "set": set}


def encode(value: Any, *, for_key: bool = False) -> Any:
    """Scalars as they are, and all else as `[kind, ...]`. Raises `TypeError` for what cannot be made again.

    A key only has to tell values apart, so it leaves out the fields that equality does, and takes any mapping or path.
    """
    kind: type = type(value)
    if kind in _SCALARS:
        return value
    if kind in (tuple, list):
        return [kind.__name__, *[encode(each, for_key=for_key) for each in value]]
    if kind in (frozenset, set):
        return [kind.__name__, *sorted((encode(each, for_key=for_key) for each in value), key=repr)]
    if kind is dict or (for_key and isinstance(value, Mapping)):
        return ["dict", *[encode(each, for_key=for_key) for pair in value.items() for each in pair]]
    if for_key and isinstance(value, PurePath):
        return ["path", str(value)]
    name, fields = _layout(kind, for_key)
    if isinstance(value, Enum):
        return [name, {"value": encode(value.value)}]
    given = ((field, each) for field, default in fields if (each := getattr(value, field)) is not default)
    return [name, {field: encode(each, for_key=for_key) for field, each in given}]


def decode(data: Any) -> Any:
    if type(data) is not list:
        return data
    name, *items = data
    if name in _CONTAINERS:
        return _CONTAINERS[name](map(decode, items))
    if name == "dict":
        return dict(zip(map(decode, items[::2]), map(decode, items[1::2]), strict=True))
    return _class(name)(**{field: decode(each) for field, each in items[0].items()})


@cache
def _layout(kind: type, for_key: bool) -> tuple[str, list[tuple[str, Any]]]:
    """A class's name, and each field's name and default."""
    name = f"{kind.__module__}:{kind.__qualname__}"
    if _class(name) is not kind:
        raise TypeError(f"{name} cannot be found by its name")
    if dataclasses.is_dataclass(kind):
        fields = [each for each in dataclasses.fields(kind) if each.init and (each.compare or not for_key)]
        return name, [(each.name, each.default) for each in fields]
    return name, [(each, dataclasses.MISSING) for each in getattr(kind, "_fields", ())]


@cache
def _class(name: str) -> Any:
    module, _, attribute = name.partition(":")
    found = getattr(import_module(module), attribute, None) if module.startswith("toolcrib.") else None
    if isinstance(found, type) and (
        dataclasses.is_dataclass(found)
        or issubclass(found, Enum)
        or (issubclass(found, tuple) and hasattr(found, "_fields"))
    ):
        return found
    raise TypeError(f"{name} is not one of toolcrib's plain values")
