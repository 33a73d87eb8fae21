"""The gateway over HTTP: MCP, the JSON API and the console, behind one set of guards."""
