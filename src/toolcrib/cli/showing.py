"""Values and calls, laid out for a person. Nothing here cuts what it is given."""

import textwrap
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from toolcrib.cli import process
from toolcrib.cli.advice import completed
from toolcrib.cli.output import tell
from toolcrib.display import plans
from toolcrib.display.values import before_and_after, exact
from toolcrib.listing import Json
from toolcrib.text import printable

Write = Callable[..., None]
"""`say` or `tell`."""

SAFETY_COLOURS = {"read": "green", "undoable": "cyan", "gated": "yellow"}

_DIFF_COLOURS = {"-": "red", "+": "green"}
_PLAN_STYLES: dict[str, dict[str, Any]] = {
    "lead": {"bold": True, "fg": "yellow"},
    "heading": {"bold": True},
    "warning": {"fg": "yellow"},
    "note": {"dim": True},
    **{sign: {"fg": colour} for sign, colour in _DIFF_COLOURS.items()},
}


def local_time(stamp: str) -> str:
    return datetime.fromisoformat(stamp).astimezone(process.zone()).strftime("%Y-%m-%d %H:%M:%S")


def warn(text: str) -> None:
    tell(hanging(completed(text)), fg="yellow")


def hanging(text: str) -> str:
    """Later lines are marked, so that none of them can pass for a line of ours."""
    return "\n  | ".join(text.splitlines())


def wrapped(text: str, indent: str) -> str:
    width = min(process.columns(120), 120)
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
        write_diff(write, before_and_after(change["before"], change["after"]), " " * 13)


def write_plan(write: Write, plan: Json) -> None:
    for line in plans.lines(plan):
        write(line.text, **_PLAN_STYLES.get(line.style, {}))


def write_pending(write: Write, call: Json) -> None:
    """All that a person needs in order to decide."""
    write(f"{printable(call['path'])}  {call['id']}", bold=True)
    write_field(write, "Why", printable(call["note"]))
    if "undoable" in call:
        write_field(write, "Undo", "It can be undone." if call["undoable"] else "It cannot be undone.")
    write_field(write, "Arguments", exact(call["arguments"], indent=2))
    write_changes(write, call.get("changes", ()))
    lines = call.get("code", "").split("\n")
    if "code" in call and 0 < call.get("line", 0) <= len(lines):
        write_field(write, f"Line {call['line']}", printable(lines[call["line"] - 1].strip()))
