"""`store backup` and `store restore`."""

from pathlib import Path

import click

from toolcrib.cli.options import config_option
from toolcrib.cli.output import json_option, print_json, say, tell
from toolcrib.cli.session import PERSON
from toolcrib.config import load_config
from toolcrib.errors import InputError
from toolcrib.gateway.hub import store_address
from toolcrib.home import Home
from toolcrib.store import backup
from toolcrib.store.chain import Verification
from toolcrib.store.database import sqlite_file
from toolcrib.text import counted

_file_argument = click.argument("file", type=click.Path(path_type=Path, dir_okay=False))


@click.group()
def store_command() -> None:
    """Back up or restore the SQLite store."""


@store_command.command("backup")
@_file_argument
@config_option
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@json_option
def back_up(file: Path, config_file: Path | None, force: bool, as_json: bool) -> int:
    """Copy the store to FILE. Gateways may keep running."""
    file = file.expanduser().absolute()
    if file.exists() and not force:
        raise InputError(f"{file} exists. Name another file, or replace it with --force.")
    journal = backup.back_up(_store(config_file), file)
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
@_file_argument
@config_option
@json_option
def restore(file: Path, config_file: Path | None, as_json: bool) -> None:
    """Replace the store with the backup FILE.

    Stop all gateways first. Open runs and standing approvals end, and the replaced store is kept beside the new one.
    """
    done = backup.restore(file.expanduser(), _store(config_file), PERSON.name)
    if as_json:
        ended = {"endedRuns": done.ended_runs, "endedGrants": done.ended_grants}
        print_json({"checkpoint": _checkpoint(done.journal), **ended, "kept": done.kept and str(done.kept)})
    else:
        say(f"Restored {file}.")
        say(f"Ended {counted(len(done.ended_runs), 'open run')}, which may have gone on since the backup.")
        say(f"Ended {counted(len(done.ended_grants), 'standing approval')}, which may have been used up or revoked.")
        if done.kept:
            say(f"The store that it replaced is now {done.kept}.")
    if not done.revocations_kept:
        tell("Any token revoked since the backup is live again. Check `toolcrib token list`.", fg="yellow")


def _store(config_file: Path | None) -> Path:
    home = Home.find()
    file = sqlite_file(store_address(load_config(config_file, home)), home)
    if file is None:
        raise InputError("This store is PostgreSQL. Back it up with pg_dump, as docs/team.md describes.")
    return file


def _checkpoint(journal: Verification) -> str | None:
    return f"{journal.entries}:{journal.head}" if journal.broken_at is None else None
