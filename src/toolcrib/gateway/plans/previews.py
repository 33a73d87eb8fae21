"""What each foreseen step would change, as things stand before the plan."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from toolcrib.errors import ToolcribError
from toolcrib.gateway.calls import dispatch
from toolcrib.gateway.calls.snapshots import StateReader
from toolcrib.gateway.payloads import PlanStep
from toolcrib.gateway.plans.arguments import names_in, stand_ins, tables_in, words_in
from toolcrib.gateway.runs.run import Run
from toolcrib.undo import Preview
from toolcrib.undo.kinds.rows import Rows

MAX_SECONDS = 10
_AT_ONCE = 8


async def add_previews(run: Run, steps: Sequence[PlanStep]) -> None:
    """A step that is not reached in time shows its arguments alone."""

    async def preview(step: PlanStep) -> None:
        entry = run.view.entry(step.path)
        with contextlib.closing(StateReader(run, entry, dispatch.timeout_for(entry.link, run.hub.limits))) as reader:
            snapshot = await reader.snapshot(step.arguments)
        decision = entry.decide(step.arguments, reader.facts(snapshot))
        step.safety, step.note, step.shown = decision.safety, decision.reason, snapshot.preview
        step.undoable = snapshot.undoable
        if reader.first:
            step.watches, step.names = "read", sorted(set(names_in(reader.first.arguments)))

    await _for_each([each for each in steps if not each.call_id and not any(stand_ins(each.arguments))], preview)
    _find_followers(run, steps)


def _find_followers(run: Run, steps: Sequence[PlanStep]) -> None:
    recipes = [run.view.entry(step.path).recipe(step.arguments) if step.shown else None for step in steps]
    databases = {step.fingerprint for step, recipe in zip(steps, recipes, strict=True) if isinstance(recipe, Rows)}
    earlier: list[tuple[str, set[str]]] = []
    for step, recipe in zip(steps, recipes, strict=True):
        own, subject = set(names_in(step.arguments)), set(names_in(step.shown.subject if step.shown else None))
        if isinstance(recipe, Rows):
            step.watches, step.names = "table", words_in(recipe.table)[-1:]
        elif step.watches == "any" and step.shown and (step.shown.changes or recipe):
            step.names = sorted(subject or own)
        step.follows = bool(step.names or step.watches == "read") and any(step.is_touched_by(*each) for each in earlier)
        if not step.follows:
            step.names = []
        elif step.watches == "table" and step.shown and step.shown.subject:  # "0 rows" may be all of them by then.
            step.shown = replace(step.shown, subject=f"{step.shown.subject} (before the earlier steps)")
        tables = tables_in(step.arguments) if step.fingerprint in databases else set()
        earlier.append((step.fingerprint, own | subject | tables))


async def changed_since(run: Run, steps: Sequence[PlanStep]) -> set[str]:
    """The keys of the steps whose earlier state cannot be seen to be as it was shown."""
    changed = {step.key for step in steps}

    async def compare(step: PlanStep) -> None:
        if (now := await look_at(run, step)) and now.shows_same_earlier_state(step.shown or Preview()):
            changed.discard(step.key)

    await _for_each(steps, compare, 3 * MAX_SECONDS)
    return changed


async def look_at(run: Run, step: PlanStep) -> Preview | None:
    """A step's earlier state as it is now. It takes no hold, since the write that it is read around has one."""
    with contextlib.suppress(ToolcribError):
        entry = run.view.entry(step.path)
        await dispatch.connected(entry.link, run.hub.limits)
        reader = StateReader(run, entry, dispatch.timeout_for(entry.link, run.hub.limits), holds=False)
        return (await reader.snapshot(step.arguments)).preview
    return None


async def _for_each(
    steps: Sequence[PlanStep], work: Callable[[PlanStep], Awaitable[None]], seconds: float = MAX_SECONDS
) -> None:
    waiting = iter(steps)

    async def worker() -> None:
        for step in waiting:
            with contextlib.suppress(ToolcribError):
                await work(step)

    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
            for _ in range(min(len(steps), _AT_ONCE)):
                group.create_task(worker())
