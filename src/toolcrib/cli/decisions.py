"""`approvals`, `approve`, `deny` and `withdraw`."""

from collections import Counter

import click

from toolcrib.cli.options import force_option
from toolcrib.cli.output import json_option, print_json, say
from toolcrib.cli.session import run_with, store_option
from toolcrib.cli.showing import local_time, write_changes, write_field, write_pending, write_plan
from toolcrib.display.plans import step_numbers
from toolcrib.display.values import exact
from toolcrib.gateway import MAX_LISTED, Front, Scope, Source, spelled
from toolcrib.listing import Json
from toolcrib.text import counted, printable

_COLOURS = {"approved": "green", "denied": "red", "withdrawn": "yellow"}

steps_option = click.option(
    "--steps",
    metavar="LIST",
    callback=lambda _context, _option, text: None if text is None else step_numbers(text),
    help="Only these steps of a plan, such as 1-3,5.",
)


@click.command("approvals")
@click.option("--full", is_flag=True, help="Print every call and step apart, with its exact arguments.")
@store_option
@json_option
def approvals_command(source: Source, full: bool, as_json: bool) -> None:
    """Show what waits for a person, oldest first: each paused run's plan, and what it would change."""

    async def waiting(front: Front) -> tuple[list[Json], list[Json]]:
        pending = await front.pending(remember=True)
        return pending, await front.plans_for(pending)

    pending, plans = run_with(source, waiting)
    if as_json:
        print_json({"pending": pending, "plans": plans} if pending else {"pending": []})
        return
    if not pending:
        say("No call waits for approval.")
        return
    by_run: dict[str, list[Json]] = {}
    for call in pending:
        by_run.setdefault(call["runId"], []).append(call)
    planned = {plan["runId"]: plan for plan in plans}
    for run_id, calls in by_run.items():
        _say_run(calls, planned.get(run_id), full)
    newest = " (the newest; more may wait)" if len(pending) == MAX_LISTED else ""
    target = plans[0]["id"] if plans and len(by_run) == 1 else pending[0]["id"] if len(pending) == 1 else "ID"
    say(f"{counted(len(pending), 'call')} waiting{newest}. A plan's id stands for all of its steps.")
    say(f"  {spelled(source, 'approve', target)}   add --steps 1-3,5 for some, or --always")
    say(f"  {spelled(source, 'deny', target)}      add --reason TEXT to tell the model why")
    if plans and not full:
        say(f"  {spelled(source, 'approvals', '--full')}   shows the exact arguments", dim=True)


def _say_run(calls: list[Json], plan: Json | None, full: bool) -> None:
    if plan and not full and len(plan["steps"]) > 1:
        write_plan(say, plan)
        say()
    else:
        if plan:
            say(printable(plan["summary"]), bold=True, fg="yellow")
        for call in calls:
            write_pending(say, call)
        for step in (step for step in plan["steps"] if "id" not in step) if plan else ():
            say(f"{printable(step['path'])}  step {step['number']}", bold=True)
            write_field(say, "Arguments", exact(step["arguments"], indent=2))
            write_changes(say, step.get("changes", ()))
        if plan and "message" in plan:
            say(f"  {printable(plan['message'])}", fg="yellow")
    first = calls[0]
    if plan:
        write_field(say, "Plan", plan["id"])
    write_field(say, "Run", printable(f"{first['runId']}, by {first['caller']} at {local_time(first['created'])}"))
    if first["config"]:
        write_field(say, "Config", printable(first["config"]))
    if first["expires"]:
        write_field(say, "Expires", local_time(first["expires"]))
    write_field(say, "Role", printable(", ".join(dict.fromkeys(call["reviewerRole"] for call in calls))))
    say()


@click.command("approve")
@click.argument("record_id", metavar="ID")
@steps_option
@click.option("--run", "for_run", is_flag=True, help="Also allow the waiting tools for the rest of this run.")
@click.option("--always", is_flag=True, help="Also allow the waiting tools from now on, for this caller.")
@force_option
@store_option
@json_option
def approve_command(
    source: Source, record_id: str, steps: list[int] | None, for_run: bool, always: bool, force: bool, as_json: bool
) -> None:
    """Approve a plan, a call, or a run's pending calls. They run when the run resumes."""
    if for_run and always:
        raise click.UsageError("Give only one of --run and --always.")
    scope: Scope = "always" if always else "run" if for_run else "once"

    async def approve(front: Front) -> tuple[list[Json], int]:
        calls = await front.approve(record_id, scope=scope, force=force, steps=steps)
        return calls, len(await front.waiting_in(record_id)) if record_id == calls[0]["runId"] else 0

    calls, unlisted = run_with(source, approve)
    if as_json:
        print_json({"approved": calls})
        return
    _say_decided(calls, {"once": "", "run": " for the rest of its run", "always": " from now on"}[scope])
    if unlisted:
        say(f"Not approved: {counted(unlisted, 'later call')}. See `{spelled(source, 'approvals')}`.", fg="yellow")
    _say_next(source, calls)
    if always:
        say(f"`{spelled(source, 'allow', '--list')}` shows standing approvals, and --revoke ends one.")


@click.command("deny")
@click.argument("record_id", metavar="ID")
@steps_option
@click.option("--reason", default="", metavar="TEXT", help="Why, for the model to read.")
@store_option
@json_option
def deny_command(source: Source, record_id: str, steps: list[int] | None, reason: str, as_json: bool) -> None:
    """Deny a plan, a call, or a run's pending calls. The denial raises in the script when the run resumes."""
    calls = run_with(source, lambda front: front.deny(record_id, reason=reason, steps=steps))
    if as_json:
        print_json({"denied": calls})
    else:
        _say_decided(calls)
        _say_next(source, calls)


@click.command("withdraw")
@click.argument("record_id", metavar="ID")
@steps_option
@store_option
@json_option
def withdraw_command(source: Source, record_id: str, steps: list[int] | None, as_json: bool) -> None:
    """Take back a decision on a plan, a call or a run, for all that has not been sent."""
    calls = run_with(source, lambda front: front.withdraw(record_id, steps=steps))
    print_json({"withdrawn": calls}) if as_json else _say_decided(calls)


def _say_decided(calls: list[Json], reach: str = "") -> None:
    state = calls[0]["state"]
    verb = "Withdrew the decision on" if state == "withdrawn" else state.capitalize()
    for (path, record_id), count in Counter((call["path"], call["id"]) for call in calls).items():
        which = f"{counted(count, 'later step')} of {record_id}" if record_id.startswith("plan_") else record_id
        say(f"{verb} {printable(path)} ({which}){'' if record_id.startswith('plan_') else reach}.", fg=_COLOURS[state])


def _say_next(source: Source, calls: list[Json]) -> None:
    say(f"Tell the agent to go on, or run: {spelled(source, 'resume', calls[0]['runId'])}")
