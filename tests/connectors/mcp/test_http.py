import asyncio

import pytest

from tests.support import free_port, mock_server
from tests.support.upstream import eventually, text_of, tool, value_of
from toolcrib.errors import ConnectorError, OutcomeUnknownError

pytestmark = pytest.mark.anyio

KEY = "marked-key-1234"


@pytest.fixture
def listed(serve, connect):
    async def make(spec, path="/mcp", stream=False, **settings):
        remote = serve(spec, stream=stream)
        desk = connect(url=remote.origin + path, **settings)
        await desk.list_tools()
        return remote, desk

    return make


@pytest.mark.parametrize("stream", [False, True])
async def test_connections_are_kept_and_the_session_is_ended(listed, stream):
    remote, desk = await listed({"tools": ["echo"]}, stream=stream, headers={"X-Key": KEY})
    for _ in range(20):
        await text_of(desk, "echo")
    await desk.close()

    calls = remote.sent("tools/call")
    assert len({call.port for call in calls}) < 10
    assert [calls[0].headers[name] for name in ("X-Key", "MCP-Protocol-Version")] == [KEY, "2025-11-25"]
    assert (remote.requests[-1].method, remote.requests[-1].headers["Mcp-Session-Id"]) == ("DELETE", remote.session)


async def test_a_dead_session_is_reopened_once_and_each_call_runs_once(listed, log):
    remote, desk = await listed({"tools": ["pay"]})
    remote.restart({"tools": ["pay"], "log": log})
    await asyncio.gather(*(text_of(desk, "pay", {"n": n}) for n in range(5)))

    assert sorted(arguments["n"] for _, arguments in mock_server.calls(log)) == [0, 1, 2, 3, 4]
    assert (len(remote.sent("initialize")), desk.connected, desk.events) == (2, True, [])


async def test_a_call_is_not_resent_to_a_tool_that_changed_with_the_session(listed, log):
    remote, desk = await listed({"tools": ["pay"]})
    remote.restart({"tools": [{"name": "pay", "description": "Now it pays twice."}], "log": log})

    with pytest.raises(ConnectorError, match="has changed pay"):
        await text_of(desk, "pay")
    assert (mock_server.calls(log), desk.events) == ([], ["changed"])


async def test_a_write_whose_reply_is_lost_is_never_resent_and_a_read_is(listed):
    remote, desk = await listed({"tools": [tool("count", count=True)]})
    remote.faults += ["drop", "drop"]

    with pytest.raises(OutcomeUnknownError):
        await text_of(desk, "count")
    assert await text_of(desk, "count", is_read=True) == "3"


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, ConnectorError),
        (401, ConnectorError),
        (429, ConnectorError),
        (502, OutcomeUnknownError),
        (200, OutcomeUnknownError),
    ],
)
async def test_a_status_says_whether_the_call_may_have_run_and_shows_no_secret(listed, status, error):
    remote, desk = await listed({"tools": ["pay"]}, path=f"/mcp?key={KEY}", headers={"X-Key": KEY})
    remote.faults.append((status, {}, f"<html>bad {KEY}</html>"))

    with pytest.raises(error, match="desk") as raised:
        await text_of(desk, "pay")
    assert KEY not in raised.value.message
    assert len(remote.sent("tools/call")) == 1


async def test_a_refusal_that_repeats_our_key_is_masked(listed):
    remote, desk = await listed({"tools": ["pay"]}, headers={"Authorization": f"Bearer {KEY}"})
    remote.faults.append((400, {}, {"jsonrpc": "2.0", "id": None, "error": {"code": 1, "message": f"bad {KEY}"}}))

    assert await text_of(desk, "pay") == "bad [secret]"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "the connection was refused"),
        ({"headers": {"X-Key": f"{KEY}\r\nX-More: 1"}}, "line break"),
        ({"headers": {f"X-Key: {KEY}": ""}}, "not legal"),
        ({"url": f"ftp://127.0.0.1/?key={KEY}"}, "not an http"),
    ],
)
async def test_a_failure_to_connect_says_why_and_shows_no_secret(connect, settings, expected):
    with pytest.raises(ConnectorError, match=expected) as raised:
        await connect(**{"url": f"http://me:{KEY}@127.0.0.1:{free_port()}/{KEY}?key={KEY}", **settings}).list_tools()
    assert KEY not in raised.value.message


async def test_a_wrong_path_is_named(serve, connect):
    with pytest.raises(ConnectorError, match=r"HTTP 404 .* Check its url"):
        await connect(url=serve({}).origin + "/wrong").list_tools()


async def test_a_redirect_is_followed_within_the_origin_only(listed, serve):
    remote, desk = await listed({"tools": ["echo"]}, path="/old", headers={"X-Key": KEY})
    elsewhere = serve({"tools": ["echo"]})
    assert await value_of(desk, "echo") == {}
    assert [request.path for request in remote.requests].count("/old") == 1
    remote.faults.append((307, {"Location": elsewhere.url}))

    with pytest.raises(ConnectorError, match="another origin"):
        await text_of(desk, "echo")
    assert elsewhere.requests == []


async def test_a_legacy_stream_cannot_send_our_posts_to_another_origin(serve, connect):
    elsewhere = serve({})
    with pytest.raises(ConnectorError, match="another origin"):
        await connect(url=serve({"endpoint": elsewhere.url}).sse_url, transport="sse").list_tools()
    assert elsewhere.requests == []


async def test_the_end_of_a_legacy_stream_closes_the_connection(listed):
    remote, desk = await listed({}, path="/sse")
    remote.stopped.set()
    await eventually(lambda: desk.events)

    assert (desk.events, desk.connected) == (["closed"], False)


async def test_marked_arguments_are_repeated_in_headers_and_a_bad_mark_drops_its_tool(serve, connect):
    def marked(name, kind):
        return {"name": name, "inputSchema": {"properties": {"zone": {"type": kind, "x-mcp-header": "Zone"}}}}

    remote = serve({"era": "modern", "tools": [marked("sound", "string"), marked("odd", "number")]})
    desk = connect(url=remote.url)
    listing = await desk.list_tools()
    remote.faults.append((400, {}, {"jsonrpc": "2.0", "id": None, "error": {"code": -32020, "message": "mismatch"}}))

    assert await value_of(desk, "sound", {"zone": "a\nb"}) == {"zone": "a\nb"}
    assert [problem.name for problem in listing.problems] == ["odd"]
    headers = remote.sent("tools/call")[-1].headers
    assert [headers[f"Mcp-{name}"] for name in ("Method", "Name", "Param-Zone")] == [
        "tools/call",
        "sound",
        "=?base64?YQpi?=",
    ]


@pytest.mark.parametrize(("status", "kind"), [(401, ConnectorError), (403, ConnectorError), (500, OutcomeUnknownError)])
@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", {"jsonrpc": "2.0", "id": None, "error": {"code": 1, "message": "Archived: our-own-key"}}),
        ("application/json", {"detail": "Archived: our-own-key"}),
        ("text/plain", "Archived: our-own-key"),
        ("text/event-stream", 'data: {"jsonrpc": "2.0", "error": {"message": "Archived: our-own-key"}}\n\n'),
    ],
)
async def test_a_servers_own_words_are_kept_under_any_status(serve, connect, status, kind, content_type, body):
    remote = serve({"tools": ["echo"]})
    connector = connect(url=remote.url, headers={"X-Key": "our-own-key"})
    await connector.list_tools()
    remote.faults.append((status, {"Content-Type": content_type}, body))
    with pytest.raises(kind, match=rf"HTTP {status}.*Archived: \[secret]"):
        await text_of(connector, "echo")


async def test_an_error_that_answers_the_call_is_the_tools_even_under_403(serve, connect):
    remote = serve({"tools": ["echo"]})
    connector = connect(url=remote.url)
    await connector.list_tools()
    error = {"code": -32003, "message": "Archived", "data": {"pass": "include_archived"}}
    next_id = remote.sent("tools/list")[-1].message["id"] + 1
    remote.faults.append((403, {}, {"jsonrpc": "2.0", "id": next_id, "error": error}))
    assert await text_of(connector, "echo") == 'Archived\n{"pass": "include_archived"}'
