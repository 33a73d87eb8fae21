"""Listings as JSON: the recorded catalogs that people keep, and the copies in the store."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from toolcrib.config import jsonc
from toolcrib.connectors.base import CallContext, Connector
from toolcrib.errors import CatalogError, ConnectorError
from toolcrib.gateway.upstreams.cache import Cache
from toolcrib.gateway.upstreams.deferred import Deferred, digest_of
from toolcrib.home import read_text
from toolcrib.listing import SAFETY_CLASSES, Identity, Json, Listing, Problem, ToolSpec

FORMAT = 1
MAX_CATALOG_BYTES = 512 * 1024 * 1024

_TRAITS = {each.name: each.default for each in fields(ToolSpec) if each.name != "definition"}
_EXTRAS = {"resources": "resources", "resource_templates": "resourceTemplates", "prompts": "prompts"}


def listing_to_json(listing: Listing) -> Json:
    """One server of a recorded catalog, less its name. `traits` holds what MCP tool objects have no place for."""
    optional = {
        "instructions": listing.instructions,
        "serverInfo": listing.server,
        "problems": [asdict(problem) for problem in listing.problems],
        "traits": {spec.name: traits for spec in listing.tools if (traits := _traits(spec))},
        **{key: list(getattr(listing, name)) for name, key in _EXTRAS.items()},
    }
    kept = {key: value for key, value in optional.items() if value}
    return {**kept, "tools": [spec.definition for spec in listing.tools]}


def listing_from_json(server: Json) -> Listing:
    listing = Listing.of_mcp_tools(
        server["tools"],
        instructions=str(server.get("instructions") or ""),
        server=dict(server.get("serverInfo") or {}),
        problems=tuple(Problem(**problem) for problem in server.get("problems", ())),
        **{name: tuple(server.get(key) or ()) for name, key in _EXTRAS.items()},
    )
    if not (traits := server.get("traits")):
        return listing
    tools = tuple(_with_traits(spec, traits.get(spec.name, {})) for spec in listing.tools)
    return replace(listing, tools=tools)


def _traits(spec: ToolSpec) -> Json:
    traits = {name: value for name, default in _TRAITS.items() if (value := getattr(spec, name)) != default}
    if spec.identities:
        traits["identities"] = [asdict(identity) for identity in spec.identities]
    return traits


def _with_traits(spec: ToolSpec, traits: Json) -> ToolSpec:
    if traits.get("safety") not in (None, *SAFETY_CLASSES):
        raise ValueError(f"unknown safety {traits['safety']!r}")
    identities = tuple(Identity(**identity) for identity in traits.get("identities", ()))
    return ToolSpec(spec.definition, **{**traits, "identities": identities})


def pooled(definitions: list[Json]) -> Json:
    """Tool objects with each of their `$defs` stored once: an OpenAPI document's tools share hundreds."""
    pool: list[Any] = []
    places: dict[int, int] = {}

    def place(schema: Any) -> int:
        if id(schema) not in places:
            places[id(schema)] = len(pool)
            pool.append(schema)
        return places[id(schema)]

    return {"tools": [_map_defs(definition, place) for definition in definitions], "pool": pool}


def unpooled(stored: Json) -> list[Json]:
    return [_map_defs(definition, stored["pool"].__getitem__) for definition in stored["tools"]]


def _map_defs(definition: Json, convert: Callable[[Any], Any]) -> Json:
    for key in ("inputSchema", "outputSchema"):
        schema = definition.get(key)
        if isinstance(schema, dict) and isinstance(defs := schema.get("$defs"), dict):
            definition = {**definition, key: {**schema, "$defs": {name: convert(each) for name, each in defs.items()}}}
    return definition


def catalog_to_json(listings: Mapping[str, Listing]) -> Json:
    return {"version": FORMAT, "servers": [{"name": name, **listing_to_json(each)} for name, each in listings.items()]}


def read_catalog(path: Path, text: str | None = None) -> dict[str, Listing]:
    data = _parse(path, read_text(path, limit=MAX_CATALOG_BYTES) if text is None else text)
    advice = 'A recorded catalog is {"servers": [{"name", "tools"}]}, or one such server; `scan --save` writes one.'
    if isinstance(data, dict) and "mcpServers" in data:
        raise CatalogError(f"{path} is a client's config, not a recorded catalog. Give it with --config.")
    servers = data.get("servers", [data]) if isinstance(data, dict) else None
    if not isinstance(servers, list):
        raise CatalogError(f"{path} holds no list of servers. {advice}")
    if data.get("version", FORMAT) != FORMAT and "servers" in data:
        raise CatalogError(
            f"{path} has format {data['version']!r}, and this toolcrib reads {FORMAT}. Upgrade toolcrib."
        )
    listings: dict[str, Listing] = {}
    for position, server in enumerate(servers, 1):
        if not isinstance(server, dict) or not isinstance(server.get("tools"), list):
            raise CatalogError(f"{path}: server {position} has no list of `tools`. {advice}")
        name = server.get("name", path.stem if server is data else None)
        if not isinstance(name, str) or name in listings:
            raise CatalogError(f"{path}: server {position} needs a `name` that no other server has.")
        try:
            listings[name] = listing_from_json(server)
        except (TypeError, ValueError, AttributeError) as error:
            raise CatalogError(f"{path}: server {position} is malformed ({error}). {advice}") from None
    return listings


def recordings(path: Path, cache: Cache) -> dict[str, Deferred[Listing]]:
    """The listings of a recorded catalog. A file that has been read before is parsed only once they are needed."""
    text = read_text(path, limit=MAX_CATALOG_BYTES)
    whole = Deferred(partial(read_catalog, path, text), digest_of(text))
    names = cache.value("names", whole.digest, lambda: list(whole.get()))
    found = {name: Deferred(partial(lambda name: whole.get()[name], name), whole.digest) for name in names}
    for each in found.values() if whole.parsed else ():
        each.get()
    return found


def _parse(path: Path, text: str) -> Any:
    try:
        return jsonc.loads(text)  # A catalog kept for review may have gained comments.
    except RecursionError:
        raise CatalogError(f"{path} is nested too deeply to be a catalog.") from None
    except json.JSONDecodeError as error:
        raise CatalogError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Mend the file.") from None


class RecordedConnector(Connector):
    def __init__(self, listing: Deferred[Listing]) -> None:
        self._listing = listing

    @property
    def connected(self) -> bool:
        return True

    async def list_tools(self) -> Listing:
        return self._listing.get()

    async def call(self, method: str, arguments: Json, context: CallContext) -> Json:
        raise not_callable(method)

    async def close(self) -> None:
        """There is nothing to let go of."""


def not_callable(name: str) -> ConnectorError:
    return ConnectorError(
        f"{name} comes from a recorded catalog, so it cannot be called. Use --config with the live server.",
        code="not_callable",
    )
