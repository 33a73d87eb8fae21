"""The command table, and the one place where errors become output and exit codes."""

import contextlib
import errno
import importlib
import io
import sys

import click

from toolcrib import __version__
from toolcrib.cli import advice
from toolcrib.cli.startup import uncollected, with_roomy_stack
from toolcrib.errors import InputError, ToolcribError
from toolcrib.suggest import did_you_mean

# Section -> command -> (module, summary). The module defines `<command>_command`.
SECTIONS = {
    "Start": {
        "demo": ("demo", "See the whole story on a bundled example server."),
        "init": ("clients", "Import the servers of the MCP clients on this machine."),
        "connect": ("clients", "Put toolcrib in a client's config."),
        "serve": ("serve", "Run the gateway for an MCP client."),
        "console": ("console", "Open the web console."),
        "login": ("login", "Log in to a remote server with OAuth."),
        "daemon": ("daemon", "Show or stop the process that all windows share."),
        "doctor": ("doctor", "Check each connector and say what to do."),
    },
    "Find tools": {
        "scan": ("scan", "List connectors, safety classes and reasons."),
        "search": ("find", "Find tools by what they do."),
        "describe": ("find", "Show the typed declaration of a tool or connector."),
        "tools": ("tools", "List tools, with filters."),
        "docs": ("tools", "Write a Markdown reference or typed stubs."),
    },
    "Call tools": {
        "call": ("runs", "Call one tool."),
        "run": ("runs", "Run a script."),
        "resume": ("runs", "Go on with a paused run."),
        "snippet": ("snippets", "Save, list and remove named scripts."),
    },
    "Decide": {
        "approvals": ("decisions", "Show the calls that wait for a person."),
        "approve": ("decisions", "Approve a plan, a call, or a run's pending calls."),
        "deny": ("decisions", "Deny a plan, a call, or a run's pending calls."),
        "withdraw": ("decisions", "Take back a decision that has not been acted on."),
        "allow": ("grants", "Grant, list or revoke standing approvals."),
        "accept": ("pins", "Review and accept a connector's changed definitions."),
    },
    "Journal": {
        "log": ("journal", "Show, verify or prune the record of runs and calls."),
        "undo": ("undo", "Put back what a call or a run changed."),
        "settle": ("journal", "Record what became of a write whose reply was lost."),
        "store": ("store", "Back up or restore the SQLite store."),
    },
    "Packages": {
        "index": ("index", "Search, check and publish package indexes."),
        "add": ("packages", "Install a server from an index."),
        "remove": ("packages", "Remove a server that `add` installed."),
    },
    "Team": {
        "token": ("tokens", "Mint, list and revoke tokens for HTTP."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}. {did_you_mean(cmd_name, COMMANDS, '{!r}')}".strip())
        name = f"toolcrib.cli.{COMMANDS[cmd_name][0]}"
        with contextlib.nullcontext() if name in sys.modules else uncollected():
            module = importlib.import_module(name)
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), summary) for name, (_, summary) in section.items()])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="toolcrib")
def toolcrib() -> None:
    """One catalog of MCP servers, APIs and functions behind one safe `execute` tool."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.exit(with_roomy_stack(lambda: run_command(sys.argv[1:])))


def run_command(arguments: list[str]) -> int:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    as_json = "--json" in own
    advice.begin()
    try:
        status = toolcrib.main(arguments, prog_name="toolcrib", standalone_mode=False)
    except click.ClickException as error:
        if isinstance(error, click.NoSuchOption) and error.ctx and error.ctx.command is toolcrib:
            hint = "Options follow the command, as in `toolcrib scan --config FILE`."
            error = click.UsageError(f"{error.message} {hint}", error.ctx)
        elif type(error) is click.UsageError:
            error = click.UsageError(advice.completed(error.message), error.ctx)
        if as_json:
            return _fail(InputError(error.format_message(), code="invalid_usage"), as_json)
        error.show()
        return error.exit_code
    except click.Abort:
        return _fail(ToolcribError("Stopped before it was done.", code="cancelled"), as_json)
    except ToolcribError as error:
        return _fail(error, as_json)
    except Exception as error:
        from toolcrib.cli.process import variables

        if variables().get("TOOLCRIB_DEBUG"):
            raise
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return _fail(ToolcribError(f"{error.strerror}. Free some space and try again.", code="disk_full"), as_json)
        message = f"Unexpected {type(error).__name__}: {error}. Set TOOLCRIB_DEBUG=1 for a traceback to report."
        return _fail(ToolcribError(message, code="internal"), as_json)
    return status if isinstance(status, int) else 0


def _fail(error: ToolcribError, as_json: bool) -> int:
    from toolcrib.cli.output import print_json, tell

    error.message = advice.completed(error.message)
    if as_json:
        print_json({"error": error.to_dict()})
    else:
        tell(f"Error: {error.message}")
    return 2 if isinstance(error, InputError) else 1
