"""One catalog of tools behind one safe `execute` tool."""

__version__ = "0.1.0"
