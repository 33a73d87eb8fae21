"""Undo of a write that changes a thing if it exists, and makes it if not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from toolcrib.listing import Json
from toolcrib.undo.answers import Unreadable, ask
from toolcrib.undo.kinds.create import Create, Created
from toolcrib.undo.kinds.restore import Restore, Values
from toolcrib.undo.recipe import Call, Change, Recipe, Reversal, State


@dataclass(frozen=True, slots=True)
class Upserted(State):
    updated: Values | None = None
    created: Created | None = None

    @classmethod
    def of(cls, state: State) -> "Upserted":
        updated, created = (
            (state if isinstance(state, Values) else None),
            (state if isinstance(state, Created) else None),
        )
        return cls(updated, created, subject=state.subject, shortfall=state.shortfall, unsure=state.unsure)


@dataclass(frozen=True, slots=True, kw_only=True)
class Upsert(Recipe[Upserted]):
    kind, state_type = "upsert", Upserted

    update: Restore
    create: Create

    @property
    def tools(self) -> set[str]:
        return self.update.tools | self.create.tools

    async def glance(self, call: Call) -> Upserted:
        return Upserted.of(await (await self._applicable(call)).glance(call))

    async def capture(self, call: Call) -> Upserted:
        return Upserted.of(await (await self._applicable(call)).capture(call))

    def harm(self, arguments: Json, state: Upserted) -> str | None:
        if state.updated is None:
            return "It makes something new, which others may see." if self.inferred else None
        return replace(self.update, inferred=self.inferred).harm(arguments, state.updated)

    async def confirm(self, call: Call, state: Upserted, result: Json) -> Upserted:
        recipe, part = self._part(state)
        return Upserted.of(await recipe.confirm(call, part, result))

    def identity(self, arguments: Json, state: Upserted) -> Json:
        recipe, part = self._part(state)
        return recipe.identity(arguments, part)

    def changes(self, arguments: Json, state: Upserted) -> list[Change]:
        recipe, part = self._part(state)
        return recipe.changes(arguments, part)

    async def reversal(self, call: Call, state: Upserted) -> Reversal:
        recipe, part = self._part(state)
        return await recipe.reversal(call, part)

    async def verify(self, call: Call, state: Upserted, results: Sequence[Json]) -> list[str]:
        recipe, part = self._part(state)
        return await recipe.verify(call, part, results)

    async def _applicable(self, call: Call) -> Recipe[Any]:
        try:
            await ask(call, self.reader, self.update.read)
        except Unreadable as error:
            if error.absent:
                return self.create
        return self.update

    def _part(self, state: Upserted) -> tuple[Recipe[Any], State | None]:
        return (self.create, state.created) if state.updated is None else (self.update, state.updated)
