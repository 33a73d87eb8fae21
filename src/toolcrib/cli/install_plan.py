"""Showing what will be installed and run, and getting a yes."""

import asyncio
import shlex
import signal
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, TypeVar

import click

from toolcrib.cli.output import interactive, say, tell
from toolcrib.errors import InputError, ToolcribError
from toolcrib.index.launch import Setting
from toolcrib.index.plan import Plan
from toolcrib.listing import Json
from toolcrib.text import printable

T = TypeVar("T")

_HOW = {
    "npm": "from npm, running no install script",
    "pypi": "from PyPI, as wheels only",
    "git": "from git, running no build or install script",
    "remote": "a remote server: nothing is installed",
}


def agree(plan: Plan, more: dict[str, str], *, yes: bool, as_json: bool) -> Plan:
    """Show the whole plan, get a yes, and ask for the settings that it still needs."""
    preview = plan.preview()
    show = tell if as_json else say
    show(printable(f"{preview['title']}: {preview['description']}"), bold=True)
    for label, text in [*_plan_rows(plan, preview), *more.items()]:
        show(f"  {label:<10} {printable(text)}")
    if not yes:
        if not interactive():
            message = "Nothing was installed, since there is no terminal to ask in. Add --yes to go ahead."
            raise InputError(message, code="confirmation_required", plan=preview)
        if not click.confirm("It will run with your rights. Go ahead?", err=True):
            raise ToolcribError("Nothing was installed.", code="cancelled")
    if interactive():
        plan = replace(plan, values={**plan.values, **{setting.name: _ask(setting) for setting in plan.missing}})
    plan.check_complete()
    tell("Scanning..." if plan.entry.kind == "remote" else "Installing and scanning...")
    return plan


def run_to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` so that it cleans up after a SIGTERM as it does after Ctrl-C."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return asyncio.run(work)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _plan_rows(plan: Plan, preview: Json) -> list[tuple[str, str]]:
    entry, starts = plan.entry, preview["starts"]
    rows = [("Package", f"{entry.release}, {_HOW[entry.kind]}")]
    if entry.kind == "remote":
        rows.append(("Connects", starts["url"]))
        rows += [("Header", f"{name}: {value}") for name, value in starts.get("headers", {}).items()]
    else:
        if entry.kind == "git":
            rows.append(("Commit", entry.install_source))
        else:
            rows += [("Integrity", pin) for pin in preview["pins"] or ["not pinned: the registry is trusted for it"]]
        rows += [("Folder", preview["folder"]), ("Runs", " ".join([starts["command"], *_quoted(starts)]))]
        rows += [("Env", f"{name}={value}") for name, value in starts.get("env", {}).items()]
    rows += [("Setting", _setting_row(setting)) for setting in preview["settings"]]
    return rows + [("Note", text) for text in preview["limitations"]]


def _quoted(starts: Json) -> list[str]:
    return [shlex.quote(word) for word in starts.get("args", ())]


def _setting_row(setting: Json) -> str:
    name, value = setting["name"], setting["value"]
    if value is None:
        state = "needed" if setting["required"] else "optional, not set"
    elif setting["secret"]:
        state = "kept in a private file" if value == f"<{name}>" else f"read from {value} at each start"
    else:
        state = value
    return f"{name}: {state}" + (f" ({setting['description']})" if setting["description"] else "")


def _ask(setting: Setting) -> str:
    choices = f" ({', '.join(setting.choices)})" if setting.choices else ""
    while True:
        answer = click.prompt(printable(setting.name + choices), hide_input=setting.secret, err=True)
        try:
            return setting.accept(answer.strip())
        except InputError as error:
            tell(error.message)
