"""A recipe at work on one call: what is learnt before the write, and what is kept for its undo."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.errors import ToolcribError
from toolcrib.listing import Json
from toolcrib.undo.answers import same, size_of
from toolcrib.undo.recipe import Call, Change, NotUndoable, Read, Recipe, Reversal, State

MAX_STATE_CHARACTERS = 32_000_000


@dataclass(frozen=True, slots=True)
class Preview:
    """What a person is shown beside a call's arguments."""

    subject: str | None = None
    changes: tuple[Change, ...] = ()

    def shows_same_earlier_state(self, other: "Preview") -> bool:
        mine, theirs = (
            [[change.field, change.before] for change in preview.changes if change.before is not None]
            for preview in (self, other)
        )
        return same(mine, theirs)


@dataclass(frozen=True, slots=True)
class Saved:
    """Enough to undo one call."""

    recipe: Recipe[Any]
    state: State

    def preview(self, arguments: Json) -> Preview:
        return Preview(self.state.subject, tuple(self.recipe.changes(arguments, self.state)))

    async def confirmed(self, call: Call, result: Json) -> "Saved":
        """With what the successful call really left, where that can be read."""
        try:
            return replace(self, state=await self.recipe.confirm(call, self.state, result))
        except Exception:  # The write has happened, and nothing may keep it from being recorded.
            return self

    def identity(self, arguments: Json) -> Json:
        return self.recipe.identity(arguments, self.state)

    async def reversal(self, call: Call) -> Reversal:
        return await self.recipe.reversal(call, self.state)

    async def verify(self, call: Call, results: Sequence[Json] = ()) -> list[str]:
        """What is not back as it was."""
        try:
            return await self.recipe.verify(call, self.state, results)
        except ToolcribError as error:
            return [f"it could not be read back: {error.message}"]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """What is known just before a write. Whether it can be undone and whether it is harmless are separate facts."""

    saved: Saved | None = None
    doubt: str | None = None
    """Why it cannot be undone, as a clause. Enough may still be saved to make a copy."""
    harm: str | None = None
    """Why this call must ask whatever its tool's class, as a sentence."""
    preview: Preview = field(default_factory=Preview)

    @property
    def undoable(self) -> bool:
        return self.saved is not None and self.saved.state.is_exact


async def take_snapshot(recipe: Recipe[Any] | None, call: Call) -> Snapshot:
    if recipe is None:
        return Snapshot(doubt="no way to undo it is known")
    call = replace(call, read=_once(call.read))
    try:
        saved = Saved(recipe, await recipe.capture(call))
    except ToolcribError as error:
        doubt = error.message if isinstance(error, NotUndoable) else f"{recipe.reader} failed: {error.message}"
        return Snapshot(doubt=doubt, preview=await _glance(recipe, call))
    if size_of(saved.state) > MAX_STATE_CHARACTERS:
        return Snapshot(doubt=f"the earlier state is over the limit of {MAX_STATE_CHARACTERS:,} characters")
    harm = recipe.harm(call.arguments, saved.state) or saved.state.unsure
    return Snapshot(saved, saved.state.shortfall, harm, saved.preview(call.arguments))


async def _glance(recipe: Recipe[Any], call: Call) -> Preview:
    try:
        return Saved(recipe, await recipe.glance(call)).preview(call.arguments)
    except ToolcribError:
        return Preview()


def _once(read: Read) -> Read:
    """One snapshot asks each question once, so that its parts agree."""
    answers: list[tuple[str, Json, Json | ToolcribError]] = []

    async def remembering(tool: str, arguments: Json) -> Json:
        answer = next((answer for name, given, answer in answers if name == tool and same(given, arguments)), None)
        if answer is None:
            try:
                answer = await read(tool, arguments)
            except ToolcribError as error:
                answer = error
            answers.append((tool, arguments, answer))
        if isinstance(answer, ToolcribError):
            raise answer
        return answer

    return remembering
