"""Showing what will be installed and run, and getting a yes."""

import asyncio
import signal
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, TypeVar

import click

from toolcrib.cli.output import interactive, say, tell
from toolcrib.errors import InputError, ToolcribError
from toolcrib.index.launch import Setting
from toolcrib.index.plan import Plan
from toolcrib.index.plan_rows import plan_rows
from toolcrib.text import printable

T = TypeVar("T")


def agree(plan: Plan, more: dict[str, str], *, yes: bool, as_json: bool) -> Plan:
    """Show the whole plan, get a yes, and ask for the settings that it still needs."""
    preview = plan.preview()
    show = tell if as_json else say
    show(printable(f"{preview['title']}: {preview['description']}"), bold=True)
    for label, text in [*plan_rows(plan), *more.items()]:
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


def _ask(setting: Setting) -> str:
    choices = f" ({', '.join(setting.choices)})" if setting.choices else ""
    while True:
        answer = click.prompt(printable(setting.name + choices), hide_input=setting.secret, err=True)
        try:
            return setting.accept(answer.strip())
        except InputError as error:
            tell(error.message)
