import asyncio

import pytest

import toolcrib
from tests.support import reference_server
from tests.support.desk import connector_toml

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
        latin = await gateway.execute(f"await files.write_file(path={str(lossy)!r}, content='new')")
    assert (written.status, sound.read_text(), lossy.read_text()) == ("completed", "new", "new")
    async with toolcrib.open(config) as gateway:
        await gateway.undo(written.run_id)
        await gateway.undo(latin.run_id)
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
