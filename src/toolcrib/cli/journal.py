"""`log` and `settle`."""

import time
from typing import Any, get_args

import click

from toolcrib.cli.options import AGE, storable
from toolcrib.cli.output import json_option, print_json, print_table, say, tell
from toolcrib.cli.session import if_slow, run_with, store_option
from toolcrib.cli.showing import hanging, local_time, write_changes, write_field
from toolcrib.display.values import exact
from toolcrib.gateway import CallState, Filter, Front, RunStatus, Source, spelled
from toolcrib.listing import SAFETY_CLASSES, Json
from toolcrib.text import counted, printable

_COLOURS = {"completed": "green", "paused": "yellow", "interrupted": "yellow", "error": "red"}
_UNDO_WORDS = {
    "available": "can be undone",
    "undoing": "being undone",
    "undone": "undone",
    "doubtful": "may not be undone exactly",
    "partial": "undone in part",
}
_MOST_CALLS_LISTED = 12


@click.command("log")
@click.argument("record_id", metavar="[ID]", required=False)
@click.option("--path", type=storable, metavar="GLOB", help="Only runs that called such a tool.")
@click.option("--safety", type=click.Choice(list(SAFETY_CLASSES)), help="Only runs with a call of this class.")
@click.option("--state", type=click.Choice(get_args(CallState)), help="Only runs with a call in this state.")
@click.option("--status", type=click.Choice(get_args(RunStatus)), help="Only runs with this status.")
@click.option("--caller", type=storable, metavar="NAME", help="Only this caller's runs.")
@click.option("--since", type=AGE, help="Only runs younger than this, such as 2h.")
@click.option("--before", type=AGE, help="Only runs older than this.")
@click.option("--limit", type=click.IntRange(1, 10_000), metavar="N", help="The most runs to show; 20 by default.")
@click.option("--verify", is_flag=True, help="Check the hash chain, and print a checkpoint.")
@click.option("--checkpoint", metavar="COUNT:HASH", help="With --verify: also check against an earlier checkpoint.")
@click.option("--prune", type=AGE, help="Drop the arguments, results and earlier state of runs older than this.")
@store_option
@json_option
def log_command(
    source: Source,
    record_id: str | None,
    verify: bool,
    checkpoint: str | None,
    prune: float | None,
    as_json: bool,
    **filters: Any,
) -> int:
    """Show recent runs and their calls, newest first, or all about the run or call ID."""
    filters = {name: value for name, value in filters.items() if value is not None}
    verify = verify or checkpoint is not None
    if sum((record_id is not None, verify, prune is not None, bool(filters))) > 1:
        raise click.UsageError("Give only one of an ID, filters, --verify and --prune.")
    if verify:
        return _verify(source, checkpoint, as_json)
    if prune is not None:
        _prune(source, prune, as_json)
    elif record_id is not None:
        run = run_with(source, lambda front: front.one_run(record_id))
        print_json(run) if as_json else _say_whole(run, record_id)
    else:
        _list(source, filters, as_json)
    return 0


@click.command("settle")
@click.argument("call_id", metavar="ID")
@click.option("--happened", is_flag=True, help="You found that the write took effect.")
@click.option("--did-not-happen", is_flag=True, help="You found that it did not.")
@store_option
@json_option
def settle_command(source: Source, call_id: str, happened: bool, did_not_happen: bool, as_json: bool) -> None:
    """Record what became of a write whose reply was lost. `log --state unknown` lists them."""
    if happened == did_not_happen:
        raise click.UsageError("Check whether the write took effect, then give --happened or --did-not-happen.")
    call = run_with(source, lambda front: front.settle_write(call_id, took_effect=happened))
    if as_json:
        print_json(call)
    else:
        say(f"Recorded {printable(call['path'])} ({call['id']}) as {call['state']}.")


def _verify(source: Source, checkpoint: str | None, as_json: bool) -> int:
    async def verify(front: Front) -> Json:
        with if_slow(lambda: "Checking the journal…"):
            return await front.verify_journal(checkpoint)

    found = run_with(source, verify)
    if found["ok"] and as_json:
        print_json(found)
    elif found["ok"]:
        say(f"The journal is intact. Entries checked: {found['entries']:,}.", fg="green")
        say("Keep this elsewhere, to see later that nothing was cut off or rewritten:")
        say(f"  {spelled(source, 'log', '--verify', '--checkpoint', found['checkpoint'])}")
    else:
        message = f"The journal is broken at entry {found['brokenAt']}: {str(found['reason']).rstrip('.')}."
        message += " Compare it with a backup before you rely on it."
        if as_json:
            print_json({**found, "error": {"code": "journal_broken", "message": message}})
        else:
            say(printable(message), fg="red")
    return 0 if found["ok"] else 1


def _prune(source: Source, age: float, as_json: bool) -> None:
    async def prune(front: Front) -> int:
        with if_slow(lambda: "Pruning…"):
            return await front.prune(age)

    count = run_with(source, prune)
    if as_json:
        print_json({"pruned": count})
    else:
        say(f"Pruned {counted(count, 'run')}. Open runs and unknown writes are spared, and the chain still verifies.")


def _list(source: Source, filters: Json, as_json: bool) -> None:
    moments = {name: time.time() - filters[name] for name in ("since", "before") if name in filters}
    wanted = Filter(**(filters | moments))
    runs = run_with(source, lambda front: front.recent_runs(wanted, details=as_json))
    if as_json:
        print_json({"runs": runs})
        return
    for run in runs:
        _say_heading(run)
        # Of a long run, the writes and the failures are what a person looks for.
        calls = sorted(run["calls"], key=lambda call: (call["safety"], call["state"]) == ("read", "done"))
        shown = {call["id"] for call in calls[:_MOST_CALLS_LISTED]}
        print_table((_row(call) for call in run["calls"] if call["id"] in shown), indent="  ")
        if more := len(calls) - len(shown):
            say(f"  and {counted(more, 'more call')}", dim=True)
    if runs:
        older = " A higher --limit shows older runs." if len(runs) == wanted.limit else ""
        tell(f"`{spelled(source, 'log', 'ID')}` shows arguments, results and changes.{older}", dim=True)
    else:
        say("No run matches. Try fewer filters." if filters else "The journal is empty: no tool has been called yet.")


def _say_heading(run: Json) -> None:
    status = f"{run['status']} ({run['error']['code']})" if "error" in run else run["status"]
    words = (local_time(run["created"]), run["id"], run["kind"].ljust(6), run["caller"], status)
    say(printable("  ".join(words)), bold=True, fg=_COLOURS.get(run["status"]))


def _row(call: Json) -> tuple[str, ...]:
    return call["id"], call["path"], call["safety"], call["state"], _remarks(call)


def _remarks(call: Json) -> str:
    remarks = (
        "milliseconds" in call and f"{call['milliseconds']:,.0f} ms",
        "decidedBy" in call and f"{'denied' if call['state'] == 'denied' else 'allowed'} by {call['decidedBy']}",
        _UNDO_WORDS.get(call.get("undo", "")),
    )
    return ", ".join(remark for remark in remarks if remark)


def _say_whole(run: Json, record_id: str) -> None:
    _say_heading(run)
    for label in ("config", "profile", "directory"):
        if label in run:
            write_field(say, label.capitalize(), printable(run[label]))
    if record_id == run["id"] and run["kind"] != "call":
        if "code" in run:
            lines = enumerate(run["code"].replace("\r\n", "\n").rstrip().split("\n"), 1)
            write_field(say, "Script", "\n".join(f"{number:<3} {line}" for number, line in lines))
        if run.get("logs"):
            write_field(say, "Printed", "\n".join(run["logs"]))
        _say_ending(run)
    elif not run["calls"]:
        _say_ending(run)
    for call in run["calls"]:
        if record_id in (run["id"], call["id"]):
            _say_call(call)


def _say_call(call: Json) -> None:
    say("\n" + printable("  ".join(_row(call)).rstrip()), bold=True)
    for label, key in (("Why gated", "note"), ("Reason", "reason")):
        if key in call:
            write_field(say, label, printable(call[key]))
    write_field(say, "Arguments", exact(call["arguments"], indent=2) if "arguments" in call else "(pruned)")
    write_changes(say, call.get("changes", ()))
    _say_ending(call)


def _say_ending(record: Json) -> None:
    if "result" in record:
        write_field(say, "Result", exact(record["result"], indent=2))
    if error := record.get("error"):
        write_field(say, "Error", hanging(error.get("message", error["code"])), fg="red")
