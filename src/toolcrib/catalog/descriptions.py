"""Connectors described by hand, as dataclasses or as the same data in camelCase dicts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from toolcrib.errors import CatalogError
from toolcrib.listing import Json


@dataclass(frozen=True, slots=True)
class JsonSchemaToolDescriptor:
    """The searchable part of a tool."""

    description: str = ""
    input_schema: Json = field(default_factory=lambda: {"type": "object"})
    output_schema: Json | None = None

    def definition(self, name: str) -> Json:
        """The tool as an MCP tool object."""
        found: Json = {"name": name, "description": self.description, "inputSchema": self.input_schema}
        if self.output_schema is not None:
            found["outputSchema"] = self.output_schema
        return found


@dataclass(frozen=True, slots=True)
class ConnectorTool(JsonSchemaToolDescriptor):
    """A tool with the code that runs it: `execute(arguments)`, and optionally `revert(arguments, result)`."""

    execute: Callable[..., Any] | None = None
    requires_approval: bool = False
    revert: Callable[..., Any] | None = None


@dataclass(frozen=True, slots=True)
class ConnectorDescription:
    name: str
    descriptors: Mapping[str, JsonSchemaToolDescriptor] = field(default_factory=dict)
    instructions: str = ""
    annotations: Mapping[str, Json] = field(default_factory=dict)
    """By tool name: `requiresApproval`, and any of MCP's hints."""

    @classmethod
    def coerce(cls, source: object) -> Self:
        """Check a description given as a dict or a dataclass. In the answer, every descriptor is a dataclass."""
        if isinstance(source, ConnectorDescription):
            source = {key: getattr(source, key) for key in ("name", "descriptors", "instructions", "annotations")}
        if not isinstance(source, Mapping) or not isinstance(name := source.get("name"), str):
            raise CatalogError('A connector description needs a name, as in {"name": "files", "descriptors": {...}}.')
        descriptors, annotations = source.get("descriptors"), source.get("annotations") or {}
        if not isinstance(descriptors, Mapping):
            raise CatalogError(f'Connector {name!r} needs "descriptors": an object from tool names to tools.')
        if not isinstance(annotations, Mapping) or not all(isinstance(each, dict) for each in annotations.values()):
            raise CatalogError(f'The "annotations" of connector {name!r} must map tool names to objects.')
        if strays := [method for method in annotations if method not in descriptors]:
            raise CatalogError(f"Connector {name!r} annotates {strays[0]!r}, which is not one of its tools.")
        tools = {method: coerce_descriptor(method, each) for method, each in descriptors.items()}
        return cls(name, tools, _text(source, "instructions", f"connector {name!r}"), dict(annotations))

    def requires_approval(self, method: str) -> bool:
        tool, notes = self.descriptors[method], self.annotations.get(method, {})
        return bool(_either(notes, "requiresApproval", "requires_approval")) or (
            isinstance(tool, ConnectorTool) and tool.requires_approval
        )


def coerce_descriptor(name: object, source: object) -> JsonSchemaToolDescriptor:
    if not isinstance(name, str):
        raise CatalogError(f"The tool name {name!r} must be a string.")
    if isinstance(source, JsonSchemaToolDescriptor):
        return source
    if not isinstance(source, Mapping):
        raise CatalogError(f'Tool {name!r} must be an object, as in {{"description": "...", "inputSchema": {{...}}}}.')
    description = _text(source, "description", f"tool {name!r}")
    takes, gives = _either(source, "inputSchema", "input_schema"), _either(source, "outputSchema", "output_schema")
    if not isinstance(takes, dict | bool | None) or not isinstance(gives, dict | bool | None):
        raise CatalogError(f"The schemas of tool {name!r} must be JSON Schema objects.")
    schemas = ({"type": "object"} if takes is None else _as_object(takes), None if gives is None else _as_object(gives))
    gated = bool(_either(source, "requiresApproval", "requires_approval"))
    if gated or "execute" in source:
        return ConnectorTool(description, *schemas, source.get("execute"), gated, source.get("revert"))
    return JsonSchemaToolDescriptor(description, *schemas)


def _as_object(schema: Json | bool) -> Json:
    if isinstance(schema, dict):
        return schema
    return {} if schema else {"enum": []}


def _either(source: Mapping[str, Any], camel: str, snake: str) -> Any:
    return source.get(camel, source.get(snake))


def _text(source: Mapping[str, Any], key: str, owner: str) -> str:
    text = source.get(key) or ""
    if not isinstance(text, str):
        raise CatalogError(f'The "{key}" of {owner} must be a string.')
    return text
