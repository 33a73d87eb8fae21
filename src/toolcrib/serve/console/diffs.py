"""What a call changes, as the rows of a unified diff."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from toolcrib.listing import Json
from toolcrib.serve.console.layout import json_lines
from toolcrib.serve.console.matching import match

CONTEXT_LINES = 3
MAX_FIELDS = 50
MAX_ROWS = 400
MAX_LINE_CHARS = 2_000
_MAX_LINE_PAIRS = 250_000
_MAX_WORD_PAIRS = 10_000
_WORDS = re.compile(r"\w+|\s+|.", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Row:
    kind: Literal["same", "removed", "added", "skipped"]
    parts: Sequence[tuple[str, bool]]
    """The text in pieces, each with whether it is what changed within the line."""
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    rows: list[Row]
    numbered: bool
    unforeseen: bool
    """Only its present value is known, and the rows show that."""


@dataclass(frozen=True, slots=True)
class Diff:
    fields: list[Field]
    cut: bool


def compare(changes: Sequence[Json], arguments: Json) -> Diff:
    """`changes` are those of a call with these arguments. None stands for a field that is absent."""
    fields: list[Field] = []
    room, cut = MAX_ROWS, len(changes) > MAX_FIELDS
    for change in changes[:MAX_FIELDS]:
        if room <= 0:
            return Diff(fields, cut=True)
        before, after = change["before"], change["after"]
        unforeseen = isinstance(before, str) and _repeats(after, arguments)
        as_text = unforeseen or all(side is None or isinstance(side, str) for side in (before, after))
        old = _lines(before, as_text)
        new = old if unforeseen else _lines(after, as_text)
        everything = range(len(old))
        rows = _context(old, everything, everything, len(old), 0) if unforeseen else _rows(old, new)
        whole = list(islice(rows, room + 1))
        shown = [_shortened(row) for row in whole[:room]]
        fields.append(Field(str(change["field"]), shown, as_text and max(len(old), len(new)) > 1, unforeseen))
        room, cut = room - len(shown), cut or shown != whole
    return Diff(fields, cut)


def signed_rows(lines: Sequence[str]) -> Iterator[Row]:
    """From a changed definition's `- old` and `+ new` lines. None is cut: what is hidden there may be an attack."""
    for position, line in enumerate(lines):
        removed = line.startswith("-")
        beside = lines[position + 1 : position + 2] if removed else lines[max(position - 1, 0) : position]
        other = next((each[2:] for each in beside if each[0] != line[0]), None)
        yield Row("removed" if removed else "added", _pieces(line[2:], other, removed=removed))


def _repeats(after: Any, arguments: Json) -> bool:
    """Before an edit is made, the gateway gives the request itself in place of the text that it will leave."""
    return isinstance(after, dict) and bool(after) and all(arguments.get(name) == after[name] for name in after)


def _lines(value: Any, as_text: bool) -> list[str]:
    if value is None:
        return []
    return value.split("\n") if as_text else list(json_lines(value))


def _rows(old: Sequence[str], new: Sequence[str]) -> Iterator[Row]:
    blocks = match(old, new, _MAX_LINE_PAIRS)
    for position, (equal, left, right) in enumerate(blocks):
        if equal:
            lead = CONTEXT_LINES if position else 0
            trail = CONTEXT_LINES if position < len(blocks) - 1 else 0
            yield from _context(old, left, right, lead, trail)
            continue
        paired = len(left) == len(right)
        for count, index in enumerate(left):
            yield Row(
                "removed", _pieces(old[index], new[right[count]] if paired else None, removed=True), old=index + 1
            )
        for count, index in enumerate(right):
            yield Row("added", _pieces(new[index], old[left[count]] if paired else None, removed=False), new=index + 1)


def _context(lines: Sequence[str], left: range, right: range, lead: int, trail: int) -> Iterator[Row]:
    def same(counts: range) -> Iterator[Row]:
        return (Row("same", [(lines[left[count]], False)], left[count] + 1, right[count] + 1) for count in counts)

    hidden = len(left) - lead - trail
    if hidden <= 1:
        yield from same(range(len(left)))
    else:
        yield from same(range(lead))
        yield Row("skipped", [(f"{hidden:,} unchanged lines", False)])
        yield from same(range(len(left) - trail, len(left)))


def _pieces(line: str, other: str | None, *, removed: bool) -> list[tuple[str, bool]]:
    """Marks the words that the other line lacks, unless so few are shared that marks would be noise."""
    if other is None or max(len(line), len(other)) > MAX_LINE_CHARS:
        return [(line, False)]
    words, others = _WORDS.findall(line), _WORDS.findall(other)
    # Always from old to new, or the two rows might disagree on what they share.
    blocks = match(words, others, _MAX_WORD_PAIRS) if removed else match(others, words, _MAX_WORD_PAIRS)
    stretches = ((left if removed else right, equal) for equal, left, right in blocks)
    pieces = [("".join(words[own.start : own.stop]), not equal) for own, equal in stretches if own]
    shared = sum(len(text.strip()) for text, changed in pieces if not changed)
    return pieces if 3 * shared >= min(len(line.strip()), len(other.strip())) else [(line, False)]


def _shortened(row: Row) -> Row:
    text = row.parts[0][0] if row.parts else ""
    if len(text) <= MAX_LINE_CHARS:
        return row
    return Row(row.kind, [(text[:MAX_LINE_CHARS] + "…", False)], row.old, row.new)
