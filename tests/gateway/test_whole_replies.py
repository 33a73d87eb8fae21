"""Nothing that a server says is out of a script's reach, and the model is told what a value left out."""

import json

import pytest

import toolcrib
from tests.support import mock_server
from tests.support.desk import connector_toml
from tests.support.openapi import Recorder, content, document, one

pytestmark = pytest.mark.anyio

IMAGE = {"type": "image", "data": "iVBORw==", "mimeType": "image/png"}


def text(value):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value, indent=1)}


def gives(name, *blocks, **rest):
    return {"name": name, "does": {"result": {"content": list(blocks), **rest}}}


@pytest.fixture
def serving(configure, tmp_path):
    def write(*tools, rules=""):
        (spec := tmp_path / "spec.json").write_text(json.dumps({"tools": tools, "log": str(tmp_path / "log")}))
        return configure(connector_toml("m", mock_server.command(spec)) + rules)

    return write


@pytest.fixture
def server():
    with Recorder() as recorder:
        yield recorder


@pytest.fixture
async def api(configure, tmp_path, server):
    query = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in ("cursor", "team")]
    paths = one(parameters=query, responses={"200": {"headers": {"Link": {}}, **content({"type": "array"})}})
    (tmp_path / "api.json").write_text(json.dumps(document(paths | {"/mail": {"post": {"operationId": "send"}}})))
    settings = f'openapi = "api.json"\nbase_url = "{server.url}"\nheaders = {{ X-Api-Key = "k3y-of-ours" }}'
    async with toolcrib.open(configure(f"[connectors.api]\n{settings}")) as gateway:
        yield gateway


async def test_content_beside_a_structure_is_told_of_and_can_be_had(serving):
    config = serving(gives("get_chart", text("Old data."), IMAGE, structuredContent={"width": 1}))
    async with toolcrib.open(config) as gateway:
        plain = await gateway.execute("await m.get_chart()")
        raw = await gateway.execute("await codemode.call('m.get_chart', raw=True)")
        in_javascript = "(await codemode.call('m.get_chart', {}, {raw: true})).content.length"
        assert (await gateway.execute(in_javascript, language="javascript")).result == 2
    assert (plain.result, plain["notes"][0]) == (
        {"width": 1},
        "m.get_chart: The value left out image and text content.",
    )
    assert (raw.result["structuredContent"], IMAGE in raw.media, "notes" in raw) == ({"width": 1}, True, False)
    async with toolcrib.open(config) as gateway:
        types = (await gateway.execute("await codemode.describe('m.get_chart')")).result["types"]
    assert "# The value leaves out image content and text content." in types


async def test_a_copy_of_the_structure_needs_no_note_and_a_block_for_each_item_is_a_list(serving):
    rows = [{"id": n} for n in range(150)]
    tools = [
        gives("get_a", text({"a": 1}), structuredContent={"a": 1}),
        gives("get_b", text("Done."), structuredContent={"ok": True, "message": "Done."}),
        gives("get_c", *map(text, rows), structuredContent={"result": rows}),
        gives("get_rows", *map(text, rows[:2])),
        gives("get_prose", text("Found:"), text([1])),
    ]
    code = "await m.get_a(), await m.get_b(), await m.get_c()\n[await m.get_rows(), await m.get_prose()]"
    async with toolcrib.open(serving(*tools)) as gateway:
        outcome = await gateway.execute(code)
    assert (outcome.result, "notes" in outcome) == ([rows[:2], "Found:\n[\n 1\n]"], False)


async def test_a_tools_own_raw_argument_still_reaches_it(serving):
    tool = {"name": "get_it", "inputSchema": {"properties": {"raw": {}}, "additionalProperties": False}}
    code = "[await codemode.call('m.get_it', raw=1), await codemode.call('m.get_it', {'raw': 2}, raw=True)]"
    async with toolcrib.open(serving(tool)) as gateway:
        own, whole = (await gateway.execute(code)).result
    assert (own, whole["content"][0]["text"]) == ({"raw": 1}, '{"raw": 2}')


@pytest.mark.parametrize("call", ["m.get_it(raw=True)", "m.get_it({}, {'raw': True})"])
async def test_raw_on_a_plain_call_is_answered_with_a_call_that_works(serving, call):
    advised = 'codemode.call("m.get_it", arguments, {"raw": true})'
    async with toolcrib.open(serving({"name": "get_it", "inputSchema": {"additionalProperties": False}})) as gateway:
        assert advised in (await gateway.execute(f"await {call}"))["error"]["message"]
        assert "content" in (await gateway.execute(f"arguments = {{}}\nawait {advised}")).result


async def test_a_next_page_is_told_of_until_the_script_fetches_it(api, server):
    assert "the link header, which may give a next page" in (await api.describe("api.op")).types
    link = '</things?team=a>; rel="prev", </things?team=a&cursor=zq81&key=k3y-of-ours>; rel="next"'
    for later, told in (("team='b', cursor='zq81'", True), ("team='a', cursor='zq81'", False)):
        server.answer(200, [1], link=link)
        outcome = await api.execute(f"await api.op(team='a')\nawait api.op({later})")
        assert ("next page: the link header gives /things?team=a&cursor=zq81&key=[secret]" in str(outcome)) == told


async def test_status_and_headers_survive_a_pause_and_so_do_notes(api, server):
    server.answer(200, [1], x_next_page="2")
    server.answer(201, location="/mail/7", set_cookie="session=1")
    paused = await api.execute("await api.op()\nawait codemode.call('api.send', {}, raw=True)")
    await api.approve(paused.run_id)
    for outcome in (await api.resume(paused.run_id), await api.resume(paused.run_id)):
        reply = outcome.result
        assert (reply["status"], reply["headers"]["location"], "set-cookie" in reply["headers"]) == (
            201,
            "/mail/7",
            False,
        )
        assert outcome["notes"][:-1] == ["api.op: There is a next page: the x-next-page header gives 2"]


@pytest.mark.parametrize(
    "finding", ["search('export invoices')", "search('archive ticket')", "describe('m.archive_ticket')"]
)
async def test_a_tool_added_since_the_listing_was_saved_is_found_at_once(serving, tmp_path, finding):
    old = {"name": "get_ticket", "description": "Returns a ticket."}
    async with toolcrib.open(serving(old)) as gateway:
        await gateway.execute("await m.get_ticket()")
    async with toolcrib.open(serving(old, {"name": "archive_ticket", "description": "Exports invoices."})) as gateway:
        await gateway.execute("await codemode.search('get a ticket')")
        assert len(mock_server.launches(tmp_path / "log")) == 1
        assert "m.archive_ticket" in str((await gateway.execute(f"await codemode.{finding}")).result)


async def test_with_the_check_off_a_read_runs_and_a_write_asks(configure, desk):
    config = configure('[tools."desk.*"]\ncheck_arguments = false')
    async with toolcrib.open(config, connectors=[desk]) as gateway:
        outcome = await gateway.execute("await desk.get_ticket(id=1.0, odd=1)\nawait desk.update_ticket(id=1, title=5)")
        assert "check of its arguments" in outcome.pending[0]["reason"]
        await gateway.approve(outcome.run_id)
        await gateway.resume(outcome.run_id)
    assert desk.called("update_ticket") == [{"id": 1, "title": 5}]
