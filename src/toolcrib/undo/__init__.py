"""The steps of an undo. Each takes a plan, the call's arguments and a function that calls the plan's reader."""

import json
from typing import Protocol

from toolcrib.errors import ToolcribError
from toolcrib.listing import Json
from toolcrib.undo import inverse, items, look, restore
from toolcrib.undo.answers import Call, NotUndoable, Read

PLAN_VERSION = 1
MAX_STATE_CHARACTERS = 32_000_000


class _Kind(Protocol):
    async def preview(self, call: Call) -> Json: ...
    async def capture(self, call: Call) -> Json: ...
    async def confirm(self, call: Call, saved: Json, result: Json) -> Json: ...
    async def undo_steps(self, call: Call, saved: Json, force: bool) -> list[tuple[str, Json]]: ...
    async def verify(self, call: Call, saved: Json) -> list[str]: ...
    def changes(self, plan: Json, arguments: Json, saved: Json) -> list[Json]: ...


_KINDS: dict[str, _Kind] = {"restore": restore, "inverse": inverse, "items": items, "look": look}


def tools_of(plan: Json) -> set[str]:
    """The tools that a plan calls: `plan["reader"]` to read and `plan["inverse"]` to write, where it has them."""
    return {plan[key] for key in ("reader", "inverse") if key in plan}


def can_undo(plan: Json) -> bool:
    """False for a plan that only gives an approval its before-and-after."""
    return "inverse" in plan


async def capture(plan: Json, arguments: Json, read: Read) -> Json:
    """The earlier state, equal whenever the state is. Raises NotUndoable if it could not be put back exactly."""
    try:
        saved = await _kind(plan).capture(Call(plan, arguments, read))
    except NotUndoable:
        raise
    except ToolcribError as error:
        raise NotUndoable(f"{plan.get('reader')} failed: {error.message}") from error
    if len(json.dumps(saved, ensure_ascii=False)) > MAX_STATE_CHARACTERS:
        raise NotUndoable(f"the earlier state is over the limit of {MAX_STATE_CHARACTERS:,} characters")
    return saved


async def preview(plan: Json, arguments: Json, read: Read) -> Json | None:
    """The earlier state for display, however partial or lossy. None if it cannot be read."""
    try:
        return await _kind(plan).preview(Call(plan, arguments, read))
    except ToolcribError:
        return None


async def confirm(plan: Json, arguments: Json, saved: Json, result: Json, read: Read) -> Json:
    """`saved`, plus what the successful call really left where that can be read."""
    try:
        return await _kind(plan).confirm(Call(plan, arguments, read), saved, result)
    except Exception:  # The write has happened, and nothing may keep it from being recorded.
        return saved


async def undo_steps(
    plan: Json, arguments: Json, saved: Json, read: Read, *, force: bool = False
) -> list[tuple[str, Json]]:
    """The calls that put back what the call changed. Raises ConflictError if that changed again, unless forced."""
    return await _kind(plan).undo_steps(Call(plan, arguments, read), saved, force)


async def verify(plan: Json, arguments: Json, saved: Json, read: Read) -> list[str]:
    """What is not back as it was."""
    try:
        return await _kind(plan).verify(Call(plan, arguments, read), saved)
    except ToolcribError as error:
        return [f"it could not be read back: {error.message}"]


def changes(plan: Json, arguments: Json, saved: Json) -> list[Json]:
    """A `field`, `before` and `after` for each thing that the call changes."""
    return _kind(plan).changes(plan, arguments, saved)


def _kind(plan: Json) -> _Kind:
    if plan.get("version") != PLAN_VERSION:
        raise NotUndoable("its undo plan was written by another version of toolcrib; upgrade to undo it")
    return _KINDS[plan["kind"]]
