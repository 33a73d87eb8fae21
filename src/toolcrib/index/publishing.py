"""Writing a scanned server's entry into an index file."""

import json
import re
from pathlib import Path

from toolcrib.errors import InputError
from toolcrib.home import write_atomically
from toolcrib.index.entry import EXTRA_KEY, Entry
from toolcrib.index.format import MAX_OPERATIONS, check_size, parse_json, validate_entry, validate_index
from toolcrib.index.installers import install
from toolcrib.index.plan import Plan
from toolcrib.index.reader import is_url, read_file
from toolcrib.index.scanning import Scan, scan, with_operations, with_program
from toolcrib.index.spelling import default_id
from toolcrib.listing import Json

_GIT_SOURCE = re.compile(r"git\+(?P<url>[^#]*)#(?P<commit>[^:]*)(::(?P<subdirectory>.*))?")


def parse_source(text: str) -> Json:
    if text in ("npm", "pypi"):
        return {"kind": text}
    if match := _GIT_SOURCE.fullmatch(text):
        return {"kind": "git", **{key: value for key, value in match.groupdict().items() if value is not None}}
    if is_url(text) and not text.startswith("git+"):
        return {"kind": "remote", "url": text}
    raise InputError("A source is npm, pypi, git+URL#COMMIT[::SUBDIRECTORY], or the URL of a remote server.")


def new_entry(release: str) -> Entry:
    name, _, version = release.rpartition("@")
    if not name:
        raise InputError(f"Give {release} its exact version, as in {release}@1.2.3.")
    tool = {"id": default_id(name), "operations": []}
    return Entry({"packageName": name, "packageVersion": version, "lifecycle": "active", "tool": tool})


def draft(release: str, file: Path) -> Entry:
    """The entry of `name@version` as the file has it. A new version starts from the package's last entry."""
    new = new_entry(release)
    earlier = [Entry(data) for data in _load(file)["packages"] if data["packageName"] == new.name]
    for entry in earlier:
        if entry.version == new.version:
            return entry
    if not earlier:
        return new
    last = earlier[-1]
    return Entry(
        {
            **last.data,
            "packageVersion": new.version,
            "lifecycle": "active",
            "source": {key: value for key, value in last.source.items() if key not in ("integrity", "commit")},
            EXTRA_KEY: {key: value for key, value in last.extra.items() if key != "integrity"},
        }
    )


def amend(entry: Entry, fields: Json, extra: Json, tool_id: str | None) -> Entry:
    """The entry with each of these that is not empty, checked."""
    if fields.get("source") == {"kind": entry.kind}:
        fields = {**fields, "source": entry.source}
    data = {**entry.data, **{key: value for key, value in fields.items() if value}}
    data[EXTRA_KEY] = {**entry.extra, **{key: value for key, value in extra.items() if value}}
    data["tool"] = {**data["tool"], "id": tool_id or entry.id}
    data.setdefault("description", f"The {data.get('title', entry.name)} MCP server.")
    amended = Entry(data)
    validate_entry(amended, "The new entry")
    return amended


async def survey(plan: Plan) -> tuple[Entry, Scan]:
    """Install the release as `add` would and scan it. The entry comes back with its integrity and its command."""
    plan.check_complete()
    plan.folder.mkdir(parents=True)
    program = await install(plan.entry, plan.folder)
    found = await scan(plan.config(plan.prepare(program.command if program else ()), plan.folder), plan.home)
    return with_program(plan.entry, program), found


def publish(file: Path, entry: Entry, found: Scan) -> tuple[Entry, bool]:
    """Write the entry, in its old place if it had one. Gives what was written, and whether it is new."""
    if (count := len(found.listing.tools)) > MAX_OPERATIONS:
        raise InputError(
            f"The server lists {count:,} tools, and an entry holds {MAX_OPERATIONS}. Start it with fewer toolsets."
        )
    entry = with_operations(entry, found)
    document = _load(file)
    packages = {Entry(data).release: data for data in document["packages"]}
    is_new = entry.release not in packages
    write_index(file, {**document, "packages": [*(packages | {entry.release: entry.data}).values()]})
    return entry, is_new


def write_index(file: Path, document: Json) -> None:
    validate_index(document, name=f"With this entry, {file}")
    data = (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
    check_size(len(data), f"With this entry, {file}")
    is_new = not file.exists()
    write_atomically(file, data)
    if is_new:
        file.chmod(0o644)


def _load(file: Path) -> Json:
    if not file.exists():
        return {"schemaVersion": 1, "packages": []}
    document: Json = parse_json(read_file(file), str(file))
    validate_index(document, name=str(file))
    return document
