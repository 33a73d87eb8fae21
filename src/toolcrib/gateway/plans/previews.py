"""What each foreseen step would change, as things stand before the plan."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from toolcrib.errors import ToolcribError
from toolcrib.gateway.calls import dispatch
from toolcrib.gateway.calls.snapshots import StateReader
from toolcrib.gateway.payloads import PlanStep
from toolcrib.gateway.plans.arguments import names_in, stand_ins
from toolcrib.gateway.runs.run import Run
from toolcrib.undo import Preview
from toolcrib.undo.kinds.rows import Rows

MAX_SECONDS = 10
_AT_ONCE = 8


async def add_previews(run: Run, steps: Sequence[PlanStep]) -> None:
    """A step that is not reached in time shows its arguments alone."""
    names: dict[str, set[str]] = {}

    async def preview(step: PlanStep) -> None:
        entry = run.view.entry(step.path)
        with contextlib.closing(StateReader(run, entry, dispatch.timeout_for(entry.link, run.hub.limits))) as reader:
            snapshot = await reader.snapshot(step.arguments)
        decision = entry.decide(step.arguments, reader.facts(snapshot))
        step.safety, step.note, step.shown = decision.safety, decision.reason, snapshot.preview
        step.undoable = snapshot.undoable
        if reader.first:
            names[step.key] = set(names_in(reader.first.arguments))

    await _for_each([each for each in steps if not each.call_id and not any(stand_ins(each.arguments))], preview)
    earlier: list[tuple[str, set[str]]] = []
    for step in steps:
        own, subject = set(names_in(step.arguments)), set(names_in(step.shown.subject if step.shown else None))
        if (read := names.get(step.key)) is not None:
            step.follows = any(where == step.fingerprint and read <= theirs for where, theirs in earlier)
        elif step.shown is not None and (step.shown.changes or run.view.entry(step.path).recipe(step.arguments)):
            step.follows = any(not theirs.isdisjoint(subject or own) for _, theirs in earlier)
        earlier.append((step.fingerprint, own | subject))
    _follow_tables(run, steps)


def _follow_tables(run: Run, steps: Sequence[PlanStep]) -> None:
    """The rows that a statement matches depend on each earlier statement that names its table."""
    recipes = [run.view.entry(step.path).recipe(step.arguments) if step.shown else None for step in steps]
    databases = {step.fingerprint for step, recipe in zip(steps, recipes, strict=True) if isinstance(recipe, Rows)}
    named: set[tuple[str, str]] = set()
    for step, recipe in zip(steps, recipes, strict=True):
        if isinstance(recipe, Rows) and step.shown:
            step.follows = any((step.fingerprint, word) in named for word in _words(recipe.table)[-1:])
            if step.follows and step.shown.subject:  # "0 rows" may be all of them by then.
                step.shown = replace(step.shown, subject=f"{step.shown.subject} (before the earlier steps)")
        if step.fingerprint in databases:
            texts = (each for each in step.arguments.values() if isinstance(each, str))
            named.update((step.fingerprint, word) for text in texts for word in _words(text))


def _words(sql: str) -> list[str]:
    return re.findall(r"\w+", sql.casefold())


async def changed_since(run: Run, steps: Sequence[PlanStep]) -> set[str]:
    """The keys of the steps whose earlier state cannot be seen to be as it was shown."""
    changed = {step.key for step in steps}

    async def compare(step: PlanStep) -> None:
        entry = run.view.entry(step.path)
        await dispatch.connected(entry.link, run.hub.limits)
        with contextlib.closing(StateReader(run, entry, dispatch.timeout_for(entry.link, run.hub.limits))) as reader:
            if (await reader.snapshot(step.arguments)).preview.shows_same_earlier_state(step.shown or Preview()):
                changed.discard(step.key)

    await _for_each(steps, compare, 3 * MAX_SECONDS)
    return changed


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
