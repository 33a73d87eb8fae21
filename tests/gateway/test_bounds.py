"""Input that is too much, or of the wrong kind, gets an answer that says so."""

import os
import sys

import pytest

import toolcrib
from tests.support import cli_json, mock_server
from tests.support.desk import connector_toml
from toolcrib.gateway.approvals import waiting
from toolcrib.gateway.runs import run

pytestmark = pytest.mark.anyio


async def test_one_runs_flood_of_pending_calls_hides_no_other_run_from_the_queue(gateway, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_LISTED", 5)
    first = await gateway.execute("await desk.delete_ticket(id=1)")
    await gateway.execute("import asyncio\nawait asyncio.gather(*[desk.send_email(to=str(n)) for n in range(9)])")
    listed = await gateway.approvals()
    assert (len(listed), listed[0]["runId"]) == (5, first.run_id)


@pytest.mark.parametrize(
    "call",
    ["desk.get_any(text='x' * 4000)", "desk.put_large()", "codemode.result(EARLIER)"],
    ids=lambda call: call[:12],
)
async def test_all_that_a_run_holds_in_memory_counts_towards_its_limit(gateway, desk, monkeypatch, call):
    desk.add("get_any").add("put_large", "x" * 4000, undo=lambda arguments, result: None)
    earlier = await gateway.execute("'x' * 4000")
    monkeypatch.setattr(run, "MAX_HELD_CHARS", 10_000)
    outcome = await gateway.execute(f"EARLIER = {earlier.run_id!r}\nfor _ in range(9):\n    await {call}")
    assert outcome.get("error", {}).get("code") == "limit_exceeded"
    assert len(outcome.writes) == len(desk.called("put_large"))


async def test_an_endless_sleep_ends_at_the_limit_of_the_run(configure):
    async with toolcrib.open(configure("[limits]\nrun_seconds = 2")) as gateway:
        assert (await gateway.execute("import asyncio\nawait asyncio.sleep(10**400)")).error["code"] == "timeout"


@pytest.mark.parametrize("method", ["approve", "deny", "undo", "resume"])
async def test_an_id_that_is_not_text_is_refused(gateway, method):
    with pytest.raises(toolcrib.InputError):
        await getattr(gateway, method)(None)


async def test_execute_takes_its_input_as_json_text_and_echoes_no_flood(gateway):
    execute = gateway.execute_tool()
    assert (await execute('{"code": "1 + 1"}')).result == 2
    assert (await execute("1 + 1")).error["code"] == "invalid_input"
    assert len(str(await execute(resume="x" * 100_000))) < 1000


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows any bytes in a name")
def test_a_run_in_a_folder_whose_name_is_not_text_is_recorded_and_resumed(tmp_path):
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    (folder / "a.toml").write_text(connector_toml("m", mock_server.command({"tools": ["send_it"]})))
    run_id = cli_json("call", "m.send_it", "--config", "a.toml", cwd=folder, status=3)["runId"]
    cli_json("approve", run_id)
    assert cli_json("resume", run_id)["status"] == "completed"
