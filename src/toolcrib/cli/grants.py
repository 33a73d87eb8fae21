"""`allow`."""

import click

from toolcrib.cli.options import DURATION, storable
from toolcrib.cli.output import advise, json_option, print_json, say
from toolcrib.cli.places import front_with
from toolcrib.cli.session import gateway_options, run_with, settle
from toolcrib.cli.showing import local_time, write_field
from toolcrib.gateway import Front, Source, spelled
from toolcrib.listing import Json
from toolcrib.text import printable


@click.command("allow")
@click.argument("pattern", metavar="[PATH]", required=False)
@click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help="NAME=VALUE, NAME~GLOB, NAME<=NUMBER or NAME>=NUMBER, on an argument. May be repeated.",
)
@click.option("--uses", type=click.IntRange(1, 1_000_000_000), metavar="N", help="End it after this many calls.")
@click.option("--for", "seconds", type=DURATION, help="End it after this long, such as 8h.")
@click.option("--caller", type=storable, metavar="NAME", help="Only for this caller, as `log` names them.")
@click.option("--list", "listing", is_flag=True, help="Show the standing approvals.")
@click.option("--revoke", metavar="ID", help="End one by its id, or all that were given for a PATH.")
@gateway_options
@json_option
def allow_command(
    source: Source,
    pattern: str | None,
    where: tuple[str, ...],
    uses: int | None,
    seconds: float | None,
    caller: str | None,
    listing: bool,
    revoke: str | None,
    as_json: bool,
) -> None:
    """Let the tool at PATH, or those that a glob matches now, run without asking."""
    if sum((pattern is not None, listing, revoke is not None)) != 1:
        raise click.UsageError("Give one of a tool's PATH, --list and --revoke ID.")
    if pattern is None and (where or uses or seconds or caller):
        raise click.UsageError("--where, --uses, --for and --caller go with a tool's PATH.")
    if source.catalog:
        raise click.UsageError("The tools of a recorded catalog cannot be called. Use --config with the live server.")

    async def allow(own: Front) -> tuple[Json, Source]:
        path = str(pattern)
        async with front_with(own, path.partition(".")[0]) as front:
            await settle(front)
            grant = await front.allow(path, where=where, uses=uses, seconds=seconds, caller=caller)
        return grant, own.store_source()

    if listing:
        standing = run_with(source, lambda front: front.standing_approvals())
        print_json({"grants": standing}) if as_json else _say_standing(source, standing)
    elif revoke is not None:
        ended = run_with(source, lambda front: front.revoke(revoke))
        lines = (f"Revoked {each['id']}, for {printable(each['pattern'])}." for each in ended)
        print_json({"revoked": ended}) if as_json else say("\n".join(lines))
    else:
        grant, store = run_with(source, allow)
        print_json(grant) if as_json else _say_standing(store, [grant])


def _say_standing(source: Source, standing: list[Json]) -> None:
    for grant in standing:
        say(f"{printable(grant['pattern'])} runs without asking  {grant['id']}", bold=True)
        terms = {
            "Tools": grant["paths"] if grant["paths"] != [grant["pattern"]] else [],
            "Where": grant["where"],
            "Uses left": [grant["usesLeft"]],
            "Until": [local_time(grant["expires"]) if grant["expires"] else None if grant["runId"] else "revoked"],
            "Only in": [grant["runId"]],
            "Only from": [grant["directory"] and f"a client that works in {grant['directory']}"],
            "Only for": [grant["caller"]],
            "Given by": [grant["grantedBy"]],
        }
        for label, values in terms.items():
            if lines := [printable(str(value)) for value in values if value is not None]:
                write_field(say, label, "\n".join(lines))
        say()
    if standing:
        target = standing[0]["id"] if len(standing) == 1 else "ID"
        say(f"To end {'it' if len(standing) == 1 else 'one'}: {spelled(source, 'allow', '--revoke', target)}")
    else:
        advise("There is no standing approval. `toolcrib allow PATH` gives one.")
