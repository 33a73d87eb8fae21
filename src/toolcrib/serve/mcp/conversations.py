"""Work that may put a server's questions to the client that asked for it.

A client of the handshake era is asked in mid-request. A 2026 client cannot be: its request ends with the question and
it sends another with the answer, so the work goes on in a task that passes from one request to the next.
"""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS

from toolcrib.gateway import Channel
from toolcrib.listing import Json
from toolcrib.serve.mcp.request import Request
from toolcrib.tasks import Tasks

ANSWER_SECONDS = 600
MAX_OPEN_QUESTIONS = 32
"""For each caller. Each holds a run, though no request of theirs is under way."""

Work = Callable[["Conversation"], Coroutine[Any, Any, Json]]


class Conversation:
    def __init__(self, request: Request) -> None:
        self.request = request
        """The latest one."""
        self.present = True
        """False between a question and the request that answers it."""
        self.question: asyncio.Future[tuple[Json, asyncio.Future[Json]]] = asyncio.Future()
        self._one_at_a_time = asyncio.Lock()
        traceparent = request.meta.get("traceparent")
        self.channel = Channel(
            progress=self._report if request.progress else None,
            elicit=self._elicit if request.shows_forms else None,
            traceparent=traceparent if isinstance(traceparent, str) else None,
            meta=request.own_meta or None,
        )

    def _report(self, done: float, total: float | None, message: str | None) -> None:
        if self.present and self.request.progress:
            self.request.progress.report(done, total, message)

    async def _elicit(self, params: Json) -> Json:
        if params.get("mode", "form") != "form":
            return {"action": "decline"}
        question = {key: value for key, value in params.items() if key not in ("_meta", "task")}
        if not self.request.modern:
            return await self.request.ask(question)
        # Shielded, so that the next question waits for this one's answer even if its own call has given up.
        return await asyncio.shield(self._hand_over(question))

    async def _hand_over(self, question: Json) -> Json:
        async with self._one_at_a_time:
            answer: asyncio.Future[Json] = asyncio.Future()
            self.question.set_result((question, answer))
            return await answer


class Conversations:
    def __init__(self) -> None:
        self._tasks = Tasks()
        self._waiting: dict[str, tuple[Conversation, asyncio.Task[Json], asyncio.TimerHandle]] = {}

    async def hold(self, request: Request, work: Work) -> Json:
        """The result of `work`, or the next question on the way to it."""
        if "conversation" in request.state:
            return await self._take_answer(request)
        conversation = Conversation(request)
        if request.modern and request.shows_forms:
            return await self._follow(conversation, self._tasks.start(work(conversation)))
        return await work(conversation)

    async def close(self) -> None:
        for key in list(self._waiting):
            self._abandon(key)
        await self._tasks.cancel()

    async def _follow(self, conversation: Conversation, task: asyncio.Task[Json]) -> Json:
        either: list[asyncio.Future[Any]] = [task, conversation.question]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.done():
            return task.result()
        caller = conversation.request.caller.name
        unanswered = [key for key, (other, _, _) in self._waiting.items() if other.request.caller.name == caller]
        if len(unanswered) >= MAX_OPEN_QUESTIONS:
            self._abandon(unanswered[0])
        key, conversation.present = secrets.token_hex(16), False
        self._waiting[key] = conversation, task, task.get_loop().call_later(ANSWER_SECONDS, self._abandon, key)
        return conversation.request.input_required(conversation.question.result()[0], conversation=key)

    async def _take_answer(self, request: Request) -> Json:
        if (waiting := self._waiting.pop(request.state["conversation"], None)) is None:
            raise MCPError(
                INVALID_PARAMS,
                "That question was already answered, has lapsed, or was asked by another process. "
                "`toolcrib log` shows what the call had done; check it before calling again.",
            )
        conversation, task, lapse = waiting
        lapse.cancel()
        conversation.question.result()[1].set_result(request.answer)
        conversation.request, conversation.present, conversation.question = request, True, asyncio.Future()
        return await self._follow(conversation, task)

    def _abandon(self, key: str) -> None:
        conversation, task, lapse = self._waiting.pop(key)
        lapse.cancel()
        task.cancel()
        conversation.question.result()[1].cancel()
