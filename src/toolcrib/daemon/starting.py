"""Reaching the daemon, and starting it if there is none."""

import contextlib
import fcntl
import os
import socket
import sys
import time
from collections.abc import Iterator

from toolcrib.daemon import place
from toolcrib.daemon.connection import GREETING_SECONDS, Connection
from toolcrib.daemon.place import Unavailable

_START_SECONDS = 30
_ATTEMPTS = 3
# The daemon outlives the window that starts it, so it gets only what Python, the keyring and the search model need.
_INHERITED = (
    *("HOME", "USER", "LOGNAME", "PATH", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "DBUS_SESSION_BUS_ADDRESS"),
    *("TOOLCRIB_CACHE", "TOOLCRIB_DAEMON_IDLE", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
)
_INHERITED_FAMILIES = ("PYTHON", "LC_", "XDG_")


def reach(path: str) -> Connection:
    """A greeted connection to the daemon at `path`. Raises `Unavailable`."""
    try:
        place.make_folder()
        for _ in range(_ATTEMPTS):  # One that is just leaving ends the connection with no greeting.
            connection = _connect(path)
            greeted = None
            try:
                if greeted := connection.greeting(_patience(path)):
                    return connection
            finally:
                if not greeted:
                    connection.close()
    except TimeoutError:
        raise Unavailable(f"the daemon does not answer (see {place.log_file()})") from None
    except OSError as error:
        raise Unavailable(f"{error.filename or path} cannot be used: {error.strerror or error}") from None
    raise Unavailable(f"the daemon ends as it starts (see {place.log_file()})")


def _patience(path: str) -> float:
    """Long for a daemon that is still starting. Clients do not wait long for one that is stuck."""
    with contextlib.suppress(FileNotFoundError):
        if time.time() - os.stat(path).st_mtime < _START_SECONDS:
            return _START_SECONDS
    return GREETING_SECONDS


def _connect(path: str) -> Connection:
    with _one_at_a_time():
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            return Connection(path)
        if path != place.own_socket():
            raise Unavailable("toolcrib has been upgraded since this window started")
        _sweep()
        # Bound here and handed on, so that other fronts can queue up while the daemon is still importing.
        with socket.socket(socket.AF_UNIX) as listener:
            with place.address(path) as address:
                listener.bind(address)
            os.chmod(path, 0o600)
            listener.listen(socket.SOMAXCONN)
            connection = Connection(path)
            _launch(listener, path)
        return connection


@contextlib.contextmanager
def _one_at_a_time() -> Iterator[None]:
    deadline = time.monotonic() + _START_SECONDS
    with open(os.path.join(place.folder(), "starting.lock"), "ab", opener=_private) as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise TimeoutError from None
                time.sleep(0.005)
        yield


def _sweep() -> None:
    """Remove the sockets of daemons that were killed."""
    for path in place.sockets():
        try:
            Connection(path).close()
        except ConnectionRefusedError:
            os.unlink(path)
        except OSError:
            continue


def _launch(listener: socket.socket, path: str) -> None:
    """As a grandchild in its own session: clients end a server together with its children."""
    import subprocess

    with open(place.log_file(), "ab", opener=_private) as log:
        if not (child := os.fork()):
            try:
                subprocess.Popen(
                    [sys.executable, "-P", "-m", "toolcrib", "daemon", "run", path],
                    stdin=listener.fileno(),
                    stdout=log,
                    stderr=log,
                    cwd="/",
                    env=_variables(),
                    start_new_session=True,
                )
            finally:
                os._exit(0)
    with contextlib.suppress(ChildProcessError):  # Our client may have left SIGCHLD ignored.
        os.waitpid(child, 0)


def _variables() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in _INHERITED or name.startswith(_INHERITED_FAMILIES)
    }
    if os.environ.get("TOOLCRIB_HOME"):
        kept["TOOLCRIB_HOME"] = os.path.dirname(place.folder())
    for name in ("PYTHONPATH", "TOOLCRIB_CACHE"):  # The daemon works in another folder.
        if kept.get(name):
            kept[name] = os.pathsep.join(
                os.path.abspath(os.path.expanduser(each)) for each in kept[name].split(os.pathsep)
            )
    return kept


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
