import asyncio
import json
import time

import pytest

import toolcrib
from tests.support import cli, cli_json, reference_server
from tests.support.desk import connector_toml
from toolcrib.display.values import before_and_after

pytestmark = pytest.mark.anyio


async def test_undo_puts_back_only_what_the_call_changed_and_only_once(gateway, desk):
    [write] = (await gateway.execute('await desk.update_ticket(id=1, title="New")')).writes
    desk.tickets[1]["status"] = "closed"
    assert write["undoable"]
    assert [each["id"] for each in (await gateway.undo(write["id"]))["undone"]] == [write["id"]]
    assert desk.tickets[1] == {"id": 1, "title": "Ticket 1", "status": "closed"}
    desk.tickets[1]["title"] = "New"
    assert (await gateway.undo(write["id"]))["undone"] == []
    assert desk.tickets[1]["title"] == "New"


async def test_undo_refuses_after_a_later_edit_unless_forced(gateway, desk):
    outcome = await gateway.execute('await desk.update_ticket(id=1, title="New")')
    desk.tickets[1]["title"] = "Theirs"
    [refused] = (await gateway.undo(outcome.run_id))["notUndone"]
    assert (refused["code"], desk.tickets[1]["title"]) == ("undo_conflict", "Theirs")
    await gateway.undo(outcome.run_id, force=True)
    assert desk.tickets[1]["title"] == "Ticket 1"


@pytest.mark.parametrize("shared", [0, 35, 75, 5_000])
async def test_a_conflict_shows_where_long_values_differ(gateway, desk, shared):
    around = "x" * shared
    outcome = await gateway.execute(f'await desk.update_ticket(id=1, title="{around} ours {around}")')
    desk.tickets[1]["title"] = f"{around} theirs {around}"
    [refused] = (await gateway.undo(outcome.run_id))["notUndone"]
    assert refused["reason"].index(" ours ") < refused["reason"].index(" theirs ") < 300


async def test_a_run_is_undone_newest_first_even_where_its_writes_ran_in_parallel(gateway, desk):
    code = 'import asyncio\nawait asyncio.gather(*[desk.update_ticket(id=1, title=t) for t in "abcd"])'
    report = await gateway.undo((await gateway.execute(code)).run_id)
    assert (len(report["undone"]), desk.tickets[1]["title"]) == (4, "Ticket 1")


async def test_undo_lists_what_it_could_not_undo(gateway):
    paused = await gateway.execute('await desk.update_ticket(id=1, title="x")\nawait desk.send_email(to="a")')
    await gateway.approve(paused.run_id)
    report = await gateway.undo((await gateway.resume(paused.run_id)).run_id)
    assert [each["path"] for each in report["undone"] + report["notUndone"]] == [
        "desk.update_ticket",
        "desk.send_email",
    ]


async def test_undoing_a_paused_run_ends_it(gateway, desk):
    paused = await gateway.execute('await desk.update_ticket(id=1, title="x")\nawait desk.send_email(to="a")')
    await gateway.approve(paused.run_id)
    await gateway.undo(paused.run_id)
    assert ((await gateway.resume(paused.run_id)).error["code"], desk.called("send_email")) == ("undone", [])


async def test_a_write_whose_earlier_state_cannot_be_read_waits_and_says_why(gateway, desk):
    paused = await gateway.execute('await desk.update_ticket(id=9, title="x")')
    assert ("not found" in paused.pending[0]["reason"], desk.called("update_ticket")) == (True, [])


async def test_a_script_undoes_an_earlier_run(gateway, desk):
    earlier = await gateway.execute('await desk.update_ticket(id=1, title="x")')
    outcome = await gateway.execute(f"await codemode.undo({earlier.run_id!r})")
    assert (len(outcome.result["undone"]), desk.tickets[1]["title"]) == (1, "Ticket 1")


async def test_rollback_undoes_a_failed_run(gateway, desk):
    outcome = await gateway.execute('await desk.update_ticket(id=1, title="x")\n1 / 0', rollback=True)
    assert (outcome.status, len(outcome["rollback"]["undone"]), desk.tickets[1]["title"]) == ("error", 1, "Ticket 1")
    assert outcome.writes[0]["state"] == "undone"


@pytest.mark.parametrize("at_start", [True, False])
async def test_rollback_undoes_a_denied_run(gateway, desk, at_start):
    code = 'await desk.update_ticket(id=1, title="x")\nawait desk.send_email(to="a")'
    paused = await gateway.execute(code, rollback=at_start)
    await gateway.deny(paused.run_id)
    outcome = await gateway.resume(paused.run_id, rollback=not at_start)
    assert (outcome.error["code"], desk.tickets[1]["title"]) == ("denied", "Ticket 1")


async def test_rollback_leaves_a_run_that_succeeded(gateway, desk):
    await gateway.execute('await desk.update_ticket(id=1, title="x")', rollback=True)
    assert desk.tickets[1]["title"] == "x"


async def test_a_real_file_is_overwritten_unasked_and_restored_byte_for_byte(tmp_path, configure):
    sound, lossy = tmp_path / "sound.txt", tmp_path / "latin.txt"
    before = '\ufeff{"a": 1}\r\nnaïve \U0001f600\r\n'.encode()
    sound.write_bytes(before)
    lossy.write_bytes("naïve".encode("latin-1"))
    config = configure(connector_toml("files", reference_server("filesystem", tmp_path)))
    async with toolcrib.open(config) as gateway:
        written = await gateway.execute(f"await files.write_file(path={str(sound)!r}, content='new')")
        await gateway.execute(f"await files.write_file(path={str(lossy)!r}, content='new')")
    assert (written.status, sound.read_text(), lossy.read_text()) == ("completed", "new", "new")
    async with toolcrib.open(config) as gateway:
        await gateway.undo_since(written.run_id)
    assert (sound.read_bytes(), lossy.read_bytes()) == (before, b"na\xefve")


async def test_parallel_writes_to_one_file_take_turns_however_its_path_is_spelt():
    note, found = {"text": ""}, []

    async def get_note(path: str) -> dict:
        return dict(note)

    async def update_note(path: str, text: str) -> None:
        found.append(note["text"])
        await asyncio.sleep(0.1)
        note["text"] = text

    code = "await asyncio.gather(*[notes.update_note(path=p, text=p) for p in ['a.md', './a.md', '/notes/A.md']])"
    async with toolcrib.open(connectors=[toolcrib.Functions("notes", [get_note, update_note])]) as gateway:
        outcome = await gateway.execute(code)
        assert len(set(found)) == 3
        await gateway.undo(outcome.run_id)
    assert note == {"text": ""}


async def test_a_forced_undo_keeps_what_it_overwrote_and_can_be_undone(gateway, desk):
    outcome = await gateway.execute('await desk.update_ticket(id=1, title="New")')
    desk.tickets[1]["title"] = "Theirs"
    [undo] = (await gateway.undo(outcome.run_id, force=True))["undoRuns"]
    await gateway.undo(undo)
    assert desk.tickets[1]["title"] == "Theirs"
    [refused] = (await gateway.undo_last())["notUndone"]
    assert refused["conflicts"][0]["changes"] == [{"field": "title", "before": "New", "after": "Theirs"}]


async def test_a_conflict_names_the_later_run_that_caused_it(gateway, desk):
    first, second, _ = [
        await gateway.execute(f"await desk.update_ticket(id={number}, title={title!r})")
        for number, title in ((1, "a"), (1, "b"), (2, "c"))
    ]
    [refused] = (await gateway.undo(first.run_id))["notUndone"]
    assert (refused["subject"], refused["causedBy"]["runId"]) == ("Ticket 1", second.run_id)
    assert f"toolcrib undo {second.run_id}" in refused["reason"]


async def test_a_conflict_within_one_run_names_the_later_call_and_never_the_run(gateway, desk):
    outcome = await gateway.execute("for title in 'ab':\n    await desk.update_ticket(id=1, title=title)")
    first, second = (each["id"] for each in outcome.writes)
    [refused] = (await gateway.undo(first))["notUndone"]
    assert (refused["undoFirst"], f"`toolcrib undo {second}`" in refused["reason"]) == (second, True)
    desk.tickets[1]["title"] = "Theirs"
    _, refused = (await gateway.undo(outcome.run_id))["notUndone"]
    assert (refused["causedBy"]["id"], "undoFirst" in refused) == (second, False)
    assert outcome.run_id not in refused["reason"]
    assert "was not undone" in refused["reason"] and "--force" in refused["reason"]


async def test_the_last_run_is_never_passed_over_because_it_cannot_be_undone(gateway, desk):
    older = await gateway.execute('await desk.update_ticket(id=1, title="New")')
    latest = await gateway.execute('await desk.send_email(to="a")')
    await gateway.approve(latest.run_id)
    await gateway.resume(latest.run_id)
    for dry_run in (True, False, False):
        report = await gateway.undo_last(dry_run=dry_run)
        assert ([each["code"] for each in report["notUndone"]], desk.tickets[1]["title"]) == (["not_undoable"], "New")
        assert f"{latest.run_id}, has in place cannot be undone" in report["message"]
        assert report["message"].endswith(f"can be undone is {older.run_id}.")


async def test_runs_are_undone_in_the_journals_order_though_the_clock_steps_back(gateway, desk, monkeypatch):
    now = time.time
    for behind, title in enumerate("abc"):
        monkeypatch.setattr(time, "time", lambda behind=behind: now() - 100 * behind)
        await gateway.execute(f"await desk.update_ticket(id=1, title={title!r})")
    foreseen = await gateway.undo_since(3600, dry_run=True)
    assert [each["changes"][0]["after"] for each in foreseen["wouldUndo"]] == ["b", "a", "Ticket 1"]
    assert (foreseen["notUndone"], desk.tickets[1]["title"]) == ([], "c")
    await gateway.undo_last()
    assert desk.tickets[1]["title"] == "b"
    assert (len((await gateway.undo_since(3600))["undone"]), desk.tickets[1]["title"]) == (2, "Ticket 1")
    assert not any((await gateway.undo_last()).values())


async def test_a_write_that_timed_out_stays_unknown_until_it_is_seen_to_land():
    note, lands = {"text": "old"}, asyncio.Event()
    late = []

    async def get_note(id: int) -> dict:
        return dict(note)

    async def land(text):
        await lands.wait()
        note["text"] = text

    async def update_note(id: int, text: str) -> None:
        late.append(asyncio.create_task(land(text)))
        await asyncio.shield(late[-1])

    async with toolcrib.open(connectors=[toolcrib.Functions("notes", [get_note, update_note])]) as gateway:
        with pytest.raises(toolcrib.ToolcribError, match="timed out"):
            await gateway.invoke_tool("notes.update_note", {"id": 1, "text": "new"}, timeout_ms=500)
        assert [each["code"] for each in (await gateway.undo_last())["notUndone"]] == ["outcome_unknown"]
        lands.set()
        await late[0]
        assert (len((await gateway.undo_last())["undone"]), note) == (1, {"text": "old"})


async def test_a_tool_whose_undo_failed_asks_until_a_person_trusts_it_again():
    note = {"state": "draft"}

    def get_note(id: int) -> dict:
        return dict(note)

    def update_note(id: int, state: str) -> None:
        if state != "draft":
            note["state"] = state

    notes = toolcrib.Functions("notes", [get_note, update_note])
    async with toolcrib.open(connectors=[notes]) as gateway:
        outcome = await gateway.execute("await notes.update_note(id=1, state='done')")
        assert (await gateway.undo(outcome.run_id))["notUndone"][0]["code"] == "undo_unverified"
        [waiting] = (await gateway.execute("await notes.update_note(id=1, state='old')")).pending
        assert "toolcrib undo --trust notes.update_note" in waiting["reason"]
    cli("undo", "--trust", "notes.update_note")
    async with toolcrib.open(connectors=[notes]) as gateway:
        assert (await gateway.execute("await notes.update_note(id=1, state='old')")).status == "completed"


async def test_an_agent_cannot_undo_what_needed_approval(desk, configure):
    async with toolcrib.open(
        configure('[tools."desk.update_ticket"]\napproval = "always"'), connectors=[desk]
    ) as gateway:
        paused = await gateway.execute('await desk.update_ticket(id=1, title="x")')
        await gateway.approve(paused.run_id)
        await gateway.resume(paused.run_id)
        refused = (await gateway.execute(f"await codemode.undo({paused.run_id!r})")).result["notUndone"]
        assert [each["code"] for each in refused] == ["needs_person"]
        await gateway.undo(paused.run_id)
    assert desk.tickets[1]["title"] == "Ticket 1"


async def test_force_makes_no_second_copy_of_a_file_that_a_later_run_moved(tmp_path, configure):
    (folder := tmp_path / "notes").mkdir()
    old, new = folder / "a.txt", folder / "b.txt"
    old.write_text("one")
    async with toolcrib.open(configure(connector_toml("files", reference_server("filesystem", folder)))) as gateway:
        written = await gateway.execute(f"await files.write_file(path={str(old)!r}, content='two')")
        moved = await gateway.execute(f"await files.move_file(source={str(old)!r}, destination={str(new)!r})")
        [refused] = (await gateway.undo(written.run_id, force=True))["notUndone"]
        assert (refused["causedBy"]["runId"], old.exists()) == (moved.run_id, False)
        new.write_text("theirs")
        [undo] = (await gateway.undo_since(written.run_id, force=True))["undoRuns"]
        assert ([*folder.iterdir()], old.read_text()) == ([old], "one")
        await gateway.undo(undo)
    assert ([*folder.iterdir()], new.read_text()) == ([new], "theirs")


@pytest.mark.slow
def test_an_overwritten_env_file_comes_back_from_a_new_process_and_its_secret_is_not_stored(tmp_path, configure, home):
    secret, env = "sk-marked-0123456789", tmp_path / ".env"
    env.write_text(f"API_KEY={secret}\n")
    config = configure(connector_toml("files", reference_server("filesystem", tmp_path), env_file=str(env)))
    run = cli_json(
        "call", "files.write_file", json.dumps({"path": str(env), "content": "gone"}), "--config", config, status=3
    )["runId"]
    cli("approve", run)
    cli("resume", run)
    assert env.read_text() == "gone"
    cli("undo", "--last")
    assert env.read_text() == f"API_KEY={secret}\n"
    assert not any(secret.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_a_conflict_deep_in_a_long_text_is_shown_as_the_lines_that_differ():
    lines = [f"line {number}" for number in range(1, 20_001)]
    theirs = [*lines[:9_000], "theirs", *lines[9_000:]]
    shown = before_and_after("\n".join(lines), "\n".join(theirs))
    assert shown == ["@@ -8999,4 +8999,5 @@", " line 8999", " line 9000", "+theirs", " line 9001", " line 9002"]
