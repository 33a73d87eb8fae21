"""Opening a gateway for the length of one command."""

import asyncio
import contextlib
import functools
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from toolcrib.cli.options import catalog_option, config_option, profile_option
from toolcrib.cli.output import tell
from toolcrib.errors import ToolcribError
from toolcrib.gateway.callers import Caller, Source
from toolcrib.gateway.hub import Hub
from toolcrib.home import Home

T = TypeVar("T")

PERSON = Caller.local(operator=True)
_QUIET_SECONDS = 2


def gateway_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds --config, --catalog and --profile, and passes them as `source`, along with any argument `server`."""

    @config_option
    @catalog_option
    @profile_option
    @functools.wraps(command)
    def with_source(config_file: Path | None, catalog_file: Path | None, profile: str | None, **rest: Any) -> T:
        target = rest.pop("server", ())
        if sum(map(bool, (config_file, catalog_file, target))) > 1:
            raise click.UsageError("Give only one of --config, --catalog, and a URL or command.")
        config, catalog = (file and file.expanduser().absolute() for file in (config_file, catalog_file))
        return command(source=Source(Path.cwd(), config, profile, catalog, tuple(target)), **rest)

    return with_source


def run_with(source: Source, work: Callable[[Hub], Awaitable[T]]) -> T:
    """No server is started unless `work` needs it. Print the result afterwards: standard output is diverted here."""

    async def opened() -> T:
        async with Hub.open(source, Home.find()) as hub:
            return await work(hub)

    logging.getLogger("toolcrib").setLevel(logging.ERROR)  # A command reports for itself what concerns it.
    with _stdout_diverted():
        return run_until_signalled(opened())


def run_until_signalled(work: Coroutine[Any, Any, T]) -> T:
    """SIGTERM cancels the work as Ctrl-C does, so that it still records what it was doing and stops its servers."""

    async def main() -> T:
        task = asyncio.current_task()
        with contextlib.suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, lambda: task and task.cancel())
        return await work

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise ToolcribError("Stopped before it was done.", code="cancelled") from None


async def settle(hub: Hub) -> None:
    """Wait for connectors that were never listed, and name those whose tools are missing."""
    waiting = asyncio.ensure_future(hub.fleet.settle())
    if not (await asyncio.wait([waiting], timeout=_QUIET_SECONDS))[0]:
        tell(f"Waiting for {', '.join(link.name for link in hub.fleet.links.values() if link.status == 'starting')}…")
    await waiting
    for link in hub.fleet.links.values():
        if link.error:
            tell(link.error.message, fg="yellow")
        elif link.status == "starting":
            tell(
                f"{link.name} has not listed its tools yet. `toolcrib scan` waits longer, and saves them.", fg="yellow"
            )


@contextlib.contextmanager
def _stdout_diverted() -> Iterator[None]:
    """What a Python tool or its children print must not mix with a command's own output."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
