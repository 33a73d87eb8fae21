"""Upstream tool definitions as the direct surface lists them: unchanged, except where a client would be misled."""

from typing import Any

from toolcrib.catalog.model import Tool
from toolcrib.listing import Json
from toolcrib.serve.mcp.results import is_valid


def listed_definition(name: str, tool: Tool) -> Json:
    spec = tool.spec
    # `execution` offers tasks, which the gateway does not run.
    listed = {key: value for key, value in spec.definition.items() if value is not None and key != "execution"}
    listed |= {"name": name, "inputSchema": _object_schema(spec.input_schema), "annotations": _annotations(tool)}
    # An API's document is often wrong about a null, and a client would throw the whole reply away for it.
    if spec.output_schema and spec.output_schema.get("type") == "object" and spec.http_method is None:
        listed["outputSchema"] = _object_schema(spec.output_schema)
    else:
        listed.pop("outputSchema", None)
    if _is_listable(listed):
        return listed
    # One malformed field would make a client reject the whole list.
    least = {"name": name, "inputSchema": {"type": "object"}}
    return least | {key: value for key, value in listed.items() if _is_listable({**least, key: value})}


def _is_listable(definition: Json) -> bool:
    return is_valid("tools/list", {"tools": [definition]})


def _annotations(tool: Tool) -> Json:
    """A client may skip its own prompt for a read, so that hint follows the class in force."""
    hints = {key: value for key, value in tool.spec.annotations.items() if value is not None}
    if tool.safety == "read" and not tool.verdict.gated_arguments:
        return {"readOnlyHint": True, **hints}
    return {**hints, "readOnlyHint": False}


def _object_schema(schema: Json) -> Json:
    """The protocol wants the type `object`, and an object for each property's schema."""
    mended = {key: value for key, value in schema.items() if value is not None or key not in ("properties", "required")}
    if isinstance(properties := mended.get("properties"), dict):
        mended["properties"] = {name: _as_object(each) for name, each in properties.items()}
    return {**mended, "type": "object"}


def _as_object(schema: Any) -> Json:
    return schema if isinstance(schema, dict) else {"not": {}} if schema is False else {}
