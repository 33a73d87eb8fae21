"""`toolcrib serve`: the gateway for MCP clients."""

import hashlib
import importlib
import logging
import re
from collections.abc import MutableMapping
from functools import partial
from typing import Literal, cast

import click

from toolcrib.cli.output import tell
from toolcrib.cli.process import run_until_signalled
from toolcrib.cli.session import gateway_options, open_front
from toolcrib.cli.startup import defer_package, models_deferred, uncollected
from toolcrib.daemon.invocation import current
from toolcrib.errors import ConfigError, ToolcribError
from toolcrib.gateway import Caller, Front, Source, View, spelled
from toolcrib.serve.banner import banner
from toolcrib.serve.logs import configure_logging, log_handler

log = logging.getLogger(__name__)

LogFormat = Literal["text", "json"]

_SERVING = "TOOLCRIB_SERVING"
"""Servers inherit it. It holds a digest of what each gateway above them serves."""


def _address(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(?:(\[[^\]]+\]|[^:/]*):)?([0-9]{1,5})", text)
    if not match or int(match[2]) > 65_535:
        raise click.BadParameter("Give HOST:PORT, such as 127.0.0.1:8765.")
    return match[1] or "127.0.0.1", int(match[2])


@click.command("serve")
@click.argument("server", nargs=-1, metavar="[URL | -- COMMAND...]")
@gateway_options
@click.option(
    "--surface",
    type=click.Choice(["code", "direct"]),
    default="code",
    help="One `execute` tool (the default), or every tool by name.",
)
@click.option("--shared", is_flag=True, help="Use the daemon that all windows share, and start it if need be.")
@click.option("--http", "address", metavar="HOST:PORT", callback=_address, help="Serve /mcp there, in place of stdio.")
@click.option("--no-auth", is_flag=True, help="With --http on loopback: ask for no token.")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", help="Of the log on standard error.")
def serve_command(
    source: Source, surface: str, shared: bool, address: tuple[str, int] | None, no_auth: bool, log_format: LogFormat
) -> None:
    """Run the gateway for an MCP client."""
    if no_auth and address is None:
        raise click.UsageError("--no-auth goes with --http. On stdio there are no tokens.")
    if shared and address:
        raise click.UsageError("Give only one of --shared and --http. Over HTTP, one gateway serves all clients.")
    if invocation := current.get():
        invocation.log = log_handler(log_format)
    else:
        configure_logging(log_format)
    try:
        run_until_signalled(_serve(source, surface, address, no_auth, log_format))
    except KeyboardInterrupt:
        pass
    except ToolcribError as error:
        if error.code != "cancelled":  # A signal is how a server is asked to stop.
            raise


async def _serve(
    source: Source, surface: str, address: tuple[str, int] | None, no_auth: bool, log_format: LogFormat
) -> None:
    async with open_front(source, Caller.local(operator=False), lasting=True) as front:
        _refuse_loop(front)
        if not current.get():  # The daemon has done it.
            import_door(whole_sdk=any(each.python for each in front.config.connectors))
        from toolcrib.serve.mcp import McpDoor

        door = McpDoor(front, surface, on_listed=partial(_show_banner, front, log_format))
        if invocation := current.get():
            invocation.window = front
            invocation.send(serving=True)
            await door.run_stdio(invocation.stream)
            return
        if address is None:
            await door.run_stdio()
            return
        from toolcrib.serve.http import serve_http

        def on_ready(url: str) -> None:
            mint = spelled(front.store_source(), "token", "mint", "--role", "agent")
            access = "" if no_auth else f" A client needs a token: `{mint}`."
            _announce(f"Serving MCP at {url}/mcp and the console at {url}/.{access}", log_format)

        await serve_http(front, door, *address, no_auth=no_auth, on_ready=on_ready)


def import_door(*, whole_sdk: bool = False) -> None:
    """The SDK's client and server framework take 13 MB, and only a user's own Python tools could want them."""
    if not whole_sdk:
        defer_package("mcp")
        defer_package("mcp.server")
    with uncollected(), models_deferred():
        importlib.import_module("toolcrib.serve.mcp")


def _refuse_loop(front: Front) -> None:
    """An entry that plainly launches toolcrib is skipped on loading. This catches one that does it through a script."""
    served = front.source.catalog or front.source.target or (front.config.path and front.config.path.resolve())
    digest = hashlib.sha256(ascii(served).encode()).hexdigest()[:16]
    variables = cast(MutableMapping[str, str], front.source.variables)
    above = variables.get(_SERVING, "").split() if "TOOLCRIB_PARENT" in variables else []
    if digest in above:
        raise ConfigError(
            "This gateway was launched by another with the same config, and would launch itself for ever. "
            "Remove the entry that starts toolcrib from that config."
        )
    variables[_SERVING] = " ".join([*above, digest])


def _show_banner(front: Front, log_format: LogFormat, view: View) -> None:
    _announce("\n".join(banner(front, view)), log_format)


def _announce(text: str, log_format: LogFormat) -> None:
    if log_format == "json":
        log.info("%s", text)
    else:
        tell(text)
