"""Getting at what a write touched, provided that it is still the same connector and this caller may."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import NoReturn

from toolcrib.errors import ConflictError
from toolcrib.gateway.calls.dispatch import timeout_for
from toolcrib.gateway.calls.requests import CallRequest, find_entry
from toolcrib.gateway.calls.snapshots import Holds, StateReader
from toolcrib.gateway.local.calls import objection, objection_to_saved
from toolcrib.gateway.local.disk import LocalDisk
from toolcrib.gateway.origins import require_same_connector
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.undo.conflicts import Write
from toolcrib.gateway.upstreams.fingerprints import differing_parts
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.undo import Call, NotUndoable, Saved


@dataclass(frozen=True, slots=True)
class Reach:
    saved: Saved
    call: Call
    link: Link
    namespace: str
    hidden: bool = False
    """Its reader is hidden from this caller."""
    is_guessed: bool = False
    """Its recipe is ours, and not one that the user declared."""


@contextlib.asynccontextmanager
async def reach(run: Run, write: Write, *, force: bool, by_agent: bool) -> AsyncIterator[Reach]:
    """Nothing else in this process writes to the same thing meanwhile."""
    call, saved, namespace = write.call, write.saved, write.call.path.partition(".")[0]
    assert saved is not None
    section = run.view.section(namespace)
    if saved.recipe.needs_disk and not by_agent and section and section.folders:
        # Files go back without their server, whose own env file may be the very one that was overwritten.
        link = section.link
        if not force and link.fingerprint and differing_parts(call.fingerprint, link.fingerprint) != ["environment"]:
            require_same_connector(run.view, call, remedy=f"undo {call.id}")
        with contextlib.closing(Holds(run.hub, timeout_for(link, run.hub.limits))) as holds:
            disk = LocalDisk(section.folders, None, link.config.environment, holds.paths)
            yield Reach(saved, Call(write.arguments, _no_reader, disk), link, namespace)
        return
    if not force:
        require_same_connector(run.view, call, remedy=f"undo {call.id}")
    entry = await find_entry(run, CallRequest("", f"{namespace}.{saved.recipe.tool}", undoing=call.id))
    if by_agent:
        _require_harmless(entry, write, saved)
    ruled = entry.section.ruled
    if not force and (
        changed := sorted(name for name in saved.recipe.tools if name in ruled and ruled[name][1].changed)
    ):
        raise ConflictError(
            f"The definition of {', '.join(changed)} changed. {entry.link.change_notice}",
            code="connector_changed",
        )
    is_guessed = not saved.recipe.needs_disk and (saved.recipe.inferred or entry.tool.verdict.pack is not None)
    with contextlib.closing(StateReader(run, entry, timeout_for(entry.link, run.hub.limits))) as reader:
        yield Reach(saved, reader.call(write.arguments), entry.link, namespace, entry.has_hidden_reader, is_guessed)


def _require_harmless(entry: Entry, write: Write, saved: Saved) -> None:
    """An undo asks nobody, so an agent may undo only what it could do unasked."""
    if why := objection(entry, write.arguments) or objection_to_saved(entry, saved):
        raise ConflictError(f"{why} Only a person can undo this call.", code="needs_person")
    if entry.policy.unasked and not saved.state.shortfall and not str(write.call.decided_by).startswith("undo of"):
        return
    if write.call.safety == "gated":
        raise ConflictError("It needed approval, so only a person can undo it.", code="needs_person")
    if entry.decide(write.arguments).safety == "gated" and not entry.policy.distrusted:
        raise ConflictError("Its tool now needs approval, so only a person can undo it.", code="needs_person")


async def _no_reader(tool: str, arguments: Json) -> NoReturn:
    raise NotUndoable(f"{tool} is not called for an undo on the disk")
