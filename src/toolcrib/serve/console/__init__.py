"""The web console: one more door on the gateway, with no rule of its own."""

from toolcrib.serve.console.app import console_app
from toolcrib.serve.console.running import serve_console
from toolcrib.serve.console.sessions import login_link

__all__ = ["console_app", "login_link", "serve_console"]
