"""A write is sent at most once, and what was acknowledged is kept, whenever the process dies."""

import contextlib
import multiprocessing
import random
import sqlite3
import sys
import time
from collections import Counter

import pytest

import toolcrib
from tests.support import cli_json, crashing, mock_server
from tests.support.desk import connector_toml

pytestmark = [
    pytest.mark.slow,
    pytest.mark.anyio,
    pytest.mark.skipif(sys.platform == "win32", reason="needs a fork server"),
]


@pytest.fixture
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.crashing"])
    return context


@pytest.fixture
def config(configure, tmp_path):
    tools = ["get_ready", {"name": "send_it", "does": {"delay": 0.005}}]
    return configure(connector_toml("m", mock_server.command({"log": tmp_path / "log", "tools": tools})))


async def approved_run(gateway, number):
    paused = await gateway.execute(f"await m.send_it(number={number})")
    await gateway.approve(paused.run_id)
    return paused.run_id


def sent(tmp_path):
    """Counted as the server received them, whether or not it got as far as acting."""
    calls = [message["params"] for message in mock_server.received(tmp_path / "log", "tools/call")]
    return Counter(call["arguments"]["number"] for call in calls if call["name"] == "send_it")


@contextlib.contextmanager
def resuming(processes, *arguments, start=None):
    ours, theirs = processes.Pipe()
    child = processes.Process(target=crashing.resume, args=(*map(str, arguments), theirs, start))
    child.start()
    theirs.close()
    try:
        assert ours.recv() == "ready"
        yield child, ours
    finally:
        child.kill()
        child.join()
        ours.close()


@pytest.mark.parametrize("trials", [6, pytest.param(200, marks=pytest.mark.timeout(900))])
async def test_killing_the_gateway_around_a_write_repeats_nothing_and_loses_nothing(
    processes, config, home, tmp_path, trials
):
    chance, outcomes, acknowledged, window = random.Random(trials), {}, {}, 0.1
    async with toolcrib.open(config) as survivor:
        for number in range(trials):
            run_id = await approved_run(survivor, number)
            with resuming(processes, config, home, run_id) as (child, pipe):
                time.sleep(chance.uniform(0, window))
                child.kill()
                with contextlib.suppress(EOFError):
                    acknowledged[number] = pipe.recv()
            # Keep the kills spread over the write, however fast the machine is.
            window *= 0.8 if number in acknowledged else 1.05
            outcomes[number] = await survivor.resume(run_id)

    counts = sent(tmp_path)
    states = Counter(outcome.writes[0].get("state", "done") for outcome in outcomes.values())
    print(f"{trials} kills: {len(acknowledged)} after the reply, {dict(states)}, most sends {max(counts.values())}")
    assert max(counts.values()) == 1
    assert all(outcomes[number] == told for number, told in acknowledged.items())
    assert all(counts[number] == 1 for number, outcome in outcomes.items() if outcome.status == "completed")
    assert all(each.status == "completed" or each.error["code"] == "outcome_unknown" for each in outcomes.values())
    assert trials < 200 or (states["unknown"] and acknowledged), "no kill fell inside a write, or none after one"
    assert cli_json("log", "--verify")["ok"]
    with contextlib.closing(sqlite3.connect(home / "toolcrib.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def test_two_processes_that_race_to_resume_send_the_write_once(processes, config, home, tmp_path):
    async with toolcrib.open(config) as gateway:
        for number in range(3):
            run, start = (config, home, await approved_run(gateway, number)), processes.Event()
            with resuming(processes, *run, start=start) as (_, one), resuming(processes, *run, start=start) as (_, two):
                start.set()
                assert one.recv()["result"] == two.recv()["result"] == {"number": number}
    assert sent(tmp_path) == {0: 1, 1: 1, 2: 1}


async def test_a_write_that_cannot_be_recorded_is_not_sent_while_reads_go_on(desk, home):
    async with toolcrib.open(connectors=[desk]) as gateway:
        with contextlib.closing(sqlite3.connect(home / "toolcrib.db", isolation_level=None)) as database:
            database.execute("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'disk full'); END")
            outcome = await gateway.execute('await desk.update_ticket(id=1, title="x")')
            assert (outcome.error["code"], desk.called("update_ticket")) == ("store_unavailable", [])
            assert (await gateway.execute("await desk.get_ticket(id=1)")).status == "completed"
            database.execute("DROP TRIGGER full")
        assert (await gateway.execute('await desk.update_ticket(id=1, title="x")')).status == "completed"
        assert (await gateway.resume(outcome.run_id)).error["code"] == "store_unavailable"


async def test_an_approval_outlasts_a_store_that_fails_just_as_its_call_is_to_be_sent(desk, home):
    async with toolcrib.open(connectors=[desk]) as gateway:
        paused = await gateway.execute("await desk.delete_ticket(id=1)")
        await gateway.approve(paused.run_id)
        with contextlib.closing(sqlite3.connect(home / "toolcrib.db", isolation_level=None)) as database:
            database.execute("CREATE TRIGGER full BEFORE UPDATE ON calls BEGIN SELECT RAISE(FAIL, 'disk full'); END")
            assert (await gateway.resume(paused.run_id)).error["code"] == "store_unavailable"
            database.execute("DROP TRIGGER full")
        assert desk.called("delete_ticket") == []
        assert (await gateway.resume(paused.run_id)).result == {"deleted": 1}
