"""The one call path, and what is built on it: runs, approvals, undo and rules.

`Gateway` is the public face. The doors (MCP, HTTP, console, command line) use the modules here directly, as
functions of a `Hub` and a `Caller`.
"""
