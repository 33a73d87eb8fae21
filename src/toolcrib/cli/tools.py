"""`tools` and `docs`."""

from pathlib import Path
from typing import Any

import click

from toolcrib.catalog import Catalog, Service, declarations
from toolcrib.catalog.discovery import Discovery, discover_tools
from toolcrib.catalog.reference import markdown_reference
from toolcrib.cli.output import json_option, print_json, print_table, say, tell
from toolcrib.cli.session import gateway_options, run_with, settle
from toolcrib.errors import InputError
from toolcrib.gateway import Front, Source
from toolcrib.home import write_atomically
from toolcrib.listing import SAFETY_CLASSES
from toolcrib.text import counted, printable, shorten

_SUFFIXES = {"python": ".pyi", "typescript": ".d.ts"}


@click.command()
@gateway_options
@click.option("--plugin", "--plugin-id", "plugin_id", metavar="NAME", help="Only this plugin's connectors.")
@click.option("--category", metavar="NAME", help="Only tools in this category.")
@click.option(
    "--name-contains",
    "--function-name-contains",
    "function_name_contains",
    metavar="TEXT",
    help="Only tools with this in their name.",
)
@click.option("--builtin-only", is_flag=True, help="Only built-in connectors.")
@click.option("--requires-identity", metavar="NAME", help="Only tools that list this identity.")
@click.option("--safety", type=click.Choice(list(SAFETY_CLASSES)), help="Only tools of this class.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="The most tools on a page.")
@click.option("--cursor", metavar="CURSOR", help="Go on from the page before.")
@json_option
def tools_command(source: Source, as_json: bool, **filters: Any) -> None:
    """List tools, with filters."""
    catalog = _catalog(source)
    found = discover_tools(catalog, **filters)
    if as_json:
        print_json(found)
    else:
        _print_tools(catalog, found)


@click.command()
@gateway_options
@click.option(
    "--format",
    "kind",
    type=click.Choice(["markdown", *_SUFFIXES]),
    default="markdown",
    show_default=True,
    help="A reference, or typed stubs in a language.",
)
@click.option("--connector", "names", multiple=True, metavar="NAME", help="Only this connector. May be repeated.")
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="The file to write; for stubs, a folder that gets a file for each connector.",
)
@json_option
def docs_command(source: Source, kind: str, names: tuple[str, ...], output: Path | None, as_json: bool) -> None:
    """Write a Markdown reference of the catalog, or typed stubs."""
    services = _chosen(_catalog(source), names)
    if kind == "markdown":
        files = {"tools.md": markdown_reference(Catalog(services))}
    else:
        files = {service.namespace + _SUFFIXES[kind]: declarations(service, kind) for service in services}
    if output is not None:
        written = _write(files, output, one_file=kind == "markdown" or output.suffix in (".py", ".pyi", ".ts"))
        print_json({"written": written}) if as_json else tell("\n".join(f"Wrote {path}" for path in written))
    elif as_json:
        print_json({"files": files})
    else:
        say(_only(files).rstrip("\n"))


def _catalog(source: Source) -> Catalog:
    async def read(front: Front) -> Catalog:
        await settle(front)
        return front.view.catalog

    return run_with(source, read)


def _print_tools(catalog: Catalog, found: Discovery) -> None:
    tools = {(tool.connector, tool.method): tool for tool in catalog.tools}
    for service in found["services"]:
        category = f" ({service['category']})" if "category" in service else ""
        say(printable(service["displayName"] + category), bold=True)
        rows = []
        for function in service["functions"]:
            tool = tools[service["serviceName"], function["name"]]
            needs = function.get("identityRequirements", [])
            unmet = ", ".join(each["identityType"] for each in needs if each["required"] and not each.get("met"))
            summary = shorten(tool.description.strip().partition("\n")[0], 70)
            rows.append((tool.path, tool.safety, f"[needs {unmet}] {summary}" if unmet else summary))
        print_table(rows, indent="  ")
    totals = found["summary"]
    say(f"{counted(totals['totalFunctions'], 'tool')} in {counted(totals['totalServices'], 'connector')}.")
    if "nextCursor" in found:
        tell(f"For the next page, add --cursor {found['nextCursor']}")


def _chosen(catalog: Catalog, names: tuple[str, ...]) -> list[Service]:
    chosen = {}
    for name in names:
        service = catalog.service(name)
        if service is None:
            known = ", ".join(each.name for each in catalog.services) or "none"
            raise InputError(f"There is no connector {name!r}. The catalog has: {known}.", code="not_found")
        chosen[service.name] = service
    return list(chosen.values() if names else catalog.services)


def _only(files: dict[str, str]) -> str:
    if len(files) > 1:
        raise InputError("Each connector's stubs are a file of their own. Give --output FOLDER, or one --connector.")
    return "".join(files.values())


def _write(files: dict[str, str], output: Path, *, one_file: bool) -> list[str]:
    in_folder = output.is_dir() or not one_file
    targets = {output / name: text for name, text in files.items()} if in_folder else {output: _only(files)}
    for path, text in targets.items():
        write_atomically(path, text.encode(errors="backslashreplace"))
    return [str(path) for path in targets]
