"""The gate: whether one call runs, waits for a person or is refused. Every door and every preview asks here."""

from dataclasses import dataclass
from typing import Literal

from toolcrib.listing import Json, Safety
from toolcrib.policy import conditions
from toolcrib.policy.by_argument import for_call, hides_sql
from toolcrib.policy.verdict import Verdict

Action = Literal["run", "ask", "refuse"]


@dataclass(frozen=True, slots=True)
class Grant:
    """A standing approval of this tool, for this caller."""

    id: str
    granted_by: str
    where: tuple[str, ...] = ()
    counted: bool = False


@dataclass(frozen=True, slots=True)
class Approval:
    """A person's yes to these very arguments."""

    by: str
    definition_changed: bool = False
    state_changed: bool = False
    """What the call would change no longer reads as the person saw it."""


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known beside the tool's verdict. The defaults are those of a tool that nobody has called yet."""

    unasked: bool = False
    """A rule lets the tool run without approval."""
    changed: bool = False
    """Its definition differs from the pinned one."""
    schema_fault: str | None = None
    doubt: str | None = None
    """Why what the reader showed could not be put back."""
    harm: str | None = None
    """Why the call must wait although it could be undone."""
    protected: str | None = None
    """Why a path that it names needs a person. No rule or standing approval covers that."""
    stale: str | None = None
    """What the call would replace, where that is no longer as this run read it."""
    grants: tuple[Grant, ...] = ()
    approval: Approval | None = None
    asked: bool = False
    """The call is already waiting for a person."""
    undoing: str | None = None
    """The id of the call that this one puts back."""
    may_pause: bool = True


@dataclass(frozen=True, slots=True)
class Decision:
    action: Action
    safety: Safety
    """The class of this call, which its arguments and the facts may set apart from its tool's."""
    reason: str
    by: str | None = None
    """Who or what lets a call run that would otherwise wait."""
    grant: Grant | None = None


def decide(verdict: Verdict, arguments: Json, facts: Facts) -> Decision:
    safety, reason = _class_of(for_call(verdict, arguments), facts)
    if facts.undoing:
        return Decision("run", safety, reason, f"undo of {facts.undoing}")
    if facts.stale:
        reason = f"{facts.stale} has changed since this run read it, and this call would overwrite that."
    if approval := facts.approval:
        if approval.definition_changed:
            return _ask(f"The tool's definition changed after it was approved. {reason}", facts)
        if approval.state_changed:
            changed = "What it would change is no longer as it was when it was approved."
            return _ask(reason if facts.stale else f"{changed} {reason}" if safety == "gated" else changed, facts)
        return Decision("run", "gated", reason, approval.by)
    if facts.stale or facts.protected:
        return _ask(reason, facts)
    if safety != "gated" and not facts.asked:
        return Decision("run", safety, reason)
    if facts.unasked:
        return Decision("run", "gated", reason, "a rule")
    covering = [grant for grant in facts.grants if _covers(grant, verdict, arguments)]
    if covering and not facts.changed:
        grant = min(covering, key=lambda each: each.counted)
        return Decision("run", "gated", reason, f"{grant.granted_by} ({grant.id})", grant)
    return _ask(reason, facts)


def _covers(grant: Grant, verdict: Verdict, arguments: Json) -> bool:
    return conditions.hold(grant.where, arguments) and not hides_sql(grant.where, verdict, arguments)


def _class_of(verdict: Verdict, facts: Facts) -> tuple[Safety, str]:
    if facts.protected:
        return "gated", f"{facts.protected} Such a call always asks."
    if facts.schema_fault:
        return "gated", f"Its arguments cannot be checked, as its schema is broken: {facts.schema_fault}"
    if verdict.safety == "gated":
        return "gated", verdict.note
    if facts.harm:
        return "gated", facts.harm
    if facts.doubt:
        return "gated", f"This call cannot be undone: {facts.doubt}"
    return verdict.safety, verdict.note


def _ask(reason: str, facts: Facts) -> Decision:
    return Decision("ask" if facts.may_pause else "refuse", "gated", reason)
