"""Ways to reach tools: MCP servers, OpenAPI documents and Python functions."""

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import Connector
from toolcrib.home import Home


def build_connector(config: ConnectorConfig, home: Home, *, elicitation: bool = False) -> Connector:
    """The connector for a resolved config. Each kind is imported on demand, to keep start-up short."""
    if config.openapi is not None:
        from toolcrib.connectors.openapi import OpenApiConnector

        return OpenApiConnector(config)
    if config.python is not None:
        from toolcrib.connectors.functions import ModuleConnector

        return ModuleConnector(config)
    from toolcrib.connectors.mcp import McpConnector

    return McpConnector(config, home, elicitation=elicitation)
