"""How a gateway finds the console that another process serves on the same home and store."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from toolcrib.gateway.session import Session

DEFAULT_PORT = 7465


def loopback_url(port: int) -> str:
    return f"http://127.0.0.1:{port}"


def store_mark(session: Session) -> str:
    """Tells one store from another, and gives nothing away."""
    return session.vault.keyed_hash("console")[:12]


@contextlib.contextmanager
def serving(session: Session, url: str, public_url: str | None = None) -> Iterator[None]:
    """While this process serves the console, messages give its address."""
    session.hub.console_url = (public_url or url).rstrip("/")
    try:
        with _announced(session, url):
            yield
    finally:
        session.hub.console_url = None


@contextlib.contextmanager
def _announced(session: Session, url: str) -> Iterator[None]:
    """If it is on loopback. By a lock, which the system frees if the console is killed; the file's name says all."""
    from filelock import FileLock

    if url != loopback_url(port := urlsplit(url).port or 80):
        yield
        return
    path = session.home.state("consoles") / f"{_prefix(session)}{port}"
    try:
        with FileLock(path, mode=0o600, thread_local=False):
            yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()


def running_console(session: Session) -> str | None:
    prefix = _prefix(session)
    for path in sorted((session.home.state_dir / "consoles").glob(f"{prefix}*")):
        if re.fullmatch("[0-9]{1,5}", port := path.name.removeprefix(prefix)) and _is_held(path):
            return loopback_url(int(port))
    return None


def _prefix(session: Session) -> str:
    return f"v1-{store_mark(session)}-"


def _is_held(path: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, mode=0o600, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
