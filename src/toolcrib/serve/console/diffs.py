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
WHOLE_ROWS = 20_000
"""For a conflict, where what is not shown might be overwritten unseen."""
_SCREENFUL_ROWS = 40
_CONTEXT_CHARS = 200
_MAX_LINE_PAIRS = 250_000
_MAX_WORD_PAIRS = 10_000
_WORDS = re.compile(r"\w+|\s+|.", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Row:
    kind: Literal["same", "removed", "added", "skipped", "cut"]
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

    @property
    def visible_rows(self) -> list[Row]:
        """A text's last line break does not show as one more, empty line, unless that is what changed."""
        rows = self.rows
        ends_blank = len(rows) > 1 and not any(text for text, _ in rows[-1].parts)
        return rows[:-1] if ends_blank and (rows[-1].kind == "same" or len({row.kind for row in rows}) == 1) else rows


@dataclass(frozen=True, slots=True)
class Diff:
    fields: list[Field]
    cut: bool

    @property
    def is_long(self) -> bool:
        return sum(len(field.rows) for field in self.fields) > _SCREENFUL_ROWS

    @property
    def is_brief(self) -> bool:
        """Short values under short names, which can then stand side by side."""
        return all(not field.numbered and not field.unforeseen and len(field.name) <= 24 for field in self.fields)


def compare(changes: Sequence[Json], arguments: Json, *, whole: bool = False) -> Diff:
    """`changes` are those of a call with these arguments. None stands for a field that is absent."""
    fields: list[Field] = []
    room, most = (WHOLE_ROWS, WHOLE_ROWS) if whole else (MAX_ROWS, MAX_FIELDS)
    cut = len(changes) > most
    for change in changes[:most]:
        if room <= 0:
            return Diff(fields, cut=True)
        before, after = change["before"], change["after"]
        unforeseen = isinstance(before, str) and _repeats(after, arguments)
        as_text = unforeseen or all(side is None or isinstance(side, str) for side in (before, after))
        old = _lines(before, as_text)
        new = old if unforeseen else _lines(after, as_text)
        everything = range(len(old))
        rows = _context(old, everything, everything, len(old), 0) if unforeseen else _rows(old, new, room)
        found = list(islice(rows, room + 1))
        shown = found[:room] if whole else [_shortened(row) for row in found[:room]]
        fields.append(Field(str(change["field"]), shown, as_text and max(len(old), len(new)) > 1, unforeseen))
        room, cut = room - len(shown), cut or shown != found or any(row.kind == "cut" for row in shown)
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


def _rows(old: Sequence[str], new: Sequence[str], room: int) -> Iterator[Row]:
    blocks = match(old, new, _MAX_LINE_PAIRS)
    for position, (equal, left, right) in enumerate(blocks):
        if equal:
            lead = CONTEXT_LINES if position else 0
            trail = CONTEXT_LINES if position < len(blocks) - 1 else 0
            rows = list(_context(old, left, right, lead, trail))
        else:
            rows = [*_side(old, left, new, right, room, "removed"), *_side(new, right, old, left, room, "added")]
        room -= len(rows)
        yield from rows


def _side(
    lines: Sequence[str], own: range, others: Sequence[str], theirs: range, room: int, kind: Literal["removed", "added"]
) -> Iterator[Row]:
    """Where a change is too long, its two sides share the room, or a rewrite would look like a deletion."""
    share = len(own) if len(own) + len(theirs) <= room else max(room // 2 - 1, room - len(theirs) - 1, 1)
    for count, index in enumerate(own[:share]):
        line = lines[index]
        paired = len(own) == len(theirs) or (len(line) > MAX_LINE_CHARS and count < len(theirs))
        pieces = _pieces(line, others[theirs[count]] if paired else None, removed=kind == "removed")
        yield Row(kind, pieces, old=index + 1) if kind == "removed" else Row(kind, pieces, new=index + 1)
    if len(own) > share:
        yield Row("cut", [(f"{len(own) - share:,} more {kind} lines", False)])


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
    if other is None:
        return [(line, False)]
    if max(len(line), len(other)) > MAX_LINE_CHARS:
        return _by_common_ends(line, other)
    words, others = _WORDS.findall(line), _WORDS.findall(other)
    # Always from old to new, or the two rows might disagree on what they share.
    blocks = match(words, others, _MAX_WORD_PAIRS) if removed else match(others, words, _MAX_WORD_PAIRS)
    stretches = ((left if removed else right, equal) for equal, left, right in blocks)
    pieces = [("".join(words[own.start : own.stop]), not equal) for own, equal in stretches if own]
    shared = sum(len(text.strip()) for text, changed in pieces if not changed)
    return pieces if 3 * shared >= min(len(line.strip()), len(other.strip())) else [(line, False)]


def _by_common_ends(line: str, other: str) -> list[tuple[str, bool]]:
    shortest = min(len(line), len(other))
    head = next((n for n in range(shortest) if line[n] != other[n]), shortest)
    end = len(line) - next((n for n in range(shortest - head) if line[~n] != other[~n]), shortest - head)
    pieces = [(line[:head], False), (line[head:end], True), (line[end:], False)]
    return [piece for piece in pieces if piece[0]]


def _shortened(row: Row) -> Row:
    """A long line keeps the part that changed, with a little of what is around it."""
    if sum(len(text) for text, _ in row.parts) <= MAX_LINE_CHARS:
        return row
    parts = []
    for text, changed in row.parts:
        half = MAX_LINE_CHARS // 2 if changed or (len(row.parts) == 1 and row.kind != "same") else _CONTEXT_CHARS
        if (left_out := len(text) - 2 * half) > _CONTEXT_CHARS:
            text = f"{text[:half]} … {left_out:,} more characters … {text[-half:]}"
        parts.append((text, changed))
    return Row(row.kind, parts, row.old, row.new)
