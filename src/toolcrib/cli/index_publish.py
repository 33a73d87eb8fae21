"""`index publish`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from toolcrib.cli.index_options import assignments, set_option
from toolcrib.cli.options import config_option, yes_option
from toolcrib.cli.output import json_option, print_json, say
from toolcrib.errors import InputError, NotFoundError
from toolcrib.home import Home
from toolcrib.index.entry import Entry
from toolcrib.index.reader import is_url
from toolcrib.listing import Json
from toolcrib.text import counted

if TYPE_CHECKING:
    from toolcrib.index.scanning import Scan


@click.command("publish")
@click.argument("release", metavar="NAME@VERSION")
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--index", "file", required=True, metavar="FILE", help="The index to write. Made if need be.")
@click.option("--source", help="npm (the default), pypi, git+URL#COMMIT[::SUBDIRECTORY] or a remote server's URL.")
@click.option("--id", "tool_id", metavar="ID", help="The short name that `add` takes.")
@click.option("--title")
@click.option("--description")
@click.option("--keyword", "keywords", multiple=True)
@click.option("--program", metavar="NAME", help="Which of the package's commands starts the server.")
@click.option("--arg", "args", multiple=True, help="An argument to start it with. {NAME} stands for a setting.")
@click.option("--header", "headers", multiple=True, metavar="NAME=VALUE", callback=assignments, help="For a remote.")
@click.option("--setting", "settings", multiple=True, metavar="NAME", help="A setting that `add` must ask for.")
@click.option("--secret", "secrets", multiple=True, metavar="NAME", help="A secret that `add` must ask for.")
@set_option
@click.option("--connector", metavar="NAME", help="Scan this connector of your config, and install nothing.")
@config_option
@yes_option
@json_option
def publish_entry(release: str, file: str, as_json: bool, **options: Any) -> None:
    """Scan a server, and write or update its entry in an index file.

    The release is installed in a temporary folder, which pins its integrity. To scan a server that is already at
    hand, give its COMMAND or --connector. A new version keeps what the package's last entry said.
    """
    from toolcrib.index import publishing

    if is_url(file):
        raise InputError("An index is published to a file. Write one, and upload it with your own tools.")
    path = Path(file).expanduser()
    source = options["source"] and publishing.parse_source(options["source"])
    fields = {"source": source, "keywords": list(options["keywords"])}
    fields |= {key: options[key] for key in ("title", "description")}
    settings = [{"name": name} for name in options["settings"]]
    settings += [{"name": name, "secret": True} for name in options["secrets"]]
    extra = {"args": list(options["args"]), "settings": settings}
    extra |= {key: options[key] for key in ("program", "headers")}
    entry = publishing.amend(publishing.draft(release, path), fields, extra, options["tool_id"])
    entry, is_new = publishing.publish(path, *_scan_for(entry, options, as_json))
    if as_json:
        print_json({"entry": entry.data, "created": is_new})
    else:
        operations = counted(len(entry.operations), "operation")
        say(f"{'Added' if is_new else 'Updated'} {entry.release} in {path}, with {operations}.")


def _scan_for(entry: Entry, options: Json, as_json: bool) -> tuple[Entry, "Scan"]:
    from toolcrib.cli.install_plan import agree, run_to_the_end
    from toolcrib.config import adhoc_config, load_config
    from toolcrib.index.plan import Plan
    from toolcrib.index.publishing import survey
    from toolcrib.index.scanning import scan

    home = Home.find()
    if options["command"]:
        return entry, run_to_the_end(scan(adhoc_config(options["command"], home).connectors[0], home))
    if name := options["connector"]:
        for connector in load_config(options["config_file"], home).connectors:
            if connector.name == name:
                return entry, run_to_the_end(scan(connector, home))
        raise NotFoundError(f"The config has no connector {name}. `toolcrib scan` lists them.")
    with TemporaryDirectory(prefix="toolcrib-", ignore_cleanup_errors=True) as scratch:
        plan = Plan.of(entry, Home.at(scratch), options["given"])
        return run_to_the_end(survey(agree(plan, {}, yes=options["yes"], as_json=as_json)))
