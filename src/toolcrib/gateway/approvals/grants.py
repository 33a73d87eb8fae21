"""Standing approvals. One covers the tools that it matched when it was given, on the connectors as they then were."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace

from toolcrib.errors import ConflictError, ForbiddenError, InputError, NotFoundError, UnknownTargetError
from toolcrib.gateway.callers import Caller
from toolcrib.gateway.payloads import CallPayload, GrantPayload
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.rules import names_tool
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.policy import conditions
from toolcrib.policy.decision import Grant
from toolcrib.store import grants
from toolcrib.store.records import CallRecord, GrantRecord, new_id
from toolcrib.text import printable, timestamp


async def covering(session: Session, run_id: str, entry: Entry) -> tuple[Grant, ...]:
    """Those that name a tool, for this caller and run. Their conditions are left to the decision."""
    return _covering(session, await session.store.read(grants.live), run_id, entry)


def _covering(session: Session, live: Sequence[GrantRecord], run_id: str, entry: Entry) -> tuple[Grant, ...]:
    found = []
    for grant in live:
        if grant.caller in (None, session.caller.name) and grant.run_id in (None, run_id):
            with contextlib.suppress(ConflictError):  # Its terms quote a secret that only another config has.
                terms = GrantPayload.exact(grant, session.vault)
                # One given in a terminal names no roots, and holds under any.
                ours = {entry.link.fingerprint, entry.link.rootless_fingerprint}
                if ours.intersection(terms.tools.get(entry.tool.path, ())) and grant.role in (None, entry.policy.role):
                    found.append(Grant(grant.id, grant.granted_by, tuple(terms.where), grant.uses_left is not None))
    return tuple(found)


async def covered(session: Session, calls: Sequence[CallRecord]) -> list[CallRecord]:
    """The pending calls that a rule or a standing approval has come to allow since."""
    live, found = await session.store.read(grants.live), []
    for call in calls:
        with contextlib.suppress(UnknownTargetError, ConflictError):
            entry, payload = session.view.entry(call.path), CallPayload.exact(call, session.vault)
            standing = _covering(session, live, call.run_id, entry)
            facts = replace(entry.facts, grants=standing, asked=True, stale=payload.stale)
            if entry.decide(payload.arguments or {}, facts).action == "run":
                found.append(call)
    return found


async def spend(session: Session, grant: Grant) -> bool:
    return await session.store.write(grants.spend, grant.id)


def new_grant(session: Session, pattern: str, terms: GrantPayload) -> GrantRecord:
    sealed = terms.sealed(session.vault)
    return GrantRecord(id=new_id("grant"), pattern=printable(pattern), granted_by=session.caller.name, payload=sealed)


async def allow(
    session: Session,
    pattern: str,
    *,
    where: Sequence[str] = (),
    uses: int | None = None,
    seconds: float | None = None,
    caller: str | None = None,
) -> Json:
    if not session.caller.operator:
        raise ForbiddenError("Only the operator can allow tools ahead of time. Approve a pending call instead.")
    view = await session.settled_view()
    entries = [view.entry(tool.path) for tool in view.catalog.tools if names_tool(pattern, tool)]
    section = view.section(pattern.partition(".")[0])
    if not entries and section and section.link.error:
        raise section.link.error.with_traceback(None)
    if not entries and any(mark in pattern for mark in "*?["):
        raise UnknownTargetError(f"No tool matches {pattern!r}. `toolcrib tools` lists their paths.")
    entries = entries or [view.entry(pattern)]
    for condition in where:
        _require_argument(conditions.parse(condition)[0], entries)
    directory = next(filter(None, (each.link.inherited_directory for each in entries)), None)
    tools = {each.tool.path: [each.link.fingerprint] for each in entries}
    grant = new_grant(
        session, pattern, GrantPayload(tools=tools, where=list(where), directory=str(directory) if directory else None)
    )
    grant.uses_left, grant.caller = uses, caller
    grant.expires = None if seconds is None else time.time() + seconds
    await session.store.write(grants.add, grant)
    return shown(grant)


def _require_argument(name: str, entries: Sequence[Entry]) -> None:
    known = {each for entry in entries for each in entry.tool.spec.input_schema.get("properties") or ()}
    if known and not known & {name, name.partition(".")[0]}:
        raise InputError(f"No matching tool has an argument {name!r}. They take {', '.join(sorted(known)[:30])}.")


async def standing(session: Session) -> list[Json]:
    return [shown(grant) for grant in await session.store.read(grants.live) if _may_see(session.caller, grant)]


async def revoke(session: Session, target: str) -> list[Json]:
    """By id, or all that were given for a pattern."""
    found = [
        grant
        for grant in await session.store.read(grants.live)
        if target in (grant.id, grant.pattern) and _may_see(session.caller, grant)
    ]
    if not found:
        raise NotFoundError(f"There is no standing approval {target!r}. `toolcrib allow --list` shows them.")
    for grant in found:
        await session.store.write(grants.revoke, grant.id, session.caller.name)
    return [shown(grant) for grant in found]


def _may_see(by: Caller, grant: GrantRecord) -> bool:
    return by.operator or grant.role in by.roles


def shown(grant: GrantRecord) -> Json:
    terms = GrantPayload.redacted(grant)
    return {
        "id": grant.id,
        "pattern": grant.pattern,
        "paths": list(terms.tools),
        "where": terms.where,
        "directory": terms.directory,
        "usesLeft": grant.uses_left,
        "expires": timestamp(grant.expires),
        "caller": grant.caller,
        "runId": grant.run_id,
        "grantedBy": grant.granted_by,
    }
