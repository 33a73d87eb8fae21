"""A recipe that cannot undo, and shows a person the rows that an UPDATE or a DELETE matches."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from toolcrib.listing import Json
from toolcrib.text import counted
from toolcrib.undo.answers import ask, parsed
from toolcrib.undo.recipe import Call, Change, NotUndoable, Recipe, State

_LITERAL_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class MatchedRows(State):
    count: int
    sample: Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Rows(Recipe[MatchedRows]):
    kind, state_type = "rows", MatchedRows

    table: str
    count: Json
    sample: Json
    """The reader's arguments for each."""
    columns: tuple[str, ...] | None = None
    """Those that an UPDATE sets. The sample gives their new values as `new_0_`, `new_1_` and so on."""

    @property
    def can_undo(self) -> bool:
        return False

    async def glance(self, call: Call) -> MatchedRows:
        number = re.search(r"matching\W+(\d+)", str(await self._ask(call, self.count)), re.IGNORECASE)
        if number is None:
            raise NotUndoable(f"{self.reader} gave no count of the rows")
        count, sample = int(number[1]), await self._ask(call, self.sample)
        return MatchedRows(count, sample, subject=f"{counted(count, 'row')} of {self.table}")

    async def _ask(self, call: Call, arguments: Json) -> Any:
        literal = {name: f"${value}" if str(value).startswith("$") else value for name, value in arguments.items()}
        return _records(parsed(await ask(call, self.reader, literal)))

    async def capture(self, call: Call) -> NoReturn:
        raise NotUndoable("SQL is not undone, as triggers and cascades may change more than the rows that it names")

    async def reversal(self, call: Call, state: MatchedRows) -> NoReturn:
        await self.capture(call)

    async def verify(self, call: Call, state: MatchedRows, results: Sequence[Json]) -> NoReturn:
        await self.capture(call)

    def changes(self, arguments: Json, state: MatchedRows) -> list[Change]:
        if not isinstance(state.sample, list) or not all(isinstance(row, dict) for row in state.sample):
            return [Change(f"the first of {state.subject}", state.sample)] if state.count else []
        return [
            Change(f"row {number} of {state.count:,}", *self._before_and_after(row))
            for number, row in enumerate(state.sample, 1)
        ]

    def _before_and_after(self, row: Json) -> tuple[Json, Json | None]:
        if self.columns is None:
            return row, None
        aliases = {f"new_{number}_": column for number, column in enumerate(self.columns)}
        before = {name: value for name, value in row.items() if name.lower() not in aliases}
        given, own = {name.lower(): value for name, value in row.items()}, {name.lower(): name for name in before}
        new = {own.get(column.lower(), column): given.get(alias, "(not known)") for alias, column in aliases.items()}
        return before, before | new


def _records(answer: Any) -> Any:
    """The rows, without what a server wraps them in."""
    if isinstance(answer, str) and answer.startswith("[{") and len(answer) <= _LITERAL_CHARACTERS:
        try:
            answer = [{name: _plain(cell) for name, cell in row.items()} for row in ast.literal_eval(answer)]
        except (ValueError, SyntaxError, AttributeError, TypeError, RecursionError):
            return answer
    if isinstance(answer, str):  # A fence with a fresh id in each answer would make the rows seem to have changed.
        fenced = re.search(r"^<([\w-]+)>\n(.*)\n</\1>$", answer, re.MULTILINE | re.DOTALL)
        return parsed(fenced[2]) if fenced else answer
    while isinstance(answer, dict) and (key := next((key for key in ("rows", "data", "result") if key in answer), "")):
        answer = answer[key]
    return answer


def _plain(cell: Any) -> Any:
    return cell if isinstance(cell, str | int | float | None) else repr(cell)
