"""`serve --shared`: joins a client's standard streams to a session in the daemon, and to another if that dies."""

import contextlib
import os
import select
import socket
import stat
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

from toolcrib.daemon import place, starting
from toolcrib.daemon.connection import Connection, Frame, command, show, write
from toolcrib.daemon.ledger import Ledger, error_line
from toolcrib.daemon.place import Unavailable
from toolcrib.lines import MAX_MESSAGE_BYTES, Lines

_READ_BYTES = 256 * 1024
_MOST_HELD_BYTES = 16 * 1024 * 1024
"""In either direction. Past it, the side that sends has to wait."""
_ATTEMPTS = 3
_STEADY_SECONDS = 1
_PARTING_SECONDS = 2
_INVALID_REQUEST = -32600


class _Ended(Exception):
    """The gateway ended by its own choice, with this status."""

    def __init__(self, status: int) -> None:
        self.status = status


class _Gateway(ABC):
    """What answers the client: a session in the daemon, or else a plain `serve` that is our child."""

    def __init__(self, stream: socket.socket) -> None:
        stream.setblocking(False)
        self.stream = stream
        self.control: Connection | None = None
        self.ending: Frame | None = None
        self.began = time.monotonic()
        self.lines = Lines(sys.maxsize)
        self.unsent = memoryview(b"")

    def listen(self) -> None:
        """Take what has come on `control`."""
        while self.control:
            if (frame := self.control.receive()) is None:
                self.control.close()
                self.control = None
                return
            with contextlib.suppress(OSError):
                show(frame)
            self.ending = frame if "exit" in frame else self.ending
            if not self.control.has_frame:
                return

    @abstractmethod
    def end(self) -> bool:
        """Once the stream has ended: whether it was stopped on purpose. Raises `_Ended` if it is not to be replaced."""


class _Session(_Gateway):
    def __init__(self, stream: socket.socket, control: Connection) -> None:
        super().__init__(stream)
        self.control = control

    def end(self) -> bool:
        self.stream.close()
        while self.control:
            self.listen()
        if self.ending and not self.ending["stopped"]:
            raise _Ended(self.ending["exit"])
        return self.ending is not None


class _Child(_Gateway):
    def __init__(self, arguments: Sequence[str]) -> None:
        import subprocess

        ours, theirs = socket.socketpair()
        plain = list(arguments)
        plain.remove("--shared")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "toolcrib", *plain], stdin=theirs.fileno(), stdout=theirs.fileno()
            )
        super().__init__(ours)

    def end(self) -> bool:
        self.stream.close()
        raise _Ended(1 if self._process.wait() else 0)


def serve(arguments: Sequence[str]) -> int:
    """Raises `Unavailable` if the daemon cannot be had, before anything has been read from the client."""
    try:
        path, request = place.own_socket(), command(arguments)
    except OSError as error:
        raise Unavailable(f"{error.filename or 'the working folder'} cannot be read: {error.strerror}") from None
    try:
        return _Relay(path, request, _join(path, request)).run()
    except _Ended as ended:
        return ended.status
    except KeyboardInterrupt:
        return 0


def _join(path: str, request: Frame) -> _Session:
    for _ in range(_ATTEMPTS):
        control = starting.reach(path)
        ours, theirs = socket.socketpair()
        with theirs, contextlib.suppress(ConnectionError):
            control.request(request, [theirs.fileno()])
        while (frame := control.receive()) and not frame.keys() & {"serving", "declined", "exit"}:
            show(frame)
        if frame and "serving" in frame:
            return _Session(ours, control)
        ours.close()
        control.close()
        if frame and "declined" in frame:
            raise Unavailable(frame["declined"])
        if frame and not frame["stopped"]:
            raise _Ended(frame["exit"])
    raise Unavailable(f"the daemon keeps stopping (see {place.log_file()})")


class _Relay:
    def __init__(self, path: str, request: Frame, gateway: _Gateway) -> None:
        self._path = path
        self._request = request
        self._gateway: _Gateway | None = gateway
        self._ledger = Ledger()
        self._input: Lines | None = Lines()
        """None once it has ended."""
        self._parting_ends: float | None = None
        """After the end of input, when what still waits here is given up."""
        self._output = bytearray()
        self._dormant = False
        """With no gateway, and none wanted until the client sends something."""

    def run(self) -> int:
        mode = os.fstat(1).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
            os.set_blocking(1, False)  # A client may go on writing before it reads.
        try:
            while self._gateway or self._input or not self._dormant:
                if self._gateway is None and not self._dormant:
                    self._gateway = self._replacement()
                self._turn()
        finally:
            while self._output and select.select([], [1], [], _PARTING_SECONDS)[1]:
                self._write_output()
        return 0

    def _turn(self) -> None:
        gateway = self._gateway
        readers: list[int | socket.socket] = []
        writers: list[int | socket.socket] = [1] if self._output else []
        if self._input and self._ledger.held_bytes < _MOST_HELD_BYTES:
            readers.append(0)
        if gateway:
            readers += [gateway.stream] if len(self._output) < _MOST_HELD_BYTES else []
            readers += [gateway.control.socket] if gateway.control else []
            writers += [gateway.stream] if gateway.unsent or self._ledger.has_more else []
            if gateway.control and gateway.control.has_frame:
                gateway.listen()
                return
        patience = self._parting_ends and max(self._parting_ends - time.monotonic(), 0)
        readable = select.select(readers, writers, [], patience)[0]
        if patience == 0:
            self._ledger.drop_unsent()
            self._parting_ends = None
        if gateway and gateway.control and gateway.control.socket in readable:
            gateway.listen()
        if gateway and gateway.stream in readable:  # First, so that nothing is handed to a daemon that has died.
            self._read_gateway(gateway)
        if 0 in readable:
            self._read_input()
        self._write_output()
        if self._gateway:
            self._write_gateway(self._gateway)

    def _read_input(self) -> None:
        assert self._input
        try:
            data = os.read(0, _READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        for line in self._input.feed(data or b"\n"):
            if not isinstance(line, bytes):
                fault = f"A message is over the limit of {MAX_MESSAGE_BYTES:,} bytes."
                self._tell(error_line(None, _INVALID_REQUEST, fault))
            elif line.strip():
                self._ledger.from_client(line)
                self._dormant = False
        if not data:
            self._input, self._parting_ends = None, time.monotonic() + _PARTING_SECONDS

    def _read_gateway(self, gateway: _Gateway) -> None:
        try:
            data = gateway.stream.recv(_READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        for line in gateway.lines.feed(data):
            if isinstance(line, bytes) and (passed := self._ledger.from_daemon(line)):
                self._tell(passed)
        if not data:
            self._lose(gateway)

    def _write_gateway(self, gateway: _Gateway) -> None:
        with contextlib.suppress(OSError):  # It is full, or it has gone and its end is about to be read.
            while gateway.unsent or self._ledger.has_more:
                gateway.unsent = gateway.unsent or memoryview(self._ledger.for_daemon())
                gateway.unsent = gateway.unsent[gateway.stream.send(gateway.unsent) :]
            if self._input is None and not self._ledger.held_bytes:
                gateway.stream.shutdown(socket.SHUT_WR)

    def _write_output(self) -> None:
        try:
            while self._output:
                del self._output[: os.write(1, self._output)]
        except BlockingIOError:
            pass
        except OSError:  # The client has gone, and the end of its input will follow.
            self._output.clear()

    def _tell(self, line: bytes) -> None:
        self._output += line
        self._output += b"\n"

    def _lose(self, gateway: _Gateway) -> None:
        self._gateway = None
        on_purpose = gateway.end()
        for line in self._ledger.restart():
            self._tell(line)
        self._write_output()
        unsteady = time.monotonic() - gateway.began < _STEADY_SECONDS
        self._dormant = self._input is None or ((on_purpose or unsteady) and not self._ledger.is_awaited)
        if not on_purpose:
            _say("Warning: The toolcrib daemon ended unexpectedly. Another takes its place.")

    def _replacement(self) -> _Gateway:
        try:
            return _join(self._path, self._request)
        except Unavailable as reason:
            _say(f"Warning: This window now has a gateway of its own, as {reason}.")
            return _Child(self._request["arguments"])


def _say(text: str) -> None:
    with contextlib.suppress(OSError):
        write(sys.stderr, text + "\n")
