"""Values, and the differences between them, as lines of text."""

import difflib
import json
import re
from itertools import takewhile
from typing import Any

OTHERS_WORDS = ("tool_error", "script_error", "denied")
"""The codes of errors whose message holds the words of a tool, a script or a person."""
_NOT_ASCII = re.compile(r"[^\n\x20-\x7e]")
# Python calls these printable, but they show as nothing: fillers and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_HUNK_START = re.compile(r"(?<=[-+])\d+")
_CONTEXT = 2
_MOST_LINES_COMPARED = 5_000


def exact(value: Any, *, indent: int | None = None) -> str:
    """JSON in which every character can be seen."""

    def visible(match: re.Match[str]) -> str:
        return match[0] if match[0].isprintable() and not _BLANK.match(match[0]) else json.dumps(match[0])[1:-1]

    return _NOT_ASCII.sub(visible, json.dumps(value, indent=indent, ensure_ascii=False))


def before_and_after(before: Any, after: Any) -> list[str]:
    if isinstance(before, str) and isinstance(after, str) and "\n" in before + after:
        old, new = before.split("\n"), after.split("\n")
        # Only the lines between the first and the last difference count against the limit.
        start = max(_shared(old, new) - _CONTEXT, 0)
        end = max(_shared(old[start:][::-1], new[start:][::-1]) - 2 * _CONTEXT, 0)
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        if len(old) + len(new) <= _MOST_LINES_COMPARED:
            lines = list(difflib.unified_diff(old, new, n=_CONTEXT, lineterm=""))[2:]
            return [
                _HUNK_START.sub(lambda at: str(int(at[0]) + start), each) if each[0] == "@" else each for each in lines
            ]
    return [f"{sign} {exact(value)}" for sign, value in (("-", before), ("+", after)) if value is not None]


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
