"""Options that several commands share."""

import re
from pathlib import Path
from typing import Any

import click

from toolcrib.cli.advice import note

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_AMOUNT = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?(ms|[smhdw]) ?")
_LONGEST_SECONDS = 100 * 365 * _UNITS["d"]


class Duration(click.ParamType[float]):
    """Seconds, from `90s`, `15m`, `1h30m`, `7d` or `2w`."""

    name = "duration"

    def __init__(self, *, is_age: bool = False) -> None:
        """An age may be zero, and needs its unit: `--prune 30` is hardly meant as seconds."""
        self._is_age = is_age

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip().lower()
        if text == "0" or (text[-1:].isdigit() and not self._is_age and _AMOUNT.fullmatch(f"{text}s")):
            text += "s"
        if not text or _AMOUNT.sub("", text):
            self.fail(f"{value!r} is not a duration. Write it like 90s, 15m, 1h30m, 7d or 2w.", param, ctx)
        seconds = sum(float(amount) * _UNITS[unit] for amount, unit in _AMOUNT.findall(text))
        if seconds > _LONGEST_SECONDS or not (seconds or self._is_age):
            self.fail(f"{value!r} must be more than zero and at most 100 years.", param, ctx)
        return seconds


def storable(text: str) -> str:
    """The type of an option that goes to the store, which takes no bytes that the locale could not decode."""
    if re.search("[\ud800-\udfff]", text):
        raise ValueError("It is not valid text. Check the terminal's encoding.")
    return text


def _only_one(context: click.Context, option: click.Parameter, given: tuple[Path, ...]) -> Path | None:
    """Click would keep the last, and the tools of the others would be missing with no word said."""
    if len(set(given)) > 1:
        raise click.UsageError(f"{option.opts[0]} takes one file. `toolcrib init` merges several clients' servers.")
    path: Path | None = note(context, option, given[0] if given else None)
    return path


DURATION = Duration()
AGE = Duration(is_age=True)

config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    multiple=True,
    callback=_only_one,
    metavar="FILE",
    help="Our TOML, or any MCP client's own file.",
)
catalog_option = click.option(
    "--catalog",
    "catalog_file",
    type=click.Path(path_type=Path),
    multiple=True,
    callback=_only_one,
    metavar="FILE",
    help="A recorded catalog, in place of a config. Its tools cannot be called.",
)
profile_option = click.option(
    "--profile", metavar="NAME", callback=note, help="Use one profile's connectors and rules."
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
force_option = click.option("--force", is_flag=True, help="Go on although the connector is no longer the same one.")
