"""One run of a Python script: answering Monty's suspensions until the script needs a reply."""

import asyncio
import datetime
import html
from collections.abc import Awaitable, Sequence
from typing import Any

from pydantic_monty import (
    AsyncFunctionSnapshot,
    AsyncFutureSnapshot,
    AsyncNameLookupSnapshot,
    AsyncSnapshot,
    CollectString,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    MontySyntaxError,
)

from toolcrib.listing import Json
from toolcrib.sandbox import limits, zones
from toolcrib.sandbox.base import SLEEP, Finished, Reply, Request, ScriptError, Waiting
from toolcrib.sandbox.limits import Limits
from toolcrib.sandbox.python.compiler import Script
from toolcrib.sandbox.python.failures import explain
from toolcrib.sandbox.python.pool import Pool, Worker
from toolcrib.sandbox.python.values import plain, well_formed

_PRINTABLE = [limits.MAX_PRINTED, limits.MAX_PRINTED_LINES]
_SUSPENSIONS = 10 * limits.MAX_REQUESTS


class PythonSession:
    def __init__(self, pool: Pool, script: Script, bounds: Limits, seed: int, inputs: Any) -> None:
        self._pool = pool
        self._script = script
        self._limits = bounds
        self._seed = seed
        self._inputs = inputs
        self._output = CollectString(4 * limits.MAX_PRINTED)  # In bytes. The script's `print` stops sooner.
        self._worker: Worker | None = None
        self._snapshot: AsyncSnapshot | None = None
        self._now = 0.0
        self._count = 0
        self._unsent: list[Request] = []
        self._open: dict[int, tuple[int, int | None]] = {}  # By request: Monty's call id, and the line.
        self._answers: dict[int, Any] = {}  # By Monty's call id.
        self._parked: dict[int, int] = {}  # Monty's call id, by the ticket of a task that waits for another.
        self._failures: list[tuple[Json, int | None]] = []
        self._finished: Finished | None = None

    @property
    def logs(self) -> list[str]:
        text = self._output.output
        return text.removesuffix("\n").split("\n", limits.MAX_PRINTED_LINES)[: limits.MAX_PRINTED_LINES] if text else []

    async def start(self, now: float) -> Waiting | Finished:
        self._now = now
        return await self._guarded(self._begin())

    async def deliver(self, replies: Sequence[Reply], now: float) -> Waiting | Finished:
        self._now = now
        failures = []
        for reply in replies:
            call_id, line = self._open.pop(reply.id)
            error = reply.error and well_formed(reply.error)
            self._answers[call_id] = {"return_value": (now, well_formed(reply.value), error)}
            if error is not None:
                failures.append((error, line))
        self._failures[:0] = failures
        if self._finished is not None:
            return self._finished
        if self._snapshot is None:
            raise ScriptError("The script has ended.")
        return await self._guarded(self._advance(self._snapshot))

    async def close(self) -> None:
        self._release(reuse=True)

    def _release(self, *, reuse: bool) -> None:
        worker, self._worker, self._snapshot = self._worker, None, None
        if worker is not None:
            self._pool.release(worker, reuse=reuse)

    async def _guarded(self, step: Awaitable[Waiting | Finished]) -> Waiting | Finished:
        try:
            return await step
        except (MontyRuntimeError, MontySyntaxError) as error:
            explained = explain(error, self._script, self._limits, self._failures)
            self._release(reuse=explained.code not in ("timeout", "memory_limit"))
            raise explained from None
        except MontyCrashedError as error:
            self._release(reuse=False)
            raise (self._limits.out_of_time() if error.timed_out else limits.worker_lost()) from None
        except MontyError as error:
            self._release(reuse=False)
            raise ScriptError(f"A value cannot be passed to the script: {error}") from None
        except BaseException:
            self._release(reuse=False)
            raise

    async def _begin(self) -> Waiting | Finished:
        self._worker = await self._pool.acquire(
            limits={
                "max_feed_duration_secs": self._limits.seconds,
                "max_memory": self._limits.memory_mb << 20,
                "max_suspensions": _SUSPENSIONS,
            },
            os_policy={"datetime": "call_host", "sleep": "zero", "random_start": {"seed": self._seed}},
        )
        assert self._worker.session is not None
        inputs = {
            "_tc_host_now": self._now,
            "_tc_host_printable": _PRINTABLE,
            "_tc_host_has_tasks": self._script.has_tasks,
            "input": well_formed(self._inputs),
        }
        return await self._advance(
            await self._worker.session.feed_start(self._script.code, inputs=inputs, print_callback=self._output)
        )

    async def _advance(self, snapshot: AsyncSnapshot) -> Waiting | Finished:
        while True:
            if isinstance(snapshot, AsyncFunctionSnapshot):
                if snapshot.function_name == "_tc_host_block":
                    if snapshot.call_id not in self._answers:
                        if snapshot is not self._snapshot:
                            await self._request(snapshot)
                        return self._wait(snapshot)
                    snapshot = await snapshot.resume(self._answers.pop(snapshot.call_id))
                else:
                    snapshot = await self._serve(snapshot)
            elif isinstance(snapshot, AsyncFutureSnapshot):
                pending = set(snapshot.pending_call_ids)
                ready = {key: self._answers.pop(key) for key in list(self._answers) if key in pending}
                if not ready:
                    return self._wait(snapshot)
                snapshot = await snapshot.resume(ready)
            elif isinstance(snapshot, AsyncNameLookupSnapshot):
                snapshot = await snapshot.resume()
            else:
                return await self._finish(snapshot.output)

    async def _serve(self, call: AsyncFunctionSnapshot) -> AsyncSnapshot:
        match call.function_name:
            case "_tc_host_request":
                await self._request(call)
                return await call.resume({"future": ...})
            case "_tc_host_park":
                self._parked[call.args[0]] = call.call_id
                return await call.resume({"future": ...})
            case "_tc_host_wake":
                if (parked := self._parked.pop(call.args[0], None)) is not None:
                    self._answers[parked] = {"return_value": None}
                return await call.resume({"return_value": None})
            case "_tc_host_unawaited":
                raise limits.never_awaited(*call.args)
            case "_tc_host_flooded":
                raise limits.too_much_output()
            case "_tc_host_zone":
                return await call.resume({"return_value": await asyncio.to_thread(zones.periods, str(call.args[0]))})
            case "_tc_host_unescape":
                return await call.resume({"return_value": {name: html.unescape(name) for name in call.args[0]}})
            case "time.time":
                return await call.resume({"return_value": self._now})
            case "datetime.now" | "date.today":
                return await call.resume({"return_value": _reading(call, self._now)})
        if call.is_os_function:
            return await call.resume_not_handled()
        return await call.resume({"exception": NameError(f"name {call.function_name!r} is not defined")})

    async def _request(self, call: AsyncFunctionSnapshot) -> None:
        name, line, args, kwargs = call.args
        if self._count >= limits.MAX_REQUESTS:
            raise limits.too_many_requests(line)
        args, kwargs = await plain((args, kwargs), line)
        self._unsent.append(Request(self._count, name, tuple(args), kwargs, line))
        self._open[self._count] = call.call_id, line
        self._count += 1

    def _wait(self, snapshot: AsyncSnapshot | None) -> Waiting:
        if not self._open:
            raise ScriptError("The script's tasks all wait for each other, so it cannot go on.")
        self._snapshot = snapshot
        requests, self._unsent = tuple(self._unsent), []
        return Waiting(requests)

    async def _finish(self, value: Any) -> Waiting | Finished:
        self._finished = Finished(await plain(value))
        self._release(reuse=True)
        # Calls made in the last step must still reach the gateway.
        return self._wait(None) if any(request.name != SLEEP for request in self._unsent) else self._finished


def _reading(call: AsyncFunctionSnapshot, now: float) -> datetime.date:
    moment = datetime.datetime.fromtimestamp(now, datetime.UTC)
    if call.function_name == "date.today":
        return moment.date()
    return moment.replace(tzinfo=None) if call.args[0] is None else moment.astimezone(call.args[0])
