"""What real clients send, drop and cut."""

import asyncio
import json
import re

import pytest
from mcp_types import Implementation, ListRootsResult, Root

from tests.support import cli, cli_json, mock_server, reference_server
from tests.support.config import write
from tests.support.gateway_client import ERAS, Person, connect, execute, served, wire, write_config
from toolcrib.serve.mcp import request

pytestmark = pytest.mark.anyio

PNG = {"type": "image", "mimeType": "image/png", "data": "aGk="}


def named(name):
    return {"client_info": Implementation(name=name, version="1")}


def rooted(*folders):
    async def answer(_context):
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in answer.folders])

    answer.folders = folders
    return answer


@pytest.mark.parametrize("era", ERAS)
async def test_a_decline_that_nobody_may_have_seen_leaves_the_run_paused(tmp_path, era):
    async with served(write_config(tmp_path, desk={"tools": ["send_invoice"]})) as door:
        for name in ("claude-code", "codex-mcp-client"):
            person = Person("decline", {"decision": "deny"})
            async with door.connect(era, elicitation_callback=person, **named(name)) as client:
                paused = await execute(client, "await desk.send_invoice()")
                assert (paused["status"], "toolcrib approve" in paused["message"]) == ("paused", True)
                assert (await execute(client, resume=paused["runId"]))["error"]["code"] == "denied"


@pytest.mark.parametrize(
    ("surface", "call"), [("code", ("execute", {"code": "await desk.get_shot()"})), ("direct", ("desk__get_shot", {}))]
)
async def test_a_client_that_would_drop_an_image_gets_the_structure_as_text(tmp_path, surface, call):
    result = {"content": [PNG]} | ({"structuredContent": {"width": 1}} if surface == "direct" else {})
    shot = {"name": "get_shot", "outputSchema": {"type": "object"}, "does": {"result": result}}
    async with served(write_config(tmp_path, desk={"tools": [shot]}), surface) as door:
        async with door.connect(**named("other")) as client:
            usual = await client.call_tool(*call)
        async with door.connect("modern", **named("claude-code")) as client:
            seen = await client.call_tool(*call)
    assert (seen.structured_content, [block.type for block in seen.content]) == (None, ["text", "image"])
    assert json.loads(seen.content[0].text).keys() == usual.structured_content.keys()


async def test_ten_connectors_fit_where_claude_code_cuts(tmp_path):
    specs = {f"service_{n}": {"tools": ["get_x"], "instructions": f"Rule {n}. " * 900} for n in range(10)}
    config = write_config(tmp_path, **specs)
    async with served(config, "direct") as door, door.connect() as client:
        await client.list_tools()
        async with door.connect(**named("claude-code")) as claude:
            assert len(claude.instructions) <= 2048
            assert all(words in claude.instructions for words in ("resume", *(f"Rule {n}." for n in range(10))))
    async with served(config) as door, door.connect() as client:
        text = (await client.list_tools()).tools[0].description
    assert len(text) <= 2048
    assert all(words in text for words in (*specs, "write last", "raw=True", "list of paths", '"resume"'))


async def test_unsafe_keys_are_listed_safely_and_taken_in_both_spellings(tmp_path):
    text = {"type": "string"}
    rows = {"type": "array", "items": {"properties": {"@id": text}, "required": ["@id"]}}
    properties = {"filter[status]": text, "$top": text, "top": text, "x" * 70: text, "rows": rows, "free": {}}
    tool = {"name": "list_orders", "inputSchema": {"properties": properties, "required": ["filter[status]"]}}
    sent = {"filter[status]": "a", "$top": "b", "top": "c", "x" * 70: "d", "rows": [{"@id": "e"}]}
    sent["free"] = {"filter_status": "stays"}
    async with served(write_config(tmp_path, shop={"tools": [tool]}), "direct") as door, door.connect() as client:
        schema = (await client.list_tools()).tools[1].input_schema
        (inner,) = schema["properties"]["rows"]["items"]["required"]
        assert all(re.fullmatch(r"[\w.-]{1,64}", key) for key in (*schema["properties"], inner))
        assert schema["required"] == ["filter_status"]
        safe = dict(zip(schema["properties"], sent.values(), strict=True)) | {"rows": [{inner: "e"}]}
        for arguments in (safe, sent):
            assert json.loads((await client.call_tool("shop__list_orders", arguments)).content[0].text) == sent
        assert "same argument" in (await client.call_tool("shop__list_orders", safe | sent)).content[0].text


async def test_a_silent_call_reports_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(request, "HEARTBEAT_SECONDS", 0.05)
    reports = []

    async def note(done, _total, _message):
        reports.append(done)

    config = write_config(tmp_path, desk={"tools": [{"name": "get_slow", "does": {"delay": 0.6}}]})
    async with served(config, "direct") as door, door.connect() as client:
        await client.call_tool("desk__get_slow", {}, progress_callback=note)
    assert len(reports) > 1
    assert reports == sorted(set(reports))


async def test_a_requests_own_meta_reaches_the_server_even_after_a_pause(tmp_path):
    config = write_config(tmp_path, desk={"tools": ["get_ticket", "send_invoice"]})
    async with served(config, "direct") as door, door.connect("modern") as client:
        await client.call_tool("desk__get_ticket", {}, meta={"com.example/tenant": "north"})
        paused = await client.call_tool("desk__send_invoice", {}, meta={"com.example/tenant": "south"})
        await asyncio.to_thread(cli, "approve", run_id := paused.structured_content["runId"])
        await client.call_tool("resume", {"runId": run_id})
    calls = mock_server.received(tmp_path / "desk.log", "tools/call")
    assert [call["params"]["_meta"]["com.example/tenant"] for call in calls] == ["north", "south"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The roots capability is deprecated")
@pytest.mark.parametrize("era", ERAS)
async def test_roots_reach_a_real_server_and_bind_its_runs(tmp_path, era):
    one, two = (write(tmp_path / name / "a.txt", name).parent for name in ("one", "two"))
    command, *args = reference_server("filesystem")
    text = f"[connectors.files]\ncommand = {json.dumps(command)}\nargs = {json.dumps(args)}\n"
    config = write(tmp_path / "toolcrib.toml", text + '[tools."files.write_file"]\napproval = "always"')
    read, roots = 'await files.read_text_file(path="a.txt")', rooted(one)
    async with connect("--config", config, era=era, list_roots_callback=roots) as client:
        assert (await execute(client, read))["result"] == "one"
        run_id = (await execute(client, 'await files.write_file(path="a.txt", content="new")'))["runId"]
        roots.folders = [two]
        if era == "legacy":
            await client.session.send_roots_list_changed()
        assert (await execute(client, read))["result"] == "two"
        await asyncio.to_thread(cli, "approve", run_id)
        assert "its roots changed" in (await execute(client, resume=run_id))["error"]["message"]
    assert cli_json("resume", run_id)["status"] == "completed"
    assert [(folder / "a.txt").read_text() for folder in (one, two)] == ["new", "two"]


async def test_the_workspace_comes_from_roots_and_a_connector_can_go_without_them(tmp_path, monkeypatch, home):
    monkeypatch.chdir(home.parent)
    tools = [{"name": "get_env", "does": {"environment": True}}, {"name": "get_roots", "does": {"ask": "roots/list"}}]
    config = write_config(tmp_path, desk={"tools": tools})
    config.write_text(config.read_text() + 'roots = false\nenv = { AT = "${workspaceFolder}" }\n')
    script = '[(await desk.get_env())["env"]["AT"], "error" in await desk.get_roots()]'
    async with wire("--config", config) as client:
        await client.initialize(roots={})
        client.send(
            id=(await client.next())["id"], result={"roots": [{"uri": tmp_path.as_uri()}, {"uri": "ssh://a/b"}]}
        )
        assert (await client.execute(script))["result"] == [str(tmp_path), True]
