"""`toolcrib demo`: the whole story, on a bundled example server and in a scratch home."""

import asyncio
import contextlib
import itertools
import json

import click

from toolcrib.cli.compiling import compile_sandbox_or_warn
from toolcrib.cli.output import interactive, say
from toolcrib.demo.stage import Stage, open_stage
from toolcrib.demo.story import Line, leave_one_waiting, story

_VOICES = {
    "model": ("model", "cyan"),
    "gateway": ("toolcrib", None),
    "waiting": ("toolcrib", "yellow"),
    "person": ("person", "green"),
}


@click.command("demo")
@click.option("--console", is_flag=True, help="Then open the web console, with a call waiting for you.")
def demo_command(console: bool) -> None:
    """See the whole story on a bundled example server. It needs no network, and leaves your own state alone."""
    say("toolcrib demo", bold=True)
    say("A real MCP client, a gateway, and a ticket desk that gives no safety hints. The model's lines are scripted.")
    compile_sandbox_or_warn()
    if console:
        from toolcrib.cli.process import run_until_signalled

        run_until_signalled(_play(console=True))
    else:
        asyncio.run(_play(console=False))


async def _play(*, console: bool) -> None:
    steps = itertools.count(1)
    async with open_stage() as stage:
        async for line in story(stage):
            if line.voice == "heading":
                say(f"\n{next(steps)}. {line.text}", bold=True)
            else:
                _show(line)
        if console:
            await _open_console(stage)
            return
    say("\nNext: `toolcrib scan --config YOUR_CLIENTS_FILE` classes your own tools, and `toolcrib init` moves them in.")


def _show(line: Line) -> None:
    speaker, colour = _VOICES[line.voice]
    for name, text in itertools.zip_longest([speaker], line.text.splitlines(), fillvalue=""):
        say(f"   {name:<9} {text}", fg=colour)


async def _open_console(stage: Stage) -> None:
    from toolcrib.cli.console import print_link
    from toolcrib.gateway import Caller, Front, Source
    from toolcrib.serve.console import serve_console

    run_id = (await leave_one_waiting(stage))["runId"]
    say("\nOne more delete waits for you in the console. Ctrl-C ends the demo.", bold=True)
    async with Front.open(
        Source(stage.home.state_dir, stage.home.config_file), stage.home, Caller.local(operator=True), lasting=True
    ) as front:
        resuming = asyncio.create_task(_resume_when_decided(stage, run_id))
        try:
            await serve_console(front, port=0, open_browser=interactive(), on_ready=print_link)
        finally:
            resuming.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await resuming


async def _resume_when_decided(stage: Stage, run_id: str) -> None:
    while (outcome := await stage.execute(None, resume=run_id))["status"] == "paused":
        pass  # Each resume waits a while for the decision.
    ending = outcome["error"]["message"] if "error" in outcome else json.dumps(outcome["result"])
    _show(Line("gateway", f"{outcome['status']}: {ending}"))
