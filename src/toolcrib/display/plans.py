"""A plan's steps for a person: like calls in a table, with the arguments that they share said once."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from toolcrib.display.values import before_and_after, exact
from toolcrib.errors import InputError
from toolcrib.listing import Json
from toolcrib.text import counted, printable, shorten

_WIDEST_CELL = 72
_DEEPEST_COLUMN = 2
_REMOVED = "removed"


@dataclass(frozen=True, slots=True)
class Group:
    """Calls of one tool that fit in a table, or a single step."""

    steps: Sequence[Json]
    shared: Json
    """By dotted name, the arguments that they all have."""
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


class Line(NamedTuple):
    style: Literal["lead", "heading", "warning", "plain", "note", "-", "+"]
    text: str


def groups(steps: Sequence[Json]) -> list[Group]:
    """In the order of their first steps."""
    alike: dict[tuple[Any, ...], list[Json]] = {}
    for step in steps:
        names, apart = tuple(_flat(step["arguments"])), step["number"] if _needs_diff(step) else None
        alike.setdefault((step["path"], step["safety"], step["undoable"], step["note"], names, apart), []).append(step)
    found = [group for like in alike.values() for group in _tabled(like)]
    return sorted(found, key=lambda group: group.steps[0]["number"])


def _needs_diff(step: Json) -> bool:
    earlier = [change["before"] for change in step.get("changes", ())]
    return _changes(step) != _REMOVED and any(isinstance(each, str) and "\n" in each for each in earlier)


def _tabled(steps: Sequence[Json]) -> list[Group]:
    flat = [_flat(step["arguments"]) for step in steps]
    shared = {name: value for name, value in flat[0].items() if all(exact(each[name]) == exact(value) for each in flat)}
    if len(steps) == 1:
        return [Group(steps, shared, (), ())]
    varying = [name for name in flat[0] if name not in shared]
    rows = [
        [str(step["number"]), *(exact(own[name]) for name in varying), _subject(step), _changes(step), _state(step)]
        for step, own in zip(steps, flat, strict=True)
    ]
    if any(len(cell) > _WIDEST_CELL for row in rows for cell in row):
        return [group for step in steps for group in _tabled([step])]
    columns = ["Step", *map(printable, varying), "Touches", "Changes", "Decision"]
    used = [index for index in range(len(columns)) if any(row[index] for row in rows)]
    return [Group(steps, shared, [columns[index] for index in used], [[row[index] for index in used] for row in rows])]


def _flat(arguments: Json, depth: int = 1) -> Json:
    flat: Json = {}
    for name, value in arguments.items():
        # Quoted where it could pass for a nested name, or for anything else.
        label = name if name.replace("-", "_").isidentifier() else exact(name)
        if isinstance(value, dict) and value and depth < _DEEPEST_COLUMN:
            flat |= {f"{label}.{inner}": each for inner, each in _flat(value, depth + 1).items()}
        else:
            flat[label] = value
    return flat


def _subject(step: Json) -> str:
    """Unless the arguments say it already."""
    subject, texts = step.get("subject", ""), [each for each in step["arguments"].values() if isinstance(each, str)]
    return "" if all(part in texts for part in subject.split(", ")) else printable(subject)


def _changes(step: Json) -> str:
    changes = step.get("changes", ())
    if all(change["after"] is None for change in changes) and "subject" in step and len(changes) > 1:
        return _REMOVED
    sides = ((change["field"], change["before"], change["after"]) for change in changes)
    return "; ".join(f"{printable(field)}: {exact(old)} → {exact(new)}" for field, old, new in sides if old is not None)


def _state(step: Json) -> str:
    return "" if step.get("state") in (None, "pending", "foreseen") else str(step["state"])


def lines(plan: Json) -> Iterator[Line]:
    yield Line("lead", printable(plan["summary"]))
    for group in groups(plan["steps"]):
        yield Line("plain", "")
        yield from _group_lines(group)
    if others := plan.get("otherSteps"):
        yield Line("note", f"\nNot shown: {counted(others, 'step')} for other reviewers.")
    if message := plan.get("message"):
        yield Line("warning", f"\n{printable(message)}")


def _group_lines(group: Group) -> Iterator[Line]:
    first, count = group.steps[0], len(group.steps)
    label = f"{first['number']}." if count == 1 else f"{count:,} ×"
    about = [_subject(first), _state(first), first.get("id", "")] if count == 1 else []
    yield Line("heading", "  ".join(filter(None, [f"{label} {printable(first['path'])}", *about])))
    if not first["undoable"]:
        yield Line("warning", f"   {'This' if count == 1 else 'These'} cannot be undone.")
    changes = first.get("changes", ()) if count == 1 else ()
    for name, value in group.shared.items():
        in_diff = isinstance(value, str) and "\n" in value and any(change["after"] == value for change in changes)
        text = "(the changes below)" if in_diff else _value(value)
        yield Line("plain", f"   {printable(name)} = " + text.replace("\n", "\n   "))
    since = ", as it is before the earlier steps" if first.get("follows") else ""
    if changes and _changes(first) == _REMOVED:
        yield Line("note", f"   Removes{since}:")
        held = (change for change in changes if change["before"] is not None)
        yield from (Line("-", f"     - {printable(each['field'])}: {exact(each['before'])}") for each in held)
        changes = ()
    for field, same_field in itertools.groupby(changes, key=lambda change: change["field"]):
        yield Line("note", f"   Changes {printable(field)}{since}:")
        for line in (line for change in same_field for line in before_and_after(change["before"], change["after"])):
            yield Line("-" if line[:1] == "-" else "+" if line[:1] == "+" else "plain", f"     {printable(line)}")
    widths = [max(map(len, column)) for column in zip(group.columns, *group.rows, strict=True)]
    for row in [group.columns, *group.rows] if group.rows else ():
        cells = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        yield Line("note" if row is group.columns else "plain", f"   {cells.rstrip()}")
    if first["safety"] == "gated":
        yield Line("note", f"   Why it asks: {printable(first['note'])}")


def _value(value: Any) -> str:
    """A long list has an item on each line."""
    if len(text := exact(value)) <= _WIDEST_CELL or not isinstance(value, list):
        return text
    return "[\n" + ",\n".join(f"  {exact(item)}" for item in value) + "\n]"


def step_numbers(text: str) -> list[int]:
    """From what a person types, such as `1-3,5`."""
    numbers: set[int] = set()
    for part in re.split(r"[,\s]+", text.strip(", ")):
        found = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part)
        if found is None or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise InputError(f"{shorten(part, 40)!r} is not a step's number or a range. Write them like 1-3,5.")
        numbers.update(span)
    return sorted(numbers)


def id_to_decide(run_id: str, plan: Json | None) -> str:
    """The run's own id will do where nothing can follow its pending calls."""
    return plan["id"] if plan and (len(plan["steps"]) > 1 or not plan["complete"]) else run_id
