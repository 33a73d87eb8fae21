"""The gateway over HTTP: MCP, the JSON API and the console, behind one set of guards."""

from toolcrib.serve.http.site import serve_http

__all__ = ["serve_http"]
