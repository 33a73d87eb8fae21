"""`scan`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from toolcrib.cli.draft import draft_config, draft_pack
from toolcrib.cli.options import DURATION
from toolcrib.cli.output import advise, json_option, print_json, say, tell
from toolcrib.cli.session import NO_CONNECTORS, gateway_options, list_live, run_with
from toolcrib.cli.showing import SAFETY_COLOURS, hanging, warn, wrapped, write_diff
from toolcrib.errors import InputError
from toolcrib.gateway import Front, Source, differs, read_catalog, spelled
from toolcrib.home import write_atomically
from toolcrib.listing import SAFETY_CLASSES, Json
from toolcrib.text import counted, printable

_FILE = click.Path(path_type=Path, dir_okay=False)
_WIDEST_PATH = 44


@click.command("scan")
@click.argument("server", nargs=-1, metavar="[URL | -- COMMAND...]")
@click.option("--save", type=_FILE, help="Write a recorded catalog, for --catalog or a later --diff.")
@click.option("--diff", type=_FILE, help="Compare with a recorded catalog, and exit with 1 if anything differs.")
@click.option("--rules", is_flag=True, help="Draft a config, with a TODO at each decision that is yours to make.")
@click.option("--pack", is_flag=True, help="Print the start of a pack for the one server.")
@click.option("--output", "-o", type=_FILE, help="With --rules: the new file to write.")
@click.option("--timeout", type=DURATION, help="How long each connector may take to list its tools.")
@gateway_options
@json_option
def scan_command(
    source: Source,
    save: Path | None,
    diff: Path | None,
    rules: bool,
    pack: bool,
    output: Path | None,
    timeout: float | None,
    as_json: bool,
) -> int:
    """List each connector live, with every tool's safety class and the reason. No tool is called."""
    if pack and (rules or diff):
        raise click.UsageError("Give only one of --pack, --rules and --diff.")
    _check_usage(source, save, diff, rules, output)
    saved = read_catalog(diff) if diff else None

    async def scan(front: Front) -> Json:
        await list_live(list(front.links.values()), timeout)
        view = front.view
        report = front.scan(view)
        if report["connectors"] and not any(each["status"] == "ready" for each in report["connectors"]):
            return {**report, "error": _none_works(source, report["connectors"])}
        if saved is not None:
            report["diff"] = front.compare_catalog(view, saved)
        if save:
            report["saved"] = front.save_catalog(view, save)
        if pack:
            report["pack"] = draft_pack(view)
        if rules:
            draft = draft_config(front, view)
            report["rules"] = {"text": draft.text, "decisions": draft.decisions, "variables": draft.variables}
        return report

    report = run_with(source, scan)
    if output and "rules" in report:
        write_atomically(output, report["rules"]["text"].encode())
    print_json(report) if as_json else _print(source, report, diff, output)
    found = report.get("diff")
    return 1 if "error" in report or (found and (differs(found) or found["unchecked"])) else 0


def _check_usage(source: Source, save: Path | None, diff: Path | None, rules: bool, output: Path | None) -> None:
    if output and not rules:
        raise click.UsageError("--output goes with --rules. To write a recorded catalog, use --save.")
    if rules and diff:
        raise click.UsageError("Give only one of --rules and --diff.")
    if output and output.exists():
        raise InputError(f"{output} exists, and a draft does not load. Name a new file, and move it once it is done.")
    if save and source.config and save.resolve() == source.config.resolve():
        raise InputError(f"{save} is the config itself. Name another file for --save.")


def _none_works(source: Source, connectors: Sequence[Json]) -> Json:
    names = ", ".join(each["name"] for each in connectors)
    advice = "" if source.target else f" `{spelled(source, 'doctor')}` says more."
    return {"code": "connector_unavailable", "message": f"No connector could be listed: {names}.{advice}"}


def _print(source: Source, report: Json, diff: Path | None, output: Path | None) -> None:
    if report.keys() & {"diff", "rules", "pack"}:
        for connector in report["connectors"]:
            if "error" in connector:
                warn(connector["error"])
    else:
        _say_connectors(source, report)
    for notice in report["notices"]:
        warn(notice)
    if "error" in report:
        tell(f"Error: {printable(report['error']['message'])}", fg="red")
    if "diff" in report:
        _say_diff(report["diff"], str(diff))
    if "rules" in report:
        _say_rules(report["rules"], output)
    if "pack" in report:
        say(report["pack"].rstrip("\n"))
    if saved := report.get("saved"):
        tell(f"Saved {printable(saved['file'])}.")
        for key, fate in (("kept", "its earlier entry was kept"), ("missing", "the file lacks it")):
            for name in saved[key]:
                warn(f"{printable(name)} failed, so {fate}. Mend it and save again.")


def _say_connectors(source: Source, report: Json) -> None:
    tools: dict[str, list[Json]] = {}
    for tool in report["tools"]:
        tools.setdefault(tool["connector"], []).append(tool)
    for connector in report["connectors"]:
        name = printable(connector["name"])
        if "error" in connector:
            say(f"{name}: failed", bold=True, fg="red")
            say("  " + hanging(connector["error"]))
        else:
            say(f"{name}: {_tally(tools.get(connector['name'], []))}", bold=True)
            for pack in connector.get("packs", ()):
                proof = f"proved against {pack['provedAgainst']}" if pack["proved"] else "not proved on a real server"
                say(wrapped(f"The {pack['name']} pack knows {counted(pack['toolCount'], 'tool')}: {proof}.", "  "))
            _say_tools(tools.get(connector["name"], []))
        for problem in connector.get("problems", ()):
            say(wrapped(f"Malformed: {problem['name']}: {problem['reason']}", "  "), fg="yellow")
        if "changes" in connector:
            server = ", followed by the same URL or -- COMMAND" if source.target else ""
            review = spelled(source, "accept", connector["name"])
            say(f"  Definitions changed. Review them with `{review}`{server}.", fg="yellow")
        say()
    _say_summary(source, report)


def _say_tools(tools: Sequence[Json]) -> None:
    width = max((len(tool["path"]) for tool in tools if len(tool["path"]) <= _WIDEST_PATH), default=0)
    order = list(SAFETY_CLASSES)
    for tool in sorted(tools, key=lambda each: order.index(each["safety"])):
        head = f"  {tool['safety']:<8}  {printable(tool['path']):<{width}}  "
        note = wrapped(tool["note"], " " * (width + 14)).lstrip()
        click.echo(click.style(head, fg=SAFETY_COLOURS[tool["safety"]]) + note)


def _say_summary(source: Source, report: Json) -> None:
    failed = [each["name"] for each in report["connectors"] if "error" in each]
    if not report["connectors"]:
        advise(NO_CONNECTORS)
    if len(failed) == len(report["connectors"]):
        return
    ready = counted(len(report["connectors"]) - len(failed), "connector")
    say(f"{ready}, {_tally([tool for tool in report['tools'] if tool['connector'] not in failed])}.", bold=True)
    say("Reads run, undoable writes run with their earlier state saved, and gated tools wait for a person.")
    for key, meaning in (("demoted", "gated, with no sure way to undo"), ("unreadable", "gated, as unclear")):
        if report[key]:
            say(wrapped(f"{key.capitalize()} ({meaning}): {', '.join(report[key])}", ""))
    if report["demoted"] or report["unreadable"]:
        say("To decide on those yourself, scan again with --rules.")
    if failed:
        say(f"Failed: {printable(', '.join(failed))}. `{spelled(source, 'doctor')}` says more.", fg="red")


def _tally(tools: Sequence[Json]) -> str:
    counts = Counter(tool["safety"] for tool in tools)
    classes = ", ".join(f"{counts[safety]:,} {safety}" for safety in SAFETY_CLASSES if counts[safety])
    return counted(len(tools), "tool") + (f" ({classes})" if classes else "")


def _say_diff(found: Json, file: str) -> None:
    _say_differences(found)
    if found["unchecked"]:
        say(f"Not compared, as they failed: {printable(', '.join(found['unchecked']))}.", fg="red")
    if differs(found):
        say(f"\nThe tools differ from {printable(file)}. Once you have reviewed that, scan with --save to record it.")
    elif not found["unchecked"]:
        say(f"Nothing differs from {printable(file)}.", fg="green")


def _say_rules(draft: Json, output: Path | None) -> None:
    if output:
        tell(f"Wrote {printable(str(output))}.")
    else:
        say(draft["text"].rstrip("\n"))
    check = spelled(Source(Path(), output or Path("FILE")), "scan")
    first = f"Settle its {counted(draft['decisions'], 'TODO')}, then check" if draft["decisions"] else "Check"
    tell(f"{first} it with `{check}`.")
    if draft["variables"]:
        warn(f"Secrets were not copied. Set {', '.join(draft['variables'])} in the environment.")


def _say_differences(found: Json) -> None:
    for connector in found["connectors"]:
        what = "its instructions changed" if connector["diff"] else f"the connector was {connector['change']}"
        say(f"~ {printable(connector['name'])}: {what}", fg="yellow")
        write_diff(say, connector["diff"], "    ")
    for sign, key in (("+", "added"), ("-", "removed")):
        write_diff(say, (f"{sign} {tool['path']} ({tool['safety']}) was {key}" for tool in found[key]), "")
    for tool in found["changed"]:
        say(f"~ {printable(tool['path'])} changed", fg="yellow")
        write_diff(say, tool["diff"], "    ")
    for tool in found["reclassified"]:
        say(printable(f"! {tool['path']} was {tool['from']} and is now {tool['to']}. {tool['note']}"), bold=True)
