"""What one caller, one profile or a reader of the journal is not shown."""

import pytest

import toolcrib
from tests.support import cli, cli_json, mock_server
from tests.support.desk import connector_toml
from tests.support.gateway_client import CALLERS, wire
from toolcrib.store.queries import Filter
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.anyio

KEY = "sk-marked-0123456789abcdef"


def stored(home):
    return b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file()).decode("latin-1")


async def test_the_log_masks_arguments_named_like_credentials_and_an_approval_shows_them():
    given = {"user": "ada", "password": "hunter-two", "pin_code": 1, "more": [{"apiKey": 918273}], "page_token": "p2"}
    site = FakeConnector("site", {"set_login": lambda arguments: f"Set to {arguments['password']}."})
    async with toolcrib.open(connectors=[site]) as gateway:
        paused = await gateway.execute(f"print(await site.set_login({given}))")
        assert (await gateway.approvals())[0]["arguments"] == given
        await gateway.approve(paused.run_id)
        await gateway.resume(paused.run_id)
        listed = await gateway._front.acting_as(CALLERS["operator"]).recent_runs(Filter(), details=True)
    shown = cli("log", paused.run_id).stdout + str(listed)
    assert site.calls == [("set_login", given)]
    assert [each for each in ("hunter-two", "918273", "ada", "p2") if each in shown] == ["ada", "p2"]


async def test_a_key_in_a_denials_reason_stays_out_of_the_chain(gateway, home):
    paused = await gateway.execute("await desk.delete_ticket(id=1)")
    await gateway.deny(paused.run_id, reason=f"Not with {KEY}, please")
    assert "Not with [secret], please" in (await gateway.resume(paused.run_id)).error["message"]
    assert KEY not in stored(home)


def test_a_snippet_cannot_hold_a_configured_secret(configure, tmp_path, home):
    config = configure(connector_toml("m", mock_server.command({}), env={"API_KEY": KEY}))
    (script := tmp_path / "show.py").write_text(f"{KEY!r}")
    refused = cli("snippet", "save", "show", script, "--description", "Shows it", "--config", config, status=2)
    assert ("configured secret" in refused.stderr, KEY in refused.stderr + stored(home)) == (True, False)


@pytest.mark.slow
async def test_a_key_on_a_servers_command_line_is_not_stored_and_its_runs_can_be_approved(tmp_path, home):
    command = [*mock_server.command({"log": tmp_path / "log", "tools": ["send_it"]}), "--api-key", KEY]
    async with wire("--", *command) as client:
        await client.initialize()
        found = await client.execute('await codemode.search("send it")')
        paused = await client.execute(f"await {found['result']['results'][0]['path']}()")
        cli("approve", paused["runId"])
        refused = cli_json("resume", paused["runId"], "--force", status=1)
        assert refused["error"]["code"] == "secret_changed"
        await client.result("tools/call", name="execute", arguments={"resume": paused["runId"]})
    assert (mock_server.calls(tmp_path / "log"), KEY in stored(home)) == ([("send_it", {})], False)


@pytest.mark.slow
def test_a_standing_approval_holds_where_a_password_is_also_a_plain_word(configure):
    command = mock_server.command({"tools": ["send_it"]})
    config = configure(connector_toml("postgres", command, env={"PGPASSWORD": "postgres"}))
    cli("allow", "postgres.send_it", "--where", "database~postgres*", "--config", config)
    cli("call", "postgres.send_it", "database=s", "--config", config, status=3)
    cli("call", "postgres.send_it", "database=postgres", "--config", config)


async def test_what_a_hidden_reader_saw_is_shown_to_reviewers_and_not_to_the_agent(configure, desk):
    config = configure('[tools."desk.get_ticket"]\nhidden = true')
    async with toolcrib.open(config, connectors=[desk]) as gateway:
        front, script = gateway._front, 'await desk.update_ticket(id=1, title="New")\nawait desk.delete_ticket(id=2)'
        run_id = (await front.acting_as(CALLERS["ann"]).execute(script)).whole["runId"]
        own = str(
            [await front.acting_as(CALLERS["ann"]).one_run(run_id), await front.acting_as(CALLERS["ann"]).pending()]
        )
        assert "Ticket" not in own
        assert "Ticket 2" in str(await front.acting_as(CALLERS["reviewer"]).pending())
        assert "Ticket 1" in str(await front.acting_as(CALLERS["operator"]).one_run(run_id))


async def test_an_agent_under_a_profile_cannot_read_a_run_of_another_profile(configure, desk):
    config = configure("[profiles.narrow]\nconnectors = []")
    async with toolcrib.open(config, connectors=[desk]) as wide:
        read = await wide.execute_tool()(code="await desk.get_ticket(id=1)")
    async with toolcrib.open(config, profile="narrow") as narrow:
        for given in ({"code": f"await codemode.result({read.run_id!r})"}, {"resume": read.run_id}):
            assert (await narrow.execute_tool()(given)).get("error", {}).get("code") == "not_found"


async def test_an_undo_conflict_does_not_quote_a_hidden_reader_to_the_agent(configure, desk):
    async with toolcrib.open(configure('[tools."desk.get_ticket"]\nhidden = true'), connectors=[desk]) as gateway:
        execute = gateway.execute_tool()
        run_id = (await execute(code='await desk.update_ticket(id=1, title="New")')).run_id
        desk.tickets[1]["title"] = "Theirs"
        [refused] = (await execute(code=f"await codemode.undo({run_id!r})")).result["notUndone"]
        assert (refused["code"], "Theirs" in refused["reason"]) == ("undo_conflict", False)
        assert "Theirs" in str(await gateway.undo(run_id))
