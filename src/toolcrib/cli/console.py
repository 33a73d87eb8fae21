"""`console`: serve the web console, or get a link that logs in to one."""

import json
from urllib.parse import urlsplit

import click

from toolcrib.cli.output import json_option, say, tell
from toolcrib.cli.session import PERSON, gateway_options, run_until_signalled, run_with
from toolcrib.errors import InputError
from toolcrib.gateway import DEFAULT_PORT, Front, Source, loopback_url
from toolcrib.home import Home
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

    def on_ready(link: str) -> None:
        print_link(link, as_json)
        tell("The console is running. `toolcrib console --link` gives another link, and Ctrl-C stops it.")

    async def serve() -> None:
        async with Front.open(source, Home.find(), PERSON, lasting=True) as front:
            await serve_console(front, port=port, open_browser=not no_browser, on_ready=on_ready)

    run_until_signalled(serve())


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
