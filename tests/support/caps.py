"""Caps on memory and time for one fuzz example: `@capped()` below `@given`, or `with capped():` in an async test."""

import contextlib
import signal
import sys

import psutil
import pytest


@contextlib.contextmanager
def capped(seconds=20, megabytes=256):
    """The time is CPU time, so a busy machine changes nothing. Memory is capped on Linux, and time not on Windows."""
    with contextlib.ExitStack() as undoing:
        if hasattr(signal, "setitimer"):
            handler = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail(f"It took over {seconds} s of CPU."))
            undoing.callback(signal.signal, signal.SIGVTALRM, handler)
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            undoing.callback(signal.setitimer, signal.ITIMER_VIRTUAL, 0)
        if sys.platform == "linux":
            process = psutil.Process()
            soft, hard = process.rlimit(psutil.RLIMIT_DATA)
            cap = process.memory_info().data + megabytes * 2**20
            process.rlimit(psutil.RLIMIT_DATA, (cap if soft == psutil.RLIM_INFINITY else min(cap, soft), hard))
            undoing.callback(process.rlimit, psutil.RLIMIT_DATA, (soft, hard))
        yield
