"""Asking the person at the terminal, while the gateway goes on working."""

import asyncio
import os
import sys
import threading
from concurrent.futures import Future

import click

from toolcrib.cli.output import tell
from toolcrib.cli.showing import warn, write_pending
from toolcrib.errors import ConflictError
from toolcrib.gateway import MAX_REASON_CHARS, Front, Scope
from toolcrib.listing import Json
from toolcrib.text import printable

_SCOPES: dict[str, Scope] = {
    **dict.fromkeys(("y", "yes", "o", "once"), "once"),
    **dict.fromkeys(("r", "run"), "run"),
    **dict.fromkeys(("a", "always"), "always"),
}
_CHOICES = "[y] once   [r] for this run   [a] always   [n] deny, or `n REASON`   [l] later"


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
    """Ask about each call that a run waits for. False if the person leaves one for later."""
    allowed = set()
    for call in await front.waiting_in(run_id):
        if call["path"] in allowed:
            continue
        if (decision := await _decision(terminal, call)) is None:
            return False
        scope, reason = decision
        try:
            if scope is None:
                await front.deny(call["id"], reason=reason)
            else:
                await front.approve(call["id"], scope=scope)
        except ConflictError as error:  # Such as when someone else was quicker.
            warn(error.message)
            return error.code != "connector_changed"
        if scope in ("run", "always"):
            allowed.add(call["path"])
    return True


async def _decision(terminal: Terminal, call: Json) -> tuple[Scope | None, str] | None:
    """How widely the call is approved or, if it is not, why."""
    tell()
    write_pending(tell, call)
    while True:
        tell(_CHOICES, dim=True)
        typed = await terminal.ask(f"Approve {call['path']}?")
        answer = "later" if typed is None else typed.strip()
        word, _, reason = answer.partition(" ")
        if answer.lower() in _SCOPES:
            return _SCOPES[answer.lower()], ""
        if word.lower().rstrip(",:") in ("n", "no", "d", "deny"):
            return None, reason[:MAX_REASON_CHARS]
        if answer.lower() in ("", "l", "later"):
            return None
