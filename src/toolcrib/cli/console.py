"""`console`: serve the web console, or get a link that logs in to one."""

import asyncio
import json
from urllib.parse import urlsplit

import click

from toolcrib.cli.output import json_option, say, tell
from toolcrib.cli.process import run_until_signalled
from toolcrib.cli.session import gateway_options, open_front, run_with
from toolcrib.daemon.invocation import Invocation, current
from toolcrib.errors import InputError
from toolcrib.gateway import DEFAULT_PORT, Front, Source, loopback_url, spelled
from toolcrib.serve.console import login_link, serve_console
from toolcrib.serve.console.sessions import LINK_SECONDS


@click.command("console")
@gateway_options
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    help=f"On 127.0.0.1. By default {DEFAULT_PORT}, or a free one if that is taken.",
)
@click.option("--no-browser", is_flag=True, help="Only print the login link.")
@click.option("--link", "only_link", is_flag=True, help="Print a new login link for a console that is running.")
@click.option("--url", metavar="URL", help="With --link: where that console is, if it cannot be found.")
@json_option
def console_command(
    source: Source, port: int | None, no_browser: bool, only_link: bool, url: str | None, as_json: bool
) -> None:
    """Browse tools, approve calls and undo runs in a browser."""
    if url and not only_link:
        raise click.UsageError("--url goes with --link.")
    if only_link:
        given = _checked(url) if url else loopback_url(port) if port else None
        print_link(run_with(source, lambda front: _link_to_running(front, given)), as_json)
        return
    again = spelled(Source(source.directory, source.config), "console", "--link")
    if invocation := current.get():
        printed, opened = run_until_signalled(_links_to_daemons(invocation, source, port))
        print_link(printed, as_json)
        tell(f"The daemon serves the console until it stops. `{again}` gives another link.")
        if not no_browser:
            invocation.send(open=opened)
        return

    def on_ready(link: str) -> None:
        print_link(link, as_json)
        tell(f"The console is running. `{again}` gives another link, and Ctrl-C stops it.")

    async def serve() -> None:
        async with open_front(source, lasting=True) as front:
            await serve_console(front, port=port, open_browser=not no_browser, on_ready=on_ready)

    run_until_signalled(serve())


async def _links_to_daemons(invocation: Invocation, source: Source, port: int | None) -> list[str]:
    """One to print and one to open. The console is started if need be, and outlasts this command."""
    consoles, key = invocation.host.consoles, (source.config, source.catalog, source.profile, port)
    opening = open_front(source, lasting=True)

    async def serve(ready: asyncio.Future[Front]) -> None:
        current.set(None)
        try:
            async with opening as front:
                await serve_console(
                    front, port=port, open_browser=False, on_ready=lambda _: ready.set_result(front), signals=False
                )
        except BaseException as error:
            if not ready.done():
                ready.set_exception(error)
            raise
        finally:
            del consoles[key]

    if key not in consoles:
        consoles[key] = asyncio.Future()
        invocation.host.tasks.start(serve(consoles[key]))
    front = await asyncio.shield(consoles[key])
    return [await login_link(front, str(front.console_url)) for _ in range(2)]


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.scheme}://{parts.netloc}"
    except ValueError:
        pass
    raise InputError(f"--url must be like https://gateway.example.com, not {url!r}.")


async def _link_to_running(front: Front, url: str | None) -> str:
    if not (url := url or front.config.team.public_url or front.running_console()):
        raise InputError(
            "No console is running on this store. Start one with `toolcrib console`, or give the --config or the --url "
            "of the one that you mean."
        )
    return await login_link(front, url)


def print_link(link: str, as_json: bool = False) -> None:
    """JSON is on one line, so that a program can read it while the console goes on running."""
    if as_json:
        say(json.dumps({"url": link, "expiresIn": LINK_SECONDS}))
    else:
        say(f"Log in with this link. It works once, within {LINK_SECONDS // 60} minutes:\n\n  {link}\n")
