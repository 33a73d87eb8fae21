"""`accept`."""

import click

from toolcrib.cli.asking import Terminal
from toolcrib.cli.options import yes_option
from toolcrib.cli.output import interactive, json_option, print_json, say, tell
from toolcrib.cli.places import front_with
from toolcrib.cli.session import gateway_options, list_live, run_with
from toolcrib.cli.showing import Write, write_diff
from toolcrib.errors import ConflictError, ToolcribError
from toolcrib.gateway import Front, Source, changes_of, link_named
from toolcrib.listing import Json
from toolcrib.text import counted, printable


@click.command("accept")
@click.argument("connector")
@click.argument("server", nargs=-1, metavar="[URL | -- COMMAND...]")
@yes_option
@gateway_options
@json_option
def accept_command(source: Source, connector: str, yes: bool, as_json: bool) -> None:
    """Show how a connector's definitions differ from the pinned ones, and pin them as they are now."""
    asks = interactive() and not yes

    async def accept(own: Front) -> list[Json]:
        async with front_with(own, connector) as front:
            return await review(front)

    async def review(front: Front) -> list[Json]:
        link = link_named(front.view, connector)
        await list_live([link])
        if link.error:
            raise link.error
        if asks and (changes := changes_of(link)):
            _write_changes(tell, changes)
            if not await Terminal().confirm(f"Accept {counted(len(changes), 'change')} to {link.name}?"):
                raise ToolcribError("Nothing was accepted. The changed tools stay held back.", code="cancelled")
            if changes_of(link) != changes:
                raise ConflictError(f"{link.name} changed again while you read. Run this again to review that.")
        return await front.accept(link)

    accepted = run_with(source, accept)
    if as_json:
        print_json({"connector": connector, "accepted": accepted})
    elif accepted:
        _write_changes(say, [] if asks else accepted)
        changes = counted(len(accepted), "change")
        say(f"Accepted {changes} to {printable(connector)}. Its rules apply in full again.", fg="green")
    else:
        say(f"The definitions of {printable(connector)} are as they were pinned. There is nothing to accept.")


def _write_changes(write: Write, changes: list[Json]) -> None:
    for change in changes:
        write(printable(change.get("method", "The server's instructions")), bold=True)
        write_diff(write, change["diff"], "  ")
