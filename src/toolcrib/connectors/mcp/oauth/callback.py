"""The loopback address to which the browser brings the issuer's answer."""

import queue
import secrets
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import SplitResult, parse_qsl, urlsplit

from toolcrib.errors import ConnectorError, InputError

DEFAULT_PORT = 47823
"""Tried first, because many issuers match a registered redirect address down to its port."""
WAIT_SECONDS = 300


class Callback(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # There it would share the port with whoever holds it.

    def __init__(self, port: int, redirect: SplitResult) -> None:
        super().__init__(("127.0.0.1", port), _Page)
        self.address = f"http://{redirect.hostname}:{self.server_address[1]}{redirect.path}"
        self.state = secrets.token_urlsafe(24)
        self._answers: queue.Queue[dict[str, str]] = queue.Queue()

    def offer(self, address: str) -> bool:
        """Take the address that the browser ended at, if it answers this login."""
        answer = dict(parse_qsl(address.strip().partition("#")[0].partition("?")[2]))
        if ours := secrets.compare_digest(answer.get("state", "").encode("utf-8", "replace"), self.state.encode()):
            self._answers.put(answer)
        return ours

    def wait(self) -> dict[str, str]:
        try:
            return self._answers.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            raise ConnectorError(f"The login was not finished in {WAIT_SECONDS // 60} minutes. Try again.") from None


class _Page(BaseHTTPRequestHandler):
    server: Callback
    timeout = 10

    def do_GET(self) -> None:
        ours = self.server.offer(self.path)
        text = b"You can close this tab and go back to the terminal." if ours else b"This answers no current login."
        self.send_response(200 if ours else 400)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, format: str, *args: object) -> None:
        """Nothing is logged: the address holds the code."""


@contextmanager
def listening(port: int | None, redirect_uri: str | None = None) -> Iterator[Callback]:
    redirect = urlsplit(redirect_uri or "http://127.0.0.1/callback")
    port = redirect.port if port is None else port
    try:
        callback = Callback(DEFAULT_PORT if port is None else port, redirect)
    except OSError as error:
        if port is not None:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Free it, or use --port.") from None
        callback = Callback(0, redirect)
    with callback:
        threading.Thread(target=callback.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield callback
        finally:
            callback.shutdown()
