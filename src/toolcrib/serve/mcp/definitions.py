"""Upstream tool definitions as the direct surface lists them: unchanged, except where a client would be misled."""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from toolcrib.catalog.model import Tool
from toolcrib.gateway import Section
from toolcrib.listing import Json
from toolcrib.serve.mcp.keys import SafeKeys
from toolcrib.serve.mcp.names import exposed_name
from toolcrib.serve.mcp.results import is_valid


class Exposed:
    """One connector's tools, by the names that clients see."""

    def __init__(self, section: Section) -> None:
        self.tools = {exposed_name(section, tool.method, member): tool for member, tool in section.members.items()}

    @cached_property
    def definitions(self) -> dict[str, Json]:
        return {name: _definition(name, tool) for name, tool in self.tools.items()}


_exposed: WeakKeyDictionary[Section, Exposed] = WeakKeyDictionary()


def exposed(section: Section) -> Exposed:
    """Kept for as long as the section, so that a change to one connector costs nothing for the others."""
    if section not in _exposed:
        _exposed[section] = Exposed(section)
    return _exposed[section]


def _definition(name: str, tool: Tool) -> Json:
    spec = tool.spec
    # `execution` offers tasks, which the gateway does not run.
    listed = {key: value for key, value in spec.definition.items() if value is not None and key != "execution"}
    listed |= {
        "name": name,
        "inputSchema": _object_schema(SafeKeys(spec.input_schema).schema()),
        "annotations": _annotations(tool),
    }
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
    if tool.verdict.always_reads:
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
