"""The one way upstream. All that is sent goes through `_send`, under a timeout, and belongs to a run."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from dataclasses import dataclass
from typing import Any

from toolcrib.config.model import Limits
from toolcrib.connectors.base import CallContext, Connector
from toolcrib.errors import (
    ConnectorError,
    ForbiddenError,
    OutcomeUnknownError,
    ToolcribError,
    ToolError,
    ToolTimeoutError,
)
from toolcrib.gateway.callers import Channel
from toolcrib.gateway.payloads import CallPayload, Purpose
from toolcrib.gateway.runs.run import Paused, Run
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.views import Entry, Section
from toolcrib.listing import Json
from toolcrib.policy import changed_definition
from toolcrib.results import error_text
from toolcrib.store.records import CallRecord
from toolcrib.text import shorten

Nested = Callable[[str, Json], Coroutine[Any, Any, Any]]
"""Answers what a Python tool asks of the gateway while it runs."""

_ERROR_CHARS = 8_000


class FailedResult(ToolError):
    """The tool answered, with `isError`."""

    def __init__(self, message: str, result: Json) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True, slots=True)
class Timeout:
    seconds: float
    strict: bool = False
    """The caller set it, so progress does not extend it."""


def timeout_for(link: Link, limits: Limits, timeout_ms: float | None = None) -> Timeout:
    if timeout_ms is None:
        return Timeout(link.config.timeout or limits.call_seconds)
    return Timeout(min(timeout_ms, 1e12) / 1000, strict=True)  # JSON has integers too large for a float.


async def connected(link: Link, limits: Limits) -> Connector:
    """A call's own timeout is for the call: starting its server has as long as the connector allows."""
    if link.live and link.connector:
        return link.connector
    seconds = link.config.startup_timeout or max(timeout_for(link, limits).seconds, 30)
    try:
        async with asyncio.timeout(seconds):
            return await link.ready()
    except TimeoutError:
        raise ConnectorError(
            f"{link.name} has not started after {seconds:g} s, so nothing was sent. "
            f"Try again shortly; {link.with_options('`toolcrib doctor`')} shows what it printed."
        ) from None


async def _alone(name: str, given: Json) -> Any:
    raise ForbiddenError("A tool that the gateway calls to read a state cannot call other tools.")


async def call(
    run: Run, entry: Entry, arguments: Json, timeout: Timeout, *, is_read: bool, nested: Nested = _alone
) -> Json:
    """A tool's MCP result. Raises `Paused` if a call that a Python tool made in turn waits for a person."""
    paused = False

    async def binding(name: str, given: Json) -> Any:
        nonlocal paused
        if not paused:
            try:
                return await asyncio.shield(run.tasks.start(nested(name, given)))
            except Paused:
                paused = True
        raise asyncio.CancelledError  # The one thing that a tool's own `except Exception` lets through.

    def request(connector: Connector, context: CallContext) -> Awaitable[Json]:
        return connector.call(entry.tool.method, arguments, context)

    with run.hub.observer.call(entry.tool) as traceparent:
        await _require_unchanged(run, entry)
        try:
            result = await _send(run, entry.link, entry.tool.path, request, timeout, is_read, binding, traceparent)
        except (asyncio.CancelledError, ToolcribError):
            task = asyncio.current_task()
            if not paused or (task and task.cancelling()):
                raise
        if paused:
            raise Paused
        if result.get("isError"):
            raise FailedResult(shorten(run.hub.vault.scrub(error_text(result)), _ERROR_CHARS), result)
    return result


async def own_read(run: Run, entry: Entry, arguments: Json, timeout: Timeout, purpose: Purpose) -> Json:
    """A read that the gateway makes for itself. The journal has it without its result."""
    with recorded_read(run, entry.section, entry.tool.path, CallPayload(arguments=arguments, purpose=purpose)):
        return await call(run, entry, arguments, timeout, is_read=True)


async def forward(run: Run, section: Section, method: str, params: Json) -> Json:
    """An MCP request about a resource or a prompt."""
    link, path = section.link, f"{section.namespace}.{method}"

    def request(connector: Connector, context: CallContext) -> Awaitable[Json]:
        return connector.request(method, params, context)

    with recorded_read(run, section, path, CallPayload(arguments=params)):
        await connected(link, run.hub.limits)
        return await _send(run, link, path, request, timeout_for(link, run.hub.limits), is_read=True)


@contextlib.contextmanager
def recorded_read(
    run: Run, section: Section, path: str, payload: CallPayload, key: str = "", line: int | None = None
) -> Iterator[None]:
    """A read joins the journal once it has ended, and waits for no disk."""

    def ended() -> CallRecord:
        call = run.add_call(key, section.link, path, "read", payload, line)
        call.created = call.started = started
        return call

    started = time.time()
    try:
        yield
    except (ToolcribError, asyncio.CancelledError) as error:
        run.fail(ended(), "failed", error)
        raise
    run.update(ended(), "done")


async def _send(
    run: Run,
    link: Link,
    path: str,
    request: Callable[[Connector, CallContext], Awaitable[Json]],
    timeout: Timeout,
    is_read: bool,
    binding: Nested | None = None,
    traceparent: str | None = None,
) -> Json:
    clock, channel = _Clock(timeout, run.channel), run.channel
    meta = run.payload.meta or channel.meta
    context = CallContext(
        is_read,
        clock.progress,
        clock.elicit,
        binding,
        run.id,
        run.caller.name,
        traceparent or channel.traceparent,
        meta=meta,
    )
    assert link.connector is not None
    try:
        with link.in_use():
            async with clock.timeout:
                return await request(link.connector, context)
    except Exception as error:
        explained = _explained(error, path, timeout, clock.timeout.expired(), is_read)
        explained.args = (message := run.hub.vault.scrub(explained.message),)
        explained.message = message
        raise explained from None


class _Clock:
    """A timeout that progress winds back, and that stands still while a person answers a server's question."""

    def __init__(self, timeout: Timeout, channel: Channel) -> None:
        self._limit = timeout
        self._channel = channel
        self.timeout = asyncio.timeout(timeout.seconds)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        if not self._limit.strict:
            self._rewind(self._limit.seconds)
        if self._channel.progress:
            self._channel.progress(done, total, message)

    async def elicit(self, params: Json) -> Json:
        if self._channel.elicit is None:
            return {"action": "decline"}
        self._rewind(None)
        try:
            return await self._channel.elicit(params)
        finally:
            self._rewind(self._limit.seconds)

    def _rewind(self, seconds: float | None) -> None:
        with contextlib.suppress(RuntimeError):  # The call has ended meanwhile.
            self.timeout.reschedule(None if seconds is None else asyncio.get_running_loop().time() + seconds)


async def _require_unchanged(run: Run, entry: Entry) -> None:
    """The tool must still be the one that was decided on."""
    link = entry.link
    if link.listing_now:
        await connected(link, run.hub.limits)
    if not (link.live and link.inventory):
        raise ConnectorError(f"{link.name} went away just before {entry.tool.path} was sent. Call it again.")
    if link.inventory is not entry.section.inventory:
        spec = link.inventory.specs.get(entry.tool.method)
        if spec is None or changed_definition(entry.tool.spec.definition, spec.definition):
            raise ConnectorError(f"{entry.tool.path} changed just before it was sent. Describe it, and call it again.")


def _explained(error: Exception, path: str, timeout: Timeout, timed_out: bool, is_read: bool) -> ToolcribError:
    if isinstance(error, ToolcribError) and not isinstance(error, OutcomeUnknownError):
        return error
    if timed_out:
        cause = f"{path} timed out after {timeout.seconds:g} s."
    else:
        cause = error.message if isinstance(error, ToolcribError) else f"{path} broke off: {error!r}."
    if not is_read:
        return OutcomeUnknownError(
            f"{cause} Its outcome is unknown: check whether it took effect before calling it again."
        )
    if timed_out:
        limit = "the timeout that you gave" if timeout.strict else "the connector's `timeout`"
        return ToolTimeoutError(f"{cause} Try again, or raise {limit}.")
    return ConnectorError(f"{cause} It only reads, so it is safe to call again.")
