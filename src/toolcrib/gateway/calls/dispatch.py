"""Handing one call to its connector, under a clock that progress winds back."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from toolcrib.connectors.base import CallContext, Connector
from toolcrib.errors import ConnectorError, OutcomeUnknownError, ToolcribError, ToolTimeoutError
from toolcrib.gateway.callers import Channel
from toolcrib.gateway.runs.run import Paused, Run
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.policy import changed_definition

Nested = Callable[[str, Json], Coroutine[Any, Any, Any]]


@dataclass(frozen=True, slots=True)
class Patience:
    seconds: float
    strict: bool = False
    """The caller set it, so progress does not extend it."""


def patience_for(link: Link, default: float, timeout_ms: float | None = None) -> Patience:
    if timeout_ms is None:
        return Patience(link.config.timeout or default)
    return Patience(min(timeout_ms, 1e12) / 1000, strict=True)  # JSON has integers too large for a float.


async def connected(link: Link, patience: Patience) -> Connector:
    """A call's own timeout is for the call: starting its server has as long as the connector allows."""
    if link.live and link.connector:
        return link.connector
    seconds = link.config.startup_timeout or max(patience.seconds, 30)
    try:
        async with asyncio.timeout(seconds):
            return await link.ready()
    except TimeoutError:
        raise ConnectorError(
            f"{link.name} has not started after {seconds:g} s, so nothing was sent. "
            "Try again shortly; `toolcrib doctor` shows what it printed."
        ) from None


class Clock:
    """A timeout that stands still while a person answers a server's question."""

    def __init__(self, patience: Patience, channel: Channel) -> None:
        self._patience = patience
        self._channel = channel
        self.timeout = asyncio.timeout(patience.seconds)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        if not self._patience.strict:
            self._rewind(self._patience.seconds)
        if self._channel.progress:
            self._channel.progress(done, total, message)

    async def elicit(self, params: Json) -> Json:
        if self._channel.elicit is None:
            return {"action": "decline"}
        self._rewind(None)
        try:
            return await self._channel.elicit(params)
        finally:
            self._rewind(self._patience.seconds)

    def _rewind(self, seconds: float | None) -> None:
        with contextlib.suppress(RuntimeError):  # The call has ended meanwhile.
            self.timeout.reschedule(None if seconds is None else asyncio.get_running_loop().time() + seconds)


async def send(
    run: Run,
    entry: Entry,
    arguments: Json,
    patience: Patience,
    *,
    is_read: bool,
    nested: Nested,
    traceparent: str | None = None,
) -> Json:
    """The MCP result. Raises `Paused` if a call that a Python tool made in turn waits for a person."""
    link, paused = entry.link, False
    clock = Clock(patience, run.channel)

    async def binding(name: str, given: Json) -> Any:
        nonlocal paused
        if not paused:
            try:
                return await asyncio.shield(run.tasks.start(nested(name, given)))
            except Paused:
                paused = True
        raise asyncio.CancelledError  # The one thing that a tool's own `except Exception` lets through.

    context = CallContext(
        is_read, clock.progress, clock.elicit, binding, run.id, run.caller.name, traceparent or run.channel.traceparent
    )
    connector = await _unchanged(entry, patience)
    try:
        with link.in_use():
            async with clock.timeout:
                result = await connector.call(entry.tool.method, arguments, context)
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if not paused or (task and task.cancelling()):
            raise
    except Exception as error:
        if not paused:
            raise _explained(error, entry, clock, patience, is_read) from None
    if paused:
        raise Paused
    return result


async def _unchanged(entry: Entry, patience: Patience) -> Connector:
    """The connector, provided that its tool is still the one that was decided on."""
    link = entry.link
    if link.listing_now:
        await connected(link, patience)
    if not (link.live and link.connector and link.inventory):
        raise ConnectorError(f"{link.name} went away just before {entry.tool.path} was sent. Call it again.")
    if link.inventory is not entry.section.inventory:
        spec = link.inventory.specs.get(entry.tool.method)
        if spec is None or changed_definition(entry.tool.spec.definition, spec.definition):
            raise ConnectorError(f"{entry.tool.path} changed just before it was sent. Describe it, and call it again.")
    return link.connector


def _explained(error: Exception, entry: Entry, clock: Clock, patience: Patience, is_read: bool) -> ToolcribError:
    if isinstance(error, ToolcribError) and not isinstance(error, OutcomeUnknownError):
        return error
    path, timed_out = entry.tool.path, clock.timeout.expired()
    if timed_out:
        cause = f"{path} timed out after {patience.seconds:g} s."
    else:
        cause = error.message if isinstance(error, ToolcribError) else f"{path} broke off: {error!r}."
    if not is_read:
        return OutcomeUnknownError(
            f"{cause} Its outcome is unknown: check whether it took effect before calling it again."
        )
    if timed_out:
        limit = "the timeout that you gave" if patience.strict else "the connector's `timeout`"
        return ToolTimeoutError(f"{cause} Try again, or raise {limit}.")
    return ConnectorError(f"{cause} It only reads, so it is safe to call again.")
