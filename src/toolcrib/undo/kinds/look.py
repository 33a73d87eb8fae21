"""Recipes that cannot undo, and only show a person what a removal would take away."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from toolcrib.listing import Json
from toolcrib.undo.answers import ask, change, layers, subject_of
from toolcrib.undo.entities import essence
from toolcrib.undo.recipe import Call, Change, NotUndoable, Recipe, State
from toolcrib.undo.templates import fill


@dataclass(frozen=True, slots=True)
class Seen(State):
    before: Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Look(Recipe[Seen]):
    kind, state_type = "look", Seen

    read: Json
    entity: tuple[str, ...] = ()

    @property
    def can_undo(self) -> bool:
        return False

    async def glance(self, call: Call) -> Seen:
        entity = layers(await ask(call, self.reader, self.read), self.entity)[-1]
        return Seen(essence(entity), subject=subject_of(entity, fill(self.read, {"arguments": call.arguments})))

    async def capture(self, call: Call) -> NoReturn:
        raise NotUndoable(f"no tool is known to put back what {self.tool} removes")

    async def reversal(self, call: Call, state: Seen) -> NoReturn:
        await self.capture(call)

    async def verify(self, call: Call, state: Seen, results: Sequence[Json]) -> NoReturn:
        await self.capture(call)

    def changes(self, arguments: Json, state: Seen) -> list[Change]:
        fields = state.before if isinstance(state.before, dict) else {"value": state.before}
        return [change(name, value, None) for name, value in fields.items()]
