"""How a run or an undo went, for a person. What it printed and gave goes to standard output, and remarks do not."""

from collections import Counter
from collections.abc import Sequence

from toolcrib.cli.advice import completed
from toolcrib.cli.output import say, tell
from toolcrib.cli.showing import Write, hanging, warn, write_changes, write_pending, write_plan
from toolcrib.display.media import without_files
from toolcrib.display.plans import id_to_decide
from toolcrib.display.values import OTHERS_WORDS, exact
from toolcrib.gateway import Source, spelled
from toolcrib.listing import Json
from toolcrib.text import counted, printable

_MOST_LIKE_REFUSALS = 3
_MOST_WRITES_LISTED = 20


def print_outcome(outcome: Json, waiting: Sequence[Json], plan: Json | None, store: Source) -> None:
    for line in outcome["logs"]:
        say(str(line).removesuffix("\n"))
    if isinstance(result := outcome.get("result"), str):
        say(result.replace("\r\n", "\n").removesuffix("\n"))
    elif result is not None:
        say(exact(result, indent=2))
    has_files = bool(without_files(list(getattr(outcome, "media", ())))[1])
    if outcome.get("truncated") or has_files:
        again = spelled(store, "resume", outcome["runId"], "--full")
        does = "prints all of it and saves its files" if has_files else "prints all of it"
        tell(f"The result was cut. `{again}` {does}, and calls no tool.", fg="yellow")
    for note in outcome.get("notes", ()):
        warn(note)
    if error := outcome.get("error"):
        where = f" on line {error['line']}" if error.get("line") else ""
        message = error["message"] if error["code"] in OTHERS_WORDS else completed(error["message"])
        tell(hanging(f"Error{where}: {message}"), fg="red")
    _tell_writes(outcome, store)
    if rollback := outcome.get("rollback"):
        if "error" in rollback:
            tell(hanging(f"It could not be rolled back: {completed(rollback['error']['message'])}"), fg="red")
        else:
            write_undo(tell, rollback)
    if outcome["status"] == "paused":
        _say_paused(outcome["runId"], waiting, plan, store)


def write_undo(write: Write, report: Json) -> None:
    for call in report["undone"]:
        write(
            f"Undid {_named(call)}{'' if call.get('verified', True) else ', though it has no reader to check that'}",
            fg="green",
        )
    for call in report.get("wouldUndo", ()):
        write(f"Would undo {_named(call)}{': ' + printable(call['subject']) if 'subject' in call else ''}", bold=True)
        write_changes(write, call["changes"])
    for call in report["alreadyUndone"]:
        write(f"Already undone: {_named(call)}")
    alike = Counter((call["path"], call["reason"]) for call in report["notUndone"] if call["code"] == "not_undoable")
    many = {each: count for each, count in alike.items() if count > _MOST_LIKE_REFUSALS}
    for (path, reason), count in many.items():
        write(hanging(f"Could not undo {count:,} calls of {printable(path)}: {completed(reason)}"), fg="red")
    for call in (each for each in report["notUndone"] if (each["path"], each["reason"]) not in many):
        reason = call["reason"].removeprefix("Not undone: ").replace("undo ID ", f"undo {call['id']} ")
        write(hanging(f"Could not undo {_named(call)}: {completed(reason)}"), fg="red")
        write_changes(write, [change for conflict in call.get("conflicts", ()) for change in conflict["changes"]])


def _named(call: Json) -> str:
    return f"{printable(call['path'])} ({call['id']})"


def _tell_writes(outcome: Json, store: Source) -> None:
    writes = [write for write in outcome["writes"] if write.get("state") != "undone"]
    if (earlier := len(writes[:-_MOST_WRITES_LISTED]) + outcome.get("earlierWrites", 0)) > 0:
        tell(f"`{spelled(store, 'log', outcome['runId'])}` lists {counted(earlier, 'earlier write')}.", dim=True)
    for write in writes[-_MOST_WRITES_LISTED:]:
        if write.get("state") == "unknown":
            settle = spelled(store, "settle", write["id"], "--happened")
            tell(f"{_named(write)} may have taken effect. Check, then `{settle}` or --did-not-happen.", fg="yellow")
        else:
            tell(f"Wrote with {_named(write)}{'' if write['undoable'] else ', which cannot be undone'}.", dim=True)
    if any(write["undoable"] for write in writes):
        tell(f"To put it back: {spelled(store, 'undo', outcome['runId'])}", dim=True)


def _say_paused(run_id: str, waiting: Sequence[Json], plan: Json | None, store: Source) -> None:
    say(f"Waiting for approval, not yet run: {counted(len(waiting), 'call')}.", fg="yellow")
    if plan:
        write_plan(say, plan)
    for call in () if plan else waiting:
        say()
        write_pending(say, call)
    target = id_to_decide(run_id, plan)
    say(f"\nDecide:  {spelled(store, 'approve', target)}\n    or:  {spelled(store, 'deny', target)}")
    say(f"  Then:  {spelled(store, 'resume', run_id)}")
