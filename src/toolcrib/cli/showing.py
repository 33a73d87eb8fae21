"""Values and calls, laid out for a person. Nothing here cuts what it is given."""

import difflib
import json
import re
import shutil
import textwrap
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from toolcrib.cli.output import tell
from toolcrib.listing import Json
from toolcrib.text import printable

Write = Callable[..., None]
"""`say` or `tell`."""

SAFETY_COLOURS = {"read": "green", "undoable": "cyan", "gated": "yellow"}

_NOT_ASCII = re.compile(r"[^\n\x20-\x7e]")
# Python calls these printable, but they show as nothing: fillers and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_DIFF_COLOURS = {"-": "red", "+": "green"}
_MOST_LINES_COMPARED = 5_000


def exact(value: Any, *, indent: int | None = None) -> str:
    """JSON in which every character can be seen."""

    def visible(match: re.Match[str]) -> str:
        return match[0] if match[0].isprintable() and not _BLANK.match(match[0]) else json.dumps(match[0])[1:-1]

    return _NOT_ASCII.sub(visible, json.dumps(value, indent=indent, ensure_ascii=False))


def local_time(stamp: str) -> str:
    return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def warn(text: str) -> None:
    tell(hanging(text), fg="yellow")


def hanging(text: str) -> str:
    """Later lines are marked, so that none of them can pass for a line of ours."""
    return "\n  | ".join(text.splitlines())


def wrapped(text: str, indent: str) -> str:
    width = min(shutil.get_terminal_size((120, 24)).columns, 120)
    return textwrap.fill(
        printable(" ".join(text.split())),
        max(width, len(indent) + 30),
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def write_field(write: Write, label: str, text: str, **style: Any) -> None:
    write(f"  {label:<10} " + text.replace("\n", "\n" + " " * 13), **style)


def write_diff(write: Write, lines: Iterable[str], indent: str) -> None:
    for line in lines:
        write(indent + printable(line), fg=_DIFF_COLOURS.get(line[:1]))


def write_changes(write: Write, changes: Iterable[Json]) -> None:
    for change in changes:
        write_field(write, "Changes", printable(str(change["field"])))
        write_diff(write, _before_and_after(change["before"], change["after"]), " " * 13)


def write_pending(write: Write, call: Json) -> None:
    """All that a person needs in order to decide."""
    write(f"{printable(call['path'])}  {call['id']}", bold=True)
    write_field(write, "Why", printable(call["note"]))
    write_field(write, "Arguments", exact(call["arguments"], indent=2))
    write_changes(write, call.get("changes", ()))
    lines = call.get("code", "").split("\n")
    if "code" in call and 0 < call.get("line", 0) <= len(lines):
        write_field(write, f"Line {call['line']}", printable(lines[call["line"] - 1].strip()))


def _before_and_after(before: Any, after: Any) -> list[str]:
    if isinstance(before, str) and isinstance(after, str) and 0 < (before + after).count("\n") <= _MOST_LINES_COMPARED:
        return list(difflib.unified_diff(before.split("\n"), after.split("\n"), n=2, lineterm=""))[2:]
    return [f"{sign} {exact(value)}" for sign, value in (("-", before), ("+", after)) if value is not None]
