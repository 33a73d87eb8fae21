"""Python functions as tools. Importing this loads no third-party module."""

from toolcrib.connectors.functions.context import ToolContext
from toolcrib.connectors.functions.declared import Functions, tool
from toolcrib.connectors.functions.module import ModuleConnector
from toolcrib.connectors.functions.sources import as_connector

__all__ = ["Functions", "ModuleConnector", "ToolContext", "as_connector", "tool"]
