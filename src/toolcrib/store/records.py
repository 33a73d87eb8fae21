"""The rows of the journal, and the life cycle of a call."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from sqlalchemy import Row

from toolcrib.listing import Json, Safety

RunKind = Literal["script", "call", "undo"]
RunStatus = Literal["running", "paused", "interrupted", "completed", "error"]
CallState = Literal["pending", "approved", "denied", "expired", "cancelled", "running", "done", "failed", "unknown"]
UndoState = Literal["available", "doubtful", "undoing", "undone", "partial"]
"""A `doubtful` call may not go back exactly. It is `partial` once an undo has done what can be done, as by a copy."""

OPEN_RUNS = ("running", "paused", "interrupted")
RESUMABLE_RUNS = ("paused", "interrupted")
WAITING_CALLS = ("pending", "approved")

NEXT: Mapping[str, frozenset[CallState]] = {
    "pending": frozenset({"approved", "denied", "expired", "cancelled", "running", "failed"}),
    "approved": frozenset({"running", "expired", "cancelled", "failed"}),
    "running": frozenset({"done", "failed", "unknown"}),
    "unknown": frozenset({"done", "failed"}),
}
"""Where a run can take a stored call. A person can also withdraw a decision, which makes the call pending again.

No way leads back to `running`, which is why a write is sent at most once.
"""


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(8).hex()}"


@dataclass(kw_only=True)
class Record:
    id: str
    created: float = field(default_factory=time.time)
    payload: str | None = None
    """Sealed JSON. None once pruned, or where a query left it out."""

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        values = row._asdict()
        return cls(**{each.name: values.get(each.name) for each in fields(cls)})  # type: ignore[arg-type]


@dataclass(kw_only=True)
class RunRecord(Record):
    kind: RunKind
    status: RunStatus = "running"
    caller: str
    config: str | None
    profile: str | None
    directory: str
    holder: str | None = None
    """Who is running it: a process's id, a colon, and a number for this turn."""
    expires: float | None = None
    ended: float | None = None
    error: str | None = None


@dataclass(kw_only=True)
class CallRecord(Record):
    run_id: str
    number: int
    key: str
    """Its place among the run's requests, which is the same on every replay."""
    path: str
    connector: str
    fingerprint: str
    safety: Safety
    state: CallState
    line: int | None = None
    started: float | None = None
    ended: float | None = None
    role: str | None = None
    decided_by: str | None = None
    decided: float | None = None
    reason: str | None = None
    also_accepted: str | None = None
    """Another fingerprint that the person who approved it accepted."""
    undo: UndoState | None = None
    undo_run: str | None = None
    """The latest attempt to undo it."""


@dataclass(kw_only=True)
class GrantRecord(Record):
    pattern: str
    granted_by: str
    role: str | None = None
    caller: str | None = None
    run_id: str | None = None
    uses_left: int | None = None
    expires: float | None = None
    ended: float | None = None


@dataclass(kw_only=True)
class PlanRecord(Record):
    run_id: str
    revision: int = 0
    """How many times a person has decided on it."""
    decisions: str = "{}"


@dataclass(frozen=True, slots=True)
class Start:
    """A call that is about to be sent, and the decisions that it relies on."""

    call_id: str
    approved: bool = False
    plan: tuple[str, int | None] | None = None
    """An id and a revision."""


@dataclass(frozen=True, slots=True)
class Batch:
    """What one run has to store, as rows."""

    holder: str
    run: Json
    calls: list[Json]
    steps: list[Json]
    first: bool
    """Nothing of this run was stored before."""
