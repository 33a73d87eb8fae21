"""The console by itself, on loopback."""

import socket
import threading
import webbrowser
from collections.abc import Callable

from toolcrib.errors import InputError
from toolcrib.gateway import DEFAULT_PORT, Front
from toolcrib.serve.console.app import console_app
from toolcrib.serve.console.sessions import login_link
from toolcrib.serve.http.server import listen, run_server, url_of


async def serve_console(
    front: Front, *, port: int | None, open_browser: bool, on_ready: Callable[[str], None], signals: bool = True
) -> None:
    """Serve until a signal or a cancellation. `on_ready` gets a login link, and `front.console_url` is set by then.

    Port 0 takes any free one, and so does None when the default is taken.
    """
    with _listener(port) as listener, front.serving_console(url := url_of(listener)):
        printed = await login_link(front, url)
        opened = await login_link(front, url) if open_browser else None

        def ready() -> None:
            on_ready(printed)
            if opened:
                # A browser that runs in the terminal does not return until it is closed.
                threading.Thread(target=webbrowser.open, args=[opened], daemon=True).start()

        await run_server(console_app(front, local=True), listener, ready, signals=signals)


def _listener(port: int | None) -> socket.socket:
    try:
        return listen("127.0.0.1", DEFAULT_PORT if port is None else port)
    except InputError:
        if port is not None:
            raise
        return listen("127.0.0.1", 0)
