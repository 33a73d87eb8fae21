"""A small process that kills the workers when the gateway dies.

An idle worker leaves when its input closes, but one that is computing would not notice until its time ran out.
"""

import os
import subprocess
import sys
from contextlib import suppress

# Each line is the whole list of workers. A shell takes 1 MB where Python takes 8.
_IN_SHELL = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -s KILL $pids'
_IN_PYTHON = """
import os, sys
line = b""
for line in sys.stdin.buffer:
    pass
for pid in line.split():
    try:
        os.kill(int(pid), 9)
    except OSError:
        pass
"""


class Guardian:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._pids: set[int] = set()

    def replace(self, old: int | None, new: int | None) -> None:
        """Stop watching one process and start watching another. Either may be None."""
        if old == new:
            return
        self._pids = {pid for pid in (*self._pids, new) if pid is not None and pid != old}
        if self._pids and (self._process is None or self._process.poll() is not None):
            self._process = subprocess.Popen(
                _command(),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=worker_environment(),
                bufsize=0,
                start_new_session=True,
            )
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.write(" ".join(map(str, self._pids)).encode() + b"\n")

    def close(self) -> None:
        """Kill whatever is still watched. This waits for the guardian to leave, so call it in a thread."""
        process, self._process = self._process, None
        if process is not None:
            process.communicate()


def _command() -> list[str]:
    if sys.platform != "win32" and os.path.exists("/bin/sh"):
        return ["/bin/sh", "-c", _IN_SHELL, "toolcrib-guardian"]
    return [sys.executable, "-I", "-S", "-c", _IN_PYTHON]


def worker_environment() -> dict[str, str]:
    """Only what an interpreter needs in order to start."""
    return {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ}
