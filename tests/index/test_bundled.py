import subprocess
import sys
import tomllib

import pytest

from tests.support import ROOT
from tests.support.index import entry, write_index
from toolcrib.config.model import ConnectorConfig
from toolcrib.index import search_index, validate_index
from toolcrib.index.connected import Connected
from toolcrib.index.lookup import installable
from toolcrib.index.reader import bundled_index

pytestmark = pytest.mark.anyio


def test_it_is_valid_pinned_and_scanned():
    index = bundled_index()
    validate_index(index.document)
    assert len(index.entries) >= 80
    for listed in index.entries:
        assert listed.source["integrity"] and listed.extra["program"]
        assert all(listed.details(operation["id"])["safety"] for operation in listed.operations)


def test_it_was_rebuilt_after_its_list_of_servers_changed():
    servers = tomllib.loads((ROOT / "scripts" / "bundled_servers.toml").read_text(encoding="utf-8"))
    assert list(servers) == [listed.id for listed in bundled_index().entries]
    for listed in bundled_index().entries:
        built = {listed.kind: listed.release, **listed.data, **listed.extra, "limitations": listed.limitations}
        wanted = {key: value for key, value in servers[listed.id].items() if not key.startswith("dummy")}
        assert {key: built[key] for key in wanted} == wanted


@pytest.mark.parametrize(
    ("query", "best", "operation"),
    [
        ("read a file", "filesystem", "read_file"),
        ("send an email", "ms365", "send-mail"),
        ("create a jira ticket", "jira", "jira_create_issue"),
        ("git commit", "git", "git_commit"),
        ("post a message in slack", "slack", "slack_post_message"),
        ("create an issue in GitLab", "gitlab", "create_issue"),
    ],
)
def test_a_good_match_is_suggested_with_its_command(query, best, operation):
    found = installable(query)
    assert (found[0]["command"], len(found) <= 3) == (f"toolcrib add {best}", True)
    assert operation in found[0]["operations"]
    assert best not in [other["id"] for other in installable(query, exclude=[best])]


@pytest.mark.parametrize(
    "query",
    ["", "the", "book a flight", "delete user", "fetch the invoice", "zzz" * 9000],
    ids=len,
)
def test_a_weak_match_is_not(query):
    assert installable(query) == []


async def test_ranking_names_operations_and_keeps_entries_that_share_an_id(tmp_path):
    twins = [entry(version=version, operations=["notes.share", "notes.get"]) for version in ("1.0.0", "2.0.0")]
    page = await search_index("share", index=write_index(tmp_path, entry("other"), *twins), ranked=True)
    assert [tool["matchedOperations"] for tool in page["tools"]] == [["notes.share"], ["notes.share"]]


async def test_changing_a_result_does_not_change_the_next():
    (await search_index())["tools"][0]["operations"][0]["id"] = "changed"
    assert (await search_index())["tools"][0]["operations"][0]["id"] != "changed"


def test_importing_it_loads_no_validator_client_or_installer():
    code = "import sys, toolcrib.index; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jsonschema_rs", "httpx2", "toolcrib.catalog", "toolcrib.index.installers"} & set(loaded)


def connected(name="mine", tools=(), **settings):
    return [Connected(ConnectorConfig(name, **settings), tools)]


@pytest.mark.parametrize(
    ("query", "server"),
    [
        ("read a file", connected(command="npx", args=("-y", "@modelcontextprotocol/server-filesystem@latest", "."))),
        (
            "read a file",
            connected(command="node", args=(r"C:\a\node_modules\@modelcontextprotocol\server-filesystem\x.js",)),
        ),
        ("read a file", connected(command="/opt/bin/mcp-server-filesystem")),
        (
            "read a file",
            connected(command="docker", tools=["read_text_file", "write_file", "edit_file", "move_file", "new"]),
        ),
        ("git commit", connected(command="uvx", args=("--from=mcp-server-git==1.0", "serve"))),
        ("git commit", connected(command="sh", args=("-c", "python -m mcp_server_git"))),
        ("git commit", connected(name="Git")),
        ("notion page", connected(url="https://mcp.notion.com/mcp")),
        ("create a jira ticket", connected(command="npx", args=("mcp-remote", "https://mcp.atlassian.com/v1/sse"))),
    ],
)
def test_a_server_that_is_connected_under_another_name_is_not_suggested(query, server):
    best = installable(query)[0]["id"]
    assert best not in [other["id"] for other in installable(query, connected=server)]


def test_no_server_is_taken_for_another():
    entries = bundled_index().entries
    for listed in entries:
        tools = [listed.details(operation["id"])["name"] for operation in listed.operations]
        (server,) = connected(tools=tools, command="npx", args=(listed.release, "http://[", "https://example.com"))
        assert [other.id for other in entries if server.provides(other)] == [listed.id]


async def test_a_word_outranks_its_own_beginning(tmp_path):
    wiki = entry("wiki", tool_id="wiki", operations=["api-post-page", "post"])
    store = entry("store", tool_id="store", description="Keeps rows, and much else besides, in Postgres.")
    page = await search_index("postgres", index=write_index(tmp_path, wiki, store), ranked=True)
    assert page["tools"][0]["id"] == "store"


@pytest.mark.parametrize("name", ["postgres", "MongoDB", "Stripe", "GitLab", "Sentry", "Figma", "Azure DevOps"])
async def test_a_server_leads_the_search_for_its_name(name):
    assert (await search_index(name, ranked=True))["tools"][0]["id"] == name.lower().replace(" ", "-")
