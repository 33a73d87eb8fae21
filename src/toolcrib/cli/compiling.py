"""Compiling the Python sandbox ahead of time, so that no script has to wait for it."""

import time

from toolcrib.cli.output import tell
from toolcrib.errors import InputError
from toolcrib.sandbox import create_sandbox


def compile_sandbox() -> str | None:
    """Shows progress if there is anything to do. Gives what went wrong, since a command's own work need not fail."""
    started = None

    def announce() -> None:
        nonlocal started
        started = time.monotonic()
        tell("Compiling the Python sandbox for this machine. This happens once, and takes 10 to 30 seconds...")

    try:
        create_sandbox("python").compile(announce)
    except InputError as error:
        return error.message
    if started is not None:
        tell(f"Compiled in {time.monotonic() - started:.0f} s.")
    return None


def compile_sandbox_or_warn() -> None:
    if problem := compile_sandbox():
        tell(problem, fg="yellow")
