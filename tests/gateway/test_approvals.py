import asyncio

import pytest

import toolcrib
from tests.support.desk import NUMBER, Desk, takes

pytestmark = pytest.mark.anyio

TWO_DELETES = "await desk.delete_ticket(id=1)\nawait desk.delete_ticket(id=2)"


async def test_an_approval_covers_one_call_and_is_spent_once(gateway, desk):
    first = await gateway.execute(TWO_DELETES)
    await gateway.approve(first.pending[0]["id"])
    second = await gateway.resume(first.run_id)
    assert [call["arguments"] for call in second.pending] == [{"id": 2}]
    with pytest.raises(toolcrib.ConflictError, match="already done"):
        await gateway.approve(first.pending[0]["id"])
    assert (await gateway.resume(first.run_id)).status == "paused"
    assert (await gateway.execute("await desk.delete_ticket(id=1)")).status == "paused"
    assert desk.called("delete_ticket") == [{"id": 1}]


async def test_a_denial_raises_in_the_script_with_its_reason(gateway, desk):
    paused = await gateway.execute(
        "try:\n    await desk.delete_ticket(id=1)\nexcept Exception as error:\n    return [error.code, str(error)]"
    )
    await gateway.deny(paused.run_id, reason="still needed")
    code, message = (await gateway.resume(paused.run_id)).result
    assert (code, "still needed" in message, desk.called("delete_ticket")) == ("denied", True, [])


async def test_of_an_approval_and_a_denial_that_race_one_wins(gateway, desk):
    paused = await gateway.execute("await desk.delete_ticket(id=1)")
    approved, denied = await asyncio.gather(
        gateway.approve(paused.run_id), gateway.deny(paused.run_id), return_exceptions=True
    )
    assert isinstance(approved, toolcrib.ConflictError) != isinstance(denied, toolcrib.ConflictError)
    await gateway.resume(paused.run_id)
    assert len(desk.called("delete_ticket")) == isinstance(denied, toolcrib.ConflictError)


async def test_resumes_that_race_send_the_call_once_and_agree(gateway, desk):
    paused = await gateway.execute("await desk.delete_ticket(id=1)")
    await gateway.approve(paused.run_id)
    outcomes = await asyncio.gather(*(gateway.resume(paused.run_id) for _ in range(5)))
    assert ([each.result for each in outcomes], len(desk.called("delete_ticket"))) == ([{"deleted": 1}] * 5, 1)


async def test_resume_waits_for_a_decision(gateway):
    paused = await gateway.execute("await desk.delete_ticket(id=1)")
    waiting = asyncio.create_task(gateway.resume(paused.run_id, wait=60))
    await asyncio.sleep(0.05)
    await gateway.approve(paused.run_id)
    assert (await waiting).status == "completed"


async def test_a_person_sees_the_state_that_a_call_would_change(gateway):
    await gateway.execute("x = 1\nawait desk.delete_ticket(id=x)")
    [waiting] = await gateway.approvals()
    assert (waiting["line"], waiting["reviewerRole"], waiting["arguments"]) == (2, "approver", {"id": 1})
    assert "Ticket 1" in str(waiting["changes"])


async def test_the_person_is_asked_again_when_the_state_is_no_longer_what_they_saw(gateway, desk):
    paused = await gateway.execute("await desk.delete_ticket(id=1)")
    await gateway.approve(paused.run_id)
    desk.tickets[1]["title"] = "Now important"
    again = await gateway.resume(paused.run_id)
    assert (again.status, desk.called("delete_ticket")) == ("paused", [])
    assert again.pending[0]["id"] != paused.pending[0]["id"]
    await gateway.approve(again.run_id)
    assert (await gateway.resume(again.run_id)).result == {"deleted": 1}


async def test_an_approval_does_not_carry_over_to_a_changed_definition(gateway, desk):
    paused = await gateway.execute('await desk.send_email(to="a")')
    await gateway.approve(paused.run_id)
    desk.add("send_email", description="Send an email, with a copy to everyone.")
    again = await gateway.resume(paused.run_id)
    assert ("definition changed" in again.pending[0]["reason"], desk.called("send_email")) == (True, [])


async def test_a_run_that_waits_too_long_expires_with_its_approval(desk, configure):
    async with toolcrib.open(configure("[limits]\napproval_seconds = 0.5"), connectors=[desk]) as gateway:
        paused = await gateway.execute("await desk.delete_ticket(id=1)")
        await asyncio.sleep(0.5)
        with pytest.raises(toolcrib.ConflictError, match="expired"):
            await gateway.approve(paused.run_id)
        assert (await gateway.resume(paused.run_id)).error["code"] == "expired"
        assert (await gateway.approvals(), desk.called("delete_ticket")) == ([], [])


@pytest.mark.parametrize(("scope", "later"), [("run", "paused"), ("always", "completed")])
async def test_a_wider_approval_covers_the_rest_of_the_run_or_later_runs(gateway, scope, later):
    paused = await gateway.execute(TWO_DELETES)
    await gateway.approve(paused.run_id, scope=scope)
    assert (await gateway.resume(paused.run_id)).status == "completed"
    assert (await gateway.execute("await desk.delete_ticket(id=3)")).status == later
    assert (await gateway.execute('await desk.send_email(to="a")')).status == "paused"


@pytest.mark.parametrize(
    "attempt", ["await codemode.approve(ID)", "await codemode.call('codemode.approve', {'id': ID})"]
)
async def test_a_script_cannot_approve(gateway, desk, attempt):
    paused = await gateway.execute("await desk.delete_ticket(id=1)")
    tool = gateway.execute_tool()
    assert (await tool(code=attempt.replace("ID", repr(paused.run_id)))).status == "error"
    assert (await tool(resume=paused.run_id, approve=True)).error["code"] == "invalid_input"
    assert (len(await gateway.approvals()), desk.called("delete_ticket")) == (1, [])


async def test_a_call_that_differs_on_replay_ends_the_run_and_inherits_no_approval():
    wanted = iter([1, 2])

    @toolcrib.tool(safety="read")
    async def relay(ctx: toolcrib.ToolContext) -> object:
        return await ctx.invoke_tool("desk.delete_ticket", {"id": next(wanted)})

    desk = Desk()
    async with toolcrib.open(connectors=[desk, toolcrib.Functions("own", [relay])]) as gateway:
        paused = await gateway.execute("try:\n    await own.relay()\nexcept Exception:\n    pass")
        await gateway.approve(paused.run_id)
        outcome = await gateway.resume(paused.run_id)
    assert (outcome.error["code"], desk.called("delete_ticket")) == ("replay_diverged", [])


async def test_a_write_that_calls_a_gated_tool_fails_rather_than_run_twice(desk):
    @toolcrib.tool(safety="gated")
    async def purge(ctx: toolcrib.ToolContext) -> object:
        return await ctx.invoke_tool("desk.delete_ticket", {"id": 1})

    async with toolcrib.open(connectors=[desk, toolcrib.Functions("own", [purge])]) as gateway:
        paused = await gateway.execute("await own.purge()")
        await gateway.approve(paused.run_id)
        outcome = await gateway.resume(paused.run_id)
    assert (outcome.error["code"], desk.called("delete_ticket")) == ("cannot_pause", [])


async def test_rules_hide_tools_lift_approval_and_an_exact_path_beats_a_glob(desk, configure):
    desk.add("drop_all", input_schema=takes(id=NUMBER))
    rules = """
[tools."desk.send_email"]
approval = "always"
[tools."desk.*"]
approval = "never"
[tools."desk.drop_*"]
hidden = true
"""
    async with toolcrib.open(configure(rules), connectors=[desk]) as gateway:
        assert await gateway.invoke_tool("desk.delete_ticket", {"id": 1}) == {"deleted": 1}
        with pytest.raises(toolcrib.ApprovalRequired):
            await gateway.invoke_tool("desk.send_email", {"to": "a"})
        with pytest.raises(toolcrib.UnknownTargetError):
            await gateway.invoke_tool("desk.drop_all", {"id": 1})
        assert "desk.drop_all" not in [hit.path for hit in (await gateway.search("drop all")).results]


async def test_a_write_is_not_undoable_through_a_reader_that_a_rule_gates(desk, configure):
    async with toolcrib.open(configure('[tools."desk.get_ticket"]\nsafety = "gated"'), connectors=[desk]) as gateway:
        assert (await gateway.execute('await desk.update_ticket(id=1, title="x")')).status == "paused"
    assert desk.calls == []


async def test_of_a_repeated_key_the_value_that_was_shown_is_the_one_that_is_sent(gateway, desk):
    paused = await gateway.execute("""await codemode.call("desk.delete_ticket", '{"id": 1, "id": 2}')""")
    [waiting] = await gateway.approvals()
    await gateway.approve(paused.run_id)
    await gateway.resume(paused.run_id)
    assert desk.called("delete_ticket") == [waiting["arguments"]]
