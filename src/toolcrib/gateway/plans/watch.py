"""Telling a plan's own changes from other people's, where several of its steps touch the same thing.

Such a step cannot be compared with what was shown. So its earlier state is read on both sides of each write that may
change it: what differs across the write is ours, and any other difference is someone else's.
"""

import asyncio
import contextlib
import heapq
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

from toolcrib.gateway.payloads import PlanStep
from toolcrib.gateway.plans.arguments import names_in, tables_in
from toolcrib.listing import Json
from toolcrib.undo import Preview
from toolcrib.undo.entities import canonical

Look = Callable[[PlanStep], Awaitable[Preview | None]]
"""Gives a step's earlier state as it is now, or None if that cannot be read."""

MAX_WATCHED = 8
"""Around one write. A step that it changes unwatched asks again."""
_ANY_NAME = "/"


@dataclass(eq=False, slots=True)
class _Thing:
    """The steps still to come that showed the same state of the same thing. The next of them stands for all."""

    expected: str | None
    """None once someone else may have changed it."""
    steps: dict[int, PlanStep] = field(default_factory=dict)
    writes_under_way: int = 0
    stirred: int = 0
    """The moment at which one of those last began or ended."""

    @property
    def next(self) -> PlanStep:
        return next(iter(self.steps.values()))


class Watch:
    def __init__(self, following: dict[int, PlanStep]) -> None:
        self.moment = 0
        self._things: dict[int, _Thing] = {}
        self._named: dict[str, set[_Thing]] = defaultdict(set)
        self._databases = {step.fingerprint for step in following.values() if step.watches == "table"}
        alike: dict[str, _Thing] = {}
        for number, step in following.items():
            state = _state(shown := step.shown or Preview())
            thing = alike.setdefault(canonical([step.path, step.names, shown.subject, state]), _Thing(state))
            thing.steps[number], self._things[number] = step, thing
            for name in step.names or [_ANY_NAME]:
                self._named[name].add(thing)

    def finds_unchanged(self, number: int, now: Preview, read_at: int) -> bool:
        """`read_at` is the `moment` before `now` was read. Steps that are sent side by side have no time between."""
        if (thing := self._things.get(number)) is None or thing.expected is None:
            return False
        return thing.writes_under_way > 0 or thing.stirred > read_at or thing.expected == _state(now)

    @contextlib.asynccontextmanager
    async def around(
        self, number: int | None, fingerprint: str, arguments: Json, subject: str | None, look: Look
    ) -> AsyncIterator[None]:
        """Around the sending of a write. `number` is that of its step, whose own state has just been compared."""
        own = self._things.get(number or 0)
        if own and number:
            own.steps.pop(number, None)
        things = self._touched(fingerprint, arguments, subject) if self._things else []
        self._stir(things, 1)
        try:
            await asyncio.gather(*(self._read(each, look, ours=False) for each in things if each is not own))
            yield
            while things:  # One by one, so that of two writes that end together, one is the last.
                await self._read(things[-1], look, ours=True)
                self._stir([things.pop()], -1)
        finally:
            self._stir(things, -1)

    def _touched(self, fingerprint: str, arguments: Json, subject: str | None) -> list[_Thing]:
        names = {_ANY_NAME, *names_in([arguments, subject])}
        names |= tables_in(arguments) if fingerprint in self._databases else set()
        near = {thing for name in names for thing in self._named.get(name, ()) if thing.steps}
        touched = (thing for thing in near if thing.next.is_touched_by(fingerprint, names))
        return heapq.nsmallest(
            MAX_WATCHED, touched, key=lambda thing: (len({*thing.next.names} - names), next(iter(thing.steps)))
        )

    async def _read(self, thing: _Thing, look: Look, *, ours: bool) -> None:
        """Of writes that overlap, the first reads before and the last reads after."""
        while thing.expected is not None and thing.steps and thing.writes_under_way == 1:
            read_at, now = self.moment, await look(thing.next)
            if thing.stirred <= read_at:
                state = _state(now) if now else None
                thing.expected = state if ours or state == thing.expected else None
            if thing.stirred <= read_at or not ours:
                return

    def _stir(self, things: list[_Thing], writes: int) -> None:
        self.moment += 1
        for thing in things:
            thing.writes_under_way += writes
            thing.stirred = self.moment


def _state(preview: Preview) -> str:
    return canonical([[change.field, change.before] for change in preview.changes])
