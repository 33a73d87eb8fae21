"""Going on with the runs that were started in a console. No agent waits to resume those, so a decision does."""

import asyncio
import contextlib

from toolcrib.errors import ToolcribError
from toolcrib.gateway import Caller, Front, Question

_REMEMBERED_FAILURES = 1_000


class Resumer:
    def __init__(self) -> None:
        self._under_way: dict[str, asyncio.Task[None]] = {}
        self.failures: dict[str, str] = {}
        """By question, why its run could not go on. It is tried again only after another decision."""

    def go_on(self, front: Front, question: Question, *, local: bool) -> asyncio.Task[None] | None:
        key = question.key
        if question.in_console and not question.waiting and key not in self.failures and key not in self._under_way:
            self._under_way[key] = asyncio.create_task(self._resume(front, question, local))
            self._under_way[key].add_done_callback(lambda _: self._under_way.pop(key))
        return self._under_way.get(key)

    async def _resume(self, front: Front, question: Question, local: bool) -> None:
        """As the operator, who sees every reviewer's steps. The run itself goes on as whoever started it."""
        front, run_id = front.acting_as(Caller.local(operator=True)), question.run.id
        try:
            if [each for each in await front.questions(run_id) if each.key == question.key and not each.waiting]:
                async with front.origin_of(run_id) if local else contextlib.nullcontext(front) as origin:
                    await origin.resume(run_id)
        except ToolcribError as error:
            if len(self.failures) >= _REMEMBERED_FAILURES:
                self.failures.clear()
            self.failures[question.key] = error.message
