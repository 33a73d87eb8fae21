"""Tools as values: search them and describe them. Standard library only, and no I/O."""

from toolcrib.catalog.descriptions import ConnectorDescription, ConnectorTool, JsonSchemaToolDescriptor
from toolcrib.catalog.model import Service, Snippet, Tool
from toolcrib.catalog.names import sanitize_tool_name

__all__ = [
    "ConnectorDescription",
    "ConnectorTool",
    "JsonSchemaToolDescriptor",
    "Service",
    "Snippet",
    "Tool",
    "sanitize_tool_name",
]
