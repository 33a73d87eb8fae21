"""`toolcrib serve` as a process: its pipes, its banner and its end."""

import asyncio
import json
import random
import shlex
import signal
import sys

import psutil
import pytest
import tomlkit

from tests.support import TOOLCRIB, cli, mock_server
from tests.support.caps import capped
from tests.support.gateway_client import envelope, wire, write_config
from tests.support.upstream import eventually, tool
from toolcrib.serve.mcp.pipes import Incoming, Outgoing

pytestmark = pytest.mark.anyio
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a shell")

NOISY = '''
import os

import toolcrib

print("on import")


@toolcrib.tool(safety="read")
def get_noise() -> str:
    """Get some noise."""
    print("from print")
    os.write(1, b"from the descriptor")
    return "quiet"
'''


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_one_pipe_takes_both_eras_and_carries_only_protocol(tmp_path):
    sound = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
    tools = [tool("get_sound", result={"content": [sound]}), "purge", {"name": 7}]
    config = write_config(
        tmp_path, desk={"noise": "tick\n", "tools": tools}, broken={"exit_at_start": 3, "stderr": "\x1b[2J"}
    )
    (tmp_path / "noisy.py").write_text(NOISY)
    config.write_text(config.read_text() + '\n[connectors.noisy]\npython = "noisy.py"\n')
    errors = tmp_path / "errors"
    with errors.open("w") as file:
        async with wire("--config", config, errors=file) as client:
            assert "2026-07-28" in (await client.result("server/discover", _meta=envelope()))["supportedVersions"]
            assert (await client.initialize("2024-11-05", elicitation={}))["protocolVersion"] == "2024-11-05"
            assert (await client.execute("await noisy.get_noise()"))["result"] == "quiet"
            heard = await client.result("tools/call", name="execute", arguments={"code": "await desk.get_sound()"})
            assert {block["type"] for block in heard["content"]} == {"text"}  # That revision has no audio.
            assert (await client.result("tools/list", _meta=envelope()))["resultType"] == "complete"

            client.begin("tools/call", name="execute", arguments={"code": "await desk.purge()"})
            client.send(id=(await client.next())["id"], result={"action": "accept", "content": {}})
            assert (await client.next())["result"]["structuredContent"]["status"] == "completed"

            for junk, code in ((b"\xff{", -32700), (b"[]", -32600), (b'{"id": 1.5, "method": "ping"}', -32600)):
                client.process.stdin.write(junk + b"\r\n\n")
                assert (await client.next())["error"]["code"] == code
            assert (await client.request("tools/call"))["error"]["code"] == -32602
            assert (await client.request("no/such"))["error"]["code"] == -32601
            await eventually(lambda: "Reviewer role: approver" in errors.read_text())

    said = errors.read_text()
    expected = ["2 read", "1 gated", "broken failed", "it has no name", "toolcrib approve", "on import", "descriptor"]
    assert [each for each in expected if each not in said] == []
    assert ("\x1b" in said, "Traceback" in said, client.process.returncode) == (False, False, 0)


@posix
@pytest.mark.parametrize("ending", [pytest.param("end of input", marks=pytest.mark.slow), "SIGTERM"])
async def test_no_child_outlives_the_gateway_even_behind_a_wrapper_and_in_mid_call(tmp_path, ending):
    log = tmp_path / "log"
    spec = {"log": log, "tools": [tool("get_slowly", delay=300)], "ignore_eof": True, "ignore_term": True}
    config = tmp_path / "mcp.json"
    wrapped = {"command": "sh", "args": ["-c", f"{shlex.join(mock_server.command(spec))}; true"]}
    config.write_text(json.dumps({"mcpServers": {"stubborn": wrapped}}))
    async with wire("--config", config) as client:
        await client.initialize()
        client.begin("tools/call", name="execute", arguments={"code": "await stubborn.get_slowly()"})
        await eventually(lambda: mock_server.calls(log))
        children = [child.pid for child in psutil.Process(client.process.pid).children(recursive=True)]
        if ending == "SIGTERM":
            client.process.send_signal(signal.SIGTERM)
            await asyncio.wait_for(client.process.wait(), 30)

    assert (client.process.returncode, mock_server.launches(log)[0] in children) == (0, True)
    await eventually(lambda: all(map(is_gone, children)))


@pytest.mark.slow
@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {}}])
async def test_servers_are_offered_forms_only_if_the_client_shows_them(tmp_path, capabilities):
    log = tmp_path / "log"
    async with wire("--surface", "direct", "--", *mock_server.command({"log": log, "tools": ["search"]})) as client:
        await client.initialize(**capabilities, sampling={})
        assert len((await client.result("tools/list"))["tools"]) == 2
    assert mock_server.received(log, "initialize")[0]["params"]["capabilities"] == capabilities


@pytest.mark.slow
def test_requests_from_a_file_are_answered_before_the_gateway_ends_and_the_log_can_be_json(tmp_path):
    call = {"name": "execute", "arguments": {"code": "6 * 7"}, "_meta": envelope()}
    requests = tmp_path / "requests"
    requests.write_text(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}), "utf-8-sig")
    with requests.open() as file:
        done = cli("serve", "--log-format", "json", input=None, stdin=file)

    assert json.loads(done.stdout)["result"]["structuredContent"]["result"] == 42
    assert any("Reviewer role" in json.loads(line)["message"] for line in done.stderr.splitlines())


@posix
@pytest.mark.slow
async def test_a_gateway_that_would_launch_itself_through_a_script_is_refused(tmp_path, home):
    config, script = tmp_path / "toolcrib.toml", tmp_path / "start.sh"
    script.write_text(f"exec {shlex.join([*TOOLCRIB, 'serve', '--config', str(config)])}")
    entry = {"command": "sh", "args": [str(script)], "env": {"TOOLCRIB_HOME": str(home)}}
    config.write_text(tomlkit.dumps({"connectors": {"again": entry}}))
    errors = tmp_path / "errors"
    with errors.open("w") as file:
        async with wire("--config", config, errors=file):
            await eventually(lambda: "would launch itself for ever" in errors.read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["--http", "nowhere"], "HOST:PORT"), (["--no-auth"], "goes with --http"), (["--config", "no.json"], "no.json")],
)
def test_bad_usage_says_what_to_do_and_leaves_standard_output_empty(arguments, advice):
    done = cli("serve", *arguments, status=2)
    assert (done.stdout, advice in done.stderr) == ("", True)


async def test_sound_lines_arrive_whole_and_in_order_among_damaged_ones(tmp_path):
    chance, lines = random.Random(1), []
    for number in range(300):
        padding = "é" * chance.choice([0, 10, 5_000])
        line = json.dumps({"jsonrpc": "2.0", "id": number, "method": "ping", "params": {"_": padding}}).encode()
        damaged = line[: chance.randrange(len(line) - 2)] + chance.choice([b"", b"\xff", b"[" * 5_000, b"\0"])
        lines += [damaged, line + chance.choice([b"", b"\r"])]
    (tmp_path / "in").write_bytes(b"\n".join(lines))
    with (tmp_path / "in").open("rb") as source, (tmp_path / "out").open("wb") as sink:
        incoming = Incoming(source.fileno(), Outgoing(sink.fileno()), lambda: asyncio.sleep(0))
        with capped():
            assert [each.message.id async for each in incoming] == list(range(300))
    assert {json.loads(line)["error"]["code"] for line in (tmp_path / "out").read_text().splitlines()} == {-32700}
