"""For `allow` and `accept`: the person's shell is seldom where their client started the gateway."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

from toolcrib.catalog.names import sanitize_tool_name
from toolcrib.cli.output import tell
from toolcrib.cli.showing import warn
from toolcrib.errors import InputError
from toolcrib.gateway import Front, Source
from toolcrib.text import printable

_PLACES_SHOWN = 5


@contextlib.asynccontextmanager
async def front_with(front: Front, connector: str) -> AsyncIterator[Front]:
    """`front`, unless no config was named, the default one lacks the connector, and runs used it in just one place."""
    place = await _other_place(front, connector)
    if place is None:
        yield front
        return
    tell(printable(f"Using {_named(place)}, as the runs that called {connector} did."), dim=True)
    async with front.elsewhere(place) as other:
        yield other


async def _other_place(front: Front, connector: str) -> Source | None:
    source = front.source
    if source.target or source.catalog or any(mark in connector for mark in "*?["):
        return None
    if section := front.view.section(connector):
        if here := section.link.inherited_directory:
            places = [each for each in await front.places_of(section.namespace) if each.config == front.config.path]
            used = [section.link.directory_under(each.environment) for each in places]
            if used and here not in used:
                there = f"Runs called {connector} from {used[0]}, where it is another connector than in {here}"
                warn(printable(f"{there}. To reach that one, run this command there."))
        return None
    if source.config or source.profile:
        return None
    places = [each for each in await front.places_of(sanitize_tool_name(connector)) if each.config != front.config.path]
    if len(places) > 1:  # An editor may start in one folder for all its projects.
        places = list(dict.fromkeys(replace(each, workspace=None) for each in places))
    if len(places) > 1:
        known = "; ".join(map(_named, places[:_PLACES_SHOWN]))
        raise InputError(f"Runs called {connector} in several places: {known}. Run this in one, with its --config.")
    return places[0] if places else None


def _named(place: Source) -> str:
    return f"{place.config} in {place.workspace or place.directory}" + (
        f" with the profile {place.profile}" if place.profile else ""
    )
