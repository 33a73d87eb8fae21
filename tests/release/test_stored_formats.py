"""What each released format stored opens whole. A new format adds a folder of fixtures; none is ever rewritten."""

import contextlib
import json
import sqlite3
import time
from pathlib import Path

import pytest

import toolcrib
from tests.support import cli_json, reference_server
from tests.support.desk import Desk
from tests.support.tracker import Tracker
from toolcrib.config import load_config
from toolcrib.home import Home

FIXTURES = Path(__file__).parent / "fixtures"
V1 = FIXTURES / "v1"


def restore(home, dump, amendment=""):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "toolcrib.db")) as database:
        database.executescript((FIXTURES / dump).read_text(encoding="utf-8") + amendment)


@pytest.fixture
def store(home):
    restore(home, "v1/store.sql")


def test_the_first_config_format(home):
    config = load_config(V1 / "toolcrib.toml", Home.at(home))
    files, wiki, shop, notes = config.connectors
    assert (files.exclude_tools, files.trust_hints, files.idle_timeout) == (("move_*",), False, 600)
    assert (wiki.identities[0].env, wiki.oauth.scopes) == ("WIKI_TOKEN", ("read",))
    assert (shop.enabled, notes.builtin) == (False, True)
    assert [(rule.approval, rule.undo) for rule in config.rules] == [("never", None), (None, {"reader": "get_page"})]
    assert (config.profiles["reading"].rules[0].hidden, config.limits.calls_per_run) == (True, 50)
    assert (config.language, config.team.jwt.audience) == ("javascript", "toolcrib")


def test_the_first_catalog_format():
    tools = cli_json("scan", "--catalog", V1 / "catalog.json")["tools"]
    assert {tool["path"]: tool["safety"] for tool in tools}["desk.update_ticket"] == "undoable"


@pytest.mark.anyio
async def test_the_first_store_format(store):
    desk = Desk()
    desk.tickets[1]["title"] = "Renamed"
    async with toolcrib.open(connectors=[desk]) as gateway:
        waiting = await gateway.approvals()
        assert [call["language"] for call in waiting] == ["python", "javascript"]
        for call in waiting:
            await gateway.approve(call["id"])
            assert (await gateway.resume(call["runId"])).result == call["arguments"]["to"]
        assert desk.called("get_ticket") == []

        [renaming] = cli_json("log", "--safety", "undoable")["runs"]
        await gateway.undo(renaming["id"])
        assert desk.tickets[1]["title"] == "Ticket 1"
        assert (await gateway.execute("await codemode.run('drop', {'id': 3})")).result == {"deleted": 3}
    assert [token["name"] for token in cli_json("token", "list")["tokens"]] == ["ci"]
    assert cli_json("log", "--verify")["ok"]


@pytest.mark.anyio
async def test_runs_paused_on_the_first_python_engine(home):
    """They use tasks, timeouts, snippets, the clock, random numbers, UUIDs and the order of sets."""
    # They were recorded with the usual lifetime of one day.
    restore(home, "v1/paused_on_monty.sql", f"UPDATE runs SET expires = {time.time() + 3600};")
    desk = Desk()
    async with toolcrib.open(connectors=[desk]) as gateway:
        waiting = await gateway.approvals()
        for call in waiting:
            await gateway.approve(call["id"])
            assert (await gateway.resume(call["runId"])).result == call["arguments"]["to"]
    assert len(waiting) == len(desk.called("send_email")) == 6


@pytest.mark.slow
@pytest.mark.anyio
@pytest.mark.parametrize(
    ("tool", "arguments", "shown", "status"),
    [
        ("write_file", {"path": "a.txt", "content": "new"}, ("content", "old", "new"), "completed"),
        ("write_file", {"path": "a.txt", "content": "new"}, ("content", "older", "new"), "paused"),
        ("write_file", {"path": "b.txt", "content": "new"}, None, "completed"),
        ("write_file", {"path": "a.txt", "content": "new"}, None, "paused"),
        ("move_file", {"source": "a.txt", "destination": "b.txt"}, ("path", "a.txt", "b.txt"), "completed"),
    ],
)
async def test_a_file_write_held_by_the_first_release_asks_again_only_if_the_file_differs(
    home, tmp_path, tool, arguments, shown, status
):
    """A fixture cannot hold these, since a server's fingerprint depends on where it is installed."""
    (folder := tmp_path / "files").mkdir()
    (folder / "a.txt").write_text("old")
    command, *args = reference_server("filesystem", folder)
    connector = f"[connectors.files]\ncommand = {json.dumps(command)}\nargs = {json.dumps(args)}\n"
    (config := tmp_path / "toolcrib.toml").write_text(f'{connector}[tools."files.{tool}"]\napproval = "always"\n')
    changes = [dict(zip(("field", "before", "after"), shown, strict=True))] if shown else []
    async with toolcrib.open(config) as gateway:
        paused = await gateway.execute(f"await files.{tool}({arguments!r})")
        with contextlib.closing(sqlite3.connect(home / "toolcrib.db")) as database, database:
            as_released = "json_set(json_remove(payload, '$.undoable'), '$.shown', json(?))"
            database.execute(f"UPDATE calls SET payload = {as_released}", [json.dumps({"changes": changes})])
            database.execute("UPDATE runs SET payload = json_remove(payload, '$.plan')")
        await gateway.approve(paused.run_id)
        assert (await gateway.resume(paused.run_id)).status == status


@pytest.mark.anyio
async def test_the_second_store_format(home):
    restore(home, "v2/store.sql")
    tracker, untouched = Tracker(), Tracker()
    tracker.update_task(1, assignee="1202", labels=["new", "old"], pinned=True)
    tracker.create_task("Two")
    tracker.update_page("Home", "Start", "Short")
    untouched.pages["Home"] = "Hello\n" * 5000
    async with toolcrib.open(connectors=[tracker]) as gateway:
        reports = [await gateway.undo_last() for _ in range(5)]
    assert ([len(report["undone"]) for report in reports], tracker.view()) == ([1] * 5, untouched.view())
    assert cli_json("log", "--verify")["ok"]
