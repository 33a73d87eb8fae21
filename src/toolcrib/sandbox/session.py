"""One run of a script, in either language. Its state lives in the worker, and this passes messages to it."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from toolcrib.listing import Json
from toolcrib.sandbox import limits
from toolcrib.sandbox.base import Finished, Reply, Request, ScriptError, StaticCall, Waiting
from toolcrib.sandbox.limits import Limits
from toolcrib.sandbox.link import Launch, Link
from toolcrib.sandbox.worker import wire

_SHARED_LIMITS = {
    "printed": limits.MAX_PRINTED,
    "lines": limits.MAX_PRINTED_LINES,
    "requests": limits.MAX_REQUESTS,
    "depth": limits.MAX_DEPTH,
    "value": limits.MAX_VALUE,
}


class WorkerSandbox:
    """What the languages' sandboxes share: a worker, which starts on first use and is replaced if it ends."""

    def __init__(self, launch: Launch, encode: Callable[[Json], bytes]) -> None:
        self.encode = encode
        self.sessions: set[WorkerSession] = set()
        self._launch = launch
        self._link: Link | None = None

    def link(self) -> Link:
        if self._link is None or not self._link.alive:
            self._link = Link(self._launch, lambda: bool(self.sessions))
        return self._link

    async def ready(self) -> None:
        await self.link().ready()

    def compile(self, on_start: Callable[[], None] = lambda: None) -> None:
        self._launch.compile(on_start)

    async def close(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            await link.close()


class Channel:
    """One instance in the worker."""

    def __init__(self, sandbox: WorkerSandbox, bounds: Limits, seed: int = 0) -> None:
        self.printed = bytearray()
        self._encode = sandbox.encode
        self._limits = bounds
        self._link = sandbox.link()
        self._number = self._link.open(bounds, seed, self._receive)
        self._frame: asyncio.Future[tuple[int, bytes]] | None = None
        self._closed = False

    @property
    def is_open(self) -> bool:
        return self._link.alive and not self._closed

    async def exchange(self, message: Json, now: float = 0) -> Any:
        """The instance's report. The channel closes if the instance is stopped or this is cancelled."""
        try:
            if self._closed:
                raise ScriptError("The script has ended.")
            if not self._link.alive:
                raise limits.worker_lost()
            if self._frame is None:
                message = message | {"limits": _SHARED_LIMITS}
            self._frame = asyncio.get_running_loop().create_future()
            self._link.send(self._number, wire.STEP, self._encode(message), now)
            kind, payload = await self._frame
            if kind == wire.STOPPED:
                raise self._limits.explain(payload.decode()) if payload else limits.worker_lost()
        except BaseException:
            self.close()
            raise
        report = json.loads(payload)
        if "failure" in report:
            raise self._limits.explain(**report["failure"])
        return report

    def close(self) -> None:
        self._closed = True
        self._link.release(self._number)
        self._receive(wire.STOPPED, b"")

    def _receive(self, kind: int, payload: bytes) -> None:
        if kind == wire.PRINTED:
            self.printed += payload
        elif self._frame is not None and not self._frame.done():
            self._frame.set_result((kind, payload))


@dataclass(frozen=True, slots=True)
class Script:
    """A script that was checked."""

    opening: Json
    """What its engine needs in the first message."""
    calls: Sequence[StaticCall]


@dataclass(frozen=True, slots=True)
class WorkerProgram:
    sandbox: WorkerSandbox
    script: Script
    limits: Limits

    @property
    def calls(self) -> Sequence[StaticCall]:
        return self.script.calls

    def session(self, *, seed: int, inputs: Any = None) -> "WorkerSession":
        return WorkerSession(self, seed, inputs)


class WorkerSession:
    def __init__(self, program: WorkerProgram, seed: int, inputs: Any) -> None:
        self._program = program
        self._seed = seed
        self._inputs = inputs
        self._channel: Channel | None = None

    @property
    def logs(self) -> list[str]:
        text = self._channel.printed.decode(errors="replace") if self._channel else ""
        return text.removesuffix("\n").split("\n") if text else []

    async def start(self, now: float) -> Waiting | Finished:
        sandbox = self._program.sandbox
        if len(sandbox.sessions) >= limits.MAX_SESSIONS:
            raise limits.too_many_sessions()
        self._channel = Channel(sandbox, self._program.limits, self._seed)
        sandbox.sessions.add(self)
        return await self._step(self._program.script.opening | {"seed": str(self._seed), "input": self._inputs}, now)

    async def deliver(self, replies: Sequence[Reply], now: float) -> Waiting | Finished:
        return await self._step({"replies": [[r.id, r.value, r.error, r.stand_in] for r in replies]}, now)

    async def close(self) -> None:
        self._program.sandbox.sessions.discard(self)
        if self._channel is not None:
            self._channel.close()

    async def _step(self, message: Json, now: float) -> Waiting | Finished:
        assert self._channel is not None
        message["now"] = now
        try:
            report = await self._channel.exchange(message, now)
        except BaseException:
            await self.close()
            raise
        if "result" in report:
            await self.close()
            return Finished(report["result"])
        requests = report["requests"]
        return Waiting(
            tuple(Request(id_, name, tuple(args), kwargs, line) for id_, name, args, line, kwargs in requests)
        )
