"""One catalog of MCP servers, APIs and functions behind one safe `execute` tool.

The names here, `toolcrib.index` and `toolcrib.testing` are the public API. Each is imported on first use, so the
catalog works with no third-party package installed.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from toolcrib.catalog import (
        Catalog,
        ConnectorDescription,
        ConnectorTool,
        DescribeOutput,
        JsonSchemaToolDescriptor,
        SearchOutput,
        SearchResult,
        Snippet,
        Tool,
        bindings,
        create_catalog,
        describe_target,
        generate_types_from_json_schema,
        sanitize_tool_name,
        search_connectors,
    )
    from toolcrib.config.model import IdentityConfig
    from toolcrib.connectors.functions import Functions, ToolContext, tool
    from toolcrib.errors import (
        ApprovalRequired,
        CatalogError,
        ConfigError,
        ConflictError,
        ConnectorError,
        DeniedError,
        EmptyCatalogError,
        EmptyQueryError,
        IdentityRequiredError,
        InputError,
        InvalidArgumentsError,
        OutcomeUnknownError,
        ToolcribError,
        ToolError,
        ToolTimeoutError,
        UnknownTargetError,
    )
    from toolcrib.gateway import ExecuteTool, Outcome
    from toolcrib.library import Gateway, Scan, open, scan

__all__ = [
    "ApprovalRequired",
    "Catalog",
    "CatalogError",
    "ConfigError",
    "ConflictError",
    "ConnectorDescription",
    "ConnectorError",
    "ConnectorTool",
    "DeniedError",
    "DescribeOutput",
    "EmptyCatalogError",
    "EmptyQueryError",
    "ExecuteTool",
    "Functions",
    "Gateway",
    "IdentityConfig",
    "IdentityRequiredError",
    "InputError",
    "InvalidArgumentsError",
    "JsonSchemaToolDescriptor",
    "Outcome",
    "OutcomeUnknownError",
    "Scan",
    "SearchOutput",
    "SearchResult",
    "Snippet",
    "Tool",
    "ToolContext",
    "ToolError",
    "ToolTimeoutError",
    "ToolcribError",
    "UnknownTargetError",
    "bindings",
    "create_catalog",
    "describe_target",
    "generate_types_from_json_schema",
    "open",
    "sanitize_tool_name",
    "scan",
    "search_connectors",
    "tool",
]

# Those that need no third-party package come first.
_MODULES = ("errors", "catalog", "config.model", "connectors.functions", "library")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if (value := vars(importlib.import_module(f"toolcrib.{module}")).get(name)) is not None:
                globals()[name] = value
                return value
    raise AttributeError(f"module 'toolcrib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
