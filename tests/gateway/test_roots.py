"""A run keeps to the folders that it began in, whichever client or command takes it up."""

import asyncio
import contextlib
import json
import os
import sqlite3

import pytest
from mcp_types import ListRootsResult, Root

from tests.support import cli, cli_json, reference_server
from tests.support.config import write
from tests.support.gateway_client import connect, execute
from toolcrib.daemon import census

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:The roots capability is deprecated"),
]

UNDOABLE = 'await files.write_file(path="a.txt", content="new")'
GATED = 'await files.edit_file(path="b.txt", edits=[{"oldText": "old", "newText": "new"}])'
SHARED = pytest.param(["--shared"], marks=pytest.mark.skipif(os.name != "posix", reason="no daemon"), id="shared")


class Folders:
    """The real filesystem server, which is started on `own` and takes a client's roots in its place."""

    def __init__(self, parent):
        self.own, self.one, self.two = self.all = [parent / name for name in ("own", "one", "two")]
        self.config, self.roots = parent / "toolcrib.toml", []
        for folder in self.all:
            write(folder / "a.txt", "old")
            write(folder / "b.txt", "old")
        self.serve(self.own)

    def serve(self, folder):
        command, *args = reference_server("filesystem", folder)
        connector = f"command = {json.dumps(command)}\nargs = {json.dumps(args)}\n"
        rules = '[tools."files.edit_file"]\napproval = "always"\n[tools."files.write_file"]\napproval = "never"\n'
        write(self.config, f"[connectors.files]\n{connector}{rules}")

    def client(self, *args, roots=None, era="legacy"):
        async def answer(_context):
            return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in self.roots])

        self.roots = roots
        return connect(*args, "--config", self.config, era=era, list_roots_callback=None if roots is None else answer)

    async def move(self, client, folder):
        self.roots = [folder]
        await client.session.send_roots_list_changed()
        assert await allowed(client) == str(folder)

    @property
    def changed(self):
        files = [file for folder in self.all for file in sorted(folder.iterdir()) if file.read_text() != "old"]
        return [f"{file.parent.name}/{file.name}" for file in files]


@pytest.fixture
def folders(tmp_path):
    yield Folders(tmp_path)
    if os.name == "posix":
        census.stop()


async def allowed(client):
    return (await execute(client, "await files.list_allowed_directories()"))["result"].splitlines()[-1]


async def written_and_approved(client):
    written, paused = await execute(client, UNDOABLE), await execute(client, GATED)
    assert (written["status"], paused["status"]) == ("completed", "paused")
    await asyncio.to_thread(cli, "approve", paused["runId"])
    return written["runId"], paused["runId"]


async def undo(client, run_id):
    return (await execute(client, f"await codemode.undo({run_id!r})"))["result"]


@pytest.mark.parametrize(("mode", "era"), [([], "legacy"), (["--shared"], "modern")])
async def test_a_run_without_roots_goes_on_without_them_in_a_client_that_has_some(folders, mode, era):
    async with folders.client() as client:
        written, paused = await written_and_approved(client)
    async with folders.client(*mode, roots=[folders.one], era=era) as client:
        assert (await execute(client, resume=paused))["status"] == "completed"
        assert folders.changed == ["own/a.txt", "own/b.txt"]
        assert (await undo(client, written))["notUndone"] == []
        assert (folders.changed, await allowed(client)) == (["own/b.txt"], str(folders.one))


@pytest.mark.parametrize("mode", [[], SHARED])
async def test_a_window_that_opens_its_first_folder_keeps_its_earlier_runs(folders, mode):
    async with folders.client(*mode, roots=[]) as client:
        written, paused = await written_and_approved(client)
        await folders.move(client, folders.one)
        assert (await execute(client, resume=paused))["status"] == "completed"
        await asyncio.to_thread(cli, "undo", written)
    assert folders.changed == ["own/b.txt"]


@pytest.mark.parametrize("mode", [[], SHARED])
async def test_only_commands_reach_a_runs_roots_once_its_window_has_moved(folders, mode):
    async with folders.client(*mode, roots=[folders.one]) as client:
        written, paused = await written_and_approved(client)
        await folders.move(client, folders.two)
        refusal = (await execute(client, resume=paused))["error"]["message"]
        assert f"its roots changed. In a terminal, `toolcrib resume {paused}`" in refusal
        assert [each["code"] for each in (await undo(client, written))["notUndone"]] == ["connector_changed"]
        assert (await asyncio.to_thread(cli_json, "resume", paused))["status"] == "completed"
        assert folders.changed == ["one/a.txt", "one/b.txt"]
        await asyncio.to_thread(cli, "undo", written)
    assert folders.changed == ["one/b.txt"]


async def test_a_run_with_roots_is_refused_in_a_client_without_any(folders):
    async with folders.client(roots=[folders.one]) as client:
        _, paused = await written_and_approved(client)
    async with folders.client() as client:
        assert (await execute(client, resume=paused))["error"]["code"] == "connector_changed"
    assert folders.changed == ["one/a.txt"]


async def test_the_first_release_took_the_home_folder_for_the_open_project(folders, home, monkeypatch):
    folders.serve("${workspaceFolder}")
    monkeypatch.chdir(folders.own)
    async with folders.client() as client:
        written, paused = await written_and_approved(client)
    with contextlib.closing(sqlite3.connect(home / "toolcrib.db")) as database, database:
        database.execute("UPDATE runs SET payload = json_remove(payload, '$.engine') WHERE id = ?", [written])
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folders.own))
    assert "nothing says which project is open" in cli("resume", paused, status=1).stderr
    async with folders.client(roots=[folders.one]) as client:
        assert (await undo(client, written))["notUndone"] == []
    assert folders.changed == []
