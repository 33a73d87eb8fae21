"""Resources, templates and prompts reach the client, whichever surface it uses."""

import pytest
from mcp import MCPError
from mcp_types import PromptReference

from tests.support import mock_server
from tests.support.gateway_client import ERAS, served, write_config

pytestmark = pytest.mark.anyio


def library(name, era):
    return {
        "era": era,
        "tools": ["search"],
        "prompts": [{"name": "review"}, {"name": f"only_{name}"}, {"name": "broken", "arguments": 7}],
        "resources": [
            {"uri": "doc://readme", "name": "readme", "text": name},
            {"uri": f"{name}://page/1", "text": "1"},
        ],
        "resourceTemplates": [{"uriTemplate": f"{name}://page/{{number}}", "name": "page"}],
    }


@pytest.fixture
def config(tmp_path):
    settings = {"profiles": {"narrow": {"connectors": ["wiki"]}}}
    return write_config(tmp_path, settings, mail=library("mail", "legacy"), wiki=library("wiki", "modern"))


async def text_at(client, uri):
    (content,) = (await client.read_resource(uri)).contents
    assert content.uri == uri
    return content.text


@pytest.mark.parametrize(("era", "surface"), list(zip(ERAS, ("code", "direct"), strict=True)))
async def test_clashing_uris_and_prompt_names_each_reach_their_own_server(tmp_path, config, era, surface):
    async with served(config, surface) as gateway, gateway.connect(era) as client:
        texts = {each.uri: await text_at(client, each.uri) for each in (await client.list_resources()).resources}
        prompts = [each.name for each in (await client.list_prompts()).prompts]
        await client.get_prompt("wiki__review", {"tone": "kind"})
        await client.get_prompt("only_mail")

        assert texts == {"doc://readme": "mail", "toolcrib://wiki/doc://readme": "wiki"}
        assert prompts == ["mail__review", "mail__only_mail", "wiki__review", "wiki__only_wiki"]
        with pytest.raises(MCPError, match="Use mail__review or wiki__review"):
            await client.get_prompt("review")
    (asked,) = mock_server.received(tmp_path / "wiki.log", "prompts/get")
    assert (asked["params"]["name"], asked["params"]["arguments"]) == ("review", {"tone": "kind"})


@pytest.mark.parametrize(("era", "not_found"), [("legacy", -32002), ("modern", -32602)])
async def test_a_templates_uri_goes_only_to_the_server_that_has_the_template(tmp_path, config, era, not_found):
    async with served(config) as gateway, gateway.connect(era) as client:
        assert len((await client.list_resource_templates()).resource_templates) == 2
        assert await text_at(client, "wiki://page/1") == "1"
        with pytest.raises(MCPError) as raised:
            await client.read_resource("wiki://page/2")

    assert raised.value.code == not_found
    assert mock_server.received(tmp_path / "mail.log", "resources/read") == []


async def test_a_server_without_completions_completes_to_nothing(tmp_path, config):
    async with served(config) as gateway, gateway.connect() as client:
        result = await client.complete(PromptReference(name="mail__review"), {"name": "tone", "value": "k"})

    (asked,) = mock_server.received(tmp_path / "mail.log", "completion/complete")
    assert (result.completion.values, asked["params"]["ref"]["name"]) == ([], "review")


async def test_a_profile_reaches_nothing_of_other_connectors(config):
    async with served(config) as gateway, gateway.connect(caller="narrow") as client:
        assert await text_at(client, "doc://readme") == "wiki"
        for uri in ("mail://page/1", "toolcrib://mail/doc://readme"):
            with pytest.raises(MCPError, match="No connector has"):
                await client.read_resource(uri)
        with pytest.raises(MCPError, match="no prompt"):
            await client.get_prompt("mail__review")


async def test_a_second_start_lists_everything_without_launching_a_server(tmp_path, config):
    for _ in range(2):
        async with served(config, "direct") as gateway, gateway.connect() as client:
            lists = await client.list_tools(), await client.list_resources(), await client.list_prompts()
        assert (len(lists[0].tools), len(lists[1].resources), len(lists[2].prompts)) == (3, 2, 4)
    assert [len(mock_server.launches(tmp_path / f"{name}.log")) for name in ("mail", "wiki")] == [1, 1]
