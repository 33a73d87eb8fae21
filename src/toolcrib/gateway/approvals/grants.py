"""Standing approvals. One covers the tools that it matched when it was given, on the connectors as they then were."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from toolcrib.errors import ConflictError, ForbiddenError, InputError, NotFoundError, UnknownTargetError
from toolcrib.gateway.callers import Caller
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.upstreams.rules import names_tool
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.policy import conditions
from toolcrib.store import grants
from toolcrib.store.records import GrantRecord, new_id
from toolcrib.store.vault import redacted
from toolcrib.text import printable, timestamp


def covers(hub: Hub, grant: GrantRecord, entry: Entry, arguments: Json, *, caller: str, run_id: str) -> bool:
    if entry.policy.changed or grant.caller not in (None, caller) or grant.run_id not in (None, run_id):
        return False
    try:
        terms = hub.vault.unseal(str(grant.payload))
    except ConflictError:  # Its terms quote a secret that only another config has.
        return False
    return (
        entry.link.fingerprint in terms["tools"].get(entry.tool.path, ())
        and grant.role in (None, entry.policy.role)
        and conditions.hold(terms["where"], arguments)
    )


async def spend_grant(run: Run, entry: Entry, arguments: Json) -> GrantRecord | None:
    def fits(grant: GrantRecord) -> bool:
        return covers(run.hub, grant, entry, arguments, caller=run.caller.name, run_id=run.id)

    store = run.hub.store
    # Mostly there is none, and finding that out needs no turn at the write lock.
    return await store.write(grants.spend, fits) if any(map(fits, await store.read(grants.live))) else None


def new_grant(
    hub: Hub,
    by: Caller,
    pattern: str,
    tools: Mapping[str, Sequence[str]],
    where: Sequence[str] = (),
    directory: Path | None = None,
) -> GrantRecord:
    """`tools` gives the fingerprints that each path is allowed on. `directory` tells the person where those hold."""
    payload = hub.vault.seal({"tools": tools, "where": where, "directory": directory and str(directory)})
    return GrantRecord(id=new_id("grant"), pattern=printable(pattern), granted_by=by.name, payload=payload)


async def allow(
    hub: Hub,
    by: Caller,
    pattern: str,
    *,
    where: Sequence[str] = (),
    uses: int | None = None,
    seconds: float | None = None,
    caller: str | None = None,
) -> Json:
    if not by.operator:
        raise ForbiddenError("Only the operator can allow tools ahead of time. Approve a pending call instead.")
    view = await hub.settled_view(by)
    entries = [view.entry(tool.path) for tool in view.catalog.tools if names_tool(pattern, tool)]
    if not entries and any(mark in pattern for mark in "*?["):
        raise UnknownTargetError(f"No tool matches {pattern!r}. `toolcrib tools` lists their paths.")
    entries = entries or [view.entry(pattern)]
    for condition in where:
        _require_argument(conditions.parse(condition)[0], entries)
    directory = next(filter(None, (each.link.inherited_directory for each in entries)), None)
    grant = new_grant(hub, by, pattern, {each.tool.path: [each.link.fingerprint] for each in entries}, where, directory)
    grant.uses_left, grant.caller = uses, caller
    grant.expires = None if seconds is None else time.time() + seconds
    await hub.store.write(grants.add, grant)
    return shown(grant)


def _require_argument(name: str, entries: Sequence[Entry]) -> None:
    known = {each for entry in entries for each in entry.tool.spec.input_schema.get("properties") or ()}
    if known and not known & {name, name.partition(".")[0]}:
        raise InputError(f"No matching tool has an argument {name!r}. They take {', '.join(sorted(known)[:30])}.")


async def standing(hub: Hub, by: Caller) -> list[Json]:
    return [shown(grant) for grant in await hub.store.read(grants.live) if _may_see(by, grant)]


async def revoke(hub: Hub, by: Caller, target: str) -> list[Json]:
    """By id, or all that were given for a pattern."""
    found = [
        grant
        for grant in await hub.store.read(grants.live)
        if target in (grant.id, grant.pattern) and _may_see(by, grant)
    ]
    if not found:
        raise NotFoundError(f"There is no standing approval {target!r}. `toolcrib allow --list` shows them.")
    for grant in found:
        await hub.store.write(grants.revoke, grant.id, by.name)
    return [shown(grant) for grant in found]


def _may_see(by: Caller, grant: GrantRecord) -> bool:
    return by.operator or grant.role in by.roles


def shown(grant: GrantRecord) -> Json:
    terms = redacted(grant.payload)
    return {
        "id": grant.id,
        "pattern": grant.pattern,
        "paths": list(terms["tools"]),
        "where": terms["where"],
        "directory": terms["directory"],
        "usesLeft": grant.uses_left,
        "expires": timestamp(grant.expires),
        "caller": grant.caller,
        "runId": grant.run_id,
        "grantedBy": grant.granted_by,
    }
