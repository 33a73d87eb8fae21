"""Getting back to the connectors that a run used, from any process."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from toolcrib.environment import Root
from toolcrib.errors import ConflictError
from toolcrib.gateway.callers import Source
from toolcrib.gateway.history import locate
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.payloads import RunPayload
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.fingerprints import require_same
from toolcrib.gateway.upstreams.views import View
from toolcrib.store import queries
from toolcrib.store.records import CallRecord, RunRecord
from toolcrib.store.vault import REDACTED

S = TypeVar("S", bound=Session)

_PAYLOADS_READ = 20
_RUNS_READ = 200


class OutOfReach(ConflictError):
    code = "secret_changed"


def source_of(session: Session, run: RunRecord) -> Source:
    payload = RunPayload.redacted(run)
    target = tuple(payload.target)
    if any(REDACTED in word for word in target):
        try:
            target = tuple(RunPayload.exact(run, session.vault).target)
        except ConflictError:
            raise OutOfReach(
                "This run's server was named on a command line with a secret, which is not stored. Resume or undo "
                "it through that gateway. With the server in a config file, any command can."
            ) from None
    config = Path(payload.config or run.config) if run.config and not target else None
    directory = Path(payload.directory or run.directory)
    source = Source(directory, config, run.profile, target=target, bare=payload.bare)
    return _with_first_workspace(payload, _in_window_of(payload, replace(source, variables=session.source.variables)))


def _in_window_of(payload: RunPayload, source: Source) -> Source:
    roots = None if payload.roots is None else tuple(Root(*root) for root in payload.roots)
    return replace(source, roots=roots, workspace=payload.workspace)


def _with_first_workspace(payload: RunPayload, source: Source) -> Source:
    """To the first release, the open project was the folder that it started in, even the home folder.

    Its scripts name no engine. Nor does any lone call, but there the fingerprint rules out a wrong guess.
    """
    is_later = payload.engine or payload.roots or payload.workspace is not None
    if is_later or payload.embedded or source.environment.workspace == source.directory:
        return source
    return replace(source, workspace=str(source.directory))


@contextlib.asynccontextmanager
async def origin_of(session: S, record_id: str) -> AsyncIterator[S]:
    """For a person's commands: the session that owns a run, or else one on its config, profile and directory."""
    await session.hub.recorder.commit()
    run, _ = await locate(session.store, record_id)
    if hub := await _owner(session, run):
        async with _visiting(session, hub) as owner:
            yield owner
        return
    source, own = source_of(session, run), session.source
    same_place = source.place == own.place
    # A run from another machine has no config here. Fingerprints still say whether these connectors will do.
    foreign = source.config is not None and not source.config.exists()
    if source.bare or foreign or (same_place and (source.target or source.config == session.config.path)):
        yield session
    else:
        async with elsewhere(session, source) as other:
            yield other


@contextlib.asynccontextmanager
async def owner_of(session: S, run: RunRecord) -> AsyncIterator[S]:
    """The same caller in the window that owns a run, if that is open in this process. Otherwise `as_begun`."""
    hub = await _owner(session, run)
    async with _visiting(session, hub) if hub else as_begun(session, run) as owner:
        yield owner


@contextlib.asynccontextmanager
async def as_begun(session: S, run: RunRecord) -> AsyncIterator[S]:
    """`session` itself, unless it has roots and the run had none. Then its connectors are started again without them.

    A server may take roots in place of its own folders, so the run's paths would mean other files under them.
    """
    payload, hub = RunPayload.redacted(run), session.hub
    source = replace(hub.source, roots=None)
    if source.directory == Path(payload.directory or run.directory):
        source = _with_first_workspace(payload, source)
    differs = any(
        (link.takes_roots and hub.source.roots) or link.directory_under(source.environment) != link.inherited_directory
        for link in hub.fleet.links.values()
    )
    if payload.roots or hub.embedded or not differs or (payload.owner == hub.id and await _suits(hub, run)):
        yield session
        return
    async with elsewhere(session, source) as other:
        other.hub.capabilities, other.hub.observer = hub.capabilities, hub.observer
        yield other


async def _owner(session: Session, run: RunRecord) -> Hub | None:
    if session.hub.commons.servers is None:
        return None
    hub = session.hub.commons.hubs.get(RunPayload.redacted(run).owner or "")
    return hub if hub and hub.lasting and await _suits(hub, run) and hub.id in hub.commons.hubs else None


async def _suits(hub: Hub, run: RunRecord) -> bool:
    """Whether a window still has the roots that its run had, or the change left the run's connectors as they were."""
    if [root.uri for root in hub.source.roots or ()] == [uri for uri, _ in RunPayload.redacted(run).roots or ()]:
        return True
    calls, links = await hub.store.read(queries.calls_of, [run.id], payload=False), hub.fleet.links
    return all(call.fingerprint == links[call.connector].fingerprint for call in calls if call.connector in links)


@contextlib.asynccontextmanager
async def _visiting(session: S, hub: Hub) -> AsyncIterator[S]:
    if hub is session.hub:
        yield session
        return
    async with hub.hosting():
        yield replace(session, hub=hub, guest=True)


@contextlib.asynccontextmanager
async def agents_window(session: S) -> AsyncIterator[S]:
    """For a console in the daemon: the newest window on its config or, if it named none, on any. Else `session`."""
    hubs = [hub for hub in session.hub.commons.hubs.values() if hub.is_window and hub.store is session.store]
    alike = [hub for hub in hubs if hub.config.path == session.config.path]
    if not (hubs := alike or ([] if session.source.config or session.source.catalog else hubs)):
        yield session
        return
    async with hubs[-1].hosting():
        yield replace(session, hub=hubs[-1], guest=True)


@contextlib.asynccontextmanager
async def elsewhere(session: S, source: Source) -> AsyncIterator[S]:
    """The same caller, variables and store, with other connectors."""
    source = replace(source, variables=session.source.variables)
    async with Hub.open(source, session.home, store_of=session.config, commons=session.hub.commons) as hub:
        if not session.hub.lasting:  # A command can start afresh in its own process.
            hub.require_no_foreign_code()
        hub.console_url = session.hub.console_url
        yield replace(session, hub=hub)


async def places_of(session: Session, namespace: str) -> list[Source]:
    """Where a connector was last called, newest first."""
    runs = await session.store.read(queries.recent_runs, queries.Filter(path=f"{namespace}.*", limit=_RUNS_READ))
    places: dict[Source, None] = {}
    seen: Counter[Source] = Counter()
    for run in runs:
        if not run.config:
            continue
        start = Source(Path(run.directory), Path(run.config), run.profile)
        seen[start] += 1
        # Only a payload names the open project, and payloads can be large.
        if seen[start] <= _PAYLOADS_READ and (whole := await session.store.read(queries.run, run.id)):
            project = _in_window_of(RunPayload.redacted(whole), replace(start, variables={})).environment.workspace
            places[replace(start, workspace=str(project)) if project not in (None, start.directory) else start] = None
    return [each for each in places if each.config and each.config.exists()]


def require_same_connector(view: View, call: CallRecord, *, remedy: str) -> None:
    section = view.section(call.path.partition(".")[0])
    if section is None:
        raise ConflictError(
            f"The connector {call.connector} that this run used is not configured here. "
            "Go on from the gateway or program that started the run.",
            code="connector_changed",
        )
    if not section.link.fingerprint and section.link.error:
        raise section.link.error.with_traceback(None)
    if section.link.fingerprint != call.also_accepted:
        require_same(call.connector, call.fingerprint, section.link.fingerprint, remedy=remedy)
