"""Measuring JSON values, and cutting them down while they stay JSON and say what is missing."""

import json
import re
from typing import Any

_NOTICE_CHARS = 40
_LEAST_SHARE = 200
_DEEPEST = 40
_NOTICE = re.compile(r'(… [0-9,]+ more (characters|items)|"…":"[0-9,]+ more keys|"…) cut"')
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def compact(value: Any) -> str:
    return _encode(value)


def rough_size(value: Any, limit: float = float("inf")) -> int:
    """About its length as JSON, escapes aside. Counting stops soon after `limit`."""
    size, waiting = 0, [value]
    while waiting and size <= limit:
        each = waiting.pop()
        if isinstance(each, str):
            size += len(each) + 3
        elif isinstance(each, dict):
            size += 2
            waiting += each
            waiting += each.values()
        elif isinstance(each, list | tuple):
            size += 2
            waiting += each
        else:
            size += 2
    return size


def fits(value: Any, chars: int) -> bool:
    return rough_size(value, chars) <= 2 * chars and len(_encode(value)) <= chars


def cut(value: Any, chars: int, depth: int = 0) -> Any:
    """`value` itself if it fits in about `chars` characters of JSON; else its beginning, in the same structure."""
    if fits(value, chars):
        return value
    if isinstance(value, str):
        return _cut_text(value, chars)
    if depth >= _DEEPEST:
        return "… cut"
    if isinstance(value, list | tuple):
        return _cut_list(value, chars - _NOTICE_CHARS, depth)
    return _cut_object(value, chars - _NOTICE_CHARS, depth) if isinstance(value, dict) else value


def was_cut(value: Any) -> bool:
    """Whether it holds a notice that `cut` leaves."""
    return _NOTICE.search(_encode(value)) is not None


def _cut_text(text: str, chars: int) -> str:
    room = max(chars - _NOTICE_CHARS, 1)
    kept = text[:room]
    while (length := len(_encode(kept)) - 2) > room:  # Escapes take more room than their characters.
        kept = kept[: len(kept) * room // length]
    return f"{kept}… {len(text) - len(kept):,} more characters cut"


def _cut_list(items: Any, room: int, depth: int) -> list[Any]:
    kept: list[Any] = []
    for item in items:
        if not fits(item, room):
            if not kept or (room >= _LEAST_SHARE and rough_size(item, 4 * room) > 4 * room):
                kept.append(cut(item, room, depth + 1))
            break
        kept.append(item)
        room -= len(_encode(item)) + 1
    return kept if len(kept) == len(items) else [*kept, f"… {len(items) - len(kept):,} more items cut"]


def _cut_object(fields: dict[str, Any], room: int, depth: int) -> dict[str, Any]:
    """Small fields stay whole, and the large ones share the room that is left."""
    costs: dict[str, int] = {}
    least = 0
    for key, value in fields.items():
        cost = len(_encode(value)) if fits(value, room) else room + 1
        least += len(key) + 4 + min(cost, _LEAST_SHARE)
        if least > room:
            break
        costs[key] = cost
    room -= sum(len(key) + 4 for key in costs)
    shares = {}
    for position, key in enumerate(sorted(costs, key=costs.__getitem__)):
        shares[key] = min(costs[key], room // (len(costs) - position))
        room -= shares[key]
    kept = {key: cut(fields[key], shares[key], depth + 1) for key in costs}
    return kept if len(kept) == len(fields) else {**kept, "…": f"{len(fields) - len(kept):,} more keys cut"}
