"""`index list`, `search`, `show`, `check` and `schema`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from toolcrib.cli.advice import command, note
from toolcrib.cli.index_options import index_option, read_patiently, root_option
from toolcrib.cli.index_publish import publish_entry
from toolcrib.cli.output import advise, json_option, print_json, print_table, say, tell
from toolcrib.index import index_schema, search_index, select_package
from toolcrib.index.entry import EXTRA_KEY, SERVER_NAME_KEY
from toolcrib.index.errors import OptionsError
from toolcrib.index.lookup import DEFAULT_LIMIT, MAX_LIMIT
from toolcrib.index.reader import read_index
from toolcrib.listing import Json
from toolcrib.text import counted, printable

_OPERATIONS_SHOWN = 4


def _whole_number(_: click.Context, option: click.Parameter, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise OptionsError(f"The {option.name} must be a whole number.") from None


_portable_option = click.option("--portable", is_flag=True, help="Only plain version 1: no PyPI or remote source.")

# So that a wrapper can give every command its --config. It only goes into the `add` commands that are printed.
_config_option = click.option("--config", hidden=True, expose_value=False, callback=note)


def _page_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        _config_option,
        json_option,
        root_option,
        click.option(
            "--limit", default=str(DEFAULT_LIMIT), metavar="N", callback=_whole_number, help=f"At most {MAX_LIMIT}."
        ),
        click.option("--offset", default="0", metavar="N", callback=_whole_number, help="Entries to skip."),
        index_option,
    ):
        function = option(function)
    return function


@click.group("index")
def index_command() -> None:
    """Search, check and publish package indexes. Reading one installs and runs nothing."""


@index_command.command("list")
@_page_options
def list_entries(as_json: bool, **options: Any) -> None:
    """List the active entries."""
    _print_page(read_patiently(search_index(**options)), options["index"], as_json)


@index_command.command("search")
@click.argument("text", nargs=-1, required=True)
@click.option("--ranked", is_flag=True, help="Put the best first, and name the operations that matched.")
@_page_options
def search_entries(text: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Find the entries that hold every word of TEXT."""
    page = read_patiently(search_index(" ".join(text), **options))
    _print_page(page, options["index"], as_json)
    if not (as_json or page["total"] or options["ranked"]):
        say("Try fewer words, or --ranked.")


@index_command.command("show")
@click.argument("selector")
@index_option
@root_option
@json_option
@_config_option
def show_entry(selector: str, index: str | None, root: Path | None, as_json: bool) -> None:
    """Show one entry, by its id, package name, NAME@VERSION or install source."""
    tool = read_patiently(select_package(selector, index=index, root=root))
    if as_json:
        print_json({"tool": tool})
    elif tool is None:
        advise(f"No entry is named {printable(selector)}. Look for it with `toolcrib index search`.")
    else:
        _warn(tool["indexSource"])
        _print_entry(tool, index)
        _print_details(tool)


@index_command.command("check")
@click.argument("file")
@_portable_option
@root_option
@json_option
@_config_option
def check_index(file: str, portable: bool, root: Path | None, as_json: bool) -> None:
    """Validate an index."""
    index = read_patiently(read_index(file, root, portable=portable))
    count = len(index.entries)
    _warn(index.source)
    if as_json:
        print_json({"valid": True, "packages": count})
    else:
        say(f"{printable(file)} is a valid index of {counted(count, 'package')}.")


@index_command.command("schema")
@_portable_option
@json_option
@_config_option
def print_schema(portable: bool, as_json: bool) -> None:
    """Print the JSON Schema of an index."""
    print_json(index_schema(portable=portable))


index_command.add_command(publish_entry)


def _print_page(page: Json, index: str | None, as_json: bool) -> None:
    if as_json:
        print_json(page)
        return
    _warn(page["source"])
    for tool in page["tools"]:
        _print_entry(tool, index)
        say()
    end, total = page["offset"] + len(page["tools"]), page["total"]
    if page["tools"]:
        say(f"{page['offset'] + 1}-{end} of {total}." + (f" For more: --offset {end}" if end < total else ""))
    else:
        say(f"Nothing at that offset: the total is {total}." if total else "No entry matches.")


def _warn(source: Json) -> None:
    if "warning" in source:
        tell(printable(source["warning"]))
    if left_out := source.get("leftOut"):
        tell(f"Left out {counted(left_out, 'server')} with no usable npm or PyPI package, and no remote.")


def _print_entry(tool: Json, index: str | None) -> None:
    state = ", installed" if tool["installed"] else ""
    heading = f"{tool['title']}  {tool['packageName']}@{tool['version']} ({tool['source']['kind']}{state})"
    say(printable(heading), bold=True)
    matched = tool.get("matchedOperations")
    names = matched or [operation["id"] for operation in tool["operations"]]
    sample = ", ".join(names[:_OPERATIONS_SHOWN]) + (", ..." if len(names) > _OPERATIONS_SHOWN else "")
    where = ["--index", tool["indexSource"]["location"]] if index else []
    lines = [
        tool["description"],
        *(
            [f"{counted(len(tool['operations']), 'operation')}{', matching' if matched else ''}: {sample}"]
            if names
            else []
        ),
        *(f"Limit: {text}" for text in tool["limitations"]),
        *([tool["installProblem"]] if "installProblem" in tool else []),
        command(shlex.join(["add", tool.get(SERVER_NAME_KEY) or tool["installSource"], *where])),
    ]
    for line in lines:
        say(f"  {printable(line)}")


def _print_details(tool: Json) -> None:
    extra = tool.get(EXTRA_KEY, {})
    if settings := extra.get("settings"):
        say("\nSettings:")
        print_table(((item["name"], _need(item), item.get("description", "")) for item in settings), indent="  ")
    if not tool["operations"]:
        say("\nIts operations are not known until it is added.")
        return
    say(f"\nOperations, from the {tool['metadataOrigin'].replace('-', ' ')}:")
    rows = []
    for operation in tool["operations"]:
        detail = extra.get("operations", {}).get(operation["id"], {})
        kind = detail.get("safety", operation["fidelity"])
        rows.append((detail.get("name", operation["id"]), kind, detail.get("description", "")))
    print_table(rows, indent="  ")


def _need(setting: Json) -> str:
    need = "required" if setting.get("required", True) else "optional"
    return f"default {setting['default']}" if "default" in setting else need
