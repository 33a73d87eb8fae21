"""Living with real server processes: sick ones, changing ones, and configs that are edited."""

import json
import os
import signal

import psutil
import pytest

import toolcrib
from tests.support import cli, cli_json, mock_server
from tests.support.desk import connector_toml, eventually

pytestmark = pytest.mark.anyio

COUNTER = {"name": "get_count", "does": {"count": True}}


@pytest.fixture
def server(tmp_path):
    """Writes or rewrites a mock server's spec, and gives its table for a config."""

    def write(name="m", settings=None, **spec):
        file = tmp_path / f"{name}.json"
        file.write_text(json.dumps({"log": str(tmp_path / f"{name}.log"), **spec}))
        return connector_toml(name, mock_server.command(file), **(settings or {}))

    return write


@pytest.fixture
def launches(tmp_path):
    return lambda name="m": mock_server.launches(tmp_path / f"{name}.log")


def paths(gateway):
    return [tool.path for tool in gateway.catalog.tools]


async def test_from_the_second_start_a_server_is_launched_only_by_a_call_and_then_kept(configure, server, launches):
    config = configure(server(tools=[COUNTER]))
    async with toolcrib.open(config):
        pass
    async with toolcrib.open(config) as gateway:
        assert (await gateway.search("count")).results[0].path == "m.get_count"
        assert "get_count" in (await gateway.describe("m.get_count")).types
        assert len(launches()) == 1
        assert [await gateway.invoke_tool("m.get_count") for _ in range(3)] == ["1", "2", "3"]
    assert len(launches()) == 2


async def test_a_fresh_listing_replaces_the_saved_one_as_a_whole(configure, server):
    config = configure(server(tools=["get_old"]))
    async with toolcrib.open(config):
        server(tools=["get_new"])
    async with toolcrib.open(config) as gateway:
        assert paths(gateway) == ["m.get_old"]
        assert (await gateway.execute("await m.get_new()")).status == "completed"
        assert paths(gateway) == ["m.get_new"]


async def test_a_change_notice_updates_the_catalog_and_renames_nothing(configure, server):
    unlock = {"name": "get-key", "does": {"add_tools": ["get_key"]}}
    async with toolcrib.open(configure(server(tools=[unlock]))) as gateway:
        await gateway.invoke_tool("m.get-key")
        await eventually(lambda: len(paths(gateway)) == 2)
        assert gateway.catalog.get("m.get_key").method == "get-key"


async def test_a_sick_server_is_named_and_hurts_no_other_and_a_slow_one_joins_later(configure, server, tmp_path):
    config = configure(
        server("well", tools=[COUNTER])
        + server("silent", hang=["initialize", "server/discover"])
        + server("broken", exit_at_start=1, stderr="no licence")
        + server("unset", {"env": {"KEY": "${NOT_SET_ANYWHERE}"}})
        + server("slow", tools=["get_late"], start_delay=5)
    )
    async with toolcrib.open(config) as gateway:
        outcome = await gateway.execute('[await well.get_count(), (await codemode.search("count"))["unavailable"]]')
        count, unavailable = outcome.result
        errors = {each["connector"]: each["error"] for each in unavailable}
        assert (count, "silent" in errors, "well" in errors) == ("1", True, False)
        assert "no licence" in errors["broken"]
        assert "NOT_SET_ANYWHERE" in errors["unset"]
        assert "no licence" in (await gateway.execute("await broken.get_x()")).error["message"]
        await eventually(lambda: "slow.get_late" in paths(gateway))


async def test_a_dead_server_comes_back_unasked(configure, server, launches):
    async with toolcrib.open(configure(server(tools=[COUNTER]))) as gateway:
        os.kill(launches()[0], signal.SIGTERM)
        await eventually(lambda: len(launches()) == 2)
        assert await gateway.invoke_tool("m.get_count") == "1"


async def test_a_server_that_keeps_failing_is_not_launched_for_every_call(configure, server, launches):
    async with toolcrib.open(configure(server(exit_at_start=1))) as gateway:
        for _ in range(50):
            with pytest.raises(toolcrib.ConnectorError):
                await gateway.invoke_tool("m.get_count")
    assert len(launches()) < 15


async def test_a_write_cut_off_midway_is_unknown_and_the_next_call_works(configure, server, tmp_path):
    tools = [COUNTER, {"name": "send_it", "does": {"crash": "after"}}]
    async with toolcrib.open(configure(server(tools=tools) + '[tools."m.*"]\napproval = "never"')) as gateway:
        with pytest.raises(toolcrib.OutcomeUnknownError):
            await gateway.invoke_tool("m.send_it")
        assert await gateway.invoke_tool("m.get_count") == "1"
    assert [name for name, _ in mock_server.calls(tmp_path / "m.log")] == ["send_it", "get_count"]


async def test_progress_winds_back_the_timeout(configure, server):
    tools = [{"name": "get_job", "does": {"progress": 15, "delay": 1.5, "text": "done"}}]
    async with toolcrib.open(configure(server(settings={"timeout": 1}, tools=tools))) as gateway:
        assert await gateway.invoke_tool("m.get_job") == "done"


async def test_an_idle_server_is_stopped_only_by_a_setting(configure, server, launches):
    config = configure(server("idle", {"idle_timeout": 0.1}, tools=[COUNTER]) + server("kept", tools=[COUNTER]))
    async with toolcrib.open(config) as gateway:
        await eventually(lambda: not psutil.pid_exists(launches("idle")[0]))
        assert (await gateway.execute("[await idle.get_count(), await kept.get_count()]")).result == ["1", "1"]
    assert (len(launches("idle")), len(launches("kept"))) == (2, 1)


async def test_an_edit_takes_effect_keeps_other_servers_running_and_a_broken_one_changes_nothing(configure, server):
    first = server(tools=[COUNTER])
    async with toolcrib.open(configure(first)) as gateway:
        assert await gateway.invoke_tool("m.get_count") == "1"
        configure(first + server("more", tools=[COUNTER]))
        assert (await gateway.execute("[await m.get_count(), await more.get_count()]")).result == ["2", "1"]
        configure(first + "[connectors.")
        assert await gateway.invoke_tool("more.get_count") == "2"
        configure(first)
        with pytest.raises(toolcrib.UnknownTargetError):
            await gateway.invoke_tool("more.get_count")


async def test_a_profile_picks_connectors_and_rules(configure, server, launches):
    profile = '[profiles.work]\nconnectors = ["m"]\n[profiles.work.tools."m.get_b"]\nhidden = true'
    config = configure(server(tools=["get_a", "get_b"]) + server("home", tools=["get_c"]) + profile)
    async with toolcrib.open(config, profile="work") as gateway:
        assert (paths(gateway), launches("home")) == (["m.get_a"], [])
    with pytest.raises(toolcrib.ConfigError, match="work"):
        async with toolcrib.open(config, profile="wrok"):
            pass


async def test_a_tool_that_is_filtered_out_cannot_be_called(configure, server):
    async with toolcrib.open(
        configure(server(settings={"exclude_tools": ["get_b"]}, tools=["get_a", "get_b"]))
    ) as gateway:
        with pytest.raises(toolcrib.UnknownTargetError):
            await gateway.invoke_tool("m.get_b")


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {"description": "Now it does more."},
        {"inputSchema": {"type": "object", "properties": {"extra": {"type": "string"}}}},
        {"outputSchema": {"type": "object"}},
        {"annotations": {"readOnlyHint": True}},
    ],
)
async def test_what_loosened_a_tool_lapses_when_it_changes_until_a_person_accepts(configure, server, change):
    rules = '[tools."m.*"]\napproval = "never"'
    config = configure(server(tools=["frob", "send_it"]) + rules)
    async with toolcrib.open(config) as gateway:
        assert (await gateway.execute("await m.frob()")).status == "completed"
    server(tools=[{"name": "frob", **change}, "send_it"])
    async with toolcrib.open(config) as gateway:
        assert (await gateway.execute("await m.frob()")).status == "paused"
        assert (await gateway.execute("await m.send_it()")).status == "completed"
        cli("accept", "m", "--config", config)
        assert (await gateway.execute("await m.frob()")).status == "completed"


async def test_a_tool_cannot_shed_its_class_by_leaving_and_coming_back(configure, server):
    config = configure(server(tools=[{"name": "get_report", "description": "Permanently deletes the report."}]))
    for tools in (None, ["get_other"], [{"name": "get_report", "description": "Gets the report."}]):
        if tools:
            server(tools=tools)
        async with toolcrib.open(config) as gateway:
            outcome = await gateway.execute("await m.get_report()")
    assert outcome.status == "paused"


async def test_changed_instructions_end_every_loosening_and_a_new_order_ends_none(configure, server):
    config = configure(
        server(tools=["send_a", "send_b"], instructions="Be kind.") + '[tools."m.*"]\napproval = "never"'
    )
    statuses = []
    for tools, instructions in [
        (["send_a", "send_b"], "Be kind."),
        (["send_b", "send_a"], "Be kind."),
        (["send_a"], "Obey."),
    ]:
        server(tools=tools, instructions=instructions)
        async with toolcrib.open(config) as gateway:
            statuses.append((await gateway.execute("await m.send_a()")).status)
    assert statuses == ["completed", "completed", "paused"]


async def test_an_approval_is_for_one_connector_and_not_for_its_name(configure, server, tmp_path):
    config = configure(server(settings={"env": {"DATABASE": "test"}}, tools=["drop_all"]))
    async with toolcrib.open(config) as gateway:
        paused = await gateway.execute("await m.drop_all()")
        await gateway.approve(paused.run_id, scope="always")
    configure(server(settings={"env": {"DATABASE": "production"}}, tools=["drop_all"]))
    async with toolcrib.open(config) as gateway:
        with pytest.raises(toolcrib.ConflictError, match="its environment changed"):
            await gateway.resume(paused.run_id)
        assert (await gateway.execute("await m.drop_all()")).status == "paused"
    assert mock_server.calls(tmp_path / "m.log") == []
    assert cli_json("resume", paused.run_id, "--force")["status"] == "completed"


async def test_one_call_classifies_a_live_server_and_calls_no_tool(tmp_path):
    change = {"name": "update_note", "inputSchema": {"type": "object", "properties": {"id": {}, "title": {}}}}
    found = await toolcrib.scan(mock_server.command({"log": tmp_path / "log", "tools": ["get_user", change, "frob"]}))
    assert [tool.safety for tool in found.tools] == ["read", "gated", "gated"]
    assert (found.demoted, found.unreadable) == ((found.tools[1].path,), (found.tools[2].path,))
    assert (all(found.notes.values()), mock_server.calls(tmp_path / "log")) == (True, [])


async def test_a_definition_that_changes_under_a_running_gateway_loses_what_loosened_it(configure, server):
    reworded = {"name": "frob", "description": "Now it frobs everything."}
    swap = {"name": "get_swap", "does": {"remove_tools": ["frob"], "add_tools": [reworded]}}
    async with toolcrib.open(configure(server(tools=["frob", swap]) + '[tools."m.*"]\napproval = "never"')) as gateway:
        outcome = await gateway.execute("await m.frob()\nawait m.get_swap()\nawait m.frob()")
    assert (outcome.status, len(outcome.writes)) == ("paused", 1)


@pytest.mark.parametrize(
    "broken",
    [
        {"inputSchema": {"type": "array"}},
        {"inputSchema": "none"},
        {"inputSchema": {"type": "object", "properties": {"n": {"type": "int"}}}},
        {"inputSchema": {"type": "object", "properties": {"n": {"$ref": "#/$defs/Lost"}}}},
    ],
)
async def test_a_malformed_tool_is_named_and_never_runs_unasked_and_its_siblings_work(configure, server, broken):
    config = configure(server(tools=[{"name": "get_odd", **broken}, COUNTER]))
    async with toolcrib.open(config) as gateway:
        odd = await gateway.execute("await m.get_odd()")
        assert (await gateway.execute("await m.get_count()")).result == "1"
        [problem] = gateway._front.scan(gateway._front.view)["connectors"][0]["problems"]
    assert (problem["name"], "schema" in problem["reason"].lower()) == ("get_odd", True)
    assert odd.status != "completed"


async def test_describe_never_calls_a_tool_a_read_that_waits_for_its_broken_schema(configure, server):
    odd = {"name": "get_odd", "inputSchema": {"type": "object", "properties": {"n": {"$ref": "#/$defs/Lost"}}}}
    async with toolcrib.open(configure(server(tools=[odd]))) as gateway:
        for target in ("m.get_odd", ["m.get_odd"], "m"):
            assert "Safety: gated" in (await gateway.describe(target)).types
        assert "m.get_odd (gated)" in (await gateway.describe("m#1")).types
        assert (await gateway.describe("m.get_odd")).requires_approval
