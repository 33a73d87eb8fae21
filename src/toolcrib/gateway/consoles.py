"""How a gateway finds the console that another process serves on the same home and store."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from toolcrib.gateway.hub import Hub

DEFAULT_PORT = 7465


def loopback_url(port: int) -> str:
    return f"http://127.0.0.1:{port}"


def store_mark(hub: Hub) -> str:
    """Tells one store from another, and gives nothing away."""
    return hub.vault.keyed_hash("console")[:12]


@contextlib.contextmanager
def announced(hub: Hub, url: str) -> Iterator[None]:
    """If it is on loopback. By a lock, which the system frees if the console is killed; the file's name says all."""
    from filelock import FileLock

    if url != loopback_url(port := urlsplit(url).port or 80):
        yield
        return
    path = hub.home.state("consoles") / f"{_prefix(hub)}{port}"
    try:
        with FileLock(path, mode=0o600, thread_local=False):
            yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()


def running_console(hub: Hub) -> str | None:
    prefix = _prefix(hub)
    for path in sorted((hub.home.state_dir / "consoles").glob(f"{prefix}*")):
        if re.fullmatch("[0-9]{1,5}", port := path.name.removeprefix(prefix)) and _is_held(path):
            return loopback_url(int(port))
    return None


def _prefix(hub: Hub) -> str:
    return f"v1-{store_mark(hub)}-"


def _is_held(path: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, mode=0o600, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
