"""`call`, `run` and `resume`."""

import contextlib
import functools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import click

from toolcrib.cli.asking import Terminal, decide_in_place
from toolcrib.cli.inputs import json_arguments, language_option, pair_arguments, read_script
from toolcrib.cli.options import DURATION, force_option
from toolcrib.cli.outcomes import print_outcome
from toolcrib.cli.output import interactive, json_option, print_json, tell
from toolcrib.cli.questions import Questions
from toolcrib.cli.session import PERSON, gateway_options, if_slow, run_with, store_option
from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway.approvals import decisions as approvals
from toolcrib.gateway.callers import Channel, Source
from toolcrib.gateway.commands import store_source
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.origins import hub_of
from toolcrib.gateway.runs import runner as runs
from toolcrib.listing import Json
from toolcrib.text import printable, shorten

Turn = Callable[..., Awaitable[runs.Ending]]
"""Starts or resumes a run, given a `channel`."""

_EXIT_CODES = {"completed": 0, "error": 1, "paused": 3}
_SECONDS_BETWEEN_STEPS = 0.5

rollback_option = click.option("--rollback", is_flag=True, help="Undo the run's writes if it fails or is denied.")
full_option = click.option("--full", is_flag=True, help="Print all of a long result, not what a model would get.")


@dataclass(frozen=True, slots=True)
class _Report:
    outcome: Json
    exit_code: int
    waiting: list[Json]
    store: Source


@click.command("call")
@click.argument("path")
@click.argument("words", nargs=-1, metavar="[JSON | NAME=VALUE... | -]")
@click.option("--timeout", type=DURATION, help="How long the tool may stay silent, such as 90s.")
@gateway_options
@json_option
def call_command(source: Source, path: str, words: tuple[str, ...], timeout: float | None, as_json: bool) -> int:
    """Call one tool, through the gate.

    Its arguments are one JSON object, or - to read that from standard input, or NAME=VALUE pairs.
    """
    given = json_arguments(words)

    async def call(hub: Hub) -> _Report:
        hub.offers_elicitation = interactive()
        arguments = given if given is not None else pair_arguments(words, await _input_schema(hub, path))
        turn = functools.partial(runs.invoke, hub, PERSON, path, arguments, timeout_ms=timeout and timeout * 1000)
        return await _see_through(hub, turn)

    return _print(run_with(source, call), as_json)


@click.command("run")
@click.argument("file")
@language_option
@rollback_option
@full_option
@gateway_options
@json_option
def run_command(source: Source, file: str, language: str | None, rollback: bool, full: bool, as_json: bool) -> int:
    """Run a script as `execute` would. FILE may be - for standard input."""
    code, language = read_script(file, language)

    async def run(hub: Hub) -> _Report:
        turn = functools.partial(runs.execute, hub, PERSON, code, language=language, rollback=rollback)
        return await _see_through(hub, turn, full=full)

    return _print(run_with(source, run), as_json)


@click.command("resume")
@click.argument("run_id", metavar="RUN")
@click.option(
    "--wait", type=DURATION, is_flag=False, flag_value="1d", help="Wait for someone's decision, at most this long."
)
@force_option
@rollback_option
@full_option
@store_option
@json_option
def resume_command(
    source: Source, run_id: str, wait: float | None, force: bool, rollback: bool, full: bool, as_json: bool
) -> int:
    """Go on with a paused run. Calls that it has made are not made again."""

    async def resume(hub: Hub) -> _Report:
        async with hub_of(hub, run_id) as origin:
            turn = functools.partial(
                runs.resume, origin, PERSON, run_id, wait=wait or 0, force=force, rollback=rollback
            )
            return await _see_through(origin, turn, full=full, may_ask=not wait, store=store_source(hub))

    return _print(run_with(source, resume), as_json)


async def _input_schema(hub: Hub, path: str) -> Json:
    """Empty where the tool cannot be found, which the call itself then reports."""
    with contextlib.suppress(ToolcribError), if_slow(lambda: f"Looking for {path}…"):
        if not (parts := hub.view(PERSON).split(path)):
            await hub.fleet.settle()
        elif not parts[0].find(parts[1]):
            await parts[0].link.ready()
        return hub.view(PERSON).entry(path).tool.spec.input_schema
    return {}


async def _see_through(
    hub: Hub, turn: Turn, *, full: bool = False, may_ask: bool = True, store: Source | None = None
) -> _Report:
    """Take turns for as long as the person at the terminal decides on what the run waits for."""
    terminal = Terminal() if interactive() else None
    hub.offers_elicitation = terminal is not None
    ending = await _watched(turn, terminal)
    run_id = ending.whole["runId"]
    while ending.whole["status"] == "paused" and terminal and may_ask and await decide_in_place(hub, terminal, run_id):
        ending = await _watched(functools.partial(runs.resume, hub, PERSON, run_id), terminal)
    status = ending.whole["status"]
    return _Report(
        ending.whole if full else ending.outcome(hub),
        2 if isinstance(ending.failure, InputError) and not ending.is_script else _EXIT_CODES[status],
        await approvals.waiting_in(hub, PERSON, run_id) if status == "paused" else [],
        store or store_source(hub),
    )


async def _watched(turn: Turn, terminal: Terminal | None) -> runs.Ending:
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

    with if_slow(lambda: "Still working… Ctrl-C stops it.") as notice:
        return await turn(channel=Channel(progress, elicit if questions else None))


def _print(report: _Report, as_json: bool) -> int:
    if as_json:
        print_json(report.outcome)
    else:
        print_outcome(report.outcome, report.waiting, report.store)
    return report.exit_code
