import asyncio

import pytest

import toolcrib
from tests.support.desk import NUMBER, TEXT, takes

pytestmark = pytest.mark.anyio


async def test_a_read_runs_at_once(gateway):
    assert await gateway.invoke_tool("desk.get_ticket", {"id": 1}) == {"id": 1, "title": "Ticket 1", "status": "open"}


async def test_a_gated_call_is_sent_only_when_approved_and_resumed_and_then_once(gateway, desk):
    with pytest.raises(toolcrib.ApprovalRequired) as raised:
        await gateway.invoke_tool("desk.delete_ticket", {"id": 1})
    [pending] = raised.value.pending
    assert (pending["path"], pending["arguments"]) == ("desk.delete_ticket", {"id": 1})
    assert (await gateway.resume(raised.value.run_id)).status == "paused"
    await gateway.approve(pending["id"])
    assert desk.called("delete_ticket") == []
    first, second = [await gateway.resume(raised.value.run_id) for _ in range(2)]
    assert first == second
    assert (first.result, first.writes) == ({"deleted": 1}, [{**_named(pending), "undoable": False}])
    assert desk.called("delete_ticket") == [{"id": 1}]


def _named(call):
    return {"id": call["id"], "path": call["path"]}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({}, "id: it is required"),
        ({"id": "one"}, "id: "),
        ({"id": 1, "colour": "red"}, "colour"),
        ({"id": float("nan")}, "not plain JSON"),
        ({"id": 1, "title": "\ud83d"}, "surrogate"),
        ([1], "one object"),
    ],
)
async def test_wrong_arguments_are_named_and_reach_no_tool(gateway, desk, arguments, named):
    with pytest.raises(toolcrib.InvalidArgumentsError, match=named):
        await gateway.invoke_tool("desk.update_ticket", arguments)
    assert desk.calls == []


async def test_arguments_that_hold_themselves_are_refused(gateway):
    arguments = {}
    arguments["id"] = arguments
    with pytest.raises(toolcrib.InvalidArgumentsError):
        await gateway.invoke_tool("desk.get_ticket", arguments)


async def test_a_union_is_explained_by_its_nearest_branch(gateway, desk):
    desk.add("get_row", input_schema=takes(where={"anyOf": [{"type": "null"}, takes(size=NUMBER)]}))
    with pytest.raises(toolcrib.InvalidArgumentsError, match=r"where\.size: .*integer"):
        await gateway.invoke_tool("desk.get_row", {"where": {"size": "big"}})


async def test_json_in_a_string_is_decoded_only_where_the_schema_wants_an_object_or_array(gateway, desk):
    desk.add("get_many", lambda arguments: arguments, input_schema=takes(ids={"type": "array"}, label=TEXT))
    assert await gateway.invoke_tool("desk.get_many", '{"ids": "[1]", "label": "[1]"}') == {"ids": [1], "label": "[1]"}


async def test_an_unknown_tool_suggests_near_names_and_calls_none_of_them(gateway, desk):
    with pytest.raises(toolcrib.UnknownTargetError, match=r"desk\.get_ticket"):
        await gateway.invoke_tool("desk.get_tiket", {"id": 1})
    assert desk.calls == []


async def test_a_schema_that_points_outside_itself_is_not_followed_and_gates_its_tool(gateway, desk, tmp_path):
    (tmp_path / "any.json").write_text("{}")
    desk.add("get_thing", input_schema=takes(thing={"$ref": (tmp_path / "any.json").as_uri()}))
    with pytest.raises(toolcrib.ApprovalRequired) as raised:
        await gateway.invoke_tool("desk.get_thing", {"thing": 1})
    assert "cannot be checked" in raised.value.pending[0]["reason"]


async def test_a_schema_in_an_older_draft_is_still_enforced(gateway, desk):
    desk.add("get_pair", 1, input_schema=takes(pair={"type": "array", "items": [NUMBER, TEXT]}))
    assert await gateway.invoke_tool("desk.get_pair", {"pair": [1, "a"]}) == 1
    with pytest.raises(toolcrib.InvalidArgumentsError):
        await gateway.invoke_tool("desk.get_pair", {"pair": ["a", 1]})


async def test_a_read_is_gated_only_for_calls_that_make_it_write(gateway, desk):
    output = {"type": "string", "description": "File name to save the screenshot to."}
    desk.add("get_screenshot", "png", input_schema=takes(("filename",), filename=output))
    assert await gateway.invoke_tool("desk.get_screenshot") == "png"
    with pytest.raises(toolcrib.ApprovalRequired):
        await gateway.invoke_tool("desk.get_screenshot", {"filename": "a.png"})


async def forever(arguments):
    await asyncio.Event().wait()


async def test_a_read_that_takes_too_long_times_out(gateway, desk):
    desk.add("get_slow", forever)
    with pytest.raises(toolcrib.ToolTimeoutError):
        await gateway.invoke_tool("desk.get_slow", timeout_ms=20)


async def test_a_write_that_times_out_is_unknown_and_is_not_sent_again(desk, configure):
    desk.add("send_slow", forever)
    config = configure('[limits]\ncall_seconds = 0.05\n[tools."desk.send_slow"]\napproval = "never"')
    async with toolcrib.open(config, connectors=[desk]) as gateway:
        outcome = await gateway.execute("await desk.send_slow()")
        again = await gateway.resume(outcome.run_id)
    assert (outcome.error["code"], outcome.writes[0]["state"]) == ("outcome_unknown", "unknown")
    assert (again.writes, len(desk.called("send_slow"))) == (outcome.writes, 1)


async def test_a_write_that_is_cancelled_is_unknown(desk, configure):
    started = asyncio.Event()

    async def hang(arguments):
        started.set()
        await forever(arguments)

    desk.add("send_slow", hang)
    async with toolcrib.open(configure(), connectors=[desk]) as gateway:
        paused = await gateway.execute("await desk.send_slow()")
        await gateway.approve(paused.run_id)
        resuming = asyncio.create_task(gateway.resume(paused.run_id))
        await started.wait()
        resuming.cancel()
        outcome = await gateway.resume(paused.run_id)
    assert (outcome.error["code"], outcome.writes[0]["state"]) == ("cancelled", "unknown")


async def test_a_missing_identity_stops_the_call_first_and_says_how_to_supply_it(desk):
    desk.add("send_post", identities=[toolcrib.IdentityConfig("blog", env="BLOG_TOKEN_FOR_TEST")])
    async with toolcrib.open(connectors=[desk]) as gateway:
        with pytest.raises(toolcrib.IdentityRequiredError, match="BLOG_TOKEN_FOR_TEST"):
            await gateway.invoke_tool("desk.send_post")
        assert (await gateway.approvals(), desk.calls) == ([], [])


async def test_changing_a_result_does_not_change_its_record(gateway):
    outcome = await gateway.execute("await desk.get_ticket(id=1)")
    outcome.result["title"] = "mine now"
    assert (await gateway.resume(outcome.run_id)).result["title"] == "Ticket 1"
