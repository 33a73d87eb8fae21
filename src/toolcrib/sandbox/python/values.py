"""Values on their way between Monty and plain JSON."""

import asyncio
import base64
import datetime
import json
import math
from decimal import Decimal
from typing import Any

from pydantic_monty import MontyClassProxy

from toolcrib.sandbox.limits import MAX_DEPTH, MAX_VALUE, exceeded, not_awaited

# The label of a call that was not awaited. No data has it, since the prefix is reserved.
UNAWAITED = "<coroutine object _tc_"

_CONTAINERS = (dict, list, tuple)
_ITEM_COST = 32
_INLINE_COST = 100_000
_LONGEST_INTEGER_BITS = 14_000  # Python refuses to print more than 4,300 digits.
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


class _OverBudget(Exception):
    pass


async def plain(value: Any, line: int | None = None) -> Any:
    try:
        return _Converter(_INLINE_COST, line).convert(value, 0)
    except _OverBudget:
        pass
    try:
        return await asyncio.to_thread(_Converter(MAX_VALUE, line).convert, value, 0)
    except _OverBudget:
        raise exceeded(f"A value is larger than the limit of {MAX_VALUE // 10**6} MB. Pass less.", line) from None


def well_formed(value: Any) -> Any:
    """Monty refuses half of a surrogate pair, which a server sends when it cuts text inside an emoji."""
    text = value if isinstance(value, str) else _encode(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text if isinstance(value, str) else json.loads(text)
    return value


class _Converter:
    """The budget also stops a small value that shares its parts from unfolding into a huge one."""

    def __init__(self, budget: int, line: int | None) -> None:
        self._budget = budget
        self._line = line
        self._seen: dict[int, tuple[Any, Any, int]] = {}  # By id: a container, its conversion, and the cost.

    def convert(self, value: Any, depth: int) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if not isinstance(value, _CONTAINERS):
            return self._convert(value, depth)
        if seen := self._seen.get(id(value)):
            self._spend(seen[2])
            return seen[1]
        budget = self._budget
        converted = self._convert(value, depth)
        self._seen[id(value)] = value, converted, budget - self._budget
        return converted

    def _spend(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise _OverBudget

    def _text(self, value: str) -> str:
        self._spend(_ITEM_COST + len(value))
        if UNAWAITED in value:
            raise not_awaited(self._line)
        return value

    def _convert(self, value: Any, depth: int) -> Any:
        self._spend(_ITEM_COST + (len(value) if isinstance(value, bytes) else 0))
        if depth > MAX_DEPTH:
            raise exceeded(f"A value is nested more than {MAX_DEPTH} levels deep. Flatten it.", self._line)
        if isinstance(value, dict):
            return {self._key(key, depth): self.convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.convert(item, depth + 1) for item in value]
        if isinstance(value, set | frozenset):
            # The order of a set differs from one gateway process to the next, and a replay must not.
            return sorted((self.convert(item, depth + 1) for item in value), key=_set_order)
        if isinstance(value, MontyClassProxy):
            return self.convert(value.attributes.get("_json", value.attributes), depth + 1)
        return _scalar(value)

    def _key(self, key: Any, depth: int) -> str:
        converted = self.convert(key, depth + 1)
        return converted if isinstance(converted, str) else json.dumps(converted, ensure_ascii=False)


def _set_order(item: Any) -> tuple[int, Any]:
    if isinstance(item, int | float):
        return 0, item
    return (1, item) if isinstance(item, str) else (2, repr(item))


def _scalar(value: Any) -> Any:
    match value:
        case None | bool():
            return value
        case int():
            return value if value.bit_length() <= _LONGEST_INTEGER_BITS else hex(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case bytes():
            try:
                return value.decode()
            except UnicodeDecodeError:
                return base64.b64encode(value).decode()
        case datetime.date() | datetime.time():
            return value.isoformat()
        case BaseException():
            return str(value) or type(value).__name__
    return str(value)
