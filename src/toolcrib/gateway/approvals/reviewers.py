"""Who may see, and who may decide, a pending call or a step of a plan."""

from typing import Protocol

from toolcrib.gateway.session import Session
from toolcrib.store.records import RunRecord


class Reviewed(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def role(self) -> str | None: ...


def concerns(session: Session, run: RunRecord, call: Reviewed) -> bool:
    if session.caller.operator or run.caller == session.caller.name:
        return True
    return call.role in session.caller.roles and in_profile(session, call)


def in_profile(session: Session, call: Reviewed) -> bool:
    if session.caller.profile is None:
        return True
    parts = session.view.split(call.path)
    return parts is not None and parts[0].find(parts[1]) is not None


def refusal(session: Session, run: RunRecord, call: Reviewed, *, approving: bool = True) -> str | None:
    by = session.caller
    if by.operator:
        return None
    if call.role not in by.roles:
        return f"Deciding on this call needs the role {call.role}."  # No path: it may be someone else's.
    if approving and run.caller == by.name and not session.config.team.self_approval:
        return (
            "Nobody approves their own call here. Ask another reviewer, or the operator can set `team.self_approval`."
        )
    return None
