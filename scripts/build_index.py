"""Bring the bundled index up to date with bundled_servers.toml, by installing and scanning each changed server.

    python scripts/build_index.py [--keep FOLDER] [ID ...]

The index is written after each server, so an interrupted run goes on where it stopped.
Linux only: each server is started in a network namespace with no network, with dummy settings and an empty HOME.
"""

import argparse
import asyncio
import json
import shutil
import sys
import tempfile
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

from toolcrib.config import add_connector
from toolcrib.errors import ToolcribError
from toolcrib.home import Home
from toolcrib.index.entry import EXTRA_KEY, Entry
from toolcrib.index.format import DATA, validate_index
from toolcrib.index.installers import install
from toolcrib.index.installers.base import Program, run
from toolcrib.index.launch import known_values
from toolcrib.index.plan import Plan
from toolcrib.index.publishing import amend, new_entry
from toolcrib.index.reader import bundled_index
from toolcrib.index.scanning import scan, with_operations, with_program

SERVERS = Path(__file__).with_name("bundled_servers.toml")
NO_NETWORK = ("unshare", "--map-root-user", "--net")
STAY_LOCAL = {
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "AWS_EC2_METADATA_DISABLED": "true",
    "METADATA_SERVER_DETECTION": "none",
    "NO_GCE_CHECK": "true",
}


def draft(tool_id, server, earlier):
    kind = "npm" if "npm" in server else "pypi"
    fields = {"source": {"kind": kind}, **{key: server[key] for key in ("title", "description", "keywords")}}
    extra = {key: server.get(key) for key in ("program", "args", "env", "settings")}
    entry = amend(new_entry(server[kind]), fields, extra, tool_id)
    if "limitations" in server:
        entry.data["tool"]["compatibility"] = [{"limitations": server["limitations"]}]
    if earlier and earlier.is_release_of(entry):
        # A release that was pinned before must still be the same bytes.
        entry.data["source"] = earlier.source
    return entry


def starts_alike(entry, earlier):
    """Whether the earlier scan still holds. Only the release and its command line decide what a server lists."""
    program = entry.extra.get("program", earlier.extra["program"])
    same = all(entry.extra.get(key) == earlier.extra.get(key) for key in ("args", "env"))
    return earlier.is_release_of(entry) and same and program == earlier.extra["program"]


def with_scan_of(entry, earlier):
    scanned = {key: earlier.extra[key] for key in ("program", "operations")}
    tool = {**entry.data["tool"], "operations": earlier.operations}
    return Entry({**entry.data, "tool": tool, EXTRA_KEY: {**entry.extra, **scanned}})


async def installed(entry, folder):
    note = folder / "program.json"
    if not note.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        note.write_text(json.dumps(asdict(await install(entry, folder))))
    return Program(**json.loads(note.read_text()))


async def scanned(entry, server, work):
    folder = work / f"{entry.id}-{entry.version}"
    for name, text in server.get("dummy_files", {}).items():
        (work / name).write_text(text, encoding="utf-8")
    dummy = {name: value.format(work=work) for name, value in server.get("dummy", {}).items()}
    plan = Plan(entry, entry.id, Home.at(work), folder, known_values(entry, dummy, {}))
    plan = replace(plan, values={**plan.values, **{setting.name: "dummy-value" for setting in plan.missing}})
    program = await installed(entry, plan.folder)
    table = plan.prepare([*NO_NETWORK, *program.command])
    table["env"] = {**table.get("env", {}), **STAY_LOCAL, "HOME": str(plan.home.state("home"))}
    found = await scan(plan.config(table, work), plan.home)
    add_connector(work / "toolcrib.toml", entry.id, table)
    # The servers' descriptions of their tools are their authors' words, so they stay out of our package.
    return with_operations(with_program(entry, program), found, descriptions=False)


def write(entries):
    """One entry to a line: half the size of indented JSON, and a diff still shows which server changed."""
    packages = [entry.data for entry in entries]
    validate_index({"schemaVersion": 1, "packages": packages})
    lines = ",\n".join(json.dumps(data, ensure_ascii=False, separators=(",", ":")) for data in packages)
    (DATA / "bundled.json").write_text(f'{{"schemaVersion":1,"packages":[\n{lines}\n]}}\n', encoding="utf-8")


async def build(ids, keep):
    """Gives the ids of the servers that could not be listed."""
    await run(*NO_NETWORK, "true", cwd=Path.cwd(), doing="make a network namespace")
    servers = tomllib.loads(SERVERS.read_text(encoding="utf-8"))
    entries = {entry.id: entry for entry in bundled_index().entries}
    failed = []
    for tool_id in ids or servers:
        earlier = entries.get(tool_id)
        entry = draft(tool_id, servers[tool_id], earlier)
        if not ids and earlier and starts_alike(entry, earlier):
            entries[tool_id] = with_scan_of(entry, earlier)
        else:
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    entries[tool_id] = await scanned(entry, servers[tool_id], keep or Path(scratch).resolve())
                print(f"{entry.release}: {len(entries[tool_id].operations)} operations", flush=True)
            except ToolcribError as error:
                print(f"{entry.release}: {error.message}", file=sys.stderr, flush=True)
                failed.append(tool_id)
        write(entries[name] for name in servers if name in entries)
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ids", nargs="*", metavar="ID", help="scan these, changed or not, and no others")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep and reuse the installs, with a toolcrib.toml")
    options = parser.parse_args()
    keep = options.keep and options.keep.resolve()
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        (keep / "toolcrib.toml").unlink(missing_ok=True)
    if failed := asyncio.run(build(options.ids, keep)):
        sys.exit(f"Not listed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
