"""Finding and stopping the daemons of this home. There are several only while an older version's windows are open."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from toolcrib.daemon import place
from toolcrib.daemon.connection import Connection
from toolcrib.errors import ToolcribError
from toolcrib.listing import Json

_STOP_SECONDS = 40


@dataclass(frozen=True, slots=True)
class Found:
    pid: int
    version: str
    windows: list[Json]
    current: bool
    """Whether it runs the code that is installed here."""


def find() -> list[Found]:
    """The current one first."""
    return sorted((found for found, _ in _greeted()), key=lambda found: not found.current)


def stop() -> list[Found]:
    """Returns once they have gone, and their servers with them."""
    stopped = []
    for found, connection in _greeted():
        with contextlib.suppress(ConnectionError):
            connection.request({"stop": True})
        connection.socket.settimeout(_STOP_SECONDS)
        try:
            connection.receive()
        except TimeoutError:
            raise ToolcribError(
                f"The daemon has not stopped after {_STOP_SECONDS} s. End it with `kill -9 {found.pid}`.",
                code="daemon_stuck",
            ) from None
        _await_exit(found.pid)
        stopped.append(found)
    return stopped


def _await_exit(pid: int) -> None:
    """A process closes its sockets just before it ends. Briefly, as nothing may be there to reap it."""
    with contextlib.suppress(OSError):
        for _ in range(25):
            os.kill(pid, 0)
            time.sleep(0.01)


def _greeted() -> Iterator[tuple[Found, Connection]]:
    for path in place.sockets() if os.name == "posix" else ():
        pid = None
        try:
            with contextlib.closing(Connection(path)) as connection:
                pid = place.daemon_pid(connection.socket, path)
                if said := connection.greeting():
                    yield Found(said["pid"], said["version"], said["windows"], path == place.own_socket()), connection
        except (FileNotFoundError, ConnectionError):
            continue
        except TimeoutError:
            raise ToolcribError(
                f"A daemon holds {path} and does not answer. {place.log_file()} has its pid and what it last did. "
                f"If it stays so, end it with `kill -9 {pid or 'PID'}`, and its windows start another.",
                code="daemon_stuck",
            ) from None
        except (OSError, place.Unavailable) as error:
            raise ToolcribError(f"The daemon cannot be reached: {error}.", code="daemon_unreachable") from None
