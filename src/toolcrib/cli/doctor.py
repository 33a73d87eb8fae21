"""`doctor`."""

import os
import platform
from collections.abc import Iterator
from typing import Literal

import click

from toolcrib import __version__
from toolcrib.cli import daemon
from toolcrib.cli.advice import completed
from toolcrib.cli.compiling import compile_sandbox
from toolcrib.cli.options import DURATION
from toolcrib.cli.output import json_option, print_json, say
from toolcrib.cli.session import NO_CONNECTORS, gateway_options, list_live, run_with
from toolcrib.cli.showing import hanging, write_field
from toolcrib.config import identity_advice, shown_connector
from toolcrib.daemon import census, place
from toolcrib.errors import ToolcribError
from toolcrib.gateway import Front, Section, Source, spelled
from toolcrib.listing import Json
from toolcrib.text import counted, printable

_LAST_LINES = 20
_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command("doctor")
@click.option(
    "--index",
    is_flag=False,
    flag_value="",
    metavar="[FILE|URL]",
    help="Also look for installed versions that this index, or the bundled one, has revoked.",
)
@click.option("--timeout", type=DURATION, help="How long each connector may take to list its tools.")
@gateway_options
@json_option
def doctor_command(source: Source, index: str | None, timeout: float | None, as_json: bool) -> int:
    """Start and check each connector, and say what to do. Exits with 1 on a fault."""

    async def examine(front: Front) -> Json:
        revoked = await _revoked(front, index)
        await list_live(list(front.links.values()), timeout)
        view = front.view
        scan = front.scan(view)
        pairs = zip(view.sections.values(), scan["connectors"], strict=True)
        connectors = [_examined(front, section, scanned) for section, scanned in pairs]
        notices = scan["notices"] if connectors else [*scan["notices"], NO_CONNECTORS]
        findings = [*(_finding("warning", notice) for notice in notices), *await _unknown_writes(front), *revoked]
        about = {"config": front.config.path and str(front.config.path), "state": str(front.home.state_dir)}
        return {"version": __version__, **about, "connectors": connectors, "findings": findings}

    report = run_with(source, examine)
    report["daemon"], troubles = _daemon()
    report["findings"] += troubles
    if problem := compile_sandbox():
        report["findings"].append(_finding("fault", problem))
    levels = [each["level"] for holder in (report, *report["connectors"]) for each in holder["findings"]]
    faults, warnings = levels.count("fault"), levels.count("warning")
    verdict = f"{counted(faults, 'fault')} and {counted(warnings, 'warning')}." if levels else "All is well."
    if as_json:
        failure = {"error": {"code": "unhealthy", "message": f"{verdict} See `findings`."}} if faults else {}
        print_json({"ok": not faults, **report, **failure})
    else:
        _say_report(report)
        say(f"\n{verdict}", bold=True)
    return 1 if faults else 0


def _daemon() -> tuple[Json, list[Json]]:
    try:
        found = census.find()
    except ToolcribError as error:
        return daemon.report([]) | {"unreachable": True}, [_finding("fault", error.message)]
    others = [f"{daemon.summary(each)} It leaves after the last of them." for each in found if not each.current]
    if os.name == "posix" and os.path.lexists(place.folder()):
        try:
            place.require_private(place.folder())
        except place.Unavailable as reason:
            others.append(f"`serve --shared` cannot use a daemon, as {reason}. Remove it, and it is made afresh.")
    return daemon.report(found), [_finding("warning", each) for each in others]


def _finding(level: Literal["fault", "warning"], message: str) -> Json:
    return {"level": level, "message": completed(message)}


def _examined(front: Front, section: Section, scanned: Json) -> Json:
    link = section.link
    examined = {**scanned, "findings": list(_findings(front.source, section, scanned))}
    if link.error:
        examined["runs"] = front.scrub(shown_connector(link.declared))
        output = front.scrub(link.connector.recent_output()) if link.connector else ""
        examined["output"] = output.splitlines()[-_LAST_LINES:]
    return examined


def _findings(source: Source, section: Section, scanned: Json) -> Iterator[Json]:
    link = section.link
    if link.error:
        yield _finding("fault", link.error.message)
    needs = [section.entry(tool.method).missing_identities for tool in section.members.values()]
    for name in sorted({name for names in needs for name in names}):
        held = counted(sum(name in names for names in needs), "tool")
        yield _finding("fault", f"The identity {name} is missing for {held}. {identity_advice(link.declared, name)}")
    if changes := scanned.get("changes"):
        review = spelled(source, "accept", link.name)
        yield _finding("warning", f"{counted(len(changes), 'definition')} changed. Review with `{review}`.")
    for problem in scanned.get("problems", ()):
        yield _finding("warning", f"{problem['name']} is malformed: {problem['reason']}. Tell the server's makers.")


async def _unknown_writes(front: Front) -> list[Json]:
    return [
        _finding(
            "warning",
            f"The reply to {call['path']} was lost, so its outcome is unknown. Check whether it took effect, then "
            f"`{spelled(front.store_source(), 'settle', call['id'], '--happened')}` or --did-not-happen.",
        )
        for call in await front.unknown_writes()
    ]


async def _revoked(front: Front, index: str | None) -> list[Json]:
    if index is None:
        return []
    from toolcrib.index.lookup import revoked_installs

    return [_finding("fault", warning) for warning in await revoked_installs(index or None, front.home)]


def _say_report(report: Json) -> None:
    say(f"toolcrib {report['version']}, Python {platform.python_version()}, {platform.system()}", bold=True)
    write_field(say, "Config", printable(report["config"] or "none"))
    write_field(say, "State", printable(report["state"]))
    found = report["daemon"]
    absent = "cannot be reached" if found.get("unreachable") else "not running"
    state = f"pid {found['pid']}, {counted(found['sessions'], 'session')}" if found["running"] else absent
    write_field(say, "Daemon", printable(state + (f"; log in {found['log']}" if os.path.exists(found["log"]) else "")))
    say()
    for connector in report["connectors"]:
        level = min((each["level"] for each in connector["findings"]), default="ok")
        state = "failed" if "error" in connector else counted(connector["toolCount"], "tool")
        say(f"{level:<8} {printable(connector['name'])}: {state}", fg=_COLOURS[level])
        for finding in connector["findings"]:
            _say_under(hanging(finding["message"]))
        if "error" in connector:
            _say_failure(connector)
    for finding in report["findings"]:
        say(f"{finding['level']:<8} {printable(finding['message'])}", fg=_COLOURS[finding["level"]])


def _say_failure(connector: Json) -> None:
    if connector["output"]:
        _say_under("\n  | ".join(["The end of its output:", *connector["output"]]))
    if connector["runs"]:
        _say_under(f"It is configured as: {connector['runs']}")
    _say_under("The other connectors work without it. If you do not need it, set `enabled = false` in its entry.")


def _say_under(text: str) -> None:
    say("\n".join(" " * 9 + line for line in text.split("\n")))
