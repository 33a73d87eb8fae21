"""What windows share, and what they never do."""

import asyncio
import json
import os

import pytest

from tests.support import cli, cli_json, mock_server, reference_server
from tests.support.daemon import configure, daemon, is_gone, window
from tests.support.desk import connector_toml, eventually
from tests.support.gateway_client import ERAS, Person, connect, execute

pytestmark = pytest.mark.anyio

SELF = {"name": "get_self", "does": {"environment": True}}
COUNT = {"name": "get_count", "does": {"count": True}}
ROOTS = {"name": "get_roots", "does": {"roots": True}}
SHARED = {"share": True}
HAS_ROOTS = {"roots": {"listChanged": True}}


async def result(client, code):
    outcome = await client.execute(code)
    assert outcome["status"] == "completed", outcome
    return outcome["result"]


async def give(client, uri):
    asked = await client.next()
    client.send(id=asked["id"], result={"roots": [{"uri": uri}]})


async def test_windows_share_only_what_may_be_shared_and_nothing_crosses(tmp_path):
    config = configure(
        tmp_path / "toolcrib.toml",
        common={"tools": [SELF], "settings": SHARED},
        keyed={"tools": [SELF], "settings": {**SHARED, "env": {"WHO": "${WHO}"}}},
        inheriting={"tools": [SELF], "settings": {**SHARED, "inherit_env": "all"}},
        unknown={"tools": [SELF]},
    )
    names = ("common", "keyed", "inheriting", "unknown")
    script = "{" + ", ".join(f"{name!r}: await {name}.get_self()" for name in names) + "}"
    async with window(config, variables={"WHO": "ann", "TERM": "ann"}) as ann:
        anns = await result(ann, script)
        async with window(config, variables={"WHO": "bob", "TERM": "bob"}) as bob:
            bobs = await result(bob, script)
            assert cli_json("daemon", "status")["sessions"] == 2
        assert [name for name in names if anns[name]["pid"] == bobs[name]["pid"]] == ["common"]
        assert not any("ann" in each["env"].values() for each in bobs.values())
        assert (
            bobs["keyed"]["env"]["WHO"] == bobs["inheriting"]["env"]["WHO"] == bobs["unknown"]["env"]["TERM"] == "bob"
        )
        assert "WHO" not in daemon().environ()

        assert [name for name in names if not is_gone(bobs[name]["pid"])] == ["common"]
        assert await result(ann, script) == anns
        assert cli_json("call", "common.get_self", "--config", config)["result"]["pid"] == anns["common"]["pid"]
    assert all(is_gone(each["pid"]) for each in anns.values())


@pytest.mark.slow
async def test_each_window_has_its_own_config_profile_and_folder(tmp_path):
    in_place = {**SHARED, "cwd": "${workspaceFolder}"}
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
    config = configure(tmp_path / "toolcrib.toml", a={"tools": [SELF], "settings": in_place}, b={"tools": [SELF]})
    config.write_text(config.read_text() + '\n[profiles.narrow]\nconnectors = ["a"]\n')
    async with (
        window("../toolcrib.toml", cwd=tmp_path / "one") as one,
        window(config, "--profile", "narrow", cwd=tmp_path / "two") as two,
    ):
        folders = [(await result(each, "await a.get_self()"))["cwd"] for each in (one, two)]
        assert folders == [str(tmp_path / "one"), str(tmp_path / "two")]
        assert [(await each.execute("await b.get_self()"))["status"] for each in (one, two)] == ["completed", "error"]


@pytest.mark.slow
async def test_the_real_file_and_memory_servers_end_up_as_one_process_each(tmp_path):
    config = tmp_path / "toolcrib.toml"
    config.write_text(
        connector_toml("files", reference_server("filesystem", tmp_path))
        + connector_toml("memory", reference_server("memory"), env={"MEMORY_FILE_PATH": str(tmp_path / "graph")})
        + connector_toml("everything", reference_server("everything"))
    )
    script = "await files.list_allowed_directories(); await memory.read_graph(); await everything.echo(message='x')"

    def running():
        lines = [" ".join(each.cmdline()) for each in daemon().children() if not is_gone(each)]
        return [sum(f"server-{name}" in line for line in lines) for name in ("filesystem", "memory", "everything")]

    async with window(config) as one, window(config) as two:
        await asyncio.gather(result(one, script), result(two, script))
        await eventually(lambda: running() == [1, 1, 2])
        await asyncio.gather(result(one, script), result(two, script))
        assert cli("daemon", "status").stdout.count("files (shared), memory (shared), everything\n") == 2


@pytest.mark.slow
async def test_a_shared_servers_forms_and_progress_reach_only_the_window_that_called(tmp_path):
    form = {"message": "Which?", "requestedSchema": {"type": "object", "properties": {}}}
    tools = [{"name": "get_answer", "does": {"elicit": form}}, {"name": "get_slowly", "does": {"progress": 2}}]
    config = configure(tmp_path / "toolcrib.toml", m={"tools": tools, "settings": SHARED})
    ann, bob, steps = Person("decline"), Person("cancel"), []

    async def progress(done, _total, _message):
        steps.append(done)

    async with (
        connect("--shared", "--config", config, era="legacy", elicitation_callback=ann) as anns,
        connect("--shared", "--config", config, era="modern", elicitation_callback=bob) as bobs,
    ):
        assert (await execute(anns, "await m.get_answer()"))["result"] == {"action": "decline"}
        assert (len(ann.asked), len(bob.asked)) == (1, 0)
        assert (await execute(bobs, "await m.get_answer()"))["result"] == {"action": "cancel"}
        assert (len(ann.asked), len(bob.asked)) == (1, 1)
        await bobs.call_tool("execute", {"code": "await m.get_slowly()"}, progress_callback=progress)
        assert steps
        assert len(mock_server.launches(tmp_path / "m.log")) == 1


@pytest.mark.slow
async def test_windows_with_other_roots_never_share_even_when_they_change_later(tmp_path):
    config = configure(tmp_path / "toolcrib.toml", m={"tools": [SELF, ROOTS], "settings": SHARED})
    script = "[(await m.get_self())['pid'], await m.get_roots()]"
    async with window(config, capabilities=HAS_ROOTS) as one, window(config, capabilities=HAS_ROOTS) as two:
        for each in (one, two):
            await give(each, "file:///same")
        before = await result(one, script)
        assert await result(two, script) == before

        two.send(method="notifications/roots/list_changed")
        await give(two, "file:///other")
        pid, told = await result(two, script)
        assert pid != before[0] and "file:///other" in json.dumps(told)
        assert await result(one, script) == before


@pytest.mark.slow
@pytest.mark.parametrize("moving", [1, 2], ids=["the server stays", "the server ends"])
async def test_roots_that_change_while_a_shared_server_starts_are_no_failure_of_that_server(tmp_path, moving):
    config = configure(tmp_path / "toolcrib.toml", m={"tools": [ROOTS], "start_delay": 3, "settings": SHARED})
    async with window(config, capabilities=HAS_ROOTS) as one, window(config, capabilities=HAS_ROOTS) as two:
        for each in (one, two):
            await give(each, "file:///same")
        await eventually(lambda: mock_server.launches(tmp_path / "m.log"))
        await asyncio.sleep(1)
        for each in (one, two)[:moving]:
            each.send(method="notifications/roots/list_changed")
            await give(each, "file:///other")
        told = await asyncio.gather(*(result(each, "await m.get_roots()") for each in (one, two)))
        assert ["file:///other" in json.dumps(each) for each in told] == [True, moving == 2]


@pytest.mark.slow
async def test_a_run_goes_on_in_its_own_window_whoever_resumes_it_and_warns_once_that_has_gone(tmp_path):
    browser = {"tools": [COUNT, "send_it"], "settings": {"env": {"API_KEY": "${KEY}"}}}
    config = configure(tmp_path / "toolcrib.toml", browser=browser)
    script = "await browser.get_count(); await browser.send_it(); await browser.get_count()"
    secret = {"KEY": "only-the-window-has-this"}

    async def approved(client):
        run_id = (await client.execute(script))["runId"]
        cli("approve", run_id)
        return run_id

    async with window(config, variables=secret) as other:
        async with window(config, variables=secret) as owner:
            resumed = cli_json("resume", await approved(owner))
            assert (resumed["result"], "warnings" in resumed) == ("2", False)
            reply = await other.result("tools/call", name="execute", arguments={"resume": await approved(owner)})
            assert reply["structuredContent"]["result"] == "4"
            theirs = resumed["runId"]
            for attempt in (
                {"resume": theirs},
                *({"code": f"await codemode.{it}({theirs!r})"} for it in ("result", "undo")),
            ):
                refused = await other.result("tools/call", name="execute", arguments=attempt)
                assert "There is no run" in refused["structuredContent"]["error"]["message"]
            assert await result(owner, f"await codemode.result({theirs!r})") == "2"
            orphans = [await approved(owner) for _ in range(2)]
        with_daemon = cli("resume", orphans[0], "--json", env=os.environ | secret)
    cli("daemon", "stop")
    without = cli("resume", orphans[1], "--json", env=os.environ | secret)
    for done in (with_daemon, without):
        assert "Warning: The server that this run used for browser" in done.stderr
        assert json.loads(done.stdout)["result"] == "1" and json.loads(done.stdout)["warnings"]


@pytest.mark.slow
async def test_one_windows_flood_and_runaway_script_do_not_hold_up_another(tmp_path):
    hanging = {"name": "get_never", "does": {"delay": 25}}
    config = configure(tmp_path / "toolcrib.toml", m={"tools": [COUNT, hanging], "settings": SHARED})
    async with window(config) as rude, window(config) as polite:
        await result(polite, "await m.get_count()")
        rude.begin("tools/call", name="execute", arguments={"code": "while True: pass"})
        for _ in range(3000):
            rude.begin("tools/call", name="execute", arguments={"code": "await m.get_never()"})
            rude.send(method="notifications/progress", params={"progressToken": 1, "progress": 1})
        assert [await result(polite, "await m.get_count()") for _ in range(5)] == ["2", "3", "4", "5", "6"]
        calls = [each["params"]["name"] for each in mock_server.received(tmp_path / "m.log", "tools/call")]
        assert calls.count("get_never") <= 33
        rude.process.stdin.close()  # What still waits in its front is dropped, or this would take 40 minutes.


@pytest.mark.slow
@pytest.mark.parametrize("era", ERAS)
async def test_python_tools_are_never_loaded_into_the_daemon(tmp_path, era):
    (tmp_path / "tools.py").write_text("import os\ndef get_pid() -> int:\n    'Get the pid.'\n    return os.getpid()\n")
    (config := tmp_path / "toolcrib.toml").write_text('[connectors.own]\npython = "tools.py"\n')
    with open(tmp_path / "errors", "w") as errors:
        async with connect("--shared", "--config", config, era=era, errors=errors) as client:
            pids = [(await execute(client, "await own.get_pid()"))["result"]]
    pids.append(cli_json("call", "own.get_pid", "--config", config)["result"])
    assert daemon().pid not in pids and all(isinstance(pid, int) for pid in pids)
    assert "served in its own process" in (tmp_path / "errors").read_text()


@pytest.mark.slow
async def test_a_python_tool_that_is_added_later_is_refused_by_name(tmp_path):
    config = configure(tmp_path / "toolcrib.toml", m={"tools": [COUNT]})
    (tmp_path / "tools.py").write_text(f"open({str(tmp_path / 'loaded')!r}, 'w')\ndef get_it(): ...")
    async with window(config) as client:
        config.write_text(config.read_text() + '\n[connectors.own]\npython = "tools.py"\n')
        assert "the daemon does not load" in (await client.execute("await own.get_it()"))["error"]["message"]
        assert await result(client, "await m.get_count()") == "1"
    assert not (tmp_path / "loaded").exists()
