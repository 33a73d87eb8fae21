"""`call`, `run` and `resume`."""

import contextlib
import functools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from toolcrib.cli.asking import Terminal, decide_in_place
from toolcrib.cli.inputs import json_arguments, language_option, pair_arguments, read_script
from toolcrib.cli.options import DURATION, force_option
from toolcrib.cli.outcomes import print_outcome
from toolcrib.cli.output import interactive, json_option, print_json, say, tell
from toolcrib.cli.process import absolute
from toolcrib.cli.questions import Questions
from toolcrib.cli.saving import save_files
from toolcrib.cli.session import gateway_options, if_slow, run_with, store_option
from toolcrib.cli.showing import warn, write_plan
from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway import Capabilities, Channel, Ending, Front, Source
from toolcrib.listing import Json
from toolcrib.results import content_blocks
from toolcrib.text import printable, shorten

Turn = Callable[..., Awaitable[Ending]]
"""Starts or resumes a run, given a `channel`."""

_EXIT_CODES = {"completed": 0, "error": 1, "paused": 3}
_SECONDS_BETWEEN_STEPS = 0.5

rollback_option = click.option("--rollback", is_flag=True, help="Undo the run's writes if it fails or is denied.")
full_option = click.option("--full", is_flag=True, help="Print all of a long result, not what a model would get.")
save_option = click.option(
    "--save-to",
    type=click.Path(path_type=Path),
    default=".",
    metavar="FOLDER",
    help="Where the result's images and files go. Here by default.",
)


@dataclass(frozen=True, slots=True)
class _Report:
    outcome: Json
    exit_code: int
    waiting: list[Json]
    plan: Json | None
    store: Source
    is_whole: bool
    """Or else as a model gets it, without its files."""
    blocks: list[Any] = field(default_factory=list)
    """Of a lone call's reply."""


@click.command("call")
@click.argument("path")
@click.argument("words", nargs=-1, metavar="[JSON | NAME=VALUE... | -]")
@click.option("--timeout", type=DURATION, help="How long the tool may stay silent, such as 90s.")
@save_option
@gateway_options
@json_option
def call_command(
    source: Source, path: str, words: tuple[str, ...], timeout: float | None, save_to: Path, as_json: bool
) -> int:
    """Call one tool, through the gate.

    Its arguments are one JSON object, or - to read that from standard input, or NAME=VALUE pairs.
    """
    given = json_arguments(words)

    async def call(front: Front) -> _Report:
        front.offer(Capabilities(forms=interactive()))
        arguments = given if given is not None else pair_arguments(words, await _input_schema(front, path))
        turn = functools.partial(front.invoke, path, arguments, timeout_ms=timeout and timeout * 1000)
        return await _see_through(front, turn)

    return _print(run_with(source, call), save_to, as_json)


@click.command("run")
@click.argument("file")
@language_option
@click.option("--dry-run", is_flag=True, help="Print the writes that it would make, and make none.")
@rollback_option
@full_option
@save_option
@gateway_options
@json_option
def run_command(
    source: Source,
    file: str,
    language: str | None,
    dry_run: bool,
    rollback: bool,
    full: bool,
    save_to: Path,
    as_json: bool,
) -> int:
    """Run a script as `execute` would. FILE may be - for standard input."""
    code, language = read_script(file, language)

    async def run(front: Front) -> _Report:
        turn = functools.partial(front.execute, code, language=language, rollback=rollback, dry_run=dry_run)
        return await _see_through(front, turn, full=full or dry_run)

    report = run_with(source, run)
    if not dry_run or report.exit_code:
        return _print(report, save_to, as_json)
    plan = report.outcome.pop("result")
    if as_json:
        print_json({**report.outcome, "plan": plan})
    else:
        write_plan(say, plan)
        tell("\nThis was a dry run: nothing was written.", dim=True)
    return 0


@click.command("resume")
@click.argument("run_id", metavar="RUN")
@click.option(
    "--wait", type=DURATION, is_flag=False, flag_value="1d", help="Wait for someone's decision, at most this long."
)
@force_option
@rollback_option
@full_option
@save_option
@store_option
@json_option
def resume_command(
    source: Source,
    run_id: str,
    wait: float | None,
    force: bool,
    rollback: bool,
    full: bool,
    save_to: Path,
    as_json: bool,
) -> int:
    """Go on with a paused run. Calls that it has made are not made again."""

    async def resume(front: Front) -> _Report:
        async with front.origin_of(run_id) as origin:
            turn = functools.partial(origin.resume, run_id, wait=wait or 0, force=force, rollback=rollback)
            return await _see_through(origin, turn, full=full, may_ask=not wait, store=front.store_source())

    return _print(run_with(source, resume), save_to, as_json)


async def _input_schema(front: Front, path: str) -> Json:
    """Empty where the tool cannot be found, which the call itself then reports."""
    with contextlib.suppress(ToolcribError), if_slow(lambda: f"Looking for {path}…"):
        if not (parts := front.view.split(path)):
            await front.settle()
        elif not parts[0].find(parts[1]):
            await parts[0].link.ready()
        return front.view.entry(path).tool.spec.input_schema
    return {}


async def _see_through(
    front: Front, turn: Turn, *, full: bool = False, may_ask: bool = True, store: Source | None = None
) -> _Report:
    """Take turns for as long as the person at the terminal decides on what the run waits for."""
    terminal = Terminal() if interactive() else None
    front.offer(Capabilities(forms=terminal is not None))
    ending = await _watched(turn, terminal)
    run_id = ending.whole["runId"]
    while (
        ending.whole["status"] == "paused" and terminal and may_ask and await decide_in_place(front, terminal, run_id)
    ):
        ending = await _watched(functools.partial(front.resume, run_id), terminal)
    status = ending.whole["status"]
    return _Report(
        ending.whole if full else ending.outcome(front.limits),
        2 if isinstance(ending.failure, InputError) and not ending.is_script else _EXIT_CODES[status],
        await front.waiting_in(run_id) if status == "paused" else [],
        await front.plan_of(run_id) if status == "paused" else None,
        store or front.store_source(),
        full or not ending.is_script,
        content_blocks(ending.answer.result) if ending.answer else [],
    )


async def _watched(turn: Turn, terminal: Terminal | None) -> Ending:
    questions = terminal and Questions(terminal)
    quiet_until = 0.0

    def progress(done: float, total: float | None, message: str | None) -> None:
        nonlocal quiet_until
        notice.cancel()
        if time.monotonic() >= quiet_until or done == total:
            quiet_until = time.monotonic() + _SECONDS_BETWEEN_STEPS
            count = f"[{done:g}/{total:g}]" if total else f"[{done:g}]"
            tell(f"{count} {shorten(printable(message or ''), 200)}".rstrip(), dim=True)

    async def elicit(params: Json) -> Json:
        notice.cancel()
        return await questions.answer(params) if questions else {"action": "cancel"}

    async def go_on_despite(warning: str, was_a_windows: bool) -> None:
        notice.cancel()
        warn(f"Warning: {warning}")
        if terminal and was_a_windows and not await terminal.confirm("Go on here?"):
            raise ToolcribError("The run stays paused. Its agent can go on in its own window.", code="cancelled")

    with if_slow(lambda: "Still working… Ctrl-C stops it.") as notice:
        return await turn(channel=Channel(progress, elicit if questions else None, warn=go_on_despite))


def _print(report: _Report, save_to: Path, as_json: bool) -> int:
    if as_json:
        print_json(report.outcome)
    else:
        outcome = save_files(report.outcome, report.blocks, absolute(save_to)) if report.is_whole else report.outcome
        print_outcome(outcome, report.waiting, report.plan, report.store)
    return report.exit_code
