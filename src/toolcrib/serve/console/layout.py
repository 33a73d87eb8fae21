"""JSON as a person would lay it out: what fits on a line stays on one."""

import json
from collections.abc import Iterator
from typing import Any

from toolcrib.gateway import rough_size

WIDTH = 88
_DEEPEST = 12
_one_line = json.JSONEncoder(ensure_ascii=False).encode


def json_lines(value: Any, label: str = "", comma: str = "", depth: int = 0) -> Iterator[str]:
    start = "  " * depth + label
    room = WIDTH - len(start)
    opens = isinstance(value, dict | list) and bool(value) and depth < _DEEPEST
    if not opens or (rough_size(value, room) <= room and len(_one_line(value)) <= room):
        yield start + _flat(value) + comma
        return
    named = isinstance(value, dict)
    yield start + ("{" if named else "[")
    for count, each in enumerate(value, 1):
        member, name = (value[each], f"{_one_line(each)}: ") if named else (each, "")
        yield from json_lines(member, name, "," if count < len(value) else "", depth + 1)
    yield "  " * depth + ("}" if named else "]") + comma


def json_text(value: Any, chars: int | None = None) -> str:
    """Stops with the first line that takes it past `chars`."""
    lines, size = [], -1
    for line in json_lines(value):
        lines.append(line)
        size += len(line) + 1
        if chars is not None and size > chars:
            break
    return "\n".join(lines)


def _flat(value: Any) -> str:
    try:
        return _one_line(value)
    except RecursionError:  # One such call must not take down the page that the others wait on.
        return "… nested too deeply to show"
