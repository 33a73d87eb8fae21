import asyncio
import os
import unicodedata

import pytest

from tests.support import cli, real_servers
from tests.support.local import approved, call, file_server, fill, gateway_over, question, tree, undone
from toolcrib.environment import Root
from toolcrib.gateway.local.disk import MAX_BYTES

pytestmark = pytest.mark.anyio

SAVES = {"tools": {"mine.save*": {"undo": {"files": ["path"]}}}}


@pytest.fixture
def work(tmp_path):
    files = {"notes.md": "one\r\ntwo\r\n", "logo.bin": bytes(range(256)), "old/a.txt": "a", "old/deep/b.txt": b"\xe9"}
    folder = fill(tmp_path / "work", files)
    (folder / "logo.bin").chmod(0o640)
    (folder / "old" / "link").symlink_to("a.txt")
    return folder


@pytest.fixture
async def gateway(tmp_path, work):
    async with gateway_over(tmp_path / "toolcrib.toml", {"files": real_servers.filesystem(work)}) as opened:
        yield opened


async def test_writes_run_unasked_and_are_undone_to_the_byte_and_mode(gateway, work):
    accent = unicodedata.normalize("NFD", "café.txt")
    before = tree(fill(work, {accent: "kept"}))
    outcome = await gateway.execute("""
import asyncio
await asyncio.gather(*[files.create_directory(path=f"pkg/sub/{n}") for n in range(3)])
await asyncio.gather(*[files.write_file(path="pkg/__init__.py", content=str(n)) for n in range(4)])
await files.create_directory(path="old")
await files.write_file(path="logo.bin", content=".bashrc")
await files.write_file(path="café.txt", content="")
await files.edit_file(path="notes.md", edits=[{"oldText": "two", "newText": "three"}])
await files.move_file(source="old", destination="pkg/new")
""")
    assert outcome["status"] == "completed", outcome
    assert (work / "pkg/new/deep/b.txt").exists() and all(write["undoable"] for write in outcome["writes"])
    await undone(gateway, outcome)
    assert tree(work) == before


async def test_what_a_person_has_since_touched_is_not_removed(gateway, work):
    folder = await call(gateway, "files.create_directory", path="new/inner")
    file = await call(gateway, "files.write_file", path="fresh.txt", content="ours")
    touched = tree(fill(work, {"new/theirs.txt": "mine", "fresh.txt": "edited"}))
    for outcome, name in ((folder, "theirs.txt"), (file, "fresh.txt")):
        [refusal] = (await gateway.undo(outcome["runId"]))["notUndone"]
        assert refusal["code"] == "undo_conflict" and name in refusal["reason"]
    assert tree(work) == touched
    await undone(gateway, file, force=True)
    assert not (work / "fresh.txt").exists()


async def test_an_undo_does_not_follow_a_folder_that_has_become_a_link(gateway, work, tmp_path):
    outcome = await call(gateway, "files.write_file", path="old/a.txt", content="new")
    (work / "old").rename(tmp_path / "moved")
    (work / "old").symlink_to(tmp_path / "moved")
    assert (await gateway.undo(outcome["runId"], force=True))["notUndone"]
    assert (tmp_path / "moved" / "a.txt").read_text() == "new"


async def test_another_machine_does_not_call_a_file_removed_that_it_never_had(gateway, work, monkeypatch):
    outcome = await call(gateway, "files.write_file", path="fresh.txt", content="")
    (work / "fresh.txt").unlink()
    monkeypatch.setattr("socket.gethostname", lambda: "another-replica")
    assert "no sign" in (await gateway.undo(outcome["runId"]))["notUndone"][0]["reason"]


async def test_a_file_past_the_limit_asks(gateway, work):
    with (work / "big").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "20 MB" in (await question(gateway, "files.write_file", path="big", content=""))["note"]


async def test_outside_its_folders_a_write_asks_with_its_diff_and_can_be_undone(tmp_path, work):
    (work / "old" / "out").symlink_to(work)
    files = {**real_servers.filesystem(work), "folders": ["work/old"]}
    async with gateway_over(tmp_path / "toolcrib.toml", {"files": files}) as gateway:
        assert await question(gateway, "files.write_file", path="old/c.txt", content="") is None
        for path in ("notes.md", "old/../notes.md", "old/out/notes.md"):
            asked = await question(gateway, "files.write_file", path=path, content="new")
            assert "outside the folders" in asked["note"]
            assert [(change["before"], change["after"]) for change in asked["changes"]] == [("one\r\ntwo\r\n", "new")]
        await undone(gateway, await approved(gateway, "files.write_file", path="notes.md", content="new"))
    assert (work / "notes.md").read_bytes() == b"one\r\ntwo\r\n"


@pytest.mark.slow
async def test_a_rule_declares_the_files_of_any_tool_and_scan_suggests_it(tmp_path, work):
    config, server = tmp_path / "toolcrib.toml", {"mine": file_server(tmp_path / "bin", cwd=str(work))}
    async with gateway_over(config, server) as gateway:
        assert await question(gateway, "mine.save", path="logo.bin")
    assert '# undo = { files = ["path"] }' in cli("scan", "--rules", "--config", config).stdout
    before = tree(work)
    async with gateway_over(config, server, **SAVES) as gateway:
        outcome = await call(gateway, "mine.save", path="logo.bin", text="x")
        assert tree(work) != before
        await undone(gateway, outcome)
        unseen = await call(gateway, "mine.save_elsewhere", path="logo.bin")
        assert "untouched" in (await gateway.undo(unseen["runId"]))["notUndone"][0]["reason"]
    assert tree(work) == before


async def test_the_home_folder_counts_only_if_it_is_named(tmp_path, home):
    server = file_server(tmp_path / "bin", cwd=str(home.parent))
    for more, asks in (({}, True), ({"folders": ["~"]}, False)):
        async with gateway_over(tmp_path / "toolcrib.toml", {"mine": server | more}, **SAVES) as gateway:
            assert bool(await question(gateway, "mine.save", path="~/a.txt")) == asks


@pytest.mark.slow
@pytest.mark.parametrize("wrapper", ["docker", "start.sh"])
async def test_through_a_container_the_disk_is_not_used(tmp_path, work, wrapper):
    script = fill(tmp_path / "bin", {wrapper: '#!/bin/sh\n: docker run image\nexec "$@"\n'}) / wrapper
    script.chmod(0o755)
    real = real_servers.filesystem(work)
    files = {**real, "command": str(script), "args": [real["command"], *real["args"]]}
    async with gateway_over(tmp_path / "toolcrib.toml", {"files": files}) as gateway:
        assert await question(gateway, "files.write_file", path="new.txt", content="")
        assert await question(gateway, "files.create_directory", path="new")
        await undone(gateway, await call(gateway, "files.write_file", path="old/a.txt", content="b"))
    assert (work / "old" / "a.txt").read_text() == "a" and "new" not in os.listdir(work)


@pytest.mark.slow
async def test_a_relative_path_follows_the_clients_roots(tmp_path, work):
    inner, apart = work / "old", fill(tmp_path / "apart", {"a.txt": "apart"})
    before = tree(work)
    async with gateway_over(tmp_path / "own" / "toolcrib.toml", {"files": real_servers.filesystem(work)}) as gateway:
        await call(gateway, "files.read_text_file", path="notes.md")
        await gateway._front.take_roots((Root(inner.as_uri()),))
        while (await gateway.invoke_tool("files.list_allowed_directories", {})).split()[-1] != str(inner):
            await asyncio.sleep(0.02)
        outcome = await call(gateway, "files.write_file", path="a.txt", content="new")
        assert (inner / "a.txt").read_text() == "new"
        await undone(gateway, outcome)
        await gateway._front.take_roots((Root(apart.as_uri()),))
        assert "outside" in (await question(gateway, "files.write_file", path="a.txt", content="new"))["note"]
    assert tree(work) == before
