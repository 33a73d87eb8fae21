"""Rebuild the bundled index by installing and scanning each server of bundled_servers.toml.

    python scripts/build_index.py [--keep FOLDER] [ID ...]

Linux only: each server is started in a network namespace with no network, with dummy settings.
"""

import argparse
import asyncio
import json
import shutil
import tempfile
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

from toolcrib.config import add_connector
from toolcrib.home import Home
from toolcrib.index.entry import Entry
from toolcrib.index.format import DATA
from toolcrib.index.installers import install
from toolcrib.index.installers.base import Program, run
from toolcrib.index.launch import known_values
from toolcrib.index.plan import Plan
from toolcrib.index.publishing import amend, new_entry, write_index
from toolcrib.index.reader import bundled_index
from toolcrib.index.scanning import scan, with_operations, with_program

SERVERS = Path(__file__).with_name("bundled_servers.toml")
NO_NETWORK = ("unshare", "--map-root-user", "--net")
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "FASTMCP_CHECK_FOR_UPDATES": "off"}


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


async def installed(entry, folder):
    note = folder / "program.json"
    if not note.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        note.write_text(json.dumps(asdict(await install(entry, folder))))
    return Program(**json.loads(note.read_text()))


async def scanned(entry, dummy, work):
    folder = work / f"{entry.id}-{entry.version}"
    plan = Plan(entry, entry.id, Home.at(work), folder, known_values(entry, dummy, {}))
    plan = replace(plan, values={**plan.values, **{setting.name: "dummy-value" for setting in plan.missing}})
    program = await installed(entry, plan.folder)
    table = plan.prepare([*NO_NETWORK, *program.command])
    table["env"] = {**table.get("env", {}), **NO_TELEMETRY, "HOME": str(plan.home.state("home"))}
    found = await scan(plan.config(table, work), plan.home)
    add_connector(work / "toolcrib.toml", entry.id, table)
    # The servers' descriptions of their tools are their authors' words, so they stay out of our package.
    return with_operations(with_program(entry, program), found, descriptions=False)


async def build(ids, work):
    await run(*NO_NETWORK, "true", cwd=work, doing="make a network namespace")
    (work / "toolcrib.toml").unlink(missing_ok=True)
    servers = tomllib.loads(SERVERS.read_text(encoding="utf-8"))
    entries: dict[str, Entry] = {entry.id: entry for entry in bundled_index().entries}
    for tool_id in ids or servers:
        server = servers[tool_id]
        dummy = {name: value.format(work=work) for name, value in server.get("dummy", {}).items()}
        entry = entries[tool_id] = await scanned(draft(tool_id, server, entries.get(tool_id)), dummy, work)
        print(f"{entry.release}: {len(entry.operations)} operations", flush=True)
    packages = [entries[tool_id].data for tool_id in servers if tool_id in entries]
    write_index(DATA / "bundled.json", {"schemaVersion": 1, "packages": packages})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ids", nargs="*", metavar="ID", help="scan only these, and keep the other entries as they are")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep and reuse the installs, with a toolcrib.toml")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        asyncio.run(build(options.ids, work))


if __name__ == "__main__":
    main()
