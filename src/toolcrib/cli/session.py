"""Opening a gateway for the length of one command."""

import asyncio
import contextlib
import functools
import logging
import os
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from toolcrib import gateway
from toolcrib.cli import process
from toolcrib.cli.advice import note
from toolcrib.cli.options import catalog_option, config_option, profile_option
from toolcrib.cli.output import tell
from toolcrib.cli.showing import warn
from toolcrib.daemon.invocation import current
from toolcrib.gateway import Caller, Front, Link, Source
from toolcrib.text import printable, shorten

T = TypeVar("T")

PERSON = Caller.local(operator=True)
NO_CONNECTORS = (
    "No connector is configured. `toolcrib init` imports your MCP clients' servers, `toolcrib add` installs one, "
    "and --config names a file."
)
_QUIET_SECONDS = 2


def gateway_options(command: Callable[..., T]) -> Callable[..., T]:
    """Adds --config, --catalog and --profile, and passes them as `source`, along with any argument `server`."""

    @config_option
    @catalog_option
    @profile_option
    @functools.wraps(command)
    def with_source(config_file: Path | None, catalog_file: Path | None, profile: str | None, **rest: Any) -> T:
        target = rest.pop("server", ())
        if target and "://" not in target[0] and target[0].lower().endswith((".json", ".jsonc", ".toml")):
            raise click.UsageError(
                f"{target[0]} is neither a URL nor a program. To read it, give --config {target[0]}, "
                "or --catalog for a recorded catalog. `scan --rules` writes to the file named by -o."
            )
        if sum(map(bool, (config_file, catalog_file, target))) > 1:
            raise click.UsageError("Give only one of --config, --catalog, and a URL or command.")
        catalog = catalog_file and process.absolute(catalog_file)
        source = replace(_source(config_file), profile=profile, catalog=catalog, target=tuple(target))
        return command(source=source, **rest)

    return with_source


def store_option(command: Callable[..., T]) -> Callable[..., T]:
    """For commands on recorded runs, which know their own config. Passes `source`."""

    @click.option(
        "--config",
        type=click.Path(path_type=Path),
        metavar="FILE",
        callback=note,
        help="Needed only if it names another store.",
    )
    @functools.wraps(command)
    def with_source(config: Path | None, **rest: Any) -> T:
        return command(source=_source(config), **rest)

    return with_source


def open_front(
    source: Source, caller: Caller = PERSON, *, lasting: bool = False
) -> contextlib.AbstractAsyncContextManager[Front]:
    """In the daemon it joins the windows' store, sandboxes and shared servers."""
    commons = invocation.host.commons if (invocation := current.get()) else None
    return Front.open(source, process.home(), caller, lasting=lasting, commons=commons)


def run_with(source: Source, work: Callable[[Front], Awaitable[T]]) -> T:
    """No server is started unless `work` needs it. Print the result afterwards: standard output is diverted here."""

    async def opened() -> T:
        async with open_front(source) as front:
            return await work(front)

    # A command reports for itself what concerns it.
    if invocation := current.get():
        invocation.log = logging.StreamHandler()
        invocation.log.setLevel(logging.ERROR)
        return process.run_until_signalled(opened())
    logging.getLogger("toolcrib").setLevel(logging.ERROR)
    with _stdout_diverted():
        return process.run_until_signalled(opened())


def _source(config: Path | None) -> Source:
    here = process.environment()
    return Source(here.directory, config and process.absolute(config), variables=here.variables)


async def settle(front: Front) -> None:
    """Wait for connectors that were never listed, and name those whose tools are missing."""
    links = front.links.values()
    with if_slow(lambda: f"Waiting for {', '.join(link.name for link in links if link.status == 'starting')}…"):
        await front.settle()
    for link in links:
        if link.error:
            warn(f"{link.error.message} `toolcrib doctor` says more.")
        elif link.status == "starting":
            warn(f"{link.name} has not listed its tools yet. `toolcrib scan` waits longer.")


async def list_live(links: Sequence[Link], seconds: float | None = None) -> None:
    """Start connectors and list them afresh. Once that is slow, each is named as it answers."""
    waiting = [link.name for link in links]
    slow = False

    def notice() -> str:
        nonlocal slow
        slow = True
        return shorten(f"Waiting for {', '.join(waiting)}…", 300)

    def listed(link: Link) -> None:
        waiting.remove(link.name)
        if slow:
            tell(f"[{len(links) - len(waiting)}/{len(links)}] {printable(link.name)}: {link.status}", dim=True)

    with if_slow(notice):
        await gateway.list_live(links, seconds, listed)


@contextlib.contextmanager
def if_slow(notice: Callable[[], str]) -> Iterator[asyncio.TimerHandle]:
    """Say what is going on, once the work has taken long enough for a person to wonder."""
    timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, lambda: tell(printable(notice()), dim=True))
    try:
        yield timer
    finally:
        timer.cancel()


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
