"""`accept`."""

import click

from toolcrib.cli.asking import Terminal
from toolcrib.cli.options import yes_option
from toolcrib.cli.output import interactive, json_option, print_json, say, tell
from toolcrib.cli.places import hub_with
from toolcrib.cli.session import PERSON, gateway_options, list_live, run_with
from toolcrib.cli.showing import Write, write_diff
from toolcrib.errors import ConflictError, ToolcribError
from toolcrib.gateway.callers import Source
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.upstreams import scanning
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

    async def accept(own: Hub) -> list[Json]:
        async with hub_with(own, connector) as hub:
            return await review(hub)

    async def review(hub: Hub) -> list[Json]:
        link = scanning.link_named(hub.view(PERSON), connector)
        await list_live([link])
        if link.error:
            raise link.error
        if asks and (changes := scanning.changes_of(link)):
            _write_changes(tell, changes)
            if not await Terminal().confirm(f"Accept {counted(len(changes), 'change')} to {link.name}?"):
                raise ToolcribError("Nothing was accepted. The changed tools stay held back.", code="cancelled")
            if scanning.changes_of(link) != changes:
                raise ConflictError(f"{link.name} changed again while you read. Run this again to review that.")
        return await scanning.accept(hub, PERSON, link)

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
