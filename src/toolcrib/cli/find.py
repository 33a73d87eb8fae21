"""`search` and `describe`."""

import click

from toolcrib.catalog import DescribeOutput
from toolcrib.cli.advice import command
from toolcrib.cli.output import advise, json_option, print_json, say, tell
from toolcrib.cli.session import NO_CONNECTORS, gateway_options, run_with, settle
from toolcrib.cli.showing import SAFETY_COLOURS, wrapped
from toolcrib.gateway import Front, Source, link_named, spelled
from toolcrib.listing import LANGUAGES, SAFETY_CLASSES, Json, Safety
from toolcrib.text import printable

# Enough to load the model and cached vectors. Past it, the search is by words alone.
_VECTOR_SECONDS = 3


@click.command("search")
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--limit", type=click.IntRange(min=1), default=10, metavar="N", help="The most hits; 10 by default.")
@click.option("--connector", metavar="NAME", help="Only this connector's tools.")
@click.option("--safety", type=click.Choice(list(SAFETY_CLASSES)), help="Only tools of this class.")
@gateway_options
@json_option
def search_command(
    source: Source, words: tuple[str, ...], limit: int, connector: str | None, safety: Safety | None, as_json: bool
) -> None:
    """Find tools and snippets by what they do."""

    async def search(front: Front) -> Json:
        if connector is not None:
            link_named(front.view, connector)
        await settle(front)
        await front.warm(front.view, wait=_VECTOR_SECONDS)
        return await front.search_answer(" ".join(words), limit, connector=connector, safety=safety)

    answer = run_with(source, search)
    print_json(answer) if as_json else _say_hits(source, answer)


@click.command("describe")
@click.argument("targets", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--language",
    type=click.Choice(list(LANGUAGES), case_sensitive=False),
    metavar="python|typescript",
    help="The language of the declaration. The config's by default.",
)
@gateway_options
@json_option
def describe_command(source: Source, targets: tuple[str, ...], language: str | None, as_json: bool) -> None:
    """Show the typed declarations of tools, connectors or snippets, as a script gets them."""

    async def describe(front: Front) -> DescribeOutput:
        await settle(front)
        return await front.describe(targets if targets[1:] else targets[0], language or front.config.language)

    found = run_with(source, describe)
    if as_json:
        print_json(found.to_dict())
        return
    say(found.types.rstrip("\n"))
    if found.next and found.kind != "list":
        tell(
            f"For the rest: {spelled(source, 'describe', found.next, *(['--language', language] if language else []))}"
        )


def _say_hits(source: Source, answer: Json) -> None:
    hits = answer["results"]
    if hits and answer["weak"]:
        say("Nothing matches well. These are the nearest:\n")
    for hit in hits:
        kind = click.style(hit.get("safety") or hit["kind"], fg=SAFETY_COLOURS.get(hit.get("safety")))
        click.echo(f"{click.style(printable(hit['path']), bold=True)}  {kind}")
        if hit["description"].strip():
            say(wrapped(hit["description"], "  "))
        if "signature" in hit:
            say(wrapped(hit["signature"], "  "), dim=True)
    if hits:
        more = f"{len(hits):,} of {answer['total']:,} hits; --limit shows more. " if answer["truncated"] else ""
        tell(f"\n{more}Next: {spelled(source, 'describe', hits[0]['path'])}", dim=True)
    elif "message" in answer and "unavailable" not in answer:
        advise(NO_CONNECTORS)
    else:
        advise("No tool matches. Try other words, or `toolcrib tools` for them all.")
    if "hint" in answer and "installable" not in answer:
        tell(f"To look for a server that does it: {command('index search --ranked WORDS')}", dim=True)
    if packages := answer.get("installable"):
        say("\nNot installed, but may help:", bold=True)
        for package in packages:
            say(f"  {printable(package['command'])}\n{wrapped(package['description'], '    ')}")
