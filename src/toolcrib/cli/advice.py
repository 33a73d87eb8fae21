"""Commands that we print take the --config, --catalog and --profile of the command that prints them.

A message quotes its command in backticks, with no option, wherever it is written. It is completed here, on its way out.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import click

from toolcrib.errors import ToolcribError


@dataclass
class _Given:
    config: Path | None = None
    catalog: Path | None = None
    profile: str | None = None

    @cached_property
    def complete(self) -> Callable[[str], str]:
        from toolcrib.cli import process
        from toolcrib.config import load_config
        from toolcrib.gateway import Source, with_options

        here, file = process.environment(), self.config and process.absolute(self.config)
        catalog = self.catalog and process.absolute(self.catalog)
        source = Source(here.directory, file, profile=self.profile, catalog=catalog)
        try:  # A pipe cannot be read twice.
            config = load_config(file, process.home(), here) if file and file.is_file() else None
        except (ToolcribError, OSError):
            config = None
        return partial(with_options, source=source, config=config)


_given: ContextVar[_Given] = ContextVar("given")


def begin() -> None:
    _given.set(_Given())


def note(_: click.Context, option: click.Parameter, value: Any) -> Any:
    """The callback of each of those options."""
    setattr(_given.get(_Given()), option.opts[0].removeprefix("--"), value)
    return value


def completed(message: str) -> str:
    """For our own words only: a tool's result, or an argument that waits for approval, must stay as it is."""
    given = _given.get(_Given())
    return given.complete(message) if "`toolcrib " in message and given != _Given() else message


def command(words: str) -> str:
    return completed(f"`toolcrib {words}`")[1:-1]
