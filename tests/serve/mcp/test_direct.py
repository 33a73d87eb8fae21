"""The direct surface: every tool under its own name, behind the same gate."""

import json
import re

import pytest
from mcp import MCPError

from tests.support import mock_server
from tests.support.gateway_client import CALLERS, ERAS, Person, served, write_config
from tests.support.upstream import eventually, tool

pytestmark = pytest.mark.anyio
both_eras = pytest.mark.parametrize("era", ERAS)

COUNT = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}


async def names_of(client):
    return [each.name for each in (await client.list_tools()).tools if each.name != "resume"]


async def test_names_are_safe_short_distinct_and_do_not_change_when_a_server_is_added(tmp_path):
    tools = {
        "mail": ["search", "get-sum", "get_sum", "get.sum", "get_счёт"],
        "a": ["get__get_c"],
        "Clock (local)": [f"get_{'x' * 55}{last}" for last in "ab"],
        "wiki": ["search"],
        "a__get": ["get_c"],
    }
    specs = {server: {"tools": [tool(name, text=f"{server} {name}") for name in tools[server]]} for server in tools}
    reached = []
    for count in (3, 5):
        config = write_config(tmp_path, **dict(list(specs.items())[:count]))
        async with served(config, "direct") as gateway, gateway.connect() as client:
            reached.append({name: (await client.call_tool(name)).content[0].text for name in await names_of(client)})

    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,48}", name) for name in reached[1])
    assert sorted(reached[1].values()) == sorted(f"{server} {name}" for server in tools for name in tools[server])
    assert reached[0].items() <= reached[1].items()
    assert (reached[1]["wiki__search"], reached[1]["mail__get-sum"]) == ("wiki search", "mail get-sum")


async def test_definitions_instructions_and_results_pass_unchanged(tmp_path):
    schema = {"type": "object", "properties": {"c": {"$ref": "#/$defs/C"}}, "$defs": {"C": {"default": None}}, "x-a": 1}
    definition = {"name": "get_total", "inputSchema": schema, "outputSchema": COUNT, "x-vendor": [None]}
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png", "x-size": 3}
    result = {"content": [image], "structuredContent": {"total": 0, "next": None}, "_meta": {"cost": 1}}
    shop = {"instructions": "Count twice.", "tools": [{**definition, "does": {"result": result}}]}
    async with served(write_config(tmp_path, shop=shop), "direct") as gateway:
        greeting = (await gateway.modern("server/discover"))["result"]
        listed = (await gateway.post("tools/list", {"caller": "ann"}))[1]["result"]["tools"][1]
        called = (await gateway.post("tools/call", {"caller": "ann"}, name="shop__get_total"))[1]["result"]

    assert listed == {**definition, "name": "shop__get_total", "annotations": {"readOnlyHint": True}}
    assert called == result
    assert "Count twice." in greeting["instructions"]


@both_eras
async def test_a_malformed_definition_or_block_does_not_make_the_client_reject_the_rest(tmp_path, era):
    odd = {"inputSchema": {"properties": {"any": True}}, "title": 7, "outputSchema": {"type": "array"}}
    blocks = [{"type": "hologram"}, {"type": "image"}, {"type": "text", "text": "fine"}]
    tools = [
        {**tool("get_odd", result={"content": blocks}), **odd, "description": "Kept."},
        tool("get_list", result={"content": [], "structuredContent": [0]}),
        tool("get_zero", result={"content": [], "structuredContent": {"total": 0}}),
    ]
    config = write_config(tmp_path, shop={"era": "modern", "tools": tools})
    async with served(config, "direct") as gateway, gateway.connect(era) as client:
        assert (await client.list_tools()).tools[1].description == "Kept."
        mended, listed, zero = [await client.call_tool(f"shop__{each['name']}") for each in tools]

    assert [block.text for block in mended.content] == ['{"type":"hologram"}', '{"type":"image"}', "fine"]
    assert (listed.content[0].text, listed.structured_content) == ("[0]", [0] if era == "modern" else None)
    assert (zero.is_error, zero.structured_content) == (False, {"total": 0})


@both_eras
async def test_a_client_that_checks_output_schemas_sees_failures_and_pauses_and_can_resume(tmp_path, era):
    failure = {"content": [{"type": "text", "text": "quota used up"}], "isError": True}
    done = {"content": [], "structuredContent": {"total": 1}}
    tools = [
        {**each, "outputSchema": COUNT} for each in (tool("get_quota", result=failure), tool("purge", result=done))
    ]
    async with (
        served(write_config(tmp_path, shop={"tools": tools}), "direct") as gateway,
        gateway.connect(era, "ann") as client,
    ):
        await client.list_tools()
        failed = await client.call_tool("shop__get_quota")
        paused = json.loads((await client.call_tool("shop__purge")).content[0].text)
        assert (failed.is_error, failed.content[0].text) == (True, "quota used up")
        assert f'resume tool and {{"runId": "{paused["runId"]}"}}' in paused["message"]
        assert mock_server.calls(tmp_path / "shop.log") == [("get_quota", {})]

        await gateway.front.acting_as(CALLERS["reviewer"]).approve(paused["runId"])
        first, again = [await client.call_tool("resume", {"runId": paused["runId"]}) for _ in range(2)]

    assert first.structured_content == again.structured_content["result"] == {"total": 1}
    assert mock_server.calls(tmp_path / "shop.log")[1:] == [("purge", {})]


@both_eras
async def test_a_call_approved_in_the_client_gives_the_tools_own_result(tmp_path, era):
    config = write_config(tmp_path, shop={"tools": [tool("purge", text="gone")]})
    async with served(config, "direct") as gateway, gateway.connect(era, elicitation_callback=Person({})) as client:
        assert (await client.call_tool("shop__purge")).content[0].text == "gone"


async def test_hidden_tools_and_other_profiles_tools_are_neither_listed_nor_callable(tmp_path):
    settings = {"tools": {"mail.get_key": {"hidden": True}}, "profiles": {"narrow": {"connectors": ["mail"]}}}
    config = write_config(tmp_path, settings, mail={"tools": ["search", "get_key"]}, wiki={"tools": ["get_page"]})
    async with served(config, "direct") as gateway, gateway.connect(caller="narrow") as client:
        assert await names_of(client) == ["mail__search"]
        for name in ("mail__get_key", "mail.get_key", "get_key", "wiki__get_page", "get_page"):
            with pytest.raises(MCPError, match="There is no tool"):
                await client.call_tool(name)
        with pytest.raises(MCPError, match="Did you mean mail__search"):
            await client.call_tool("mail__serch")
    assert mock_server.calls(tmp_path / "mail.log") == mock_server.calls(tmp_path / "wiki.log") == []


async def test_a_change_notice_is_passed_on_in_both_eras(tmp_path):
    config, heard = write_config(tmp_path, vault={"tools": [tool("get_access", add_tools=["export"])]}), []

    async def on_message(message):
        heard.append(message.method)

    async with (
        served(config, "direct") as gateway,
        gateway.connect("legacy", message_handler=on_message) as old,
        gateway.connect("modern") as new,
    ):
        assert await names_of(old) == await names_of(new) == ["vault__get_access"]
        async with new.listen(tools_list_changed=True) as events:
            await old.call_tool("vault__get_access")
            await anext(events)
        await eventually(lambda: heard)

        assert heard == ["notifications/tools/list_changed"]
        assert await names_of(old) == await names_of(new) == ["vault__get_access", "vault__export"]


async def test_a_long_list_comes_in_pages(tmp_path):
    catalog, wanted = tmp_path / "catalog.json", [f"get_{number}" for number in range(1_200)]
    catalog.write_text(json.dumps({"name": "big", "tools": [{"name": name} for name in wanted]}))
    async with served(surface="direct", catalog=catalog) as gateway:
        first = (await gateway.modern("tools/list"))["result"]
        last = (await gateway.modern("tools/list", cursor=first["nextCursor"]))["result"]
        invented = await gateway.modern("tools/list", cursor="-1")

    assert [each["name"] for each in first["tools"][1:] + last["tools"]] == [f"big__{name}" for name in wanted]
    assert ("nextCursor" in last, invented["error"]["code"]) == (False, -32602)
