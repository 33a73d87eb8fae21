"""One run of a JavaScript script. The run's state lives in `runtime.js`; this passes messages to it."""

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import Any

from toolcrib.listing import Json
from toolcrib.sandbox import limits
from toolcrib.sandbox.base import Finished, Reply, Request, ScriptError, Waiting
from toolcrib.sandbox.javascript import locales, wire
from toolcrib.sandbox.javascript.link import Link
from toolcrib.sandbox.limits import Limits

_GRACE_SECONDS = 60.0
_SHARED_LIMITS = {
    "printed": limits.MAX_PRINTED,
    "lines": limits.MAX_PRINTED_LINES,
    "requests": limits.MAX_REQUESTS,
    "depth": limits.MAX_DEPTH,
}


class JavaScriptSession:
    def __init__(self, link: Callable[[], Link], code: str, bounds: Limits, seed: int, inputs: Any) -> None:
        self.logs: list[str] = []
        self._connect = link
        self._opening = {"code": code, "seed": str(seed), "input": inputs, "limits": _SHARED_LIMITS}
        self._limits = bounds
        self._link: Link | None = None
        self._number = 0
        self._frame: asyncio.Future[tuple[int, bytes]] | None = None

    async def start(self, now: float) -> Waiting | Finished:
        code = self._opening["code"]
        zones = await asyncio.to_thread(locales.zones_named, code) if "timeZone" in code else {}
        link = self._connect()
        self._number = link.open(self._limits, self._receive)
        self._link = link
        return await self._step(self._opening | {"zones": zones}, now)

    async def deliver(self, replies: Sequence[Reply], now: float) -> Waiting | Finished:
        return await self._step({"replies": [[reply.id, reply.value, reply.error] for reply in replies]}, now)

    async def close(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            link.release(self._number)
            self._receive(wire.STOPPED, b"")

    def _receive(self, kind: int, payload: bytes) -> None:
        if kind == wire.PRINTED:
            self.logs += payload.decode(errors="replace").split("\n")
        elif self._frame is not None and not self._frame.done():
            self._frame.set_result((kind, payload))

    async def _step(self, message: Json, now: float) -> Waiting | Finished:
        try:
            report = await self._exchange(message, now)
            if "failure" in report:
                raise self._explain(**report["failure"])
            if "result" not in report:
                return Waiting(
                    tuple(Request(id_, name, tuple(args), {}, line) for id_, name, args, line in report["requests"])
                )
        except BaseException:
            await self.close()
            raise
        await self.close()
        return Finished(report["result"])

    async def _exchange(self, message: Json, now: float) -> Any:
        link = self._link
        if link is None:
            raise ScriptError("The script has ended.")
        if not link.alive:
            raise limits.worker_lost()
        self._frame = asyncio.get_running_loop().create_future()
        link.send(self._number, wire.STEP, _encode(message), now)
        try:
            async with asyncio.timeout(2 * self._limits.seconds + _GRACE_SECONDS):
                kind, payload = await self._frame
        except TimeoutError:
            link.kill()  # The worker has failed to stop a script by itself.
            raise self._limits.out_of_time() from None
        if kind == wire.STOPPED:
            raise self._explain(payload.decode()) if payload else limits.worker_lost()
        return json.loads(payload)

    def _explain(self, kind: str, line: int | None = None, detail: Any = None) -> ScriptError:
        match kind:
            case "reply":
                return ScriptError(**{**detail, "line": line})
            case "script_error" | "syntax_error" | "limit_exceeded":
                return limits.failure(kind, detail, line)
            case "time":
                return self._limits.out_of_time(line)
            case "memory":
                return self._limits.out_of_memory(line)
            case "stack":
                return limits.too_much_recursion(line)
            case "output":
                return limits.too_much_output()
            case "requests":
                return limits.too_many_requests(line)
            case "await":
                return limits.not_awaited(line)
        return ScriptError(f"The JavaScript sandbox failed: {kind}. Send Python instead.")


def _encode(message: Json) -> bytes:
    try:
        return json.dumps(message, separators=(",", ":"), allow_nan=False).encode()
    except ValueError:
        return _encode(json.loads(json.dumps(message), parse_constant=lambda _: None))
