"""Starting and resuming runs."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace
from typing import Any

from toolcrib.errors import ApprovalRequired, InputError, StoreError, ToolcribError
from toolcrib.gateway.callers import NO_CHANNEL, Caller, Channel
from toolcrib.gateway.calls.arguments import plain_copy
from toolcrib.gateway.calls.asks import Ask
from toolcrib.gateway.calls.call import Answer, call_tool
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.runs import resuming
from toolcrib.gateway.runs.messages import pause_message
from toolcrib.gateway.runs.outcome import Outcome, for_model, writes_of
from toolcrib.gateway.runs.run import Paused, Run
from toolcrib.gateway.runs.scripts import Script
from toolcrib.gateway.runs.sizes import cut, rough_size
from toolcrib.gateway.undo import undo
from toolcrib.listing import LANGUAGES, Json
from toolcrib.store import queries
from toolcrib.store.records import OPEN_RUNS, RunStatus

log = logging.getLogger(__name__)

_KEPT_CALL_CHARS = 32_000


@dataclass(slots=True)
class Ending:
    """Where one turn left a run."""

    whole: Json
    """The outcome, with nothing cut."""
    is_script: bool
    answer: Answer | None = None
    """Of a lone call that has just been made."""
    failure: ToolcribError | None = None

    def outcome(self, hub: Hub) -> Outcome:
        """A script's outcome goes to a model, so it is capped. A lone call's is the tool's own value."""
        return for_model(self.whole, hub.limits.output_chars) if self.is_script else Outcome(self.whole)

    def value(self) -> Any:
        if self.failure:
            raise self.failure
        if self.whole["status"] == "paused":
            raise ApprovalRequired(self.whole["message"], self.whole["runId"], self.whole["pending"])
        return self.whole["result"]


async def execute(
    hub: Hub,
    caller: Caller,
    code: str,
    *,
    language: str | None = None,
    rollback: bool = False,
    channel: Channel = NO_CHANNEL,
) -> Ending:
    if not isinstance(code, str) or not code.strip():
        raise InputError(
            '`code` is empty or not a string. Send a script, such as `await codemode.search("read a file")`.'
        )
    if (chosen := LANGUAGES.get(str(language or hub.config.language).lower())) is None:
        raise InputError(f"There is no language {language!r}. Use python or javascript.")
    await hub.follow_config()
    run = Run.begin(hub, caller, channel, "script", code=code, language=chosen, rollback=rollback)
    return await hub.runs.apart(_turn(run))


async def invoke(
    hub: Hub,
    caller: Caller,
    path: str,
    arguments: Any,
    *,
    timeout_ms: float | None = None,
    channel: Channel = NO_CHANNEL,
) -> Ending:
    await hub.follow_config()
    run = Run.begin(hub, caller, channel, "call", path=path, arguments=arguments, timeoutMs=timeout_ms)
    return await hub.runs.apart(_turn(run))


async def resume(
    hub: Hub,
    caller: Caller,
    run_id: str,
    *,
    wait: float = 0,
    rollback: bool = False,
    force: bool = False,
    channel: Channel = NO_CHANNEL,
) -> Ending:
    """Wait up to `wait` seconds for a decision, and go on. A run that is over gives its outcome again."""
    await hub.follow_config()
    deadline = time.monotonic() + wait
    while True:
        record, ready = await resuming.await_turn(hub, caller, run_id, deadline, channel)
        if not ready:
            ending = Ending(await resuming.stored_outcome(hub, record), record.kind == "script")
            return await _rolled_back(hub, caller, ending) if rollback else ending
        # Whoever resumes it, it goes on as its own caller and within that one's profile.
        resumed = await hub.runs.apart(_resumed_turn(hub, caller, record.id, channel, force, rollback))
        if resumed is not None:
            return resumed


async def _resumed_turn(
    hub: Hub, caller: Caller, run_id: str, channel: Channel, force: bool, rollback: bool
) -> Ending | None:
    if (run := await resuming.claim(hub, caller, run_id, channel, force=force)) is None:
        return None
    run.details["rollback"] = rollback or run.details.get("rollback", False)
    return await _turn(run)


async def _turn(run: Run) -> Ending:
    with run.hub.observer.turn(run.record, run.channel.traceparent):
        return await _play(run)


async def _play(run: Run) -> Ending:
    hub = run.hub
    logs: list[str] = []
    status: RunStatus
    ending = Ending({}, run.record.kind == "script")
    clock = asyncio.timeout(hub.limits.run_seconds)
    try:
        async with clock:
            try:
                status, fields = "completed", {"result": await _work(run, ending, logs)}
            except Paused:
                status, fields = "paused", {}
            except ToolcribError as error:
                ending.failure = error
            await run.tasks.settle()
    except asyncio.CancelledError:
        await run.tasks.cancel()
        await _finish(run, "error", _failed(run, ToolcribError("The run was cancelled.", code="cancelled")), logs)
        raise
    except Exception as error:
        await run.tasks.cancel()
        ending.failure = _unforeseen(error, hub, timed_out=clock.expired())
    if ending.failure is None:
        try:
            ending.whole = await _finish(run, status, fields, logs)
        except StoreError as error:  # A pause that is not stored cannot be approved.
            ending.failure = error
    if run.resumed and isinstance(ending.failure, StoreError):
        advice = StoreError(f"{ending.failure.message} The run keeps its approvals: resume it again.", resumable=True)
        ending.whole = {**await _finish(run, "interrupted", {}, logs), "status": "error", **_failed(run, advice)}
        return ending
    if ending.failure:
        ending.whole = await _finish(run, "error", _failed(run, ending.failure), logs)
    return await _rolled_back(hub, run.caller, ending) if run.details.get("rollback") else ending


async def _work(run: Run, ending: Ending, logs: list[str]) -> Any:
    details = run.details
    if ending.is_script:
        return await Script(run, details["code"], details["language"], logs).execute()
    details["arguments"] = plain_copy(details["path"], details["arguments"])
    ending.answer = await call_tool(run, Ask("0", details["path"], details["arguments"], None, details["timeoutMs"]))
    return ending.answer.value


def _unforeseen(error: Exception, hub: Hub, *, timed_out: bool) -> ToolcribError:
    if timed_out:
        return ToolcribError(
            f"The run passed the limit of {hub.limits.run_seconds:g} s. Split the work over several runs.",
            code="timeout",
        )
    log.error("A run failed unexpectedly", exc_info=error)
    return ToolcribError(
        f"The gateway failed unexpectedly ({type(error).__name__}). Its log has more.", code="internal"
    )


def _failed(run: Run, error: ToolcribError) -> Json:
    return {"error": {"line": None, **error.to_dict(), "message": run.hub.vault.scrub(error.message)}}


async def _finish(run: Run, status: RunStatus, fields: Json, logs: list[str]) -> Json:
    hub, record = run.hub, run.record
    paused, over = status == "paused", status not in OPEN_RUNS
    if paused:
        waiting = [call for call in run.calls.values() if call.state == "pending"]
        pending = [resuming.pending_entry(call, run.details_of(call)) for call in waiting]
        fields = {"pending": pending, "message": pause_message(hub, run.id, pending)}
        run.details["waiting"] = [call.id for call in waiting]
    elif over:
        run.details |= fields
        if record.kind == "call":  # Its call's own record has them.
            run.details["arguments"] = None
            if "result" in fields and not writes_of(run.calls.values()):
                run.details["result"] = cut(fields["result"], _KEPT_CALL_CHARS)
    run.details["logs"] = logs
    record.status, record.error = status, fields.get("error", {}).get("code")
    record.expires = None if over else time.time() + hub.limits.approval_seconds
    record.ended = time.time() if over else None
    # The rest of a result that is cut may be asked for at once, and of another replica.
    cap = hub.limits.output_chars // 2
    await run.release(durably=paused or (record.kind == "script" and rough_size(fields.get("result"), cap) > cap))
    whole = {"status": status, "runId": run.id, **fields, "logs": logs, "writes": writes_of(run.calls.values())}
    if paused:
        for listener in hub.on_pause:
            listener(run.caller, whole)
    return whole


async def _rolled_back(hub: Hub, caller: Caller, ending: Ending) -> Ending:
    """Undo a run that failed, or that got past a denial."""
    whole = ending.whole
    if whole["status"] == "paused" or not whole["writes"]:
        return ending
    try:
        calls = await hub.store.read(queries.calls_of, [whole["runId"]], payload=False)
        if whole["status"] == "completed" and not any(call.state == "denied" for call in calls):
            return ending
        report = await undo(hub, caller, whole["runId"], by_agent=not caller.operator)
        calls = await hub.store.read(queries.calls_of, [whole["runId"]], payload=False)
    except ToolcribError as error:
        return replace(ending, whole={**whole, "rollback": {"error": error.to_dict()}})
    return replace(ending, whole={**whole, "writes": writes_of(calls), "rollback": report})
