"""What holds over every transport, in both eras."""

import asyncio

import pytest

from tests.support import mock_server
from tests.support.upstream import eventually, text_of, tool, value_of
from toolcrib.connectors.base import CallContext
from toolcrib.errors import ConnectorError, OutcomeUnknownError, ToolError

pytestmark = pytest.mark.anyio

QUESTION = {"message": "Which?", "requestedSchema": {"type": "object", "properties": {}}}


async def test_every_page_of_every_list_is_read(any_route):
    names = [f"tool_{number}" for number in range(25)]
    resources = [{"uri": f"note://{number}", "name": "note"} for number in range(12)]
    spec = {"tools": names, "resources": resources, "prompts": [{"name": "greet"}], "instructions": "Be kind."}
    desk = await any_route({**spec, "resourceTemplates": [{"uriTemplate": "note://{id}"}], "page_size": 10})

    assert [one.name for one in desk.listing.tools] == names
    assert desk.listing.resources == tuple(resources)
    assert (len(desk.listing.prompts), len(desk.listing.resource_templates)) == (1, 1)
    assert (desk.listing.instructions, desk.listing.server["name"]) == ("Be kind.", "mock")
    assert await value_of(desk, "tool_24", {"text": "naïve \ud83d"}) == {"text": "naïve \ud83d"}


async def test_state_is_kept_between_calls_by_one_handshake(any_route, log):
    desk = await any_route({"tools": [tool("count", count=True)]})

    assert [await text_of(desk, "count") for _ in range(3)] == ["1", "2", "3"]
    assert len(mock_server.received(log, "initialize")) == any_route.route.endswith("legacy")


async def test_a_change_notice_is_passed_on(any_route):
    desk = await any_route({"tools": [tool("unlock", add_tools=["export"])]})
    await text_of(desk, "unlock")
    await eventually(lambda: desk.events == ["changed"])

    assert [one.name for one in (await desk.list_tools()).tools] == ["unlock", "export"]


async def test_results_pass_unchanged_and_protocol_errors_become_error_results(any_route):
    result = {"content": [], "structuredContent": {"total": 0}, "unknown": [None]}
    strict = {**tool("total", result=result), "outputSchema": {"type": "object", "required": ["absent"]}}
    desk = await any_route({"tools": [strict, tool("quota", error={"code": -32000, "message": "quota used up"})]})

    assert (await desk.call("total", {}, CallContext())).items() >= result.items()
    assert await desk.call("quota", {}, CallContext()) == {
        "content": [{"type": "text", "text": "quota used up"}],
        "isError": True,
    }


async def test_progress_comes_back_and_the_trace_goes_out(any_route, log):
    desk = await any_route({"tools": [tool("job", progress=2)]})
    steps = []
    await text_of(desk, "job", progress=lambda *step: steps.append(step), traceparent="00-a-b-01")

    assert steps == [(1, 2, "step 1"), (2, 2, "step 2")]
    assert mock_server.received(log, "tools/call")[0]["params"]["_meta"]["traceparent"] == "00-a-b-01"


async def test_cancelling_reaches_the_server_under_its_own_id(any_route, log):
    desk = await any_route({"tools": [tool("job", delay=60), "echo"]})
    job = asyncio.create_task(text_of(desk, "job"))
    await eventually(lambda: mock_server.calls(log))
    job.cancel()

    assert await value_of(desk, "echo") == {}
    if any_route.route != "http modern":  # There, hanging up is the notice: see test_real_servers.py.
        await eventually(lambda: mock_server.received(log, "notifications/cancelled"))
        (notice,) = mock_server.received(log, "notifications/cancelled")
        assert notice["params"]["requestId"] == mock_server.received(log, "tools/call")[0]["id"]


async def test_a_question_goes_to_the_calling_client_or_is_declined(any_route):
    async def answer(params):
        return {"action": "accept", "content": {"asked": params["message"]}}

    async def break_down(params):
        raise RuntimeError

    desk = await any_route({"tools": [tool("ask", elicit=QUESTION)]})

    assert await value_of(desk, "ask", elicit=answer) == {"action": "accept", "content": {"asked": "Which?"}}
    assert await value_of(desk, "ask") == {"action": "decline"}
    assert await value_of(desk, "ask", elicit=break_down) == {"action": "cancel"}


async def test_a_question_never_reaches_another_client(any_route, log):
    asked = []

    def client(name):
        async def answer(params):
            asked.append(name)
            return {"action": "accept"}

        return answer

    desk = await any_route({"tools": [tool("job", delay=60), tool("ask", elicit=QUESTION)]})
    job = asyncio.create_task(text_of(desk, "job", elicit=client("other")))
    await eventually(lambda: mock_server.calls(log))
    answer = await value_of(desk, "ask", elicit=client("caller"))
    job.cancel()

    can_tell = any_route.route not in ("stdio legacy", "sse legacy")
    assert (asked, answer["action"]) == ((["caller"], "accept") if can_tell else ([], "decline"))


async def test_resources_and_prompts_are_passed_through(any_route):
    desk = await any_route({"resources": [{"uri": "note://1", "text": "hello"}]})

    assert (await desk.request("resources/read", {"uri": "note://1"}, CallContext()))["contents"][0]["text"] == "hello"
    with pytest.raises(ToolError, match="Resource not found") as raised:
        await desk.request("resources/read", {"uri": "note://2"}, CallContext())
    assert raised.value.details == {"rpcCode": -32002}


async def test_a_large_reply_is_delivered(any_route):
    desk = await any_route({"tools": [tool("big", size=20_000_000)]})

    assert len(await text_of(desk, "big")) == 20_000_000


@pytest.mark.slow
async def test_a_reply_past_the_limit_fails_only_its_call(any_route):
    desk = await any_route({"tools": [tool("huge", size=65 * 1024 * 1024), "echo"]})

    with pytest.raises(OutcomeUnknownError, match="64 MB"):
        await text_of(desk, "huge")
    assert await value_of(desk, "echo") == {}


async def test_closing_ends_calls_in_flight_and_the_connector_can_be_used_again(any_route, log):
    desk = await any_route({"tools": [tool("job", delay=60), "echo"]})
    job = asyncio.create_task(text_of(desk, "job"))
    await eventually(lambda: mock_server.calls(log))
    await desk.close()

    with pytest.raises(OutcomeUnknownError):
        await job
    with pytest.raises(ConnectorError, match="not connected"):
        await text_of(desk, "echo")
    assert (desk.connected, desk.events) == (False, [])
    await desk.list_tools()
    assert await value_of(desk, "echo") == {}
