import copy
import itertools
import json
import os
from contextlib import asynccontextmanager

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support import reference_server
from toolcrib.errors import ConfigError, ConflictError
from toolcrib.listing import ToolSpec
from toolcrib.policy import classify
from toolcrib.undo import Call, Change, NotUndoable, Step, declare_undo, saved_from_json, saved_to_json, take_snapshot

pytestmark = pytest.mark.anyio


class Server:
    def __init__(self, specs, call):
        self.verdicts, self.call = classify(specs), call

    async def write(self, tool, **arguments):
        call = Call(arguments, self.call)
        snapshot = await take_snapshot(self.verdicts[tool].undo, call)
        if snapshot.saved is None:
            raise NotUndoable(snapshot.doubt)
        result = await self.call(tool, arguments)
        assert not result.get("isError"), result
        stored = json.dumps(saved_to_json(await snapshot.saved.confirmed(call, result)))
        return saved_from_json(json.loads(stored)), call

    async def undo(self, record, force=False):
        saved, call = record
        reversal = await saved.reversal(call)
        if reversal.conflicts and not force:
            raise ConflictError(str(reversal.conflicts))
        results = [await self.call(step.tool, step.arguments) for step in reversal.steps]
        assert await saved.verify(call, results) == []
        assert (await saved.reversal(call)).steps == ()


@asynccontextmanager
async def real(name, *args, **env):
    command, *rest = reference_server(name, *args)
    parameters = StdioServerParameters(command=command, args=rest, env=env)
    async with stdio_client(parameters) as streams, ClientSession(*streams) as client:
        await client.initialize()

        async def call(tool, arguments):
            return (await client.call_tool(tool, arguments)).model_dump(by_alias=True, exclude_none=True)

        tools = (await client.list_tools()).tools
        yield Server([ToolSpec(tool.model_dump(by_alias=True, exclude_none=True)) for tool in tools], call)


async def test_a_file_comes_back_byte_for_byte_or_is_refused(tmp_path):
    file, moved = tmp_path / "a.txt", tmp_path / "b.txt"
    async with real("filesystem", tmp_path) as files:
        with pytest.raises(NotUndoable, match="ENOENT"):
            await files.write("write_file", path=str(file), content="new")
        for data in ("café".encode("latin-1"), "hi".encode("utf-16"), "hi".encode("utf-16-le"), bytes(range(256))):
            file.write_bytes(data)
            with pytest.raises(NotUndoable, match="not UTF-8"):
                await files.write("write_file", path=str(file), content="new")
        for data in (b"", b"\xef\xbb\xbfa\r\nb\r\n", b'{ "content": "a" }', b"Error: not found...", "é😀a".encode()):
            file.write_bytes(data)
            await files.undo(await files.write("write_file", path=str(file), content="new"))
            if b"a" in data:
                await files.undo(
                    await files.write("edit_file", path=str(file), edits=[{"oldText": "a", "newText": "z"}])
                )
            assert file.read_bytes() == data

        record = await files.write("move_file", source=str(file), destination=str(moved))
        file.write_text("someone else's")
        with pytest.raises(ConflictError, match="something else"):
            await files.undo(record)
        file.unlink()
        await files.undo(record)
        assert (file.read_bytes(), moved.exists()) == (data, False)


async def test_a_moved_file_goes_back_after_it_was_read_or_touched_but_not_after_it_grew(tmp_path):
    file, moved = tmp_path / "a.txt", tmp_path / "b.txt"
    file.write_text("hello")
    async with real("filesystem", tmp_path) as files:
        record = await files.write("move_file", source=str(file), destination=str(moved))
        moved.write_text("hello again")
        with pytest.raises(ConflictError, match="has changed"):
            await files.undo(record)
        moved.write_text("hello")
        os.utime(moved, (0, 0))
        await files.undo(record)
    assert (file.read_text(), moved.exists()) == ("hello", False)


async def test_another_file_in_the_old_place_is_not_taken_for_the_one_that_was_moved(tmp_path):
    file, moved = tmp_path / "a.txt", tmp_path / "b.txt"
    file.write_text("original")
    async with real("filesystem", tmp_path) as files:
        record = await files.write("move_file", source=str(file), destination=str(moved))
        moved.rename(tmp_path / "c.txt")
        file.write_text("a new one")
        with pytest.raises(ConflictError, match="Move it back there"):
            await files.undo(record)


async def test_an_inverse_removes_only_what_the_call_added(tmp_path):
    ann, bob = ({"name": name, "entityType": "person", "observations": ["old"]} for name in ("Ann", "Bob"))
    async with real("memory", MEMORY_FILE_PATH=str(tmp_path / "memory.jsonl")) as memory:
        await memory.write("create_entities", entities=[ann])
        created = await memory.write("create_entities", entities=[ann, bob])
        noted = await memory.write("add_observations", observations=[{"entityName": "Ann", "contents": ["old", "new"]}])
        related = await memory.write("create_relations", relations=[{"from": "Ann", "to": "Bob", "relationType": "x"}])
        with pytest.raises(ConflictError, match="would be lost"):
            await memory.undo(created)
        for record in (related, noted, created):
            await memory.undo(record)
        assert (await memory.call("read_graph", {}))["structuredContent"] == {"entities": [ann], "relations": []}

        seen = await take_snapshot(memory.verdicts["delete_entities"].undo, Call({"entityNames": ["Ann"]}, memory.call))
        assert seen.preview.changes == (Change("entities", [ann], None),)


def spec(name, properties, **http):
    return ToolSpec({"name": name, "inputSchema": {"properties": {"id": {}, **properties}, "required": ["id"]}}, **http)


def desk(ticket, method=None):
    """A ticket behind MCP tools, or behind GET and `method`."""
    fields = {"title": {"type": "string"}, "state": {"type": "string"}}
    route = method and "/tickets/{id}"
    body = {"body": {"type": "object", "properties": fields}} if method else fields

    async def call(tool, arguments):
        if tool == "update_ticket":
            if method == "PUT":
                ticket.clear()
            ticket.update(arguments.get("body", arguments))
        return {"structuredContent": {"ticket": dict(ticket)}}

    reader = spec("get_ticket", {}, http_method=method and "GET", http_path=route)
    return Server([reader, spec("update_ticket", body, http_method=method, http_path=route)], call)


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
async def test_undo_keeps_a_later_change_to_another_field(method):
    server = desk(ticket := {"title": "old", "state": "open"}, method)
    record = await server.write("update_ticket", id=1, body={"title": "new", "state": "open"})
    ticket["state"] = "closed"
    await server.undo(record)
    assert ticket == {"title": "old", "state": "closed"}


@pytest.mark.parametrize(("layout", "unsure"), [({"columns": 3}, False), ({"columns": 2, "order": "id"}, True)])
async def test_a_put_is_not_trusted_to_remove_a_nested_key_that_it_adds(layout, unsure):
    route, body = "/views/{id}", {"type": "object", "properties": {"title": {}, "layout": {"type": "object"}}}

    async def read(*_):
        return {"structuredContent": {"title": "All", "layout": {"columns": 2}}}

    reader = spec("get_view", {}, http_method="GET", http_path=route)
    server = Server([reader, spec("update_view", {"body": body}, http_method="PUT", http_path=route)], read)
    arguments = {"id": 1, "body": {"title": "All", "layout": layout}}
    snapshot = await take_snapshot(server.verdicts["update_view"].undo, Call(arguments, read))
    assert (snapshot.undoable, "It adds `order`" in (snapshot.harm or "")) == (not unsure, unsure)


async def test_a_later_change_to_the_same_field_needs_force():
    server = desk(ticket := {"title": "old"})
    record = await server.write("update_ticket", id=1, title="new")
    ticket["title"] = "theirs"
    with pytest.raises(ConflictError, match="theirs"):
        await server.undo(record)
    await server.undo(record, force=True)
    assert ticket["title"] == "old"


@pytest.mark.parametrize("ticket", [{}, {"title": "sk-****"}, {"title": "A long… [truncated]"}])
async def test_a_missing_or_lossy_field_is_not_undoable(ticket):
    with pytest.raises(NotUndoable, match="title"):
        await desk(ticket).write("update_ticket", id=1, title="new")


async def test_a_declared_inverse_takes_the_identity_from_the_result():
    create, delete = ToolSpec({"name": "create_ticket"}), spec("delete_ticket", {})
    recipe, call = declare_undo(create, {"inverse": "delete_ticket"}, {"delete_ticket": delete}), Call({}, None)
    saved = await (await take_snapshot(recipe, call)).saved.confirmed(
        call, {"structuredContent": {"ticket": {"id": 7}}}
    )
    assert (await saved.reversal(call)).steps == (Step("delete_ticket", {"id": 7}),)
    with pytest.raises(ConfigError, match="did you mean `delete_ticket`"):
        declare_undo(create, {"inverse": "delet_ticket"}, {"delete_ticket": delete})


def declared(rule, properties, read, write):
    """`save` with an undo rule, and its reader `get_page`."""

    async def call(tool, arguments):
        if tool == "save":
            write(arguments)
        return {"structuredContent": copy.deepcopy(read())}

    return Server([spec("get_page", {}), spec("save", properties, undo={"reader": "get_page", **rule})], call)


async def test_a_rule_maps_a_field_to_its_place_in_the_readers_answer():
    body = {"source": "old"}
    server = declared(
        {"fields": {"text": "body.source"}},
        {"text": {"type": "string"}},
        lambda: {"id": 1, "text": "<p>rendered</p>", "body": body},
        lambda arguments: body.update(source=arguments["text"]),
    )
    await server.undo(await server.write("save", id=1, text="new"))
    assert body == {"source": "old"}


@pytest.mark.parametrize("takes_id", [False, True])
async def test_ids_and_times_that_the_server_sets_inside_a_value_are_no_conflict(takes_id):
    stamps = itertools.count(2)
    page = {"id": 1, "lines": [{"id": 1, "qty": 1, "price": {"net": 5, "updatedAt": 1}}]}

    def save(arguments):
        page["lines"] = [
            {"id": next(stamps), **line, "price": line["price"] | {"updatedAt": next(stamps)}}
            for line in arguments["lines"]
        ]

    line = {"id": {"readOnly": not takes_id}, "qty": {}, "price": {"properties": {"net": {}}}}
    server = declared({}, {"lines": {"type": "array", "items": {"properties": line}}}, lambda: page, save)
    records = [await server.write("save", id=1, lines=[{"qty": qty, "price": {"net": 6}}]) for qty in (2, 3)]
    for record in reversed(records):
        await server.undo(record)
    [restored] = page["lines"]
    assert (restored["qty"], restored["price"]["net"], restored["id"] == 1) == (1, 5, takes_id)


async def test_a_rule_names_the_argument_that_holds_the_fields():
    page = {"id": 1, "title": "old", "state": "open"}
    properties = {"delta": {"type": "object", "properties": {"title": {}, "state": {}}}}
    server = declared({"within": "delta"}, properties, lambda: page, lambda arguments: page.update(arguments["delta"]))
    saved, call = await server.write("save", id=1, delta={"title": "new"})
    assert (await saved.reversal(call)).steps == (Step("save", {"id": 1, "delta": {"title": "old"}}),)


async def test_an_argument_that_the_reader_does_not_show_needs_ignore():
    page = {"id": 1, "title": "old"}
    parts = {"title": {}, "quietly": {}}, lambda: page, lambda arguments: page.update(title=arguments["title"])
    with pytest.raises(NotUndoable, match="quietly"):
        await declared({}, *parts).write("save", id=1, title="new", quietly=True)
    server = declared({"ignore": ["quietly"]}, *parts)
    await server.undo(await server.write("save", id=1, title="new", quietly=True))
    assert page["title"] == "old"


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ({"fields": {"titel": "name"}}, "maps `titel`"),
        ({"fields": ["title"]}, "a table of strings for `fields`"),
        ({"within": "bdy"}, "gives `bdy` to save"),
        ({"within": "title"}, "`title`, which is not an object"),
        ({"ignore": "title"}, "a list of strings for `ignore`"),
        ({"ignore": ["titel"]}, "did you mean `title`"),
        ({"ignore": ["title"]}, "nothing to put back"),
    ],
)
def test_a_mistaken_rule_is_refused_with_its_cause(rule, complaint):
    with pytest.raises(ConfigError, match=complaint):
        save = spec("save", {"title": {"type": "string"}})
        declare_undo(save, {"reader": "get_page", **rule}, {"get_page": spec("get_page", {})})
