"""`daemon status` and `daemon stop`."""

import os
import socket

import click

from toolcrib.cli.output import json_option, print_json, print_table, say
from toolcrib.cli.startup import uncollected
from toolcrib.daemon import census, place
from toolcrib.errors import InputError
from toolcrib.listing import Json
from toolcrib.text import counted, printable


@click.group("daemon")
def daemon_command() -> None:
    """Show or stop the process that `serve --shared` starts for all windows."""


@daemon_command.command("status")
@json_option
def status(as_json: bool) -> None:
    """Say whether the daemon runs, and for which windows."""
    found = census.find()
    if as_json:
        print_json(report(found))
        return
    if not found:
        say("No daemon is running. `toolcrib serve --shared` starts one.")
    for each in found:
        say(summary(each), bold=True)
        print_table(map(_row, each.windows), indent="  ")
    if found:
        say(f"Its log is {printable(place.log_file())}.")


@daemon_command.command("stop")
@json_option
def stop(as_json: bool) -> None:
    """Stop the daemon and its servers. A window that is still open starts another when it next asks for something."""
    stopped = census.stop()
    if as_json:
        print_json({**report([]), "stopped": [each.pid for each in stopped]})
        return
    for each in stopped:
        say(f"Stopped the daemon (pid {each.pid}), which had {counted(len(each.windows), 'session')}.")
    if not stopped:
        say("No daemon is running.")


@daemon_command.command("run", hidden=True)
@click.argument("path")
def run(path: str) -> None:
    """What a front starts. Standard input is the listening socket at PATH."""
    if os.name != "posix" or path != place.own_socket():
        raise InputError(f"{path} is not this installation's socket. `toolcrib serve --shared` starts the daemon.")
    listener = socket.socket(fileno=os.dup(0))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    with uncollected():
        from toolcrib.cli.app import run_command
        from toolcrib.cli.serve import import_door
        from toolcrib.daemon.server import serve
    import_door()
    serve(listener, path, run_command)


def report(found: list[census.Found]) -> Json:
    """Of the first. The others are of other installations, and serve the windows that they had."""
    first = found[0] if found else None
    return {
        "running": first is not None,
        "pid": first and first.pid,
        "sessions": len(first.windows) if first else 0,
        "version": first and first.version,
        "windows": first.windows if first else [],
        "others": [{"pid": each.pid, "version": each.version, "sessions": len(each.windows)} for each in found[1:]],
        "log": place.log_file(),
    }


def summary(found: census.Found) -> str:
    whose = "The daemon" if found.current else f"The daemon of another installation ({printable(found.version)})"
    return f"{whose} is running: pid {found.pid}, {counted(len(found.windows), 'session')}."


def _row(window: Json) -> tuple[str, ...]:
    profile = f" (profile {window['profile']})" if window["profile"] else ""
    shared = window.get("shared", ())  # An older daemon does not say.
    servers = ", ".join(f"{name} (shared)" if name in shared else name for name in window["connected"])
    return window["directory"], f"{window['config'] or 'no config'}{profile}", servers
