"""Handing a command to the daemon, which has everything imported and holds the windows' sessions."""

import contextlib
import json
import os
import select
import signal
import sys
from collections.abc import Sequence

from toolcrib.daemon import place
from toolcrib.daemon.connection import Connection, command, show, write
from toolcrib.daemon.place import Unavailable

_LOST = "The daemon stopped while this command ran. `toolcrib log` shows how far it got; check before repeating it."


def run(arguments: Sequence[str]) -> int | None:
    """The exit status. None if no daemon took the command, in which case nothing has been done."""
    if not place.sockets():
        return None
    try:
        request, connection = command(arguments), Connection(place.own_socket())
    except (OSError, Unavailable):
        return None
    with contextlib.closing(connection):
        try:
            if connection.greeting() is None:
                return None
            connection.request(request)
        except OSError:
            return None
        return _attend(connection, as_json="--json" in arguments)


def _attend(connection: Connection, *, as_json: bool) -> int | None:
    """Stand in for the command's terminal until it ends."""

    def cancel(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.
        with contextlib.suppress(OSError):
            connection.send({"cancel": True})

    earlier = {number: signal.signal(number, cancel) for number in (signal.SIGINT, signal.SIGTERM)}
    its = connection.socket.fileno()
    typed: bytes | None = None
    try:
        while True:
            if typed is not None and not connection.has_frame and 0 in select.select([its, 0], [], [])[0]:
                typed = _read_more(connection, typed)
            elif (frame := connection.receive()) is None:
                return _report_loss(as_json)
            elif "exit" in frame or "declined" in frame:
                return frame.get("exit")
            elif "read" in frame:
                typed = b""
            elif "open" in frame:
                import webbrowser

                webbrowser.open(frame["open"])
            else:
                show(frame)
    except BrokenPipeError:  # As under `head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 1
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _read_more(connection: Connection, typed: bytes) -> bytes | None:
    """None once a whole line, or the end of input, has been passed on."""
    try:
        piece = os.read(0, 1)
    except OSError:
        piece = b""
    if piece not in (b"", b"\n"):
        return typed + piece
    with contextlib.suppress(OSError):
        connection.send({"line": typed.decode(sys.stdin.encoding, "replace").rstrip("\r") if piece else None})
    return None


def _report_loss(as_json: bool) -> int:
    if as_json:
        write(sys.stdout, json.dumps({"error": {"code": "daemon_lost", "message": _LOST}}, indent=2) + "\n")
    else:
        write(sys.stderr, f"Error: {_LOST}\n")
    return 1
