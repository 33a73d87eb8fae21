"""For `allow` and `accept`: the person's shell is seldom where their client started the gateway."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from toolcrib.catalog.names import sanitize_tool_name
from toolcrib.cli.output import tell
from toolcrib.cli.session import PERSON
from toolcrib.cli.showing import warn
from toolcrib.errors import InputError
from toolcrib.gateway.callers import Source
from toolcrib.gateway.hub import Hub
from toolcrib.store import queries
from toolcrib.text import printable

_RUNS_READ = 200
_PLACES_SHOWN = 5


@contextlib.asynccontextmanager
async def hub_with(hub: Hub, connector: str) -> AsyncIterator[Hub]:
    """`hub`, unless no config was named, the default one lacks the connector, and runs used it in just one place."""
    place = await _other_place(hub, connector)
    if place is None:
        yield hub
        return
    tell(printable(f"Using {_named(place)}, as the runs that called {connector} did."), dim=True)
    async with Hub.open(place, hub.home, store_of=hub.config) as other:
        yield other


async def _other_place(hub: Hub, connector: str) -> Source | None:
    source = hub.source
    if source.target or source.catalog or any(mark in connector for mark in "*?["):
        return None
    if section := hub.view(PERSON).section(connector):
        if here := section.link.inherited_directory:
            used = [each for each in await _places(hub, section.namespace) if each.config == hub.config.path]
            if used and all(each.directory != here for each in used):
                there = (
                    f"Runs called {connector} from {used[0].directory}, where it is another connector than in {here}"
                )
                warn(printable(f"{there}. To reach that one, run this command there, or give it a `cwd`."))
        return None
    if source.config or source.profile:
        return None
    places = [each for each in await _places(hub, sanitize_tool_name(connector)) if each.config != hub.config.path]
    if len(places) > 1:
        known = "; ".join(map(_named, places[:_PLACES_SHOWN]))
        raise InputError(f"Runs called {connector} in several places: {known}. Run this in one, with its --config.")
    return places[0] if places else None


async def _places(hub: Hub, namespace: str) -> list[Source]:
    """Where the connector was last called, newest first."""
    runs = await hub.store.read(queries.recent_runs, queries.Filter(path=f"{namespace}.*", limit=_RUNS_READ))
    places = dict.fromkeys(Source(Path(run.directory), Path(run.config), run.profile) for run in runs if run.config)
    return [each for each in places if each.config and each.config.exists()]


def _named(place: Source) -> str:
    return f"{place.config} in {place.directory}" + (f" with the profile {place.profile}" if place.profile else "")
