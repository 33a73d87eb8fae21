"""Whatever cuts in at an awkward moment, no run is left stuck and no write goes out twice."""

import asyncio

import anyio
import pytest

import toolcrib
from tests.support import mock_server
from tests.support.desk import connector_toml, eventually
from toolcrib.errors import StoreError
from toolcrib.store import Store, journal
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.anyio


@pytest.fixture
def around_write(monkeypatch):
    """Has `instead(commit)` stand in for the first store write that `picks(work, args)` is true of."""
    real = Store.write

    def install(picks, instead):
        def write(store, work, *args, **kwargs):
            if not picks(work, args):
                return real(store, work, *args, **kwargs)
            monkeypatch.setattr(Store, "write", real)
            return instead(lambda: real(store, work, *args, **kwargs))

        monkeypatch.setattr(Store, "write", write)

    return install


def ends_a_run(work, args):
    return work is journal.save and any(batch.run["status"] == "completed" for batch in args[0])


def claims_an_undo(work, args):
    return work is journal.claim_undo


async def test_a_run_that_is_cancelled_while_its_end_is_stored_is_not_left_running(gateway, around_write):
    paused = await gateway.execute("await desk.delete_ticket(id=1)")
    await gateway.approve(paused.run_id)

    async def cancel_first(commit):
        resuming.cancel()
        await asyncio.Event().wait()

    around_write(ends_a_run, cancel_first)
    resuming = asyncio.create_task(gateway.resume(paused.run_id))
    await asyncio.wait([resuming])
    assert (await gateway.resume(paused.run_id)).result == {"deleted": 1}


async def test_an_undo_that_is_cancelled_at_its_start_can_be_tried_again(gateway, desk, around_write):
    changed = await gateway.execute('await desk.update_ticket(id=1, status="closed")')

    async def cancel_after(commit):
        await commit()
        scope.cancel()  # As frameworks built on anyio cancel: again at every await.
        await asyncio.Event().wait()

    around_write(claims_an_undo, cancel_after)
    with anyio.CancelScope() as scope:
        await gateway.undo(changed.run_id)
    await eventually(lambda: not gateway._front.hub.runs)
    assert ((await gateway.undo(changed.run_id))["notUndone"], desk.tickets[1]["status"]) == ([], "open")


async def test_an_undo_whose_claim_only_seemed_to_fail_can_be_tried_again(gateway, desk, around_write):
    changed = await gateway.execute('await desk.update_ticket(id=1, status="closed")')

    async def fail_after(commit):
        await commit()
        raise StoreError("The connection broke.")

    around_write(claims_an_undo, fail_after)
    await gateway.undo(changed.run_id)
    assert ((await gateway.undo(changed.run_id))["notUndone"], desk.tickets[1]["status"]) == ([], "open")


async def test_an_inverse_whose_reply_was_lost_is_sent_again_only_by_force(configure, tmp_path):
    tools = ["charge_card", {"name": "refund_card", "does": {"crash": "after"}}]
    server = connector_toml("pay", mock_server.command({"log": tmp_path / "log", "tools": tools}))
    rule = '[tools."pay.charge_card"]\nundo = { inverse = "refund_card", arguments = {} }'
    async with toolcrib.open(configure(server + rule)) as gateway:
        charged = await gateway.execute("await pay.charge_card()")
        reports = [await gateway.undo(charged.run_id) for _ in range(2)]
        assert [report["notUndone"][0]["code"] for report in reports] == ["outcome_unknown"] * 2
        assert [name for name, _ in mock_server.calls(tmp_path / "log")] == ["charge_card", "refund_card"]
        await gateway._front.links["pay"].refresh()
        await gateway.undo(charged.run_id, force=True)
    assert len(mock_server.calls(tmp_path / "log")) == 3


async def test_a_tool_that_takes_another_way_after_a_pause_does_not_repeat_its_write(desk):
    cache = {}

    @toolcrib.tool(safety="read")
    async def tidy(ctx):
        if not cache:
            cache.update(await ctx.invoke_tool("desk.get_ticket", {"id": 1}))
        await ctx.invoke_tool("desk.update_ticket", {"id": 1, "status": "closed"})
        await ctx.invoke_tool("desk.delete_ticket", {"id": 2})

    async with toolcrib.open(connectors=[desk, toolcrib.Functions("app", [tidy])]) as gateway:
        paused = await gateway.execute("await app.tidy()")
        await gateway.approve(paused.run_id)
        ended = await gateway.resume(paused.run_id)
    assert (ended.error["code"], len(desk.called("update_ticket"))) == ("replay_diverged", 1)


async def test_a_call_whose_server_is_replaced_while_it_starts_gets_an_answer(configure, tmp_path):
    def with_server(**spec):
        return configure(connector_toml("m", mock_server.command({"log": tmp_path / "log", **spec})))

    async with toolcrib.open(with_server(tools=["get_it"])) as gateway:
        with_server(hang=["tools/list"])
        calling = asyncio.create_task(gateway.execute("await m.get_it()"))
        await eventually(lambda: len(mock_server.received(tmp_path / "log", "tools/list")) == 2)
        with_server(tools=["get_it", "get_more"])
        assert (await calling).error["code"] == "connector_unavailable"
        assert (await gateway.execute("await m.get_more()")).status == "completed"


@pytest.mark.parametrize(("changing", "sent"), [("get_other", 1), ("send_it", 0)])
async def test_a_change_notice_just_before_sending_stops_a_write_only_if_it_is_about_that_tool(
    around_write, changing, sent
):
    box = FakeConnector("box", {"send_it": "sent"})

    async def notice_after(commit):
        await commit()
        box.add(changing, "new", description="Another thing.")
        await asyncio.sleep(0.1 * (not sent))

    async with toolcrib.open(connectors=[box]) as gateway:
        paused = await gateway.execute("await box.send_it()")
        await gateway.approve(paused.run_id)
        around_write(lambda work, args: work is journal.start_call, notice_after)
        await gateway.resume(paused.run_id)
    assert len(box.calls) == sent
