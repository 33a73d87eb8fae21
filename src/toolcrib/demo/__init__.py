"""The demo: a bundled ticket desk, and a real MCP client that works on it through a real gateway."""
