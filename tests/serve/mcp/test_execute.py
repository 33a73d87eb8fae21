"""The `execute` tool, as the official client meets it in each era."""

import asyncio

import pytest
from mcp import MCPError

from tests.support import mock_server
from tests.support.gateway_client import CALLERS, ERAS, Person, execute, served, write_config
from tests.support.upstream import eventually, tool

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("era", ERAS)]

FORM = {"message": "Which colour?", "requestedSchema": {"type": "object", "properties": {"colour": {"type": "string"}}}}
PNG = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}


async def test_the_one_tool_is_listed_while_a_server_stays_silent_and_reaches_servers_of_both_eras(tmp_path, era):
    config = write_config(
        tmp_path,
        old={"tools": [tool("get_era", text="old")]},
        new={"era": "modern", "tools": [tool("get_era", text="new")]},
        silent={"start_delay": 300},
    )
    async with served(config) as gateway, gateway.connect(era) as client:
        (only,) = (await client.list_tools()).tools
        outcome = await execute(client, "[await old.get_era(), await new.get_era()]")

        assert (client.protocol_version == "2026-07-28") == (era == "modern")
        assert (only.name, only.annotations.read_only_hint) == ("execute", False)
        assert "- silent" in only.description
        assert outcome["result"] == ["old", "new"]


async def test_bad_input_is_answered_with_what_to_send_instead(tmp_path, era):
    async with (
        served(write_config(tmp_path, desk={"tools": ["get_ticket"]})) as gateway,
        gateway.connect(era) as client,
    ):
        assert "either `code` or `resume`" in (await execute(client))["error"]["message"]
        assert (await execute(client, resume="run_0"))["error"]["code"] == "not_found"
        assert (await execute(client, "x = 1\n1 / 0"))["error"]["line"] == 2
        with pytest.raises(MCPError, match="from a script"):
            await client.call_tool("desk__get_ticket")


async def test_an_image_stays_an_image_between_its_captions(tmp_path, era):
    blocks = [{"type": "text", "text": "before"}, PNG, {"type": "text", "text": "after"}]
    config = write_config(tmp_path, camera={"tools": [tool("get_photo", result={"content": blocks})]})
    async with served(config) as gateway, gateway.connect(era) as client:
        result = await client.call_tool("execute", {"code": "await camera.get_photo()"})

    assert [block.model_dump(by_alias=True, exclude_none=True) for block in result.content[1:]] == blocks
    assert PNG["data"] not in result.content[0].text


async def test_half_of_a_surrogate_pair_does_not_lose_the_reply(tmp_path, era):
    config = write_config(tmp_path, desk={"tools": [tool("get_note", text="cut \ud83d")]})
    async with served(config, "direct") as gateway, gateway.connect(era) as client:
        assert (await client.call_tool("desk__get_note")).content[0].text == "cut \ufffd"


async def test_progress_is_relayed_and_keeps_rising_from_one_call_to_the_next(tmp_path, era):
    config, reports = write_config(tmp_path, jobs={"tools": [tool("get_job", progress=2, delay=0.04)]}), []

    async def on_progress(done, total, message):
        reports.append((done, total, message))

    async with served(config) as gateway, gateway.connect(era) as client:
        code = "await jobs.get_job()\nawait jobs.get_job()"
        await client.call_tool("execute", {"code": code}, progress_callback=on_progress)
        await eventually(lambda: len(reports) == 4)

    assert reports == [(1, 2, "step 1"), (2, 2, "step 2"), (3, 4, "step 1"), (4, 4, "step 2")]


@pytest.mark.parametrize("shows_forms", [False, True])
async def test_cancelling_reaches_the_server_and_leaves_a_write_unknown(tmp_path, era, shows_forms):
    rules = {"tools": {"jobs.send_job": {"approval": "never"}}}
    config, log = write_config(tmp_path, rules, jobs={"tools": [tool("send_job", delay=60)]}), tmp_path / "jobs.log"
    options = {"elicitation_callback": Person()} if shows_forms else {}
    async with served(config) as gateway, gateway.connect(era, **options) as client:
        running = asyncio.create_task(execute(client, "await jobs.send_job()"))
        await eventually(lambda: mock_server.calls(log))
        running.cancel()
        await eventually(lambda: mock_server.received(log, "notifications/cancelled") and not gateway.front.hub.runs)

        (write,) = await gateway.front.acting_as(CALLERS["operator"]).unknown_writes()
    (sent,), (cancelled,) = (mock_server.received(log, each) for each in ("tools/call", "notifications/cancelled"))
    assert (cancelled["params"]["requestId"], write["path"]) == (sent["id"], "jobs.send_job")


@pytest.mark.parametrize("upstream", ERAS)
async def test_a_servers_questions_reach_only_the_calling_client_and_repeat_nothing(tmp_path, era, upstream):
    config = write_config(tmp_path, shop={"era": upstream, "tools": ["get_stock", tool("get_paint", elicit=FORM)]})
    person, bystander = Person({"colour": "red"}, "decline"), Person()
    async with (
        served(config) as gateway,
        gateway.connect(era, elicitation_callback=bystander),
        gateway.connect(era, elicitation_callback=person) as client,
        gateway.connect(era) as formless,
    ):
        outcome = await execute(client, "await shop.get_stock()\n[await shop.get_paint(), await shop.get_paint()]")
        unasked = await execute(formless, "await shop.get_paint()")

    assert outcome["result"] == [{"action": "accept", "content": {"colour": "red"}}, {"action": "decline"}]
    assert (person.asked, bystander.asked, unasked["result"]) == (["Which colour?"] * 2, [], {"action": "decline"})
    assert [name for name, _ in mock_server.calls(tmp_path / "shop.log")].count("get_stock") == 1


async def test_questions_from_parallel_calls_are_each_answered(tmp_path, era):
    shop = {"tools": [tool("get_paint", elicit=FORM)]}
    person = Person({"colour": "red"}, {"colour": "blue"})
    async with (
        served(write_config(tmp_path, north=shop, south=shop)) as gateway,
        gateway.connect(era, elicitation_callback=person) as client,
    ):
        outcome = await execute(client, "import asyncio\nawait asyncio.gather(north.get_paint(), south.get_paint())")

    assert {answer["content"]["colour"] for answer in outcome["result"]} == {"red", "blue"}
