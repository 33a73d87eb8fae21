"""One undo run: it takes writes one at a time, and says of each only what a fresh read shows."""

import contextlib
import itertools
import time
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import replace
from typing import Any, Self

from toolcrib.errors import ConflictError, InvalidArgumentsError, OutcomeUnknownError, ToolcribError, ToolError
from toolcrib.gateway.callers import NO_CHANNEL
from toolcrib.gateway.calls.call import call_tool
from toolcrib.gateway.calls.requests import CallRequest
from toolcrib.gateway.payloads import CallPayload, RunPayload
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.session import Session
from toolcrib.gateway.undo.conflicts import Cause, UndoConflict, Write, is_gone, touches
from toolcrib.gateway.undo.reach import Reach, reach
from toolcrib.gateway.undo.report import Report, named
from toolcrib.listing import Json
from toolcrib.store import distrust, journal, queries, writes
from toolcrib.store.records import CallRecord, UndoState
from toolcrib.store.vault import redacted
from toolcrib.undo import Change, NotUndoable, Reversal, Saved, State, change_to_json

Force = bool | Collection[str]
"""True overrules any conflict. Digests overrule only the conflicts that were reported with them."""

_LATER_WRITES = 500
"""How many are searched for the cause of a conflict."""


class Attempt:
    def __init__(self, session: Session, target: str, report: Report, *, force: Force, by_agent: bool = False) -> None:
        self._session, self._report, self._force, self._by_agent = session, report, force, by_agent
        self._run = Run.begin(session, NO_CHANNEL, "undo", RunPayload(undoes=target, force=bool(force)))
        self._keys = itertools.count()
        self._began = False
        self._unsettled: list[Write] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        run = self._run
        if not self._began:
            self._session.hub.recorder.release(str(run.record.holder))
            return
        if any(call.state in ("done", "unknown") for call in run.calls.values()):
            self._report.undo_runs.append(run.id)
        run.payload.result = self._report.to_json()
        run.record.status, run.record.ended = "completed", time.time()
        await run.release(durably=True)

    async def undo(self, record: CallRecord) -> None:
        call = await self._session.store.read(queries.call, record.id) or record
        if call.undo == "undone":
            self._report.already_undone.append(named(call))
            return
        try:
            _require_saved(call)
            write = Write.of(call, CallPayload.exact(call, self._session.vault))
            async with self._reached(write) as reached:
                await self._undo(write, reached)
        except ToolcribError as error:
            keys = ("subject", "causedBy", "undoFirst", *(() if self._by_agent else ("conflicts", "digest")))
            details = self._for_display({key: error.details.get(key) for key in keys})
            self._report.refuse(call, error.code, self._session.vault.scrub(error.message), **details)

    @contextlib.asynccontextmanager
    async def _reached(self, write: Write) -> AsyncIterator[Reach]:
        async with reach(self._run, write, force=self._force is True, by_agent=self._by_agent) as reached:
            self._began = True
            try:
                yield reached
            except ConflictError as error:
                if self._by_agent and reached.hidden and error.code in ("undo_conflict", "undo_unverified"):
                    message = (
                        f"It does not read as expected. A person can see why with `toolcrib undo {write.call.id}`."
                    )
                    raise ConflictError(message, code=error.code) from None
                raise

    async def _undo(self, write: Write, reached: Reach) -> None:
        call, store = write.call, self._session.store
        sent_before = await self._sent_before(call, reached.saved)
        if self._report.dry_run:
            changes = [change_to_json(change) for change in await self._foreseen(write, reached)]
            state = reached.saved.state
            more = self._for_display({"runId": call.run_id, "subject": state.subject, "changes": changes})
            if state.shortfall:
                raise ConflictError(f"It cannot be put back exactly: {state.shortfall}.", code="undo_partial")
            self._report.would_undo.append(named(call, **more))
            return
        await self._run.commit()  # So that the claim below is released if this process dies.
        if not await store.write(journal.claim_undo, call.id, call.undo_run, self._run.id):
            raise ConflictError("Another process is undoing it, or just has.")
        shortfall = reached.saved.state.shortfall
        ending: UndoState = "available" if reached.saved.state.is_exact else "doubtful"
        try:
            faults = [*filter(None, [shortfall])] if sent_before else await self._put_back(write, reached)
            ending = "partial" if faults else "undone"
        finally:
            await store.write(journal.end_undo, call.id, self._run.id, ending)
        if faults:
            raise ConflictError(f"It was put back only in part: {shortfall or '; '.join(faults)}.", code="undo_partial")
        unchecked = None if reached.saved.recipe.reader or reached.saved.recipe.needs_disk else False
        (self._report.already_undone if sent_before else self._report.undone).append(named(call, verified=unchecked))

    async def _foreseen(self, write: Write, reached: Reach) -> Sequence[Change]:
        """What a later write of this same undo stands in the way of will be clear by its turn."""
        own = [Change(each.field, each.after, each.before) for each in write.changes]
        going = {each["id"] for each in self._report.would_undo}
        try:
            reversal = await self._reversal(write, reached)
        except ToolcribError as error:
            if (error.details.get("causedBy") or {}).get("id") in going:
                return own
            raise
        return own if going and len(own) > len(reversal.changes) else reversal.changes

    async def _reversal(self, write: Write, reached: Reach) -> Reversal:
        """Raises unless the undo may go ahead."""
        call, saved = write.call, reached.saved
        if waiting := next((each for each in self._unsettled if touches(each, write, write.changes)), None):
            raise OutcomeUnknownError(f"The later {waiting.call.id} may yet change the same thing. Settle that first.")
        try:
            reversal = await saved.reversal(reached.call)
        except NotUndoable as error:
            message = f"Not undone: {error.message}."
            if saved.recipe.needs_disk and (cause := await self._cause(write, write.changes, gone=True)):
                raise NotUndoable(f"{message} {cause.advice}", **cause.details) from None
            raise NotUndoable(message) from None
        is_seen = bool(reversal.steps or reversal.overwrites) and not reversal.conflicts
        is_blind = not (saved.recipe.reader or saved.recipe.needs_disk)
        if call.state == "unknown" and (self._force is not True if is_blind else not is_seen):
            self._unsettled.append(write)
            raise OutcomeUnknownError(
                "Its reply was lost, and it is not seen to have taken effect, though it still may. Undo it again "
                f"later, or check it and run `toolcrib settle {call.id} --happened` or `--did-not-happen`."
            )
        if conflicts := reversal.conflicts:
            changes = [change for conflict in conflicts for change in conflict.changes]
            conflict = UndoConflict(
                saved.state.subject, conflicts, await self._cause(write, changes, gone=is_gone(conflicts))
            )
            forced = self._force if isinstance(self._force, bool) else conflict.digest in self._force
            if not (forced and conflict.forceable):
                raise conflict
        return reversal

    async def _cause(self, write: Write, changes: Sequence[Change], *, gone: bool) -> Cause | None:
        caller = self._session.caller
        later = await self._session.store.read(
            writes.after, write.call.id, None if caller.operator else caller.name, _LATER_WRITES
        )
        others = (Write.of(call, CallPayload.redacted(call)) for call in later)
        if (call := next((each.call for each in others if touches(each, write, changes, gone=gone)), None)) is None:
            return None
        was_refused = any(each["id"] == call.id for each in self._report.not_undone)
        return Cause(call, call.run_id == write.call.run_id, was_refused)

    async def _put_back(self, write: Write, reached: Reach) -> list[str]:
        """What is not back, where that was foreseen or lies in another record. Any other fault raises."""
        saved, results = reached.saved, []
        reversal = await self._reversal(write, reached)
        try:
            for step in reversal.steps:
                target = f"{reached.namespace}.{step.tool}"
                request = CallRequest(
                    str(next(self._keys)),
                    target,
                    step.arguments,
                    undoing=write.call.id,
                    may_pause=False,
                    recipe=step.recipe,
                )
                results.append((await call_tool(self._run, request)).result)
            if reversal.overwrites is not None:
                await self._write_directly(write, reached, reversal.overwrites)
            faults = await saved.verify(reached.call, results)
            if faults and not (saved.state.shortfall and results):
                raise ConflictError(
                    f"It was written back, but reads differently: {'; '.join(faults)}", code="undo_unverified"
                )
        except (ToolError, InvalidArgumentsError, ConflictError) as error:
            is_its_fault = not isinstance(error, ConflictError) or error.code == "undo_unverified"
            if is_its_fault and reached.is_guessed and not reversal.conflicts and not saved.state.shortfall:
                await self._distrust(write.call, reached, error)
            raise
        return faults or await saved.recipe.left_behind(reached.call, reversal.traces)

    async def _write_directly(self, write: Write, reached: Reach, overwrites: State) -> None:
        """A recipe that needs no tool is journalled as if it had called its own, with what it overwrites."""
        run, saved = self._run, reached.saved
        payload = CallPayload(
            method=saved.recipe.tool, arguments=write.arguments, saved=replace(saved, state=overwrites)
        )
        call = run.add_call(str(next(self._keys)), reached.link, write.call.path, "gated", payload, None)
        call.decided_by, call.decided, call.undo = f"undo of {write.call.id}", time.time(), "available"
        await run.start(call)
        try:
            await saved.recipe.put_back(reached.call, saved.state)
        except BaseException as error:
            run.fail(call, "unknown", error)
            raise
        run.update(call, "done")

    async def _distrust(self, call: CallRecord, reached: Reach, error: ToolcribError) -> None:
        session = self._session
        # Every caller is shown the reason, so it holds none of the data.
        how = "did not read back as before" if error.code == "undo_unverified" else "was refused"
        reason = f"The undo of {call.id} {how}"
        await session.store.write(distrust.add, reached.link.name, reached.saved.recipe.tool, call.id, reason)
        await session.hub.freshen(now=True)

    async def _sent_before(self, call: CallRecord, saved: Saved) -> bool:
        """A reader shows whether an earlier attempt worked. Without one, or for a copy, only the journal can."""
        recipe = saved.recipe
        if (
            call.undo_run is None
            or self._force is True
            or ((recipe.reader or recipe.needs_disk) and not saved.state.shortfall)
        ):
            return False
        attempt = await self._session.store.read(queries.calls_of, [call.undo_run], payload=False)
        sent = {each.state: each.id for each in attempt if each.decided_by == f"undo of {call.id}"}
        if "unknown" in sent:
            raise OutcomeUnknownError(
                f"An earlier undo sent {recipe.inverse}, and its reply was lost. A person can check whether it took "
                f"effect, and record that with `toolcrib settle {sent['unknown']}`."
            )
        return "done" in sent

    def _for_display(self, details: dict[str, Any]) -> Json:
        return redacted(self._session.vault.seal(details))


def _require_saved(call: CallRecord) -> None:
    if call.safety == "read":
        reason = "It only read, so there is nothing to undo."
    elif call.state not in ("done", "unknown"):
        reason = f"It is {call.state}, so there is nothing to undo."
    elif call.undo is None:
        reason = "No earlier state was saved for it, as it is not undoable."
    elif call.undo == "partial":
        reason = f"It cannot be put back exactly, and {call.undo_run} has done what can be done."
    elif call.payload is None:
        reason = "Its earlier state was pruned."
    else:
        return
    raise ConflictError(reason, code="not_undoable")
