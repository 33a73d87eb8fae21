"""Recipes that cannot undo, and only show a person what a removal would take away."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from toolcrib.listing import Json
from toolcrib.undo.answers import ask, change, layers, parsed, steady, subject_of
from toolcrib.undo.kinds.items import among, attached_to, collection_name
from toolcrib.undo.recipe import Call, Change, NotUndoable, Recipe, State
from toolcrib.undo.templates import fill, rows


@dataclass(frozen=True, slots=True)
class Seen(State):
    before: Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Look(Recipe[Seen]):
    kind, state_type, can_undo = "look", Seen, False

    read: Json
    entity: tuple[str, ...] = ()
    removes: dict[str, str] = field(default_factory=dict)
    found: dict[str, str] = field(default_factory=dict)
    cascade: tuple[str, ...] = ()

    async def glance(self, call: Call) -> Seen:
        answer = await ask(call, self.reader, self.read)
        if not self.removes:
            entity = layers(answer, self.entity)[-1]
            return Seen(steady(entity), subject=subject_of(entity, fill(self.read, {"arguments": call.arguments})))
        answer = parsed(answer)
        going = among(rows(answer, self.found), rows(call.arguments, self.removes))
        return Seen({collection_name(self.found): attached_to(self.cascade, answer, going) or going})

    async def capture(self, call: Call) -> NoReturn:
        raise NotUndoable(f"no tool is known to put back what {self.tool} removes")

    async def reversal(self, call: Call, state: Seen) -> NoReturn:
        await self.capture(call)

    async def verify(self, call: Call, state: Seen, results: Sequence[Json]) -> NoReturn:
        await self.capture(call)

    def changes(self, arguments: Json, state: Seen) -> list[Change]:
        fields = state.before if isinstance(state.before, dict) else {"value": state.before}
        return [change(name, value, None) for name, value in fields.items()]
