"""`approvals`, `approve` and `deny`."""

import click

from toolcrib.cli.options import force_option
from toolcrib.cli.output import json_option, print_json, say
from toolcrib.cli.session import run_with, store_option
from toolcrib.cli.showing import local_time, write_field, write_pending
from toolcrib.gateway import MAX_LISTED, Scope, Source, spelled
from toolcrib.listing import Json
from toolcrib.text import counted, printable


@click.command("approvals")
@store_option
@json_option
def approvals_command(source: Source, as_json: bool) -> None:
    """Show the calls that wait for a person, oldest first, with their exact arguments."""
    pending = run_with(source, lambda front: front.pending())
    if as_json:
        print_json({"pending": pending})
        return
    for call in pending:
        write_pending(say, call)
        write_field(say, "Run", printable(f"{call['runId']}, by {call['caller']} at {local_time(call['created'])}"))
        if call["config"]:
            write_field(say, "Config", printable(call["config"]))
        if call["expires"]:
            write_field(say, "Expires", local_time(call["expires"]))
        write_field(say, "Role", printable(call["reviewerRole"]))
        say()
    if not pending:
        say("No call waits for approval.")
        return
    newest = " (the newest; more may wait)" if len(pending) == MAX_LISTED else ""
    target = pending[0]["id"] if len(pending) == 1 else "ID"
    say(f"{counted(len(pending), 'call')} waiting{newest}. A run's id stands for all of its calls.")
    say(f"  {spelled(source, 'approve', target)}   once; add --run for the rest of its run, or --always")
    say(f"  {spelled(source, 'deny', target)}      add --reason TEXT to tell the model why")


@click.command("approve")
@click.argument("record_id", metavar="ID")
@click.option("--run", "for_run", is_flag=True, help="Also allow these tools for the rest of this run.")
@click.option("--always", is_flag=True, help="Also allow these tools from now on, for this caller.")
@force_option
@store_option
@json_option
def approve_command(source: Source, record_id: str, for_run: bool, always: bool, force: bool, as_json: bool) -> None:
    """Approve a call, or all of a run's pending calls. They run when the run resumes."""
    if for_run and always:
        raise click.UsageError("Give only one of --run and --always.")
    scope: Scope = "always" if always else "run" if for_run else "once"
    calls = run_with(source, lambda front: front.approve(record_id, scope=scope, force=force))
    if as_json:
        print_json({"approved": calls})
        return
    _say_decided(source, calls, {"once": "", "run": " for the rest of its run", "always": " from now on"}[scope])
    if always:
        say(f"`{spelled(source, 'allow', '--list')}` shows standing approvals, and --revoke ends one.")


@click.command("deny")
@click.argument("record_id", metavar="ID")
@click.option("--reason", default="", metavar="TEXT", help="Why, for the model to read.")
@store_option
@json_option
def deny_command(source: Source, record_id: str, reason: str, as_json: bool) -> None:
    """Deny a call, or all of a run's pending calls. The denial raises in the script when the run resumes."""
    calls = run_with(source, lambda front: front.deny(record_id, reason=reason))
    if as_json:
        print_json({"denied": calls})
    else:
        _say_decided(source, calls, "")


def _say_decided(source: Source, calls: list[Json], reach: str) -> None:
    for call in calls:
        colour = "green" if call["state"] == "approved" else "red"
        say(f"{call['state'].capitalize()} {printable(call['path'])} ({call['id']}){reach}.", fg=colour)
    say(f"Tell the agent to go on, or run: {spelled(source, 'resume', calls[0]['runId'])}")
