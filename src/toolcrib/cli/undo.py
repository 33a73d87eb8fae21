"""`undo`."""

import click

from toolcrib.cli.asking import Terminal
from toolcrib.cli.options import AGE, storable
from toolcrib.cli.outcomes import write_undo
from toolcrib.cli.output import interactive, json_option, print_json, say, tell
from toolcrib.cli.session import if_slow, run_with, store_option
from toolcrib.gateway import Front, Source, spelled
from toolcrib.listing import Json
from toolcrib.text import printable


@click.command("undo")
@click.argument("record_id", metavar="[ID]", required=False)
@click.option("--last", is_flag=True, help="The latest run with a write still in place.")
@click.option("--since", metavar="AGE|ID", help="Every such run younger than this, such as 2h, or from this run on.")
@click.option("--dry-run", is_flag=True, help="Show what would be put back, and change nothing.")
@click.option("--force", is_flag=True, help="Go on although the data or the connector has changed since.")
@click.option("--trust", type=storable, metavar="PATH", help="Let a tool whose undo once failed run unasked again.")
@store_option
@json_option
def undo_command(
    source: Source,
    record_id: str | None,
    last: bool,
    since: str | None,
    dry_run: bool,
    force: bool,
    trust: str | None,
    as_json: bool,
) -> int:
    """Put back what a call changed, or what whole runs did, newest first."""
    if sum((record_id is not None, last, since is not None, trust is not None)) != 1:
        raise click.UsageError("Give one of an ID, --last, --since and --trust. `toolcrib log` lists the runs.")
    if trust is not None:
        if dry_run or force:
            raise click.UsageError("--trust takes neither --dry-run nor --force.")
        run_with(source, lambda front: front.trust_undo(trust))
        print_json({"trusted": trust}) if as_json else say(f"{printable(trust)} is classed as it was before.")
        return 0
    since_id = since if since and since.startswith(("run_", "call_")) else None
    seconds = None if since is None or since_id else AGE.convert(since, None, click.get_current_context())

    async def put_back(front: Front, target: str | None, force: bool) -> Json:
        with if_slow(lambda: "Looking…" if dry_run else "Undoing…"):
            if target is None:
                return await front.undo_recent(seconds=seconds, since_id=since_id, force=force, dry_run=dry_run)
            async with front.origin_of(target) as origin:
                return await origin.undo(target, force=force, dry_run=dry_run)

    async def with_later_runs(front: Front, target: str | None, force: bool) -> Json:
        """Each later run that stands in the way is offered first."""
        while True:
            report = await put_back(front, target, force)
            if as_json:
                return report
            _say_report(report, source, target)
            later = next((each["undoFirst"] for each in report["notUndone"] if "undoFirst" in each), None)
            if target is None or later is None or dry_run or not interactive():
                return report
            if not await Terminal().confirm(f"Undo {later} first, and try again?"):
                return report
            if (await with_later_runs(front, later, force=False))["notUndone"]:
                return report

    report = run_with(source, lambda front: with_later_runs(front, record_id, force))
    left = report["notUndone"]
    if as_json and left:
        report |= {"error": {"code": left[0]["code"], "message": report.get("message", left[0]["reason"])}}
    if as_json:
        print_json(report)
    return 1 if left else 0


def _say_report(report: Json, source: Source, target: str | None) -> None:
    if not any(report.values()):
        say(
            f"{printable(target)} wrote nothing, so there is nothing to undo."
            if target
            else "There is nothing to undo."
        )
    write_undo(say, report)
    if "message" in report:
        say(printable(report["message"]))
    for run_id in report.get("undoRuns", ()):
        tell(f"To take this undo back: {spelled(source, 'undo', run_id)}", dim=True)
