"""The client side of MCP: stdio, Streamable HTTP and legacy SSE, in both protocol eras."""

from toolcrib.connectors.mcp.connector import McpConnector

__all__ = ["McpConnector"]
