"""The MCP door: both protocol eras, on stdio and over HTTP."""

from toolcrib.serve.mcp.door import McpDoor

__all__ = ["McpDoor"]
