import asyncio

import pytest

from tests.support import mock_server
from tests.support.upstream import eventually, tool, value_of
from toolcrib.errors import ConnectorError

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("spec", "agreed"),
    [
        ({"revision": "2024-11-05"}, "2024-11-05"),
        ({"probe": "ignore"}, "2025-11-25"),
        ({"start_delay": 1.1}, "2025-11-25"),
        ({"era": "modern"}, "2026-07-28"),
        ({"era": "modern", "start_delay": 1.1}, "2026-07-28"),
        ({"era": "both", "start_delay": 1.1}, "2026-07-28"),
    ],
)
async def test_each_link_negotiates_its_own_revision_with_one_launch(stdio, log, spec, agreed):
    desk = stdio({"tools": ["echo"], **spec})

    assert (await desk.list_tools()).server["protocolVersion"] == agreed
    assert await value_of(desk, "echo") == {}
    assert len(mock_server.launches(log)) == 1


@pytest.mark.parametrize("probe", ["exit", "ignore"])
async def test_a_server_that_cannot_take_the_probe_gets_it_only_once(stdio, log, probe):
    for _ in range(2):
        assert len((await stdio({"tools": ["echo"], "probe": probe}).list_tools()).tools) == 1

    assert len(mock_server.received(log, "server/discover")) == 1


async def test_a_server_upgraded_to_the_new_era_alone_still_connects(connect, tmp_path):
    spec = tmp_path / "spec.json"
    spec.write_text('{"probe": "exit"}')
    await connect(**mock_server.entry(spec)).list_tools()
    spec.write_text('{"era": "modern"}')

    assert (await connect(**mock_server.entry(spec)).list_tools()).server["protocolVersion"] == "2026-07-28"


async def test_a_configured_protocol_is_used_without_a_probe(stdio, log):
    await stdio({"era": "both"}, protocol="2025-03-26").list_tools()

    assert mock_server.received(log, "server/discover") == []
    assert mock_server.received(log, "initialize")[0]["params"]["protocolVersion"] == "2025-03-26"


async def test_an_unknown_revision_is_named(stdio):
    with pytest.raises(ConnectorError, match="speaks MCP '1999-01-01'"):
        await stdio({"revision": "1999-01-01"}).list_tools()


@pytest.mark.parametrize(("elicitation", "declared"), [(True, {"elicitation": {}}), (False, {})])
async def test_only_what_can_be_answered_is_advertised(stdio, log, elicitation, declared):
    desk = stdio({"tools": [tool("ping", ask="ping"), tool("roots", ask="roots/list")]}, elicitation=elicitation)
    await desk.list_tools()

    assert mock_server.received(log, "initialize")[0]["params"]["capabilities"] == declared
    assert (await value_of(desk, "ping"))["result"] == {}
    assert (await value_of(desk, "roots"))["error"]["code"] == -32601


async def test_a_cursor_that_never_ends_stops_with_one_warning(stdio):
    listing = await stdio({"tools": ["a", "b", "c"], "repeat_cursor": True}).list_tools()

    assert [one.name for one in listing.tools] == ["a", "b", "c"]
    assert [problem.name for problem in listing.problems] == ["tools/list"]


async def test_a_malformed_tool_or_a_failing_resource_list_spares_the_other_tools(stdio):
    tools = [{"name": "sound", "x-extra": 1}, {"name": "odd", "inputSchema": {"type": "array"}}]
    listing = await stdio({"tools": tools, "resources": [], "errors": {"resources/list": "no disk"}}).list_tools()

    assert [one.definition["x-extra"] for one in listing.tools] == [1]
    assert [problem.name for problem in listing.problems] == ["resources/list", "odd"]


@pytest.mark.slow
async def test_a_resource_list_that_hangs_spares_the_tools(stdio):
    listing = await stdio({"tools": ["echo"], "resources": [], "hang": ["resources/list"]}).list_tools()

    assert (len(listing.tools), [problem.name for problem in listing.problems]) == (1, ["resources/list"])


@pytest.mark.slow
async def test_a_lapsed_ttl_is_reported_and_a_ttl_of_zero_is_not(stdio):
    default, short = stdio({"era": "modern"}), stdio({"era": "modern", "ttl_ms": 1})
    await default.list_tools()
    await short.list_tools()
    await eventually(lambda: short.events)

    assert (default.events, short.events) == ([], ["changed"])


async def test_concurrent_and_cancelled_listings_share_one_launch(stdio, log):
    desk = stdio({"tools": ["echo"], "start_delay": 0.3})
    first, *others = (asyncio.create_task(desk.list_tools()) for _ in range(3))
    await eventually(lambda: mock_server.launches(log))
    first.cancel()

    assert [len(listing.tools) for listing in await asyncio.gather(*others)] == [1, 1]
    assert len(mock_server.launches(log)) == 1


@pytest.mark.parametrize(
    "pages",
    [
        {"first": ["a", ""], "": ["b", "last"], "last": ["c", None]},
        {"first": ["ab", ""], "": ["c", ""]},
        {"first": ["ab", "last"], "last": ["c", ""], "": ["ab", "last"]},
        {"first": ["abc", ""]},
    ],
    ids=["goes on", "repeats", "starts again", "refuses"],
)
async def test_an_empty_cursor_loses_no_tool_and_repeats_none(stdio, pages):
    listing = await stdio({"pages": pages}).list_tools()
    assert ([tool.name for tool in listing.tools], listing.problems) == (["a", "b", "c"], ())
