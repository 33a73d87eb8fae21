"""Asking the person at the terminal, while the gateway goes on working."""

import asyncio
import os
import sys
import threading
from concurrent.futures import Future

import click

from toolcrib.cli.output import tell
from toolcrib.cli.showing import warn, write_pending, write_plan
from toolcrib.daemon.invocation import current
from toolcrib.display.plans import step_numbers
from toolcrib.display.values import exact
from toolcrib.errors import ConflictError, InputError, NotFoundError
from toolcrib.gateway import MAX_REASON_CHARS, Front, Scope
from toolcrib.text import printable

_SCOPES: dict[str, Scope] = {
    **dict.fromkeys(("y", "yes", "o", "once"), "once"),
    **dict.fromkeys(("r", "run"), "run"),
    **dict.fromkeys(("a", "always"), "always"),
}
_CHOICES = "[y] once   [r] for this run   [a] always   [n] deny, or `n REASON`   [l] later"
_MORE_CHOICES = "\n[1-3,5] only those steps   [x] show the exact arguments"


class Terminal:
    def __init__(self) -> None:
        self._line: Future[str | None] | None = None

    async def ask(self, prompt: str) -> str | None:
        """None at the end of input."""
        click.secho(f"{printable(prompt)} ", bold=True, nl=False, err=True)
        # A question that was withdrawn leaves its reader behind, which then serves this one.
        if self._line is None or self._line.done():
            self._line = Future()
            self._line.set_running_or_notify_cancel()
            if invocation := current.get():
                invocation.read_line(self._line)
            else:
                threading.Thread(target=_read_line, args=(self._line,), daemon=True).start()
        answer = None
        try:
            answer = await asyncio.wrap_future(self._line)
        finally:
            if answer is None:
                tell()
        return answer

    async def confirm(self, question: str) -> bool:
        return (await self.ask(f"{question} [y/N]") or "").strip().lower() in ("y", "yes")


def _read_line(line: Future[str | None]) -> None:
    # Unbuffered, as a thread that is still inside `sys.stdin` keeps Python from exiting.
    data = b""
    try:
        while not data.endswith(b"\n") and (piece := os.read(0, 1)):
            data += piece
    except OSError:
        data = b""
    text = data.decode(os.device_encoding(0) or sys.stdin.encoding, "replace")
    line.set_result(text.rstrip("\r\n") if text.endswith("\n") else None)


async def decide_in_place(front: Front, terminal: Terminal, run_id: str) -> bool:
    """Ask about the plan that a run waits on. False if the person leaves it for later."""
    plan, calls = await front.plan_of(run_id), await front.waiting_in(run_id)
    if not calls:
        return True
    tell()
    if plan:
        write_plan(tell, plan)
    for call in () if plan else calls:
        write_pending(tell, call)
    steps = plan["steps"] if plan else calls
    question = f"Approve {steps[0]['path']}?" if len(steps) == 1 else f"Approve these {len(steps):,} steps?"
    while True:
        tell(f"\n{_CHOICES}{_MORE_CHOICES if plan and len(steps) > 1 else ''}", dim=True)
        typed = await terminal.ask(question)
        answer = "later" if typed is None else typed.strip()
        if answer.lower() in ("", "l", "later"):
            return False
        if answer.lower() in ("x", "exact"):
            tell(exact([{key: step[key] for key in ("path", "arguments")} for step in steps], indent=2))
            continue
        try:
            if await _record(front, [plan["id"]] if plan else [call["id"] for call in calls], answer):
                return True
        except NotFoundError as error:  # Someone else was quicker.
            warn(error.message)
            return True
        except InputError as error:
            warn(error.message)
        except ConflictError as error:
            warn(error.message)
            return error.code != "connector_changed"


async def _record(front: Front, ids: list[str], answer: str) -> bool:
    """False for an answer that is none of the choices."""
    word, _, reason = answer.partition(" ")
    for each in ids:
        if word.lower().rstrip(",:") in ("n", "no", "d", "deny"):
            await front.deny(each, reason=reason[:MAX_REASON_CHARS])
        elif answer.lower() in _SCOPES:
            await front.approve(each, scope=_SCOPES[answer.lower()])
        elif answer[0].isdigit():
            await front.approve(each, steps=step_numbers(answer))
        else:
            return False
    return True
