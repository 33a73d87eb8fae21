"""The record, on each database, written by real gateways."""

import asyncio
import json
import threading

import pytest
from sqlalchemy import text

import toolcrib
from tests.support import cli_json
from tests.support.desk import Desk
from toolcrib.catalog.model import Snippet
from toolcrib.errors import ConflictError
from toolcrib.store import chain, journal, queries, snippets, tables
from toolcrib.store.holders import presence_on

pytestmark = pytest.mark.anyio

SCRIPT = """
await desk.get_ticket(id=1)
await desk.update_ticket(id=1, title="«é\\x00😀»")
await desk.send_email(to="a@example.com")
"""


@pytest.fixture
def desk(store):
    async def release_held_runs(arguments):
        for run_id, holder in await store.read(queries.held_runs):
            await store.write(journal.abandon, run_id, holder, 1e12)

    return Desk().add("be_taken_for_dead", release_held_runs, safety="read")


@pytest.fixture
async def gateways(address, desk, tmp_path):
    config = tmp_path / "team.toml"
    config.write_text(f"store = {json.dumps(address)}")
    async with toolcrib.open(config, connectors=[desk]) as one, toolcrib.open(config, connectors=[desk]) as other:
        yield one, other


async def test_a_run_paused_on_one_gateway_is_approved_resumed_and_undone_on_another(gateways, desk, store):
    one, other = gateways
    paused = await one.execute(SCRIPT)
    await other.approve(paused.pending[0]["id"])
    outcomes = await asyncio.gather(*(gateway.resume(paused.run_id) for gateway in (other, one, other)))
    assert [outcome.result for outcome in outcomes] == [{"sent": True}] * 3
    assert (len(desk.called("send_email")), desk.tickets[1]["title"]) == (1, "«é\0😀»")
    assert len((await other.undo(paused.run_id))["undone"]) == 1
    assert desk.tickets[1]["title"] == "Ticket 1"
    assert (await store.read(chain.verify)).broken_at is None


async def test_of_an_approval_and_a_denial_that_race_one_wins(gateways, desk):
    one, other = gateways
    paused = await one.execute(SCRIPT)
    approved, denied = await asyncio.gather(
        one.approve(paused.run_id), other.deny(paused.run_id), return_exceptions=True
    )
    assert isinstance(approved, ConflictError) != isinstance(denied, ConflictError)
    await one.resume(paused.run_id)
    assert len(desk.called("send_email")) == isinstance(denied, ConflictError)


async def test_a_gateway_that_was_taken_for_dead_sends_nothing_more(gateways, desk):
    script = "for n in (1, 2):\n  await desk.update_ticket(id=n, title='New')\n  await desk.be_taken_for_dead()"
    assert (await gateways[0].execute(script)).error["code"] == "run_lost"
    assert [call["id"] for call in desk.called("update_ticket")] == [1]


async def test_a_long_queue_of_writes_does_not_keep_a_process_from_showing_that_it_lives(store):
    release, busy, other = threading.Event(), presence_on(store), presence_on(store)
    blocked = asyncio.ensure_future(store.write(lambda _: release.wait(60)))
    await asyncio.sleep(0)
    await busy.announce()
    assert await other.living([busy.id, "gone"]) == {busy.id}
    assert not blocked.done()
    release.set()
    await blocked
    await busy.withdraw()
    assert await other.living([busy.id]) == set()


async def test_runs_are_filtered_and_pruned_alike(gateways, store):
    done = await gateways[0].execute('await desk.update_ticket(id=2, title="New")')
    paused = await gateways[0].execute(SCRIPT)

    async def found(**wanted):
        return [run.id for run in await store.read(queries.recent_runs, queries.Filter(**wanted))]

    assert await found(path="desk.update_*") == [paused.run_id, done.run_id]
    assert await found(path="desk.send_email", state="pending") == [paused.run_id]
    assert await found(path="desk%") == []
    assert await store.write(journal.prune, 1e12, "test") == 1
    assert (await store.read(chain.verify)).broken_at is None


@pytest.mark.slow
async def test_after_a_dump_is_loaded_no_open_approval_can_be_spent_again(gateways, desk, tmp_path):
    paused = await gateways[0].execute(SCRIPT)
    await gateways[0].approve(paused.run_id)
    assert cli_json("store", "restore", "--loaded", "--config", tmp_path / "team.toml")["endedRuns"] == [paused.run_id]
    assert (await gateways[1].resume(paused.run_id)).error["code"] == "restored"
    assert desk.called("send_email") == []


async def test_a_saved_snippet_comes_back_as_it_was(store):
    snippet = Snippet(name="greet", description="Grüße", language="python", code="'😀'\r\n")
    await store.write(snippets.save, snippet, "test")
    assert await store.read(snippets.load) == (snippet,)


TAMPERING = {
    "UPDATE events SET body = replace(body, 'local', 'other') WHERE seq = 1": "changed",
    "DELETE FROM events WHERE seq = 2": "missing",
    "UPDATE events SET seq = -seq WHERE seq IN (1, 2); UPDATE events SET seq = 3 + seq WHERE seq < 0": "moved",
    "INSERT INTO events SELECT max(seq) + 1, '{}', max(hash) FROM events": "inserted",
    "UPDATE calls SET state = 'approved' WHERE state = 'pending'": "was changed",
    "UPDATE calls SET payload = replace(payload, 'a@example', 'b@example')": "changed payload",
    "DELETE FROM calls WHERE safety = 'undoable'": "was removed",
    "DELETE FROM events; DELETE FROM calls; DELETE FROM runs": "cut off",
}


async def test_each_kind_of_tampering_is_named(gateways, store):
    await gateways[0].execute(SCRIPT)
    sound = await store.read(chain.verify)
    assert sound.broken_at is None
    for statements, reason in TAMPERING.items():
        saved = await store.write(_tamper, statements)
        assert reason in str((await store.read(chain.verify, (sound.entries, sound.head))).reason), statements
        await store.write(_put_back, saved)


def _tamper(connection, statements):
    saved = {
        table: connection.execute(table.select()).mappings().all()
        for table in (tables.events, *tables.CHAINED.values())
    }
    for statement in statements.split(";"):
        connection.execute(text(statement))
    return saved


def _put_back(connection, saved):
    for table, rows in saved.items():
        connection.execute(table.delete())
        for row in rows:
            connection.execute(table.insert(), row)
