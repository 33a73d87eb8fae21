"""The reference servers behind the gateway, and other people's clients in front of it."""

import json
import os
import subprocess

import pytest
from mcp_types import PromptReference

from tests.support import TOOLCRIB, cli, node_file, program, reference_server
from tests.support.gateway_client import ERAS, Person, connect, execute, write_config

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

SCRIPT = """
hits = await codemode.search("read a text file")
path = next(hit["path"] for hit in hits["results"] if hit["connector"] == "files" and "text" in hit["path"])
types = (await codemode.describe(path))["types"]
name = await codemode.call(path, {"path": NOTE})
await memory.create_entities(entities=[{"name": name, "entityType": "person", "observations": []}])
await memory.delete_entities(entityNames=[name])
{"name": name, "typed": "path: str" in types, "echo": await everything.echo(message="hi"), **await memory.read_graph()}
"""


@pytest.fixture
def reference_config(tmp_path):
    commands = {
        "files": reference_server("filesystem", tmp_path),
        "memory": reference_server("memory"),
        "everything": reference_server("everything"),
    }
    servers = {name: {"command": command, "args": args} for name, (command, *args) in commands.items()}
    servers["memory"]["env"] = {"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return tmp_path / "mcp.json"


async def test_a_script_pauses_at_a_delete_and_after_approval_and_a_restart_deletes_once(tmp_path, reference_config):
    note, memory = tmp_path / "note.txt", tmp_path / "memory.jsonl"
    note.write_text("Ada")
    async with connect("--config", reference_config, era="legacy") as client:
        assert [each.name for each in (await client.list_tools()).tools] == ["execute"]
        paused = await execute(client, SCRIPT.replace("NOTE", repr(str(note))))
    (call,) = paused["pending"]
    assert (call["path"], call["arguments"]) == ("memory.delete_entities", {"entityNames": ["Ada"]})
    with_ada = memory.read_text()
    assert "Ada" in with_ada

    note.write_text("Not read again")
    cli("approve", call["id"])
    async with connect("--config", reference_config, era="modern") as client:
        assert [each.name for each in (await client.list_tools()).tools] == ["execute"]
        done = await execute(client, resume=paused["runId"])
        memory.write_text(with_ada)
        again = await execute(client, resume=paused["runId"])

    assert done["result"] == {"name": "Ada", "typed": True, "echo": "Echo: hi", "entities": [], "relations": []}
    assert (again["result"], memory.read_text()) == (done["result"], with_ada)


@pytest.mark.parametrize("era", ERAS)
async def test_the_everything_server_loses_nothing_on_the_direct_surface(reference_config, era):
    person = Person("decline")
    cli("allow", "everything.*", "--config", reference_config)
    arguments = ("--config", reference_config, "--surface", "direct")
    async with connect(*arguments, era=era, elicitation_callback=person) as client:
        assert "everything__get-sum" in [each.name for each in (await client.list_tools()).tools]
        await client.call_tool("everything__trigger-elicitation-request")
        links = await client.call_tool("everything__get-resource-links", {"count": 2})
        read = [await client.read_resource(link.uri) for link in links.content[1:]]
        prompt = PromptReference(name="everything__completable-prompt")
        completed = await client.complete(prompt, {"name": "department", "value": "E"})

    assert [each.contents[0].uri for each in read] == [link.uri for link in links.content[1:]] != []
    assert (len(person.asked), completed.completion.values) == (1, ["Engineering"])


@pytest.mark.parametrize("era", ERAS)
def test_the_inspector_lists_and_calls_execute(tmp_path, home, era):
    command, *args = [*TOOLCRIB, "serve", "--config", str(write_config(tmp_path, desk={"tools": ["get_ticket"]}))]
    entry = {"command": command, "args": args, "env": {"TOOLCRIB_HOME": str(home), "TOOLCRIB_SEMANTIC": "off"}}
    (clients := tmp_path / "client.json").write_text(json.dumps({"mcpServers": {"toolcrib": entry}}))

    def inspect(*words):
        inspector = [program("node"), node_file(".bin/mcp-inspector"), "--cli", "--protocol-era", era]
        done = subprocess.run(
            [*inspector, "--config", clients, "--server", "toolcrib", "--method", *words],
            env={**os.environ, "MCP_INSPECTOR_SECRET_STORE": "memory"},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    called = inspect("tools/call", "--tool-name", "execute", "--tool-arg", "code=await desk.get_ticket(id=7)")
    assert [each["name"] for each in inspect("tools/list")["tools"]] == ["execute"]
    assert called["structuredContent"]["result"] == {"id": 7}
