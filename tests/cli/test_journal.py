import contextlib
import json
import sqlite3

from tests.support import reference_server
from tests.support.upstream import tool


def test_an_overwritten_file_is_put_back_once_and_never_over_a_later_edit(shell, tmp_path):
    program, *args = reference_server("filesystem", tmp_path)
    (tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"files": {"command": program, "args": args}}}))
    note = tmp_path / "note.txt"
    note.write_bytes(b"one\r\ntwo\n")
    outcome = shell.json("call", "files.write_file", f"path={note}", "content=new", "--config", "servers.json")
    [write] = outcome["writes"]
    assert "-two" in shell("log", write["id"]).out
    note.write_text("someone else's")
    assert f"toolcrib undo {write['id']} --force" in shell("undo", outcome["runId"], status=1).out
    assert shell.json("undo", write["id"], "--force")["undone"] == [{"id": write["id"], "path": "files.write_file"}]
    assert note.read_bytes() == b"one\r\ntwo\n"
    assert "Already undone" in shell("undo", outcome["runId"]).out


def test_the_log_filters_and_keeps_its_chain_through_pruning(shell, desk):
    read = shell.json("call", "desk.get_ticket", "note=private", *desk.option)["runId"]
    paused = shell.json("call", "desk.delete_ticket", *desk.option, status=3)["runId"]

    def listed(*filters):
        return [run["id"] for run in shell.json("log", *filters)["runs"]]

    assert (listed(), listed("--limit", 1), listed("--before", "1h")) == ([paused, read], [paused], [])
    assert (listed("--path", "desk.get_*", "--since", "1h"), listed("--state", "pending")) == ([paused, read], [paused])
    assert "private" in shell("log", read).out
    assert shell.json("log", "--prune", "0") == {"pruned": 1}
    assert "private" not in shell("log", read).out
    assert "intact" in shell("log", "--verify").out


def test_verify_names_the_first_break(shell, desk, home):
    shell("call", "desk.get_ticket", *desk.option)
    checkpoint = shell.json("log", "--verify")["checkpoint"]
    shell("log", "--verify", "--checkpoint", checkpoint)
    shell("log", "--verify", "--checkpoint", checkpoint.partition(":")[0] + ":" + "0" * 64, status=1)
    [file] = (path for path in home.rglob("*") if path.is_file() and path.read_bytes().startswith(b"SQLite format"))
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("update calls set path = 'desk.other'")
    found = shell.json("log", "--verify", status=1)
    assert f"broken at entry {found['brokenAt']}" in shell("log", "--verify", status=1).out


def test_a_write_whose_reply_was_lost_is_named_until_a_person_settles_it(shell, desk):
    desk.offer(tool("delete_ticket", crash="after"))
    shell("allow", "desk.delete_ticket", *desk.option)
    assert "toolcrib settle call_" in shell("call", "desk.delete_ticket", *desk.option, status=1).err
    [call] = shell.json("log", "--state", "unknown")["runs"][0]["calls"]
    assert call["id"] in shell("doctor", *desk.option).out
    assert shell.json("settle", call["id"], "--happened")["state"] == "done"
    assert "All is well" in shell("doctor", *desk.option).out
    assert shell.json("undo", call["id"], status=1)["error"]["code"] == "not_undoable"


def test_many_calls_that_cannot_be_undone_take_one_line(shell, desk, tmp_path):
    (tmp_path / "many.py").write_text("for _ in range(5):\n    await desk.delete_ticket()")
    shell("allow", "desk.delete_ticket", *desk.option)
    run_id = shell.json("run", "many.py", *desk.option)["runId"]
    said = shell("undo", run_id, status=1).out
    assert (said.count("Could not undo"), "5 calls of desk.delete_ticket" in said) == (1, True)
