import pytest

import toolcrib
from tests.support import cli, cli_json
from toolcrib.catalog import ConnectorDescription, ConnectorTool
from toolcrib.config.model import IdentityConfig
from toolcrib.connectors.functions import Functions, tool
from toolcrib.errors import ApprovalRequired, IdentityRequiredError, OutcomeUnknownError, ToolError
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.anyio


@tool(safety="read")
def relay(name: str, ctx):
    return ctx.invoke_tool(name)


@tool(safety="read")
async def relay_async(name: str, ctx):
    return await ctx.invoke_tool(name)


@pytest.mark.parametrize("caller", ["relay", "relay_async"])
async def test_one_plugin_calls_another_under_the_same_gate(caller):
    files = FakeConnector("files", {"list_files": ["a"], "delete_all": "gone"})
    async with toolcrib.open(None, connectors=[files, Functions("app", [relay, relay_async])]) as gateway:
        assert await gateway.invoke_tool(caller, {"name": "list_files"}) == ["a"]
        with pytest.raises(ApprovalRequired) as raised:
            await gateway.invoke_tool(caller, {"name": "delete_all"})
    assert [call["path"] for call in raised.value.pending] == ["files.delete_all"]
    assert files.calls == [("list_files", {})]


async def test_an_undo_function_gets_the_arguments_and_result_and_is_no_tool():
    undone = []
    add = ConnectorTool(execute=lambda arguments: {"id": 7}, revert=lambda *call: undone.append(call))
    async with toolcrib.open(None, connectors=[ConnectorDescription("pile", {"add": add})]) as gateway:
        outcome = (await gateway.execute('await pile.add(text="a")')).to_dict()
        await gateway.undo(outcome["runId"])
        assert [each.path for each in gateway.catalog.tools] == ["pile.add"]
    assert undone == [({"text": "a"}, {"id": 7})]


async def test_an_identity_named_in_code_stops_the_call_until_it_is_supplied(monkeypatch):
    @tool(identities=[IdentityConfig("mail", env="MAIL_KEY")])
    def get_key_length(ctx):
        return len(ctx.secret("mail"))

    def get_other(ctx):
        return ctx.secret("mail")

    connectors = [Functions("app", [get_key_length, relay]), Functions("other", [get_other])]
    async with toolcrib.open(None, connectors=connectors) as gateway:
        with pytest.raises(IdentityRequiredError, match="MAIL_KEY"):
            await gateway.invoke_tool("get_key_length")
        assert await gateway.invoke_tool("relay", {"name": "get_other"}) is None
    monkeypatch.setenv("MAIL_KEY", "a-long-secret")
    async with toolcrib.open(None, connectors=connectors) as gateway:
        assert (await gateway.invoke_tool("get_key_length"), await gateway.invoke_tool("get_other")) == (13, None)


async def test_the_fake_connector_answers_fails_and_records():
    fake = FakeConnector("fake", {"get_double": lambda arguments: arguments["n"] * 2, "get_bad": ValueError("no")})
    fake.add("set_flag", OutcomeUnknownError("Lost."), undo=lambda arguments, result: None)
    async with toolcrib.open(None, connectors=[fake]) as gateway:
        assert await gateway.invoke_tool("get_double", {"n": 2}) == 4
        with pytest.raises(ToolError, match="ValueError: no"):
            await gateway.invoke_tool("get_bad")
        with pytest.raises(OutcomeUnknownError):
            await gateway.invoke_tool("set_flag")
    assert fake.calls == [("get_double", {"n": 2}), ("get_bad", {}), ("set_flag", {})]


def test_a_print_never_reaches_the_json_of_a_command(tmp_path):
    (tmp_path / "noisy.py").write_text('print("loading")\ndef get_one():\n    print("calling")\n    return 1\n')
    (config := tmp_path / "toolcrib.toml").write_text('[connectors.noisy]\npython = "noisy.py"\n')
    assert cli_json("call", "noisy.get_one", "--config", config)["result"] == 1
    assert "calling" in cli("call", "noisy.get_one", "--config", config).stderr
