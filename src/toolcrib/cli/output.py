"""Everything that commands print goes through here, so that others' text stays text."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from toolcrib.cli.advice import completed
from toolcrib.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def say(text: str = "", **style: Any) -> None:
    """Print to standard output. Pass one-line values from elsewhere through `printable` first: newlines stay."""
    _write(text, False, style)


def tell(text: str = "", **style: Any) -> None:
    """Print a notice or progress to standard error."""
    _write(text, True, style)


def advise(text: str, **style: Any) -> None:
    """`say`, for words of our own that quote a command."""
    say(completed(text), **style)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(rows: Iterable[Sequence[object]], *, indent: str = "") -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(len(cell) for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        say(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def _write(text: str, to_error: bool, style: dict[str, Any]) -> None:
    shown = printable(text, keep="\n\t")
    click.echo(click.style(shown, **style) if style else shown, err=to_error)
