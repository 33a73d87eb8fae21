"""Options that several commands share."""

from pathlib import Path

import click

config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Our TOML, or any MCP client's own file.",
)
catalog_option = click.option(
    "--catalog",
    "catalog_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A recorded catalog, in place of a config. Its tools cannot be called.",
)
profile_option = click.option("--profile", metavar="NAME", help="Use one profile's connectors and rules.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
