"""Tools as values: search them and describe them. Standard library only, and no I/O."""

from toolcrib.catalog.catalog import Catalog, SemanticRanker
from toolcrib.catalog.describe import DescribeOutput
from toolcrib.catalog.descriptions import ConnectorDescription, ConnectorTool, JsonSchemaToolDescriptor
from toolcrib.catalog.functions import bindings, create_catalog, describe_target, search_connectors
from toolcrib.catalog.model import Service, Snippet, Tool
from toolcrib.catalog.names import sanitize_tool_name
from toolcrib.catalog.search import SearchOutput, SearchResult
from toolcrib.catalog.signatures import declarations, generate_types_from_json_schema

__all__ = [
    "Catalog",
    "ConnectorDescription",
    "ConnectorTool",
    "DescribeOutput",
    "JsonSchemaToolDescriptor",
    "SearchOutput",
    "SearchResult",
    "SemanticRanker",
    "Service",
    "Snippet",
    "Tool",
    "bindings",
    "create_catalog",
    "declarations",
    "describe_target",
    "generate_types_from_json_schema",
    "sanitize_tool_name",
    "search_connectors",
]
