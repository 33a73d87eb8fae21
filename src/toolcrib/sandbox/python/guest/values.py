"""From a script's values to plain JSON."""

import asyncio
import base64
import dataclasses
import datetime
import enum
import json
import math
import sqlite3
from collections.abc import Iterator, Mapping, MappingView, Sequence, Set
from decimal import Decimal
from types import CoroutineType
from typing import Any

from . import host
from .stand_ins import StandIn, whole

_ITEM_COST = 32
_LONGEST_INTEGER_BITS = 14_000  # Python refuses to print more than 4,300 digits.


def plain(value: Any, line: int | None = None) -> Any:
    return _Converter(line).convert(value, 0)


class _Converter:
    """The budget also stops a small value that shares its parts from unfolding into a huge one."""

    def __init__(self, line: int | None) -> None:
        self._budget = host.limits["value"]
        self._line = line
        self._seen: dict[int, tuple[Any, Any, int]] = {}  # By id: a container, its conversion, and the cost.

    def convert(self, value: Any, depth: int) -> Any:
        kind = type(value)
        self._budget -= _ITEM_COST + len(value) if kind is str else _ITEM_COST
        if self._budget < 0:
            host.fail("size", line=self._line)
        if kind is str:
            if host.UNAWAITED in value:
                host.fail("await", line=self._line)
            return value
        if kind is int:
            return value if value.bit_length() <= _LONGEST_INTEGER_BITS else hex(value)
        if kind is float:
            return value if math.isfinite(value) else None
        if kind is bool or value is None:
            return value
        if seen := self._seen.get(id(value)):
            self._budget -= seen[2]
            return seen[1]
        if depth > host.limits["depth"]:
            host.fail("depth", line=self._line)
        budget = self._budget
        self._seen[id(value)] = value, "[...]" if isinstance(value, (list, tuple)) else "{...}", 0
        converted = self._container(value, depth + 1)
        self._seen[id(value)] = value, converted, budget - self._budget
        return converted

    def _container(self, value: Any, depth: int) -> Any:
        if isinstance(value, dict):
            return {
                key if type(key) is str else self._key(key, depth): self.convert(item, depth)
                for key, item in value.items()
            }
        if isinstance(value, (list, tuple)):
            return [self.convert(item, depth) for item in value]
        if isinstance(value, Set) and not isinstance(value, MappingView):
            return sorted((self.convert(item, depth) for item in value), key=_set_order)
        if isinstance(value, CoroutineType) or (asyncio.isfuture(value) and not value.done()):
            host.fail("await", line=self._line)
        simpler = _simpler(value)
        if isinstance(simpler, Iterator):
            return [self.convert(item, depth) for item in simpler]
        return self.convert(simpler, depth)

    def _key(self, key: Any, depth: int) -> str:
        converted = self.convert(key, depth)
        return converted if isinstance(converted, str) else json.dumps(converted, ensure_ascii=False)


def _set_order(item: Any) -> tuple[int, Any]:
    if isinstance(item, (int, float)):
        return 0, item
    return (1, item) if isinstance(item, str) else (2, repr(item))


def _simpler(value: Any) -> Any:
    match value:
        case StandIn():
            return whole(value)
        case enum.Enum():
            return value.value
        case str():
            return str.__str__(value)
        case int():
            return int(value)
        case float() | Decimal():
            return float(value)
        case bytes() | bytearray() | memoryview():
            try:
                return bytes(value).decode()
            except UnicodeDecodeError:
                return base64.b64encode(value).decode()
        case datetime.date() | datetime.time():
            return value.isoformat()
        case BaseException():
            return str(value) or type(value).__name__
        case asyncio.Future():
            return value.result()
        case Mapping() | sqlite3.Row():
            return dict(value)
        case Sequence() | MappingView() | Iterator():
            return iter(value)  # type: ignore[arg-type]
        case type():
            return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if type(value).__module__ == "__main__":
        slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
        return {name: getattr(value, name) for name in slots if hasattr(value, name)} | getattr(value, "__dict__", {})
    return str(value)
