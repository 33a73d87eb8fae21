"""A run while this process holds it: its calls, its recorded steps, and what of them is still to be stored."""

import asyncio
import hashlib
import json
import os
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from toolcrib.environment import WORKSPACE_VARIABLE
from toolcrib.errors import LimitError, StoreError, ToolcribError
from toolcrib.gateway.callers import Channel, Source
from toolcrib.gateway.payloads import CallPayload, RunPayload
from toolcrib.gateway.plans.approved import PlanInForce
from toolcrib.gateway.runs.notes import Notes
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.views import View
from toolcrib.listing import Json, Safety
from toolcrib.sandbox.base import Reply, Request
from toolcrib.store.journal import DecisionChanged
from toolcrib.store.records import OPEN_RUNS, Batch, CallRecord, CallState, RunKind, RunRecord, Start, new_id
from toolcrib.tasks import Tasks
from toolcrib.text import printable

MAX_HELD_CHARS = 512 * 1024 * 1024
"""Of all the arguments and results of one run, which are held in memory in case it pauses."""
_CANCELLED = {"code": "cancelled", "message": "It was cancelled."}


class Paused(BaseException):
    """This request waits for a person. Not an `Exception`, so that no handler on the way up takes it for a failure."""


class RunEnded(ToolcribError):
    """Ends the whole run: a script cannot catch it."""


def diverged(what: str) -> RunEnded:
    return RunEnded(
        f"On resuming, {what} differs from the record, so the run ended and nothing more was sent. Start a new run.",
        code="replay_diverged",
    )


@dataclass(frozen=True, slots=True)
class Step:
    """One turn of a script: the clock that it saw, and the replies that it was given, in their order."""

    scope: str
    now: float
    replies: Sequence[Reply]
    asked: Sequence[Request] | str
    """The requests that were answered or, read back from the store, their digest."""

    def to_json(self) -> Json:
        replies = [[reply.id, reply.value, reply.error] for reply in self.replies]
        return {"scope": self.scope, "now": self.now, "replies": replies, "asked": digest_of(self.asked)}

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return cls(stored["scope"], stored["now"], [Reply(*reply) for reply in stored["replies"]], stored["asked"])


def digest_of(asked: Sequence[Request] | str) -> str:
    if isinstance(asked, str):
        return asked
    return hashlib.sha256(canonical([[each.name, each.args, each.kwargs] for each in asked]).encode()).hexdigest()


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def place_of(call: CallRecord) -> list[int]:
    """The order in which the script asked, which calls made side by side do not keep."""
    return [int(part) for part in call.key.split("/")]


class Run:
    def __init__(self, session: Session, channel: Channel, record: RunRecord, payload: RunPayload) -> None:
        self.session = session
        self.hub = session.hub
        self.caller = session.caller
        self.channel = channel
        self.record = record
        self.payload = payload
        self.calls: dict[str, CallRecord] = {}
        """By key; of several, the latest."""
        self.sent: list[CallRecord] = []
        """All that went upstream, in order."""
        self.values: dict[str, Any] = {}
        """By key, what the script was given."""
        self.notes = Notes()
        self.history: list[Step] = []
        """Every step so far, in this turn and before it."""
        self.plan: PlanInForce | None = None
        self.tasks = Tasks()
        self.resumed = False
        self.overruled = False
        """A person accepted that its connectors have changed."""
        self.tape: dict[str, deque[Step]] = defaultdict(deque)
        """By scope, the recorded steps that are still to be replayed."""
        self._holder = str(record.holder)
        self._payloads: dict[str, CallPayload] = {}
        self._dirty: dict[str, CallRecord] = {}
        self._stored_steps = self._numbered = self._requests = self._held_chars = 0
        self._in_store = False
        self._storing = asyncio.Lock()

    @classmethod
    def begin(cls, session: Session, channel: Channel, kind: RunKind, payload: RunPayload) -> Self:
        hub, source = session.hub, session.source
        config, directory = str(hub.config.path or ""), str(source.directory)
        record = RunRecord(
            id=new_id("run"),
            kind=kind,
            caller=session.caller.name,
            config=printable(config) or None,
            profile=source.profile,
            directory=printable(directory),
            holder=hub.recorder.new_holder(),
        )
        payload.seed = int.from_bytes(os.urandom(6))
        payload.config = config if config != (record.config or "") else None
        payload.directory = directory if directory != record.directory else None
        payload.target, payload.bare, payload.caller_profile = list(source.target), source.bare, session.caller.profile
        payload.roots = _roots_of(source)
        payload.workspace, payload.meta = source.environment.variables.get(WORKSPACE_VARIABLE), channel.meta
        payload.owner = hub.id if hub.lasting else None
        payload.in_console = channel.in_console
        payload.embedded = [member.config.name for member in hub.embedded]
        return cls(session, channel, record, payload)

    def restore(self, calls: Sequence[CallRecord], steps: Sequence[str]) -> None:
        self._in_store = self.resumed = True
        self._numbered, self._stored_steps = max((call.number + 1 for call in calls), default=0), len(steps)
        self.calls = {call.key: call for call in calls if call.key}
        self.sent = sorted((call for call in calls if call.started), key=lambda call: call.started or 0)
        for sealed in steps:
            step = Step.from_json(self.hub.vault.unseal(sealed))
            self.history.append(step)
            self.tape[step.scope].append(step)
            self.values |= {f"{step.scope}{reply.id}": reply.value for reply in step.replies}

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def view(self) -> View:
        return self.session.view

    @property
    def pending(self) -> list[CallRecord]:
        return sorted((call for call in self.calls.values() if call.state == "pending"), key=place_of)

    def count_requests(self, count: int) -> None:
        self._requests += count
        if self._requests > (limit := self.hub.limits.calls_per_run):
            raise RunEnded(
                f"The run passed the limit of {limit:,} calls. Split the work over several runs.", code=LimitError.code
            )

    def count_held(self, chars: int) -> None:
        self._held_chars += chars
        if self._held_chars > MAX_HELD_CHARS:
            raise RunEnded(
                f"The run's arguments and results passed the limit of {MAX_HELD_CHARS:,} characters. Split it up.",
                code=LimitError.code,
            )

    def add_step(self, step: Step) -> None:
        self.history.append(step)

    def add_call(
        self, key: str, link: Link, path: str, safety: Safety, payload: CallPayload, line: int | None
    ) -> CallRecord:
        """The gateway's own reads have no key, since no replay asks for them."""
        if not self.payload.roots and link.fingerprint != link.rootless_fingerprint:  # The client told them late.
            self.payload.roots = _roots_of(self.session.source)
        call = CallRecord(
            id=new_id("call"),
            run_id=self.id,
            number=self._numbered,
            key=key,
            path=path,
            connector=printable(link.name),
            fingerprint=link.fingerprint,
            safety=safety,
            state="pending",
            line=line,
        )
        self._numbered += 1
        self._payloads[call.id] = payload
        if key:
            self.calls[key] = call
        if safety == "read":
            self.sent.append(call)
        return call

    def payload_of(self, call: CallRecord) -> CallPayload:
        if call.id not in self._payloads:
            self._payloads[call.id] = CallPayload.exact(call, self.hub.vault)
        return self._payloads[call.id]

    def update(self, call: CallRecord, state: CallState) -> None:
        """Its payload is sealed at once, since whoever gets a result may change it."""
        call.state, call.payload = state, self.payload_of(call).sealed(self.hub.vault)
        if state in ("done", "failed", "unknown"):
            call.ended = time.time()
        self._dirty[call.id] = call

    def fail(self, call: CallRecord, state: CallState, error: BaseException, **more: bool) -> None:
        cause = error.to_dict() if isinstance(error, ToolcribError) else _CANCELLED
        self.payload_of(call).error = {**cause, **more}
        self.update(call, state)

    async def commit(self) -> None:
        async with self._storing:
            await self._store()

    async def start(self, call: CallRecord, *, planned: bool = False) -> None:
        """Store a call as running, durably. Only once this returns may it be sent."""
        async with self._storing:
            waiting, call.started = call.state, time.time()
            plan = (self.plan.id, self.plan.revision) if planned and self.plan else None
            self.update(call, "running")
            try:
                await self._store(starting=Start(call.id, waiting == "approved", plan))
            except BaseException as error:
                if self.resumed and isinstance(error, StoreError | DecisionChanged):  # It waits on, as it is stored.
                    call.state, call.started = waiting, None
                    del self._dirty[call.id]
                    raise
                self.fail(call, "failed", error, sent=False)
                raise
        self.sent.append(call)

    async def release(self, *, durably: bool) -> None:
        """Store the run as it was left. One that only read and is over does not wait for the disk."""
        self.record.holder = None
        if durably or self._in_store:
            try:
                await self.commit()
            except StoreError:
                if self.record.status == "paused":
                    raise
            except asyncio.CancelledError:  # Or it would stay held for as long as this process lives.
                self.hub.recorder.later(self._batch())
                raise
            else:
                self.hub.recorder.release(self._holder)
                return
        self.hub.recorder.later(self._batch())

    async def _store(self, starting: Start | None = None) -> None:
        self._in_store = True
        dirty, batch = self._dirty, self._batch()
        self._dirty = {}
        try:
            await self.hub.recorder.commit(batch, starting=starting)
        except BaseException:
            self._dirty = dirty | self._dirty
            raise
        self._stored_steps += len(batch.steps)

    def _batch(self) -> Batch:
        seal = self.hub.vault.seal
        self.record.payload = self.payload.sealed(self.hub.vault)
        unstored = self.history[self._stored_steps :] if self.record.status in OPEN_RUNS else ()
        steps = [
            {"run_id": self.id, "number": number, "payload": seal(step.to_json())}
            for number, step in enumerate(unstored, self._stored_steps)
        ]
        calls = [dict(vars(call)) for call in self._dirty.values()]
        return Batch(self._holder, dict(vars(self.record)), calls, steps, first=not self._in_store)


def _roots_of(source: Source) -> list[tuple[str, str | None]] | None:
    return None if source.roots is None else [(root.uri, root.name) for root in source.roots]
