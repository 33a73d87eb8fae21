"""What the package commands share."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

import click

from toolcrib.cli.output import tell
from toolcrib.errors import InputError

T = TypeVar("T")

_QUIET_SECONDS = 12
"""Longer than a plain index may take."""


def read_patiently(reading: Coroutine[Any, Any, T]) -> T:
    async def read() -> T:
        note = "Still reading. A large registry takes minutes to copy; later commands ask only for its changes."
        asyncio.get_running_loop().call_later(_QUIET_SECONDS, tell, note)
        return await reading

    return asyncio.run(read())


def assignments(_: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        # The text is not repeated, since it may be a secret.
        raise InputError(f"{option.opts[0]} takes NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


index_option = click.option(
    "--index", metavar="FILE|URL", help="An index or an MCP Registry. The bundled index by default."
)
root_option = click.option(
    "--root", type=click.Path(path_type=Path), metavar="DIR", help="Where relative paths and node_modules start."
)
set_option = click.option(
    "--set", "given", multiple=True, metavar="NAME=VALUE", callback=assignments, help="A setting's value."
)
