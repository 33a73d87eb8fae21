"""Options that the package commands share."""

from pathlib import Path

import click

from toolcrib.errors import InputError


def assignments(_: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        # The text is not repeated, since it may be a secret.
        raise InputError(f"{option.opts[0]} takes NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


index_option = click.option("--index", metavar="FILE|URL", help="The index to read. The bundled one by default.")
root_option = click.option(
    "--root", type=click.Path(path_type=Path), metavar="DIR", help="Where relative paths and node_modules start."
)
set_option = click.option(
    "--set", "given", multiple=True, metavar="NAME=VALUE", callback=assignments, help="A setting's value."
)
