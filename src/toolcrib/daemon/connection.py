"""The thin side's connection to a daemon.

Each line is a JSON object. The daemon speaks first, with a greeting, and does nothing until it gets a request. So a
client that gives up waiting for the greeting can do the work itself, and it is not done twice. The greeting and the
request to stop are the only lines that pass between versions.
"""

import json
import os
import socket
import sys
import time
from collections.abc import Sequence
from typing import Any, TextIO

from toolcrib.daemon import place
from toolcrib.folders import home_folders

Frame = dict[str, Any]

GREETING_SECONDS = 5


class Connection:
    def __init__(self, path: str) -> None:
        """Raises `FileNotFoundError` or `ConnectionRefusedError` if no daemon listens there."""
        place.require_private(os.path.dirname(path))
        self.socket = socket.socket(socket.AF_UNIX)
        self._received = bytearray()
        try:
            self.socket.settimeout(GREETING_SECONDS)
            with place.address(path) as address:
                self.socket.connect(address)
            place.require_same_user(self.socket)
        except BaseException:
            self.close()
            raise

    def greeting(self, seconds: float = GREETING_SECONDS) -> Frame | None:
        """None if the daemon went away. Raises `TimeoutError`."""
        self.socket.settimeout(seconds)
        frame = self.receive()
        self.socket.settimeout(None)
        return frame

    def request(self, frame: Frame, descriptors: Sequence[int] = ()) -> None:
        socket.send_fds(self.socket, [b"\n"], descriptors)
        self.send(frame)

    def send(self, frame: Frame) -> None:
        self.socket.sendall(json.dumps(frame).encode() + b"\n")

    @property
    def has_frame(self) -> bool:
        return b"\n" in self._received

    def receive(self) -> Frame | None:
        """None at the end."""
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            try:
                data = self.socket.recv(1 << 18)
            except ConnectionError:
                return None
            if not data:
                return None
            self._received += data
        frame: Frame = json.loads(self._received[:end])
        del self._received[: end + 1]
        return frame

    def close(self) -> None:
        self.socket.close()


def command(arguments: Sequence[str]) -> Frame:
    """All that a command would have taken from this process."""
    try:
        columns = os.get_terminal_size(1).columns
    except OSError:
        columns = 0
    return {
        "arguments": list(arguments),
        "directory": os.getcwd(),
        "variables": dict(os.environ),
        "home": home_folders(),
        "terminals": [os.isatty(descriptor) for descriptor in range(3)],
        "columns": columns,
        "utcOffset": time.localtime().tm_gmtoff,
    }


def show(frame: Frame) -> None:
    """Print what a command printed, if that is what the frame holds."""
    if "out" in frame:
        write(sys.stdout, frame["out"])
    elif "err" in frame:
        write(sys.stderr, frame["err"])


def write(stream: TextIO | None, text: str) -> None:
    if stream is not None:
        stream.buffer.write(text.encode(stream.encoding, "backslashreplace"))
        stream.flush()
