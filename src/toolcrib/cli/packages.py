"""`add` and `remove`."""

import os
from collections import Counter
from pathlib import Path

import click

from toolcrib.catalog.names import assign_names, identifier
from toolcrib.cli.advice import command
from toolcrib.cli.index_options import index_option, read_patiently, root_option, set_option
from toolcrib.cli.install_plan import agree, run_to_the_end
from toolcrib.cli.options import config_option, yes_option
from toolcrib.cli.output import interactive, json_option, print_json, print_table, say, tell
from toolcrib.home import Home
from toolcrib.index import adding
from toolcrib.index.installs import data_folder
from toolcrib.index.plan import Plan
from toolcrib.index.scanning import Scan
from toolcrib.listing import SAFETY_CLASSES, Json
from toolcrib.text import counted, printable


@click.command("add")
@click.argument("selector")
@index_option
@click.option("--name", metavar="NAME", help="The connector's name. The entry's id by default.")
@set_option
@config_option
@root_option
@yes_option
@json_option
def add_command(
    selector: str,
    index: str | None,
    name: str | None,
    given: dict[str, str],
    config_file: Path | None,
    root: Path | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Install a server from an index, scan it and put it in the config.

    SELECTOR is an entry's id, package name, NAME@VERSION or install source, or the path or URL of a server.json.
    """
    home = Home.find()
    target = _config_file(config_file, home)
    entry = read_patiently(adding.find_entry(selector, index, root))
    plan = Plan.of(entry, home, given, name)
    adding.check_room(plan.connector, target, home)
    plan = agree(plan, {"Config": f"{target}, as connector {plan.connector}"}, yes=yes, as_json=as_json)
    found = run_to_the_end(adding.add(plan, target))
    tools = _tools(plan.connector, found) if found else []
    if as_json:
        print_json({**plan.preview(), "config": str(target), "tools": tools, "loginRequired": found is None})
        return
    if found:
        _print_classes(plan.connector, tools, found)
    else:
        say(f"Added {plan.connector}. It lists its tools only after a login.", bold=True)
    say("Next: " + command(f"{'describe' if found else 'login'} {plan.connector}"))


def _print_classes(connector: str, tools: list[Json], found: Scan) -> None:
    print_table(((tool["class"], tool["safety"], tool["path"]) for tool in tools), indent="  ")
    for problem in found.listing.problems:
        tell(printable(f"Left out {problem.name}: {problem.reason}."))
    tally = Counter(tool["safety"] for tool in tools)
    classes = ", ".join(f"{tally[safety]} {safety}" for safety in SAFETY_CLASSES)
    say(f"Added {connector} with {counted(len(tools), 'tool')}: {classes}.", bold=True)


@click.command("remove")
@click.argument("name")
@config_option
@yes_option
@json_option
def remove_command(name: str, config_file: Path | None, yes: bool, as_json: bool) -> None:
    """Remove a server that `add` installed: its connector, its folder and its stored secrets."""
    home = Home.find()
    installs = adding.find_installs(name, _config_file(config_file, home), home)
    connector = installs[0].connector
    releases = ", ".join(install.entry.release for install in installs)
    if interactive() and not yes:
        click.confirm(f"Remove {connector} ({releases})?", abort=True, err=True)
    for install in installs:
        adding.remove(install, home)
    data = data_folder(home, connector)
    if as_json:
        print_json({"removed": connector, "keptData": str(data) if data.exists() else None})
    else:
        say(f"Removed {connector} ({releases})." + (f" What it stored is kept in {data}." if data.exists() else ""))


def _tools(connector: str, found: Scan) -> list[Json]:
    namespace, names = identifier(connector, connector=True), assign_names(found.verdicts)
    return [
        {
            "path": f"{namespace}.{names[method]}",
            "method": method,
            "safety": verdict.safety,
            "class": SAFETY_CLASSES[verdict.safety],
            "note": verdict.note,
        }
        for method, verdict in found.verdicts.items()
    ]


def _config_file(given: Path | None, home: Home) -> Path:
    return Path(given or os.environ.get("TOOLCRIB_CONFIG") or home.config_file).expanduser().absolute()
