"""What a command takes from its process. In the daemon, that is the process which handed the command over."""

import asyncio
import contextlib
import os
import shutil
import signal
from collections.abc import Coroutine, Mapping
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from toolcrib.daemon.invocation import current
from toolcrib.environment import Environment
from toolcrib.errors import ToolcribError
from toolcrib.home import Home

T = TypeVar("T")


def environment() -> Environment:
    return invocation.environment if (invocation := current.get()) else Environment.current()


def variables() -> Mapping[str, str]:
    return invocation.environment.variables if (invocation := current.get()) else os.environ


def home() -> Home:
    return invocation.home if (invocation := current.get()) else Home.find()


def absolute(path: str | Path) -> Path:
    here = environment()
    return here.directory / here.expand_user(str(path))


def columns(default: int) -> int:
    if (invocation := current.get()) is None:
        return shutil.get_terminal_size((default, 24)).columns
    told = invocation.environment.variables.get("COLUMNS", "")
    return (int(told) if told.isdecimal() else 0) or invocation.columns or default


def zone() -> tzinfo | None:
    """None for this process's own."""
    invocation = current.get()
    if invocation is None or (name := invocation.environment.variables.get("TZ")) is None:
        return None
    try:
        return ZoneInfo(name.removeprefix(":"))
    except (KeyError, ValueError, OSError):  # A rule, such as EST5.
        return timezone(timedelta(seconds=invocation.utc_offset))


def run_until_signalled(work: Coroutine[Any, Any, T]) -> T:
    """SIGTERM cancels the work as Ctrl-C does, so that it still records what it was doing and stops its servers."""

    async def main() -> T:
        task = asyncio.current_task()
        with contextlib.suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, lambda: task and task.cancel())
        return await work

    try:
        return invocation.run(work) if (invocation := current.get()) else asyncio.run(main())
    except asyncio.CancelledError:
        raise ToolcribError("Stopped before it was done.", code="cancelled") from None
