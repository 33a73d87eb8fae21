"""Starting, leaving, dying, and doing without."""

import asyncio
import contextlib
import json
import os
import random
import shutil
import stat
import subprocess
import sys
from collections import Counter
from pathlib import Path

import platformdirs
import psutil
import pytest

import toolcrib
from tests.support import ROOT, cli, cli_json, mock_server
from tests.support.daemon import configure, daemon, is_gone, window
from tests.support.desk import eventually
from toolcrib.daemon import census, log
from toolcrib.folders import home_folders

pytestmark = pytest.mark.anyio


@pytest.fixture
def config(tmp_path):
    tools = ["get_ticket", {"name": "send_it", "does": {"delay": 0.005}}, {"name": "get_late", "does": {"delay": 25}}]
    return configure(tmp_path / "toolcrib.toml", m={"tools": tools, "ignore_eof": True})


async def works(client):
    return (await client.execute("await m.get_ticket(id=1)")).get("result") == {"id": 1}


@pytest.mark.parametrize("xdg", [None, "/somewhere", "relative", ""])
def test_the_front_finds_the_platforms_own_folders(monkeypatch, xdg):
    monkeypatch.delenv("TOOLCRIB_HOME")
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME") if xdg is not None else ():
        monkeypatch.setenv(name, xdg)
    assert home_folders() == (platformdirs.user_config_dir("toolcrib"), platformdirs.user_state_dir("toolcrib"))


@pytest.mark.slow
async def test_ten_fronts_make_one_private_daemon_under_a_long_home_which_leaves_when_idle(config, home, monkeypatch):
    monkeypatch.setenv("TOOLCRIB_HOME", str(home := home / ("long" * 40)))
    monkeypatch.setenv("TOOLCRIB_DAEMON_IDLE", "3")
    assert cli_json("daemon", "status").items() >= {"running": False, "pid": None, "sessions": 0}.items()
    async with contextlib.AsyncExitStack() as stack:
        clients = await asyncio.gather(*(stack.enter_async_context(window(config)) for _ in range(10)))
        process = daemon()
        assert cli_json("daemon", "status").items() >= {"running": True, "pid": process.pid, "sessions": 10}.items()
        assert (home / "daemon/daemon.log").read_text().count("started") == 1
        assert [stat.S_IMODE(each.stat().st_mode) & 0o077 for each in home.glob("daemon/**/*")] == [0, 0, 0]
        assert process.net_connections("inet") == []
        assert await works(clients[0])
        family = process.children(recursive=True)
        await asyncio.gather(*(each.process.stdin.close() or each.process.wait() for each in clients))
    await eventually(lambda: all(map(is_gone, [process, *family])))
    assert not list(home.glob("daemon/*.sock"))


@pytest.mark.slow
async def test_a_killed_daemon_leaves_no_child_and_its_fronts_carry_on(config, tmp_path):
    async with window(config) as busy, window(config) as idle:
        assert await works(busy) and await works(idle)
        under_way = busy.begin("tools/call", name="execute", arguments={"code": "await m.get_late()"})
        await eventually(lambda: "get_late" in str(mock_server.received(tmp_path / "m.log", "tools/call")))
        first = daemon()
        family = first.children(recursive=True)
        first.kill()
        lost = await busy.next()
        assert lost["id"] == under_way and "daemon stopped" in lost["error"]["message"]
        assert await works(busy) and await works(idle)
        assert daemon() != first
        await eventually(lambda: all(map(is_gone, family)))

        second = daemon()
        cli("daemon", "stop")
        assert is_gone(second) and not cli_json("daemon", "status")["running"]
        assert await works(idle)


@pytest.mark.slow
async def test_a_call_that_a_stop_cuts_short_is_told_what_may_have_happened(config, tmp_path):
    async with window(config) as client:
        under_way = client.begin("tools/call", name="execute", arguments={"code": "await m.get_late()"})
        await eventually(lambda: "get_late" in str(mock_server.received(tmp_path / "m.log", "tools/call")))
        cli("daemon", "stop")
        lost = await client.next()
        assert lost["id"] == under_way and "may or may not have happened" in lost["error"]["message"]
        assert await works(client)


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_killing_the_daemon_around_a_write_repeats_nothing_and_loses_nothing(config, tmp_path):
    trials = int(os.environ.get("DAEMON_KILLS", "8"))
    chance, outcomes, acknowledged, span = random.Random(trials), {}, {}, 0.06
    async with toolcrib.open(config) as person, window(config) as client:
        for number in range(trials):
            run_id = (await client.execute(f"await m.send_it(number={number})"))["runId"]
            await person.approve(run_id)
            victim = daemon()
            client.begin("tools/call", name="execute", arguments={"resume": run_id})
            await asyncio.sleep(chance.uniform(0, span))
            victim.kill()
            if "result" in (reply := await client.next()):
                acknowledged[number] = reply["result"]["structuredContent"]
            span *= 0.8 if number in acknowledged else 1.1  # Keeps the kills spread over the write.
            await eventually(lambda: is_gone(victim))  # noqa: B023
            while "error" in (
                reply := await client.request("tools/call", name="execute", arguments={"resume": run_id})
            ):
                assert "daemon stopped" in reply["error"]["message"]
            outcomes[number] = reply["result"]["structuredContent"]

    calls = [message["params"] for message in mock_server.received(tmp_path / "m.log", "tools/call")]
    counts = Counter(call["arguments"]["number"] for call in calls if call["name"] == "send_it")
    states = Counter(outcome["writes"][0].get("state", "done") for outcome in outcomes.values())
    print(f"{trials} kills: {len(acknowledged)} after the reply, {dict(states)}, most sends {max(counts.values())}")
    assert max(counts.values()) == 1
    assert all(outcomes[number] == told for number, told in acknowledged.items())
    for number, outcome in outcomes.items():
        assert (
            counts[number] == 1 if outcome["status"] == "completed" else outcome["error"]["code"] == "outcome_unknown"
        )
    assert cli_json("log", "--verify")["ok"]
    await eventually(lambda: all(map(is_gone, mock_server.launches(tmp_path / "m.log"))))


@pytest.mark.slow
async def test_with_no_private_folder_the_front_serves_by_itself_and_says_so(config, home, tmp_path):
    (home / "daemon").mkdir(parents=True)
    (home / "daemon").chmod(0o755)
    with open(tmp_path / "errors", "w") as errors:
        async with window(config, errors=errors) as client:
            assert await works(client)
    assert "served in its own process" in (said := (tmp_path / "errors").read_text()) and "mode 700" in said
    assert not list(home.glob("daemon/*.sock"))
    assert "mode 700" in cli("doctor", "--config", config).stdout


@pytest.mark.slow
async def test_a_daemon_that_cannot_start_or_is_stuck_is_done_without(config, home, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os, sys\nif 'daemon' in sys.orig_argv: os._exit(1)")
    with open(tmp_path / "errors", "w") as errors:
        async with window(config, errors=errors, variables={"PYTHONPATH": str(tmp_path)}) as client:
            assert await works(client)
        async with window(config):
            stuck = daemon()
        os.utime(next(home.glob("daemon/*.sock")), (0, 0))
        stuck.suspend()
        try:
            async with window(config, errors=errors) as client:
                assert await works(client)
            named = stuck.pid if sys.platform == "linux" else "PID"
            assert f"`kill -9 {named}`" in cli("daemon", "stop", status=1).stderr
            assert "not running" not in cli("doctor", "--config", config, status=1).stdout
        finally:
            stuck.resume()
    assert "ends as it starts" in (said := (tmp_path / "errors").read_text()) and "does not answer" in said


@pytest.mark.slow
async def test_another_version_gets_its_own_daemon_and_the_old_windows_go_on(config, tmp_path):
    package = tmp_path / "installed/toolcrib"
    shutil.copytree(Path(toolcrib.__file__).parent, package, ignore=shutil.ignore_patterns("*.wasm"))
    for image in Path(toolcrib.__file__).parent.rglob("*.wasm"):
        (package / image.relative_to(Path(toolcrib.__file__).parent)).symlink_to(image)
    installed = {"PYTHONPATH": str(package.parent)}
    async with window(config, variables=installed) as old:
        first = daemon()
        paused = await old.execute("await m.send_it(number=1)")
        marker = package / "__init__.py"
        marker.write_text(marker.read_text().replace(toolcrib.__version__, "99.0"))
        async with window(config, variables=installed) as new:
            assert {(each.version, len(each.windows)) for each in census.find()} == {
                (toolcrib.__version__, 1),
                ("99.0", 1),
            }
            cli("approve", paused["runId"], env=os.environ | installed)
            resumed = await old.result("tools/call", name="execute", arguments={"resume": paused["runId"]})
            assert resumed["structuredContent"]["result"] == {"number": 1}

            first.kill()
            await eventually(lambda: psutil.Process(old.process.pid).children())
            assert await works(old) and await works(new)
            assert [(each.version, len(each.windows)) for each in census.find()] == [("99.0", 1)]


@pytest.mark.slow
def test_a_short_soak_finds_no_fault():
    options = ["--daemon", "--seconds", "20", "--clients", "4", "--pause", "0.2"]
    done = subprocess.run([sys.executable, "-m", "benchmarks.soak", *options], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout, done.stderr
    assert json.loads(done.stdout)["faults"] == {}


def test_the_log_stays_within_its_bound(home):
    program = """
import logging
from toolcrib.daemon import log
log.install()
for number in range(400):
    logging.warning("%s %s", number, "x" * 10_000)
"""
    (home / "daemon").mkdir(parents=True)
    with open(home / "daemon/daemon.log", "ab") as file:
        subprocess.run([sys.executable, "-c", program], stderr=file, check=True)
    sizes = [each.stat().st_size for each in (home / "daemon").iterdir()]
    assert len(sizes) == 2 and max(sizes) <= log.MAX_BYTES
    assert "warning: 399 x" in (home / "daemon/daemon.log").read_text()
