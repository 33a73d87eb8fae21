"""`snippet save`, `list`, `show` and `remove`."""

from dataclasses import asdict

import click

from toolcrib.catalog.model import Snippet
from toolcrib.cli.inputs import language_option, read_script
from toolcrib.cli.options import storable
from toolcrib.cli.output import advise, json_option, print_json, print_table, say, tell
from toolcrib.cli.session import gateway_options, run_with, settle, store_option
from toolcrib.cli.showing import wrapped
from toolcrib.display.values import exact
from toolcrib.errors import NotFoundError
from toolcrib.gateway import Front, Source


@click.group("snippet")
def snippet_command() -> None:
    """Save, list and remove named scripts. Search finds them, and `codemode.run` runs them under the same gate."""


@snippet_command.command("save")
@click.argument("name")
@click.argument("file")
@click.option(
    "--description", "-d", type=storable, required=True, metavar="TEXT", help="What it does and which input it takes."
)
@language_option
@gateway_options
@json_option
def save(source: Source, name: str, file: str, description: str, language: str | None, as_json: bool) -> None:
    """Check the script in FILE (- for standard input) and save it as NAME, in place of any of that name."""
    code, chosen = read_script(file, language)

    async def keep(front: Front) -> Snippet:
        await settle(front)
        snippet = Snippet(name, description, code, chosen or front.config.language)
        await front.save_snippet(snippet)
        return snippet

    snippet = run_with(source, keep)
    if as_json:
        print_json(asdict(snippet))
    else:
        say(f"Saved {name}. A script runs it with: await codemode.run({exact(name)}, input)")


@snippet_command.command("list")
@store_option
@json_option
def list_saved(source: Source, as_json: bool) -> None:
    """List the saved snippets."""
    snippets = _saved(source).values()
    if as_json:
        print_json({"snippets": [asdict(snippet) for snippet in snippets]})
    elif snippets:
        print_table((each.name, each.language, " ".join(each.description.split())) for each in snippets)
    else:
        advise("There is no snippet. `toolcrib snippet save NAME FILE --description TEXT` saves one.")


@snippet_command.command("show")
@click.argument("name")
@store_option
@json_option
def show(source: Source, name: str, as_json: bool) -> None:
    """Print a snippet's code."""
    if (snippet := _saved(source).get(name)) is None:
        raise NotFoundError(f"There is no snippet {name!r}. `toolcrib snippet list` shows them.")
    if as_json:
        print_json(asdict(snippet))
    else:
        tell(wrapped(f"{snippet.name} ({snippet.language}): {snippet.description}", ""), dim=True)
        say(snippet.code.replace("\r\n", "\n").rstrip("\n"))


@snippet_command.command("remove")
@click.argument("name")
@store_option
@json_option
def remove(source: Source, name: str, as_json: bool) -> None:
    """Remove a snippet."""
    run_with(source, lambda front: front.remove_snippet(name))
    print_json({"removed": name}) if as_json else say(f"Removed {name}.")


def _saved(source: Source) -> dict[str, Snippet]:
    async def read(front: Front) -> dict[str, Snippet]:
        return front.view.snippets

    return run_with(source, read)
