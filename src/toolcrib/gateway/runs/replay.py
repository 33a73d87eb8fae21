"""Stepping a script: from the record while there is one, then live, recording as it goes."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from toolcrib.errors import StoreError, ToolcribError
from toolcrib.gateway import history
from toolcrib.gateway.calls.call import call_tool
from toolcrib.gateway.calls.requests import CallRequest
from toolcrib.gateway.origins import as_begun
from toolcrib.gateway.runs.run import Paused, Run, RunEnded, Step, digest_of, diverged
from toolcrib.gateway.undo import undo
from toolcrib.listing import Json
from toolcrib.results import whole_reply
from toolcrib.sandbox.base import SLEEP, Reply, Request, Session, Waiting

Answerer = Callable[[str, Request], Awaitable[Any]]
"""Takes a request's key in the run and the request, and gives its value."""


class Course(Protocol):
    """How a run's scripts are stepped, and how those of their requests that have effects are met."""

    logs: list[str]
    looks_ahead: bool
    seconds: float
    """Of computing."""

    def replays(self, scope: str) -> bool: ...
    async def play(self, scope: str, session: Session, answer: Answerer) -> Any: ...
    async def call(self, request: CallRequest) -> Any: ...
    async def undo(self, record_id: str) -> Json: ...
    async def sleep(self, seconds: float) -> None: ...


class RealCourse:
    looks_ahead = False

    def __init__(self, run: Run, logs: list[str]) -> None:
        self._run = run
        self.logs = logs
        self.seconds = run.hub.limits.script_seconds

    def replays(self, scope: str) -> bool:
        return bool(self._run.tape[scope])

    async def play(self, scope: str, session: Session, answer: Answerer) -> Any:
        return await _Player(self._run, scope, answer).play(session)

    async def call(self, request: CallRequest) -> Any:
        answer = await call_tool(self._run, request)
        return whole_reply(answer.result) if request.raw else answer.value

    async def undo(self, record_id: str) -> Json:
        record, _ = await history.find(self._run.session, record_id)
        async with as_begun(self._run.session, record) as session:
            return await undo(session, record_id, by_agent=True)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class _Player:
    """Plays one session. `scope` tells it from the run's others: each snippet has its own."""

    def __init__(self, run: Run, scope: str, answer: Answerer) -> None:
        self._run = run
        self._scope = scope
        self._answer = answer
        self._open: dict[int, Request] = {}
        self._unstarted: list[int] = []
        self._in_flight: dict[asyncio.Task[Reply | None], Request] = {}

    async def play(self, session: Session) -> Any:
        """The script's result. Raises `Paused` once all that it waits for is in turn waiting for a person."""
        try:
            state = await session.start((await self._next_step(first=True)).now)
            while isinstance(state, Waiting):
                self._run.count_requests(len(state.requests))
                self._open |= {request.id: request for request in state.requests}
                self._unstarted += [request.id for request in state.requests]
                step = await self._next_step()
                for reply in step.replies:
                    del self._open[reply.id]
                state = await session.deliver(step.replies, step.now)
        except ToolcribError:
            if self._run.tape[self._scope]:
                raise diverged("the script fails sooner than it did, which") from None
            raise
        finally:
            for task, request in self._in_flight.items():
                if request.name == SLEEP:
                    task.cancel()
        if self._run.tape[self._scope]:
            raise diverged("the script ends sooner than it did, which")
        return state.value

    async def _next_step(self, *, first: bool = False) -> Step:
        if recorded := self._run.tape[self._scope]:
            step = recorded.popleft()
            asked = [self._open[reply.id] for reply in step.replies if reply.id in self._open]
            if digest_of(asked) != step.asked:
                raise diverged(f"the call of {asked[0].name}" if asked else "the order of calls")
            return step
        replies = [] if first else await self._replies()
        step = Step(self._scope, time.time(), replies, [self._open[reply.id] for reply in replies])
        self._run.add_step(step)
        return step

    async def _replies(self) -> Sequence[Reply]:
        fresh = [self._open[each] for each in self._unstarted if each in self._open]
        self._unstarted.clear()
        if len(fresh) == 1 and not self._in_flight:  # The usual case needs no task of its own.
            if reply := await self._reply_to(fresh[0]):
                return [reply]
            raise Paused
        self._in_flight |= {self._run.tasks.start(self._reply_to(request)): request for request in fresh}
        while self._in_flight:
            done, _ = await asyncio.wait(self._in_flight, return_when=asyncio.FIRST_COMPLETED)
            ordered = sorted(done, key=lambda task: self._in_flight.pop(task).id)
            if replies := [reply for task in ordered if (reply := task.result())]:
                return replies
        raise Paused

    async def _reply_to(self, request: Request) -> Reply | None:
        try:
            return Reply(request.id, await self._answer(f"{self._scope}{request.id}", request))
        except Paused:
            return None
        except RunEnded as error:
            error.details.setdefault("line", request.line)
            raise
        except ToolcribError as error:
            if self._run.resumed and isinstance(error, StoreError):
                raise  # Told to the script, a passing outage would use up the run and its approvals.
            return Reply(request.id, error=error.to_dict())
