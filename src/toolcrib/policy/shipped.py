"""Undo rules for the reference filesystem and memory servers, which inference could not find."""

from collections.abc import Mapping
from typing import Any

from toolcrib.listing import Json, ToolSpec
from toolcrib.policy.definitions import definition_digest
from toolcrib.undo import Recipe
from toolcrib.undo.completion import complete

_PATH = {"path": "$arguments.path"}
_TEXT = {"reader": "read_text_file", "read": _PATH, "fields": {"content": "content"}, "verbatim": True}

# The whole graph, because `open_nodes` hides a relation whose entities do not exist.
_ENTITIES = {
    "reader": "read_graph",
    "found": {"name": "entities[].name"},
    "cascade": ["entities[].name", "relations[].from", "relations[].to"],
}
_RELATION = {"from": "relations[].from", "to": "relations[].to", "type": "relations[].relationType"}
_RELATIONS = {"reader": "read_graph", "found": _RELATION}
_OBSERVATIONS = {"reader": "read_graph", "found": {"entity": "entities[].name", "text": "entities[].observations[]"}}

RULES: Mapping[str, Json] = {
    "write_file": _TEXT,
    "edit_file": {**_TEXT, "inverse": "write_file"},
    "move_file": {
        "reader": "get_file_info",
        "read": {"path": "$arguments.destination"},
        "vacates": {"path": "$arguments.source"},
        "inverse": "move_file",
        "arguments": {"source": "$arguments.destination", "destination": "$arguments.source"},
    },
    "create_entities": {
        **_ENTITIES,
        "adds": {"name": "entities[].name"},
        "reported": {"name": "entities[].name"},
        "inverse": "delete_entities",
        "arguments": {"entityNames": ["$item.name"]},
    },
    "create_relations": {
        **_RELATIONS,
        "adds": _RELATION,
        "reported": _RELATION,
        "inverse": "delete_relations",
        "arguments": {"relations": [{"from": "$item.from", "to": "$item.to", "relationType": "$item.type"}]},
    },
    "add_observations": {
        **_OBSERVATIONS,
        "adds": {"entity": "observations[].entityName", "text": "observations[].contents[]"},
        "reported": {"entity": "results[].entityName", "text": "results[].addedObservations[]"},
        "inverse": "delete_observations",
        "arguments": {"deletions": [{"entityName": "$item.entity", "observations": ["$item.text"]}]},
    },
    "delete_entities": {**_ENTITIES, "kind": "look", "removes": {"name": "entityNames[]"}},
    "delete_relations": {**_RELATIONS, "kind": "look", "removes": _RELATION},
    "delete_observations": {
        **_OBSERVATIONS,
        "kind": "look",
        "removes": {"entity": "deletions[].entityName", "text": "deletions[].observations[]"},
    },
}

FINGERPRINTS: Mapping[str, str] = {
    "read_text_file": "999fc5a6d2be861c",
    "write_file": "5972fc0612c4bced",
    "edit_file": "e8061a575ccb8e77",
    "move_file": "2559ffc1be621f2b",
    "get_file_info": "6035a9dde1e9a249",
    "read_graph": "c53c8e59f86fc3cd",
    "create_entities": "0503b942d0df95ad",
    "create_relations": "be5af6d666473c12",
    "add_observations": "0bc7de5d7ca4c7f2",
    "delete_entities": "a1dd3f437c1e1708",
    "delete_relations": "ab6c168b725d64a2",
    "delete_observations": "aef8f2bc70a61193",
}
"""Each tool as the rules were tested with it, in version 2026.8.31 of its server."""


def shipped_recipe(spec: ToolSpec, siblings: Mapping[str, ToolSpec]) -> Recipe[Any] | None:
    """The shipped recipe for a tool, if it and every tool that the recipe calls are the ones that we know."""
    rule = RULES.get(spec.name)
    if rule is None:
        return None
    known = all(
        name in siblings and fingerprint(siblings[name]) == FINGERPRINTS[name]
        for name in {spec.name, rule["reader"], rule.get("inverse", spec.name)}
    )
    return complete(spec, rule, siblings) if known else None


def fingerprint(spec: ToolSpec) -> str:
    """Covers the description and the arguments, but not the schema's dialect, which varies with the server's SDK."""
    schema = spec.input_schema
    known = {
        "description": spec.description,
        "properties": schema.get("properties") or {},
        "required": schema.get("required"),
    }
    return definition_digest(known)[:16]
