"""The daemon: takes connections, runs each one's command, and leaves when it is not needed."""

import asyncio
import contextlib
import contextvars
import json
import logging
import os
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from toolcrib import __version__
from toolcrib.daemon import log as daemon_log
from toolcrib.daemon import place
from toolcrib.daemon.connection import Frame
from toolcrib.daemon.invocation import Host, Invocation, Standard, current
from toolcrib.gateway import Commons, OwnProcessNeeded
from toolcrib.listing import Json
from toolcrib.tasks import Tasks

log = logging.getLogger(__name__)

Command = Callable[[list[str]], int]
"""Runs a command line and gives its exit status."""

IDLE_SECONDS = 600
_TICK_SECONDS = 0.5
_REQUEST_SECONDS = 60
_REQUEST_BYTES = 16 * 1024 * 1024
_PARTING_SECONDS = 2
_REPLYING_SECONDS = 0.1
_CLOSING_SECONDS = 30
_DESCRIPTORS = 8192


def serve(listener: socket.socket, path: str, command: Command) -> None:
    """Takes over this process: its standard streams, its log and its signals."""
    daemon_log.install()
    sys.stdin, sys.stdout, sys.stderr = map(Standard, range(3))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # macOS gives 256, and each server takes three.
        wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _DESCRIPTORS)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    asyncio.run(_Daemon(listener, path, command).live())


class _Daemon:
    def __init__(self, listener: socket.socket, path: str, command: Command) -> None:
        listener.setblocking(False)
        listener.listen(socket.SOMAXCONN)  # Again, so that Linux names this process to callers, and not the front.
        self._listener = listener
        self._path = path
        self._inode = os.stat(path).st_ino
        self._command = command
        self._host = Host(Commons(shared=True))
        self._visits = Tasks()
        self._invocations: set[Invocation] = set()
        self._stopping = asyncio.Event()
        self._needed = time.monotonic()

    async def live(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stopping.set)
        log.info("toolcrib %s started.", __version__)
        accepting = asyncio.create_task(self._accept())
        try:
            log.info("Leaving, as %s.", await self._reason_to_leave())
        finally:
            self._stopping.set()
            if self._holds_socket():  # While it still listens, no front would put another there.
                os.unlink(self._path)
            accepting.cancel()
            await asyncio.wait([accepting])
            self._listener.close()
            await self._close()

    async def _reason_to_leave(self) -> str:
        idle = _idle_seconds()
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _TICK_SECONDS)
                return "it was asked to"
            daemon_log.bound()
            if self._visits:
                continue
            if time.monotonic() - self._needed > idle:
                return f"it has had no session for {idle:g} s"
            if not self._holds_socket():
                return "its socket was removed"

    def _holds_socket(self) -> bool:
        try:
            return os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    async def _close(self) -> None:
        deadline = time.monotonic() + _PARTING_SECONDS
        while time.monotonic() < deadline and any(hub.runs for hub in self._host.commons.hubs.values()):
            await asyncio.sleep(0.02)
        await asyncio.sleep(_REPLYING_SECONDS)
        for invocation in self._invocations:
            invocation.hang_up()
            invocation.cancel()
        try:
            async with asyncio.timeout(_CLOSING_SECONDS):
                await self._host.tasks.cancel()
                while self._invocations:
                    await asyncio.sleep(0.02)
                await self._visits.cancel()
                await self._host.commons.close()
        except TimeoutError:
            log.error("Some sessions did not close in time.")
            os._exit(1)

    async def _accept(self) -> None:
        while True:
            try:
                peer, _ = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError as error:
                log.warning("A connection could not be taken: %s", error)
                await asyncio.sleep(1)
            else:
                self._visits.start(self._visit(peer))

    async def _visit(self, peer: socket.socket) -> None:
        with contextlib.ExitStack() as held:
            held.enter_context(peer)
            try:
                place.require_same_user(peer)
                async with asyncio.timeout(_REQUEST_SECONDS):
                    if (descriptors := await self._greet(peer)) is None:
                        return
                    for descriptor in descriptors:
                        held.callback(os.close, descriptor)
                    reader, writer = await asyncio.open_unix_connection(sock=peer, limit=_REQUEST_BYTES)
                    held.callback(writer.transport.abort)
                    request = json.loads(await reader.readline())
                if "stop" in request:
                    os.dup(peer.fileno())  # Never closed, so that the connection ends when this process does.
                    self._stopping.set()
                elif not self._stopping.is_set():
                    await self._run(Invocation(self._host, request, writer, next(iter(descriptors), None)), reader)
                    await asyncio.sleep(0)
                    writer.close()
                    await writer.wait_closed()
            except ConnectionError:
                pass
            except (OSError, ValueError, KeyError, TypeError, place.Unavailable) as error:
                log.warning("A connection was dropped: %s: %s", type(error).__name__, error)

    async def _greet(self, peer: socket.socket) -> list[int] | None:
        """The descriptors that come with the request. None if the greeting was all that was wanted."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        greeting = {"pid": os.getpid(), "version": __version__, "windows": self._windows()}
        await loop.sock_sendall(peer, json.dumps(greeting).encode() + b"\n")
        loop.add_reader(peer, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(peer)
        data, descriptors, _, _ = socket.recv_fds(peer, 1, 1)
        return descriptors if data else None

    def _windows(self) -> list[Json]:
        fronts = (each.window for each in self._invocations if each.window)
        return [
            {
                "directory": str(front.source.environment.workspace or front.source.directory),
                "config": front.config.path and str(front.config.path),
                "profile": front.source.profile,
                "connected": [name for name, link in front.links.items() if link.live],
                "shared": [name for name, link in front.links.items() if link.live and link.is_shared],
            }
            for front in fronts
        ]

    async def _run(self, invocation: Invocation, reader: asyncio.StreamReader) -> None:
        ending: Future[Frame] = Future()

        def work() -> None:
            current.set(invocation)
            try:
                ending.set_result({"exit": self._command(invocation.arguments), "stopped": self._stopping.is_set()})
            except OwnProcessNeeded as reason:
                ending.set_result({"declined": str(reason)})
            except BaseException:
                contextvars.Context().run(log.exception, "A command failed unexpectedly")
                invocation.send(err=f"Error: The command failed unexpectedly. {place.log_file()} has more.\n")
                ending.set_result({"exit": 1, "stopped": False})

        is_session = invocation.stream is not None
        following = asyncio.create_task(invocation.follow(reader))
        self._invocations.add(invocation)
        if is_session:
            log.info("A session began in %s.", invocation.environment.directory)
        try:
            threading.Thread(target=work, name="toolcrib-command", daemon=True).start()
            invocation.send(**await asyncio.wrap_future(ending))
        finally:
            self._invocations.remove(invocation)
            following.cancel()
            if is_session or invocation.arguments[0] == "console":
                self._needed = time.monotonic()
            if is_session:
                log.info("A session ended in %s.", invocation.environment.directory)


def _idle_seconds() -> float:
    try:
        return float(os.environ.get("TOOLCRIB_DAEMON_IDLE") or IDLE_SECONDS)
    except ValueError:
        log.warning("TOOLCRIB_DAEMON_IDLE is not a number of seconds, so it is ignored.")
        return IDLE_SECONDS
