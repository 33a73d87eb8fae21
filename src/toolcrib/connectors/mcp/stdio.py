"""A server that is our child process, spoken to in lines."""

import asyncio
import re
import signal
import subprocess
from contextlib import suppress
from typing import cast

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.mcp.framing import Tail, deliver
from toolcrib.connectors.mcp.launch import prepare
from toolcrib.connectors.mcp.process_tree import SPAWN_OPTIONS, ProcessTree
from toolcrib.connectors.mcp.wire import Receiver, Transport, encode
from toolcrib.errors import ConnectorError
from toolcrib.lines import Lines
from toolcrib.listing import Json
from toolcrib.text import printable, shorten

# Clients give the gateway itself about two seconds to leave, so these waits must fit within that.
_EOF_SECONDS = 0.7
_TERM_SECONDS = 0.7
_LAST_WORDS_SECONDS = 0.25
"""Between the first sign of death and the report, for the last output and the exit status to arrive."""

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SIGN_OFF = re.compile(r"\s+at |Node\.js v|npm (error|ERR!) A complete log|\W*$")


class StdioTransport(Transport, asyncio.SubprocessProtocol):
    _receiver: Receiver
    _stdin: asyncio.WriteTransport

    def __init__(self, config: ConnectorConfig, output: Tail) -> None:
        self._config = config
        self._output = output
        self._lines = Lines()
        self._process: asyncio.SubprocessTransport | None = None
        self._tree: ProcessTree | None = None
        self._exited = asyncio.Event()

    async def open(self, receiver: Receiver) -> None:
        self._receiver = receiver
        launch = prepare(self._config)
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *launch.command, env=launch.env, cwd=launch.cwd, stderr=subprocess.PIPE, **SPAWN_OPTIONS
            )
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise ConnectorError(f"{self._config.name} cannot run {self._config.command}: {reason}.") from None

    def send(self, message: Json) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(encode(message) + b"\n")
        # A write to a dead process closes the pipe at once. During start-up, its exit status is worth the wait.
        if self._stdin.is_closing() and self.revision:
            raise ConnectorError(f"{self._config.name} has stopped, so nothing was sent. Try again.")

    async def close(self) -> None:
        if self._process is None or self._tree is None:
            return
        try:
            self._stdin.close()
            await self._wait_for_exit(_EOF_SECONDS)
            await self._tree.terminate(_TERM_SECONDS)
        finally:
            self._tree.kill()
        await self._wait_for_exit(_TERM_SECONDS)
        self._process.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._process.get_pipe_transport(0))
        self._tree = ProcessTree(self._process.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._output.add(data)
            return
        for line in self._lines.feed(data):
            deliver(line, self._receiver, self._output)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.pipe_data_received(fd, b"\n")
        if fd != 2:
            asyncio.get_running_loop().call_later(_LAST_WORDS_SECONDS * 4, self._report_loss)

    def process_exited(self) -> None:
        self._exited.set()
        # A grandchild may hold the pipes open, and then `connection_lost` never comes.
        asyncio.get_running_loop().call_later(_LAST_WORDS_SECONDS, self._report_loss)

    def connection_lost(self, exc: Exception | None) -> None:
        self._report_loss()

    def _report_loss(self) -> None:
        status = self._process.get_returncode() if self._process else None
        last_words = _last_words(self._output.text())
        self._receiver.lost(_how_it_ended(status) + (f": {last_words}" if last_words else ""))

    async def _wait_for_exit(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), seconds)


def _how_it_ended(status: int | None) -> str:
    if status is None:
        return "closed its standard input or output"
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _last_words(output: str) -> str:
    """The line most likely to say why: the last one, unless Node's stack and sign-off follow an error."""
    lines = _COLOUR.sub("", output).splitlines()
    stack = next((at for at, line in enumerate(lines) if at and line.startswith("    at ")), None)
    if stack and lines[-1].startswith("Node.js v"):
        lines = lines[:stack]
    line = next((line for line in reversed(lines) if not _SIGN_OFF.match(line)), "")
    return shorten(printable(line.strip().rstrip(".")), 500)
