"""Putting back what calls changed. An undo is a run of its own, so its writes are journalled like any others."""

import contextlib
import itertools
import time
from typing import Any

from toolcrib.errors import ConflictError, OutcomeUnknownError, ToolcribError
from toolcrib.gateway import history
from toolcrib.gateway.callers import NO_CHANNEL, Caller
from toolcrib.gateway.calls.call import call_tool
from toolcrib.gateway.calls.dispatch import timeout_for
from toolcrib.gateway.calls.requests import CallRequest, find_entry
from toolcrib.gateway.calls.snapshots import StateReader
from toolcrib.gateway.local.calls import objection, objection_to_saved
from toolcrib.gateway.origins import require_same_connector
from toolcrib.gateway.payloads import CallPayload, RunPayload
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.store import journal, queries
from toolcrib.store.records import CallRecord
from toolcrib.undo import Recipe, Saved


async def undo(session: Session, record_id: str, *, force: bool = False, by_agent: bool = False) -> Json:
    """Undo a call, or a run's calls newest first. Undoing a paused run ends it.

    Gives `undone`, `notUndone` (each with a `code` and a `reason`) and `alreadyUndone`.
    """
    return await session.hub.runs.apart(_undo(session, record_id, force, by_agent))


async def _undo(session: Session, record_id: str, force: bool, by_agent: bool) -> Json:
    if by_agent:
        session = session.acting_as(Caller(session.caller.name, profile=session.caller.profile))
    target, call = await history.find(session, record_id)
    if call is None:
        if target.status == "running":
            raise ConflictError(f"The run {target.id} is still under way. Undo it once it has ended or paused.")
        await session.store.write(journal.end_run, target.id, "undone")
    calls = [call] if call else await session.store.read(queries.calls_of, [target.id])
    writes = [each for each in calls if each is call or (each.safety != "read" and each.state in ("done", "unknown"))]
    report: Json = {"undone": [], "notUndone": [], "alreadyUndone": []}
    undoing = _Undoing(session, record_id, force=force, by_agent=by_agent)
    try:
        for each in sorted(writes, key=lambda write: write.started or 0, reverse=True):
            named = {"id": each.id, "path": each.path}
            try:
                report["undone" if await undoing.undo(each) else "alreadyUndone"].append(named)
            except ToolcribError as error:
                report["notUndone"].append({**named, "code": error.code, "reason": session.vault.scrub(error.message)})
    finally:
        await undoing.finish(report)
    return report


class _Undoing:
    def __init__(self, session: Session, record_id: str, *, force: bool, by_agent: bool) -> None:
        self._hub, self._force, self._by_agent = session.hub, force, by_agent
        self._run = Run.begin(session, NO_CHANNEL, "undo", RunPayload(undoes=record_id, force=force))
        self._keys = itertools.count()
        self._began = False

    async def undo(self, call: CallRecord) -> bool:
        """False if it was undone before."""
        if call.undo == "undone":
            return False
        _require_undoable(call)
        run, store = self._run, self._hub.store
        if not self._force:
            require_same_connector(run.view, call, remedy=f"undo {call.id}")
        payload = CallPayload.exact(call, self._hub.vault)
        namespace = call.path.partition(".")[0]
        entry = await find_entry(run, CallRequest("", f"{namespace}.{payload.method}", undoing=call.id))
        saved = payload.saved
        assert saved is not None
        self._require_trusted(entry, saved.recipe)
        if self._by_agent and (why := objection(entry, payload.arguments or {}) or objection_to_saved(entry, saved)):
            raise ConflictError(f"{why} Only a person can undo this call.", code="needs_person")
        sent_before = await self._sent_before(call, saved.recipe)
        self._began = True
        await run.commit()  # So that the claim below is released if this process dies.
        if not await store.write(journal.claim_undo, call.id, call.undo_run, run.id):
            raise ConflictError("Another process is undoing it, or just has.")
        restored = False
        try:
            if not sent_before:
                await self._restore(call, entry, saved, payload.arguments or {})
            restored = True
        except ConflictError as error:
            if self._by_agent and entry.has_hidden_reader and error.code in ("undo_conflict", "undo_unverified"):
                error.message = f"It does not read as expected. A person can see why with `toolcrib undo {call.id}`."
            raise
        finally:
            await store.write(journal.end_undo, call.id, run.id, "undone" if restored else "available")
        return not sent_before

    async def _sent_before(self, call: CallRecord, recipe: Recipe[Any]) -> bool:
        """With a reader, the live state says whether an earlier attempt worked. Without one, only the journal can."""
        if call.undo_run is None or recipe.reader or self._force:
            return False
        attempt = await self._hub.store.read(queries.calls_of, [call.undo_run], payload=False)
        sent = {each.state: each.id for each in attempt if each.decided_by == f"undo of {call.id}"}
        if "unknown" in sent:
            raise OutcomeUnknownError(
                f"An earlier undo sent {recipe.inverse}, and its reply was lost. A person can check whether it took "
                f"effect, and record that with `toolcrib settle {sent['unknown']}`."
            )
        return "done" in sent

    def _require_trusted(self, entry: Entry, recipe: Recipe[Any]) -> None:
        if self._by_agent and not entry.policy.unasked and entry.tool.safety == "gated":
            raise ConflictError("Its tool now needs approval, so only a person can undo it.", code="needs_person")
        ruled = entry.section.ruled
        changed = sorted(name for name in recipe.tools if name in ruled and ruled[name][1].changed)
        if changed and not self._force:
            raise ConflictError(
                f"The definition of {', '.join(changed)} changed. See it with `toolcrib accept {entry.link.name}`.",
                code="connector_changed",
            )

    async def _restore(self, call: CallRecord, entry: Entry, saved: Saved, arguments: Json) -> None:
        run = self._run
        timeout = timeout_for(entry.link, self._hub.limits)
        with contextlib.closing(StateReader(run, entry, timeout)) as read:
            reversal = await saved.reversal(read.call(arguments))
            if reversal.conflicts and not self._force:
                reasons = "; ".join(conflict.reason for conflict in reversal.conflicts[:5])
                remedy = reversal.conflicts[0].remedy or "A person can overrule this with `toolcrib undo ID --force`."
                raise ConflictError(f"Not undone: {reasons}. {remedy}", code="undo_conflict")
            for step in reversal.steps:
                target = f"{entry.section.namespace}.{step.tool}"
                request = CallRequest(str(next(self._keys)), target, step.arguments, undoing=call.id, may_pause=False)
                await call_tool(run, request)
            if reversal.overwrites is not None:
                await saved.recipe.put_back(read.call(arguments), saved.state)
            if left := await saved.verify(read.call(arguments)):
                raise ConflictError(
                    f"It was written back, but reads differently: {'; '.join(left)}", code="undo_unverified"
                )

    async def finish(self, report: Json) -> None:
        run = self._run
        if not self._began:
            self._hub.recorder.release(str(run.record.holder))
            return
        run.payload.result = report
        run.record.status, run.record.ended = "completed", time.time()
        await run.release(durably=True)


def _require_undoable(call: CallRecord) -> None:
    if call.safety == "read":
        reason = "It only read, so there is nothing to undo."
    elif call.state not in ("done", "unknown"):
        reason = f"It is {call.state}, so there is nothing to undo."
    elif call.undo is None:
        reason = "No earlier state was saved for it, as it is not undoable."
    elif call.payload is None:
        reason = "Its earlier state was pruned."
    else:
        return
    raise ConflictError(reason, code="not_undoable")
