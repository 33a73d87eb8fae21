"""A request to call a tool, and finding the tool that it names."""

import contextlib
from dataclasses import dataclass
from typing import Any

from toolcrib.catalog import discovery
from toolcrib.config import identity_advice
from toolcrib.errors import (
    IdentityRequiredError,
    UnknownTargetError,
)
from toolcrib.gateway.calls.dispatch import connected
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.upstreams.recorded import RecordedConnector, not_callable
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.undo import Recipe


@dataclass(frozen=True, slots=True)
class CallRequest:
    """A request to call a tool."""

    key: str
    """Its place in the run. A slash marks each call made by another."""
    target: str
    arguments: Any = None
    line: int | None = None
    timeout_ms: float | None = None
    undoing: str | None = None
    """The call that this one puts back, which is all the approval that it needs."""
    recipe: Recipe[Any] | None = None
    """For a step of an undo: how to save what it overwrites, in place of its tool's own recipe."""
    may_pause: bool = True
    raw: bool = False
    """The script wants the whole reply, in place of its value."""


def invocation(key: str, given: Json, line: int | None = None) -> CallRequest:
    """From the JSON input of `invoke_tool`."""
    discovery.check_input("invoke_tool", given)
    return CallRequest(key, given["functionName"], given.get("parameters"), line, given.get("timeoutMs"))


async def find_entry(run: Run, request: CallRequest) -> Entry:
    """The tool as its server lists it now, not as it was saved."""
    if not (parts := run.view.split(request.target)):
        await run.hub.fleet.settle()
    link = parts[0].link if parts else run.view.entry(request.target).link
    if not link.live:
        with contextlib.suppress(UnknownTargetError):
            _require_identities(_entry(run, request))  # Before a server that lacks them is started.
        await connected(link, run.hub.limits)
    elif link.inventory and link.inventory.changes:
        await link.reread_pins()
    if isinstance(link.connector, RecordedConnector):
        raise not_callable(_entry(run, request).tool.path)
    try:
        entry = _entry(run, request)
    except UnknownTargetError:
        link.refresh_if_older(5)
        raise
    _require_identities(entry)
    return entry


def _entry(run: Run, request: CallRequest) -> Entry:
    if request.undoing and (parts := run.view.split(request.target)) and parts[1] in parts[0].ruled:
        return parts[0].entry(parts[1])  # An undo may use a tool that the model cannot see.
    return run.view.entry(request.target)


def _require_identities(entry: Entry) -> None:
    if missing := entry.missing_identities:
        advice = " ".join(identity_advice(entry.link.declared, name) for name in missing)
        raise IdentityRequiredError(
            f"{entry.tool.path} needs the identity {', '.join(missing)}. {advice}", missing=missing
        )
