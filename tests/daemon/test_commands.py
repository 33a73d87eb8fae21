"""The command line and the console, while the daemon runs."""

import os
import signal
import subprocess
import sys

import httpx2
import pytest

from tests.support import TOOLCRIB, cli, cli_json, mock_server, reference_server
from tests.support.commands import Terminal
from tests.support.daemon import configure, daemon, window
from tests.support.desk import connector_toml, eventually
from tests.support.gateway_client import wire

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PROFILED = {"PYTHONPROFILEIMPORTTIME": "1"}


@pytest.fixture
def config(tmp_path):
    tools = ["get_ticket", "delete_ticket", {"name": "get_late", "does": {"delay": 25}}]
    return configure(tmp_path / "toolcrib.toml", desk={"tools": tools})


def foreign(profile):
    """The packages in an import profile that are neither Python's, ours, nor loaded by every start."""

    def packages(text):
        return {line.rpartition("|")[2].strip().partition(".")[0] for line in text.splitlines() if "|" in line}

    bare = subprocess.run(
        [sys.executable, "-c", "import copy"], env=os.environ | PROFILED, capture_output=True, text=True
    )
    assert "toolcrib" in packages(profile)
    return packages(profile) - packages(bare.stderr) - sys.stdlib_module_names - {"toolcrib"}


async def test_fronts_and_commands_import_no_other_package_and_print_what_they_would_alone(config, tmp_path):
    commands = [("approvals",), ("log",), ("log", "--json"), ("approve", "run_nothing"), ("log", "--no-such")]

    def printed(**variables):
        env = os.environ | {"TZ": "Asia/Tokyo"} | variables
        done = [subprocess.run([*TOOLCRIB, *each], env=env, capture_output=True, text=True) for each in commands]
        return [(each.returncode, each.stdout, each.stderr) for each in done]

    async with window(config) as first:
        await first.execute("await desk.delete_ticket(id=1)")
        with open(tmp_path / "errors", "w") as errors:
            async with window(config, errors=errors, variables=PROFILED):
                pass
    assert foreign((tmp_path / "errors").read_text()) == set()
    assert foreign("".join(errors for _, _, errors in printed(**PROFILED))) == set()
    through_daemon = printed()
    assert f"pid {daemon().pid}" in cli("doctor", "--config", config).stdout
    cli("daemon", "stop")
    assert through_daemon == printed()


async def test_a_command_has_its_own_folder_terminal_and_signals(config, tmp_path):
    async with window(config) as client:
        (tmp_path / "script.py").write_text("await desk.get_ticket(id=7)")
        assert cli_json("run", "script.py", "--config", config.name, cwd=tmp_path)["result"] == {"id": 7}
        assert cli_json("run", "-", "--config", config, input="1 + 1")["result"] == 2

        with Terminal("resume", (await client.execute("await desk.delete_ticket(id=1)"))["runId"]) as terminal:
            terminal.answer("[l] later", "y\n")
            assert terminal.status() == 0
        assert ("delete_ticket", {"id": 1}) in mock_server.calls(tmp_path / "desk.log")

        with Terminal("call", "desk.get_late", "--config", config) as terminal:
            await eventually(lambda: "get_late" in str(mock_server.received(tmp_path / "desk.log", "tools/call")))
            terminal.process.send_signal(signal.SIGINT)
            assert terminal.status() == 1 and "Stopped before it was done" in terminal.screen
        assert mock_server.received(tmp_path / "desk.log", "notifications/cancelled")


async def test_a_bad_config_is_reported_by_the_front_as_by_plain_serve(tmp_path):
    (config := tmp_path / "toolcrib.toml").write_text("[connectors")
    assert (
        cli("serve", "--shared", "--config", config, status=2).stderr
        == cli("serve", "--config", config, status=2).stderr
    )


async def test_a_command_that_waits_on_a_window_is_told_when_that_closes(config):
    async with window(config) as client:
        run_id = (await client.execute("await desk.delete_ticket(id=1)"))["runId"]
        terminal = Terminal("resume", run_id, "--wait")
        terminal.await_text("Waiting for a person")
    with terminal:
        assert terminal.status() == 1 and "closed meanwhile" in terminal.screen
    assert cli_json("approvals")["pending"][0]["runId"] == run_id


async def test_the_daemon_serves_the_console_once_asked_with_the_agents_connections(config, tmp_path):
    async with window(config, cwd=tmp_path) as client, httpx2.AsyncClient(trust_env=False) as browser:
        link = cli_json("console", "--no-browser", "--port", "0")["url"]
        url = link.partition("/login")[0]
        assert [each.laddr.port for each in daemon().net_connections("inet")] == [int(url.rpartition(":")[2])]
        assert f"{url}/approvals" in (await client.execute("await desk.delete_ticket(id=1)"))["message"]
        await browser.get(link, follow_redirects=True)
        assert "delete_ticket" in (await browser.get(f"{url}/approvals")).text
        page = (await browser.get(f"{url}/connectors")).text
        assert f"window in {tmp_path}" in page and "desk" in page
        assert cli_json("console", "--no-browser", "--port", "0")["url"].startswith(url)
    cli("daemon", "stop")


async def test_no_unasked_call_reaches_the_daemons_files(home, tmp_path):
    (config := tmp_path / "toolcrib.toml").write_text(
        connector_toml("files", reference_server("filesystem", home.parent))
    )
    async with wire("--shared", "--config", config) as client:
        await client.initialize()
        (socket,) = home.glob("daemon/*.sock")
        for path in (socket, socket.with_name("daemon.log"), socket.with_name("new")):
            outcome = await client.execute(f"await files.write_file(path={str(path)!r}, content='x')")
            assert outcome["status"] != "completed" and not outcome["writes"], outcome
        assert socket.is_socket() and not socket.with_name("new").exists()
