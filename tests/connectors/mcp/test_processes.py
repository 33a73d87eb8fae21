import asyncio
import json
import os
import shlex
import signal
import sys

import psutil
import pytest

from tests.support import mock_server
from tests.support.upstream import eventually, text_of, tool, value_of
from toolcrib.errors import ConnectorError, OutcomeUnknownError

pytestmark = pytest.mark.anyio
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses a shell and signals")

GATEWAY = """
import asyncio, json, sys
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.mcp import McpConnector
from toolcrib.home import Home

async def main():
    await McpConnector(ConnectorConfig("desk", **json.loads(sys.argv[1])), Home.find()).list_tools()
    print("listed", flush=True)
    await asyncio.sleep(60)

asyncio.run(main())
"""


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stubborn_grandchild(log):
    server = mock_server.command({"log": log, "ignore_eof": True, "ignore_term": True})
    return {"command": "sh", "args": ["-c", f"{shlex.join(server)}; true"]}


@posix_only
async def test_closing_ends_a_grandchild_that_ignores_end_of_input_and_sigterm(connect, log):
    desk = connect(**stubborn_grandchild(log))
    await desk.list_tools()
    (pid,) = mock_server.launches(log)
    assert not gone(pid)
    await desk.close()

    await eventually(lambda: gone(pid))


@posix_only
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
async def test_no_descendant_outlives_a_killed_gateway(log, ending):
    entry = json.dumps(stubborn_grandchild(log))
    gateway = await asyncio.create_subprocess_exec(sys.executable, "-c", GATEWAY, entry, stdout=-1)
    assert await gateway.stdout.readline() == b"listed\n"
    descendants = [child.pid for child in psutil.Process(gateway.pid).children(recursive=True)]
    assert mock_server.launches(log)[0] in descendants
    gateway.send_signal(getattr(signal, ending))
    await gateway.wait()

    await eventually(lambda: all(map(gone, descendants)))


@pytest.mark.parametrize("hang", [["server/discover", "initialize"], ["tools/list"]])
async def test_a_silent_server_is_named_and_stopped(stdio, log, hang):
    with pytest.raises(ConnectorError, match=r"desk did not answer within 0\.7 s"):
        await stdio({"hang": hang}, startup_timeout=0.7).list_tools()

    await eventually(lambda: all(map(gone, mock_server.launches(log))))


async def test_closing_stops_a_server_that_is_still_starting(stdio, log):
    desk = stdio({"start_delay": 60})
    listing = asyncio.create_task(desk.list_tools())
    await eventually(lambda: mock_server.launches(log))
    await desk.close()

    with pytest.raises(ConnectorError, match="closed while it was starting"):
        await listing
    assert gone(mock_server.launches(log)[0])


async def test_a_death_in_mid_call_leaves_the_outcome_unknown_and_is_reported(stdio, log):
    desk = stdio({"tools": [tool("pay", crash="after"), "echo"]})
    await desk.list_tools()
    with pytest.raises(OutcomeUnknownError, match="exited with status 3"):
        await text_of(desk, "pay")

    assert (desk.connected, desk.events, mock_server.calls(log)) == (False, ["closed"], [("pay", {})])
    await desk.list_tools()
    assert await value_of(desk, "echo") == {}


@posix_only
async def test_a_call_to_a_server_that_died_unnoticed_certainly_did_not_run(stdio, log):
    desk = stdio({"tools": ["pay"]})
    await desk.list_tools()
    (pid,) = mock_server.launches(log)
    os.kill(pid, signal.SIGKILL)
    while not gone(pid):
        pass  # The event loop must not run, or it would notice.

    with pytest.raises(ConnectorError, match="nothing was sent"):
        await text_of(desk, "pay")


async def test_a_failure_to_start_says_why_in_one_line(stdio, connect, tmp_path):
    failures = {
        "desk exited with status 2: API_KEY is not set.": stdio(
            {"stderr": "hi\nAPI_KEY is not set\n", "exit_at_start": 2}
        ),
        "the command no-such-program was not found": connect(command="no-such-program"),
        "Put its arguments in args": connect(command="npx -y server"),
        "is not a folder": stdio({}, cwd=str(tmp_path / "absent")),
        "desk cannot run": connect(command=str(tmp_path)),
    }
    for expected, desk in failures.items():
        with pytest.raises(ConnectorError) as raised:
            await desk.list_tools()
        assert expected in raised.value.message
        assert "\n" not in raised.value.message


async def test_a_child_inherits_only_the_allow_list(stdio, monkeypatch, tmp_path):
    kept = {"HTTPS_PROXY": "http://127.0.0.1:9", "NODE_EXTRA_CA_CERTS": "ca.pem", "UV_NATIVE_TLS": "1"}
    for name, value in {**kept, "GITHUB_TOKEN": "marked", "UV_PUBLISH_TOKEN": "marked"}.items():
        monkeypatch.setenv(name, value)
    desk = stdio({"tools": [tool("look", environment=True)]}, env={"OWN": "1"}, cwd=str(tmp_path))
    await desk.list_tools()
    seen = await value_of(desk, "look")

    assert seen["env"].items() >= {**kept, "OWN": "1", "TOOLCRIB_PARENT": str(os.getpid())}.items()
    assert "marked" not in seen["env"].values()
    assert os.path.samefile(seen["cwd"], tmp_path)


@pytest.mark.parametrize("noise", ["[info] tick\n", "tick", "tick \xff\xfe {", '{"id": 3, "result": "tick"}\n'])
async def test_text_on_stdout_that_is_not_protocol_goes_to_the_log(stdio, noise):
    desk = stdio({"tools": ["echo"], "noise": noise})
    await desk.list_tools()

    assert await value_of(desk, "echo", {"a": 1}) == {"a": 1}
    assert "tick" in desk.recent_output()


async def test_a_flood_on_stderr_is_drained_into_a_bounded_tail(connect, tmp_path):
    spec = tmp_path / "spec.json"
    spec.write_text(json.dumps({"stderr": "x" * 1_000_000 + "the end"}))
    desk = connect(**mock_server.entry(spec))
    await desk.list_tools()
    await eventually(lambda: desk.recent_output().endswith("the end"))

    assert len(desk.recent_output()) == 16 * 1024
