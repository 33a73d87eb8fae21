"""From plain data to the connectors of a catalog."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from toolcrib.catalog.descriptions import ConnectorDescription
from toolcrib.catalog.model import Service, Tool
from toolcrib.catalog.names import assign_names, identifier
from toolcrib.errors import CatalogError, EmptyCatalogError
from toolcrib.listing import Listing, ToolSpec
from toolcrib.policy import classify

_SHAPE = 'Give {"servers": [{"name": "files", "tools": [...]}]}, or one such server.'


def recorded_services(data: Any) -> list[Service]:
    if not isinstance(data, Mapping) or not data.keys() & {"servers", "tools"}:
        raise CatalogError(f"This is not a catalog. {_SHAPE}")
    servers = data.get("servers", [data])
    if not isinstance(servers, list | tuple):
        raise CatalogError(f'"servers" must be a list. {_SHAPE}')
    listings = [_listing(server, position) for position, server in enumerate(servers, 1)]
    problems = {name: listing.problems for name, listing in listings if listing.problems}
    if not any(listing.tools for _, listing in listings):
        reasons = [
            f" {found[0].name!r} of {name!r} is left out: {found[0].reason}." for name, found in problems.items()
        ]
        raise EmptyCatalogError(f"The catalog has no tools.{''.join(reasons[:3])} {_SHAPE}")
    namespaces = _namespaces(name for name, _ in listings)
    return [service_of(name, namespaces[name], listing) for name, listing in listings]


def described_services(descriptions: Any) -> list[Service]:
    if isinstance(descriptions, Mapping) and "descriptions" in descriptions:
        descriptions = descriptions["descriptions"]
    if isinstance(descriptions, str | bytes | Mapping) or not isinstance(descriptions, Iterable):
        raise CatalogError('Give a list of connector descriptions, as in [{"name": "files", "descriptors": {...}}].')
    connectors = [ConnectorDescription.coerce(each) for each in descriptions]
    namespaces = _namespaces(connector.name for connector in connectors)
    return [_described(connector, namespaces[connector.name]) for connector in connectors]


def _listing(server: Any, position: int) -> tuple[str, Listing]:
    if not isinstance(server, Mapping) or not isinstance(name := server.get("name"), str):
        raise CatalogError(f'Server {position} has no "name". {_SHAPE}')
    if not isinstance(server.get("tools"), list | tuple):
        raise CatalogError(f'Server {name!r} needs "tools": a list of MCP tool objects.')
    instructions = server.get("instructions")
    tools = _copy(server["tools"], name)
    return name, Listing.of_mcp_tools(tools, instructions=instructions if isinstance(instructions, str) else "")


def _described(connector: ConnectorDescription, namespace: str) -> Service:
    definitions = [
        tool.definition(method) | {"annotations": connector.annotations.get(method, {})}
        for method, tool in connector.descriptors.items()
    ]
    specs = tuple(ToolSpec(definition, exact_output=True) for definition in _copy(definitions, connector.name))
    gated = {method for method in connector.descriptors if connector.requires_approval(method)}
    specs = tuple(replace(spec, safety="gated") if spec.name in gated else spec for spec in specs)
    return service_of(connector.name, namespace, Listing(specs, connector.instructions))


def service_of(name: str, namespace: str, listing: Listing) -> Service:
    verdicts = classify(listing.tools, connector=name)
    methods = assign_names(spec.name for spec in listing.tools)
    tools = tuple(Tool(f"{namespace}.{methods[spec.name]}", name, spec, verdicts[spec.name]) for spec in listing.tools)
    return Service(name, namespace, tools, listing.instructions, problems=listing.problems)


def _namespaces(names: Iterable[str]) -> dict[str, str]:
    """First come, first served, so that adding a connector renames none of those before it."""
    given: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        if name in given:
            raise CatalogError(f"Two connectors are called {name!r}. Rename one of them.")
        wish = identifier(name, connector=True)
        given[name] = wish if wish and wish not in taken else assign_names([name], given, connectors=True)[name]
        taken.add(given[name])
    return given


def _copy(definitions: Sequence[Any], connector: str) -> list[Any]:
    """A catalog must not change when the data that it was made from does."""
    try:
        return list(json.loads(json.dumps(definitions)))
    except (TypeError, ValueError, RecursionError) as error:
        raise CatalogError(f"The tools of {connector!r} must be plain JSON: {error}.") from None
