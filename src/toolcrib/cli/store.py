"""`store backup` and `store restore`."""

import asyncio
import logging
from pathlib import Path

import click

from toolcrib import gateway
from toolcrib.cli.options import config_option
from toolcrib.cli.output import json_option, print_json, say, tell
from toolcrib.cli.session import PERSON
from toolcrib.cli.showing import warn
from toolcrib.config import load_config
from toolcrib.errors import InputError
from toolcrib.home import Home
from toolcrib.text import counted

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.group()
def store_command() -> None:
    """Back up or restore the SQLite store."""


@store_command.command("backup")
@click.argument("file", type=_FILE)
@config_option
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@json_option
def back_up(file: Path, config_file: Path | None, force: bool, as_json: bool) -> int:
    """Copy the store to FILE. Gateways may keep running."""
    file = file.expanduser().absolute()
    if file.exists() and not force:
        raise InputError(f"{file} exists. Name another file, or replace it with --force.")
    journal = gateway.back_up(load_config(config_file, Home.find()), Home.find(), file)
    sound = journal.broken_at is None
    if as_json:
        print_json({"file": str(file), "ok": sound, "entries": journal.entries, "checkpoint": _checkpoint(journal)})
    else:
        say(f"Backed up to {file}. It holds calls' arguments and results, so keep it private.")
    if not sound:
        tell(f"Its journal is broken at entry {journal.broken_at}: {journal.reason}. It cannot be restored.", fg="red")
    elif not as_json:
        say(f"Checkpoint: {_checkpoint(journal)}")
    return 0 if sound else 1


@store_command.command()
@click.argument("file", type=_FILE, required=False)
@click.option("--loaded", is_flag=True, help="In place of FILE: a dump was loaded by other means, as into PostgreSQL.")
@config_option
@json_option
def restore(file: Path | None, loaded: bool, config_file: Path | None, as_json: bool) -> None:
    """Replace the store with the backup FILE.

    Stop all gateways first. Open runs and standing approvals end, and the replaced store is kept beside the new one.
    """
    if loaded == (file is not None):
        raise click.UsageError("Give either the backup's FILE or --loaded.")
    logging.getLogger("toolcrib").setLevel(logging.ERROR)  # An outage is reported once, as the command's error.
    home = Home.find()
    done = asyncio.run(gateway.restore(load_config(config_file, home), home, file and file.expanduser(), PERSON.name))
    if as_json:
        print_json({"endedRuns": done.runs, "endedGrants": done.grants, "kept": done.kept and str(done.kept)})
    else:
        say(f"Restored. Ended {counted(len(done.runs), 'open run')}, which may have gone on since the backup.")
        say(f"Ended {counted(len(done.grants), 'standing approval')}, which may have been used up or revoked.")
        if done.kept:
            say(f"The store that it replaced is now {done.kept}.")
    if not done.revocations_kept:
        warn("Any token revoked since the backup is live again. Check `toolcrib token list`.")


def _checkpoint(journal: gateway.Verification) -> str | None:
    return f"{journal.entries}:{journal.head}" if journal.broken_at is None else None
