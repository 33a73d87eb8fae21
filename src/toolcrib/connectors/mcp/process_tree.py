"""Ending a server together with all that it started, even if this process is killed first."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

if sys.platform == "win32":
    from toolcrib.connectors.mcp.windows_job import Job as ProcessTree

    SPAWN_OPTIONS: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:
    SPAWN_OPTIONS: dict[str, Any] = {"start_new_session": True}

    # Each line is the whole list of live groups. The pipe ends when we do, however that comes about.
    _WATCHER_SCRIPT = """
    while read -r line; do live=$line; done
    [ -n "$live" ] || exit 0
    for group in $live; do kill -s TERM -- "-$group"; done
    sleep 1
    for group in $live; do kill -s KILL -- "-$group"; done
    """

    class _Watcher:
        """One shell for all servers, which runs only while some do."""

        def __init__(self) -> None:
            self._groups: set[int] = set()
            self._shell: subprocess.Popen[bytes] | None = None
            self._lock = threading.Lock()

        def watch(self, group: int) -> None:
            with self._lock:
                self._groups.add(group)
                self._update()

        def forget(self, group: int) -> None:
            with self._lock:
                self._groups.discard(group)
                self._update()

        def _update(self) -> None:
            # An image with no /bin/sh loses only the guard against our being killed.
            with suppress(OSError):
                if self._shell is None or self._shell.poll() is not None:
                    self._shell = _start_shell()
                line = " ".join(map(str, self._groups)).encode() + b"\n"
                if self._groups and self._shell.stdin:
                    self._shell.stdin.write(line)
                else:
                    self._shell.communicate(line)

    def _start_shell() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER_SCRIPT, "toolcrib-watcher"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
            start_new_session=True,
        )

    _watcher = _Watcher()

    class ProcessTree:
        """The process group that a server leads."""

        def __init__(self, pid: int) -> None:
            self._group = pid
            _watcher.watch(pid)

        async def terminate(self, seconds: float) -> None:
            """Ask every member to leave, and wait at most `seconds` for that."""
            deadline = time.monotonic() + seconds
            alive = self._signal(signal.SIGTERM)
            while alive and time.monotonic() < deadline:
                await asyncio.sleep(0.02)
                alive = self._signal(0)

        def kill(self) -> None:
            self._signal(signal.SIGKILL)
            _watcher.forget(self._group)

        def _signal(self, number: int) -> bool:
            try:
                os.killpg(self._group, number)
            except (ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies.
                return False
            return True


__all__ = ["SPAWN_OPTIONS", "ProcessTree"]
