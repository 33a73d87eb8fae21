"""The private part of each journal record as a typed value, and the one place that turns it into stored JSON.

A field is stored under its name in camel case, unless it has its default.
"""

import enum
import re
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, Literal, Self

from toolcrib.listing import Json, Language, Safety
from toolcrib.store.records import Record
from toolcrib.store.vault import Vault, redacted
from toolcrib.undo import Preview, Saved, preview_from_json, preview_to_json, saved_from_json, saved_to_json

Purpose = Literal["snapshot", "baseline", "plan"]
"""Why the gateway made a read of its own: for a write or its undo, to notice later edits, or to look ahead."""


class Absent(enum.Enum):
    """No value, where None is one."""

    ABSENT = enum.auto()


ABSENT = Absent.ABSENT


@dataclass(slots=True, kw_only=True)
class Payload:
    @classmethod
    def exact(cls, record: Record, vault: Vault) -> Self:
        """Raises `ConflictError` if it holds a secret that is not configured here."""
        return cls._from_json(vault.unseal(record.payload or "{}"))

    @classmethod
    def redacted(cls, record: Record) -> Self:
        """For display. It needs no secret, and is empty once pruned."""
        return cls._from_json(redacted(record.payload))

    def sealed(self, vault: Vault) -> str:
        return vault.seal(self._to_json())

    @classmethod
    def _from_json(cls, stored: Json) -> Self:
        return cls(**{name: stored[key] for name, key, _ in _plain_fields(cls) if key in stored})

    def _to_json(self) -> Json:
        return {
            key: value
            for name, key, default in _plain_fields(type(self))
            if (value := getattr(self, name)) is not default and (value or default is not MISSING)
        }


_FIELDS: dict[type[Payload], list[tuple[str, str, Any]]] = {}
_CODED = {"coded": True}
"""Marks a field that its class converts itself."""


def _plain_fields(cls: type[Payload]) -> list[tuple[str, str, Any]]:
    """Each field's name, stored key and default."""
    if cls not in _FIELDS:
        plain = (each for each in fields(cls) if not each.metadata)
        _FIELDS[cls] = [
            (each.name, re.sub("_(.)", lambda match: match[1].upper(), each.name), each.default) for each in plain
        ]
    return _FIELDS[cls]


@dataclass(slots=True, kw_only=True)
class RunPayload(Payload):
    seed: int = 0

    code: str | None = None
    language: Language | None = None
    engine: str | None = None
    """What ran the script. None in runs of the first release."""
    rollback: bool = False
    dry: bool = False
    snippets: dict[str, tuple[str, Language]] = field(default_factory=dict)
    """The code and language of each that it ran, so that an edit cannot change a run that is paused inside one."""

    path: str | None = None
    arguments: Any = None
    timeout_ms: float | None = None

    undoes: str | None = None
    force: bool = False

    config: str | None = None
    directory: str | None = None
    """These two only where the name is not text, which the record's own columns cannot take."""
    target: list[str] = field(default_factory=list)
    bare: bool = False
    roots: list[tuple[str, str | None]] | None = None
    workspace: str | None = None
    meta: Json | None = None
    """Of the request that began it, so that a call goes out the same whoever resumes it."""
    embedded: list[str] = field(default_factory=list)
    caller_profile: str | None = None
    in_console: bool = False
    owner: str | None = None
    """The id of the hub that it last ran in, if that was a lasting one."""
    states: dict[str, str] = field(default_factory=dict)
    """By connector, the mark of each server that may have kept state for it when it paused."""
    warnings: list[str] = field(default_factory=list)

    waiting: list[str] = field(default_factory=list)
    """The ids of the calls that it last paused on."""
    plan: str | None = None
    """The id of the plan that it last paused on."""
    logs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    result: Any = ABSENT
    error: Json | None = None


@dataclass(slots=True, kw_only=True)
class CallPayload(Payload):
    method: str = ""
    arguments: Json | None = None
    hidden_reader: bool = False
    purpose: Purpose | None = None

    note: str | None = None
    """Why it waited."""
    undoable: bool | None = None
    """As its question said."""
    plan: str | None = None
    step: int | None = None
    """The step of a plan that it used up."""
    definition: str | None = None
    stale: str | None = None
    shown: Preview | None = field(default=None, metadata=_CODED)
    """What a person approves: digests of the tool and of any edit that it would overwrite, and its changes."""
    saved: Saved | None = field(default=None, metadata=_CODED)

    raw: Json | None = None
    """A write's whole reply."""
    result: Any = ABSENT
    """The value of a read, cut short."""
    given_whole: bool = False
    """The script was given the read's whole reply, and not that value."""
    digests: dict[str, str] | None = None
    """Of a baseline read's fields."""
    error: Json | None = None

    @classmethod
    def _from_json(cls, stored: Json) -> Self:
        payload = super(CallPayload, cls)._from_json(stored)
        payload.saved = saved_from_json(stored)
        payload.shown = preview_from_json(stored["shown"]) if "shown" in stored else None
        return payload

    def sealed(self, vault: Vault) -> str:
        return vault.seal(self._to_json(), keep=self.saved is not None)

    def _to_json(self) -> Json:
        stored = Payload._to_json(self)
        if self.shown:
            stored["shown"] = preview_to_json(self.shown)
        return stored | saved_to_json(self.saved) if self.saved else stored


@dataclass(slots=True, kw_only=True)
class GrantPayload(Payload):
    tools: dict[str, list[str]] = field(default_factory=dict)
    """The fingerprints that each path is allowed on."""
    where: list[str] = field(default_factory=list)
    call_id: str | None = None
    """The call with whose approval it was given."""
    directory: str | None = None
    """Tells the person where those fingerprints hold."""


@dataclass(slots=True, kw_only=True)
class PlanStep(Payload):
    key: str
    """Its place in the run, as foreseen."""
    path: str
    fingerprint: str
    definition: str
    arguments: Json = field(default_factory=dict)
    """With stand-ins, unless it is a pending call."""
    safety: Safety
    note: str
    role: str
    line: int | None = None
    raw: bool = False
    call_id: str | None = None
    """Of a pending call."""
    undoable: bool | None = None
    """None where its earlier state was not read."""
    shown: Preview | None = field(default=None, metadata=_CODED)
    follows: bool = False
    """An earlier step may change what `shown` has, so it is watched from the first step on."""
    names: list[str] = field(default_factory=list)
    watches: Literal["read", "table", "any"] = "any"
    """What `names` are: all that its reader is given, the table of its statement, or any that may name the thing."""

    def is_touched_by(self, fingerprint: str, names: set[str]) -> bool:
        """Whether a write with these names may change what it shows."""
        if self.watches == "any":
            return not names.isdisjoint(self.names)
        return fingerprint == self.fingerprint and names.issuperset(self.names)

    @property
    def can_be_undone(self) -> bool:
        """Where it is not known, only a step that would otherwise ask is said to be."""
        return self.safety == "undoable" if self.undoable is None else self.undoable

    def unseen(self) -> "PlanStep":
        return replace(self, shown=None)

    @classmethod
    def _from_json(cls, stored: Json) -> Self:
        step = super(PlanStep, cls)._from_json(stored)
        step.shown = preview_from_json(stored["shown"]) if "shown" in stored else None
        return step

    def _to_json(self) -> Json:
        return Payload._to_json(self) | ({"shown": preview_to_json(self.shown)} if self.shown else {})


@dataclass(slots=True, kw_only=True)
class PlanPayload(Payload):
    steps: list[PlanStep] = field(default_factory=list, metadata=_CODED)
    gap: str | None = None
    """Why more may follow, as a clause."""

    @classmethod
    def _from_json(cls, stored: Json) -> Self:
        return cls(steps=[PlanStep._from_json(step) for step in stored["steps"]], gap=stored["gap"])

    def _to_json(self) -> Json:
        return {"steps": [step._to_json() for step in self.steps], "gap": self.gap}
