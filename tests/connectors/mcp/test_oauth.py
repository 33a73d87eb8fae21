import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import keyring
import pytest
from keyring.backend import KeyringBackend

from tests.support import TOOLCRIB, cli, cli_json, mock_server
from tests.support.upstream import eventually, text_of, tool, value_of
from toolcrib.config.model import ConnectorConfig, OAuthConfig
from toolcrib.connectors.mcp.oauth.flow import log_in
from toolcrib.connectors.mcp.oauth.vault import Vault
from toolcrib.errors import ConnectorError
from toolcrib.home import Home

pytestmark = pytest.mark.anyio

ADVICE = "Run `toolcrib login desk`"
GATEWAY = """
import asyncio, sys
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import CallContext
from toolcrib.connectors.mcp import McpConnector
from toolcrib.home import Home

async def main():
    desk = McpConnector(ConnectorConfig("desk", url=sys.argv[1]), Home.find())
    await desk.list_tools()
    input("listed\\n")
    await asyncio.gather(*(desk.call("echo", {}, CallContext()) for _ in range(4)))
    await desk.close()

asyncio.run(main())
"""


def browse(address, callback=None):
    return httpx2.get(address, follow_redirects=True, trust_env=False)


@pytest.fixture
def remote(serve):
    return serve({"tools": ["echo", tool("job", delay=60)]}, token_seconds=3600)


@pytest.fixture
def vault(remote, home):
    return Vault(ConnectorConfig("desk", url=remote.url), Home.at(home))


@pytest.fixture
def login(remote, vault):
    def run(browser=browse, **settings):
        with ThreadPoolExecutor() as apart:  # As a command does it, with no event loop running.
            config = ConnectorConfig("desk", url=remote.url, **settings)
            return vault.save(apart.submit(log_in, config, vault, browser, port=0).result())

    return run


@pytest.fixture
async def desk(remote, login, connect):
    login()
    connector = connect(url=remote.url)
    await connector.list_tools()
    return connector


async def test_the_command_logs_a_running_gateway_in_and_out(remote, connect, vault, tmp_path):
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"desk": {"url": remote.url}}}))
    desk = connect(url=remote.url)
    with pytest.raises(ConnectorError, match=f"desk needs a login. {ADVICE}"):
        await desk.list_tools()

    command = [*TOOLCRIB, "login", "desk", "--config", config, "--no-browser", "--port", "0", "--json"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=-1, stderr=-1, text=True) as login:
        browse(next(line for line in login.stderr if "http://" in line).strip())
        report = json.load(login.stdout)
    assert report.items() >= {"loggedIn": True, "storage": "file", "scopes": ["read"]}.items()
    assert sys.platform == "win32" or vault.path.stat().st_mode & 0o777 == 0o600
    assert len((await desk.list_tools()).tools) == 2

    assert cli_json("login", "desk", "--config", config, "--logout")["removed"]
    with pytest.raises(ConnectorError, match=ADVICE):
        await text_of(desk, "echo")


def test_the_command_explains_a_connector_that_has_no_login(serve, tmp_path):
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"local": mock_server.entry({}), "open": {"url": serve({}).url}}}))

    assert "its remote servers: open" in cli("login", "opn", "--config", config, status=2).stderr
    assert "not a remote MCP server" in cli("login", "local", "--config", config, status=2).stderr
    assert "does not ask for a login" in cli("login", "open", "--config", config, "--no-browser", status=1).stderr


async def test_an_expired_token_is_refreshed_quietly_before_it_is_refused(remote, login, connect):
    remote.issuer.token_seconds = 1
    login()
    remote.issuer.token_seconds = 3600
    await asyncio.sleep(1)
    await connect(url=remote.url).list_tools()

    assert remote.issuer.grants == ["authorization_code", "refresh_token"]
    assert len(remote.sent("server/discover")) == 1


async def test_two_processes_refresh_once_between_them(remote, login, log):
    login()
    command = [sys.executable, "-c", GATEWAY, remote.url]
    gateways = [await asyncio.create_subprocess_exec(*command, stdin=-1, stdout=-1) for _ in range(2)]
    assert [(await gateway.stdout.readline()).strip() for gateway in gateways] == [b"listed"] * 2
    remote.issuer.access.clear()
    await asyncio.gather(*(gateway.communicate(b"\n") for gateway in gateways))

    assert [gateway.returncode for gateway in gateways] == [0, 0]
    assert (remote.issuer.grants.count("refresh_token"), len(mock_server.calls(log))) == (1, 8)


async def test_calls_do_not_wait_for_each_other(desk, log):
    jobs = [asyncio.create_task(text_of(desk, "job")) for _ in range(4)]
    await eventually(lambda: len(mock_server.calls(log)) == 4)

    assert not any(job.done() for job in jobs)
    for job in jobs:
        job.cancel()


async def test_a_refused_refresh_gives_the_login_command(desk, remote):
    remote.issuer.access.clear()
    remote.issuer.refresh.clear()

    with pytest.raises(ConnectorError, match=rf"desk needs a new login.*invalid_grant.*{ADVICE}"):
        await text_of(desk, "echo")


async def test_an_issuer_that_is_down_costs_no_login(desk, remote):
    remote.issuer.access.clear()
    remote.issuer.down = True
    with pytest.raises(ConnectorError, match="could not refresh"):
        await text_of(desk, "echo")
    remote.issuer.down = False

    assert await value_of(desk, "echo") == {}


async def test_the_next_login_asks_for_a_scope_that_was_lacking(desk, remote, login):
    remote.faults.append((403, {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write"'}))
    with pytest.raises(ConnectorError, match=rf"more access \(write\). {ADVICE}"):
        await text_of(desk, "echo")
    login()

    assert remote.issuer.authorizations[-1]["scope"] == "read write"


async def test_a_token_goes_to_its_own_server_only(desk, serve, connect):
    other = serve({})
    await connect(url=other.url).list_tools()

    assert {request.headers["Authorization"] for request in other.requests} == {None}


@pytest.mark.parametrize(
    ("part", "change", "expected"),
    [
        ("answer_overrides", {"iss": "another"}, "did not come from"),
        ("answer_overrides", {"code": None, "error": "access_denied"}, "refused: access_denied"),
        ("protection", {"resource": "http://127.0.0.1:1/mcp"}, "another resource"),
        ("metadata", {"issuer": "http://127.0.0.1:1"}, "another issuer's"),
        ("metadata", {"authorization_endpoint": "javascript:void(0)"}, "not an http"),
        ("metadata", {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
    ],
)
def test_a_login_that_does_not_add_up_asks_for_no_token(remote, login, part, change, expected):
    getattr(remote.issuer, part).update(change)

    with pytest.raises(ConnectorError, match=expected):
        login()
    assert remote.issuer.grants == []


@pytest.mark.parametrize("change", [{"code_challenge_methods_supported": None}, {"issuer": "{}/another-tenant"}])
async def test_doubtful_metadata_takes_a_switch_and_spoils_no_stored_login(remote, login, connect, change):
    remote.issuer.metadata.update({key: value and value.format(remote.origin) for key, value in change.items()})
    remote.issuer.answer_overrides["iss"] = None

    with pytest.raises(ConnectorError, match="strict = false"):
        login()
    assert remote.issuer.authorizations == []
    login(oauth=OAuthConfig(strict=False))
    remote.issuer.access.clear()
    assert (await connect(url=remote.url).list_tools()).tools
    assert remote.issuer.grants == ["authorization_code", "refresh_token"]


def test_an_answer_with_the_wrong_state_is_turned_away(remote, login):
    def forge_first(address, callback):
        assert browse(f"{callback.address}?code=forged&state=wröng").status_code == 400
        browse(address)

    login(forge_first)
    assert len(remote.issuer.access) == 1


@pytest.mark.parametrize("content", [b"", b"\xff", b"[]", b'{"version": 2}', b'{"version": 1, "login": {"client": 1}}'])
async def test_a_damaged_login_asks_for_a_new_one_which_mends_it(desk, vault, login, content):
    vault.path.write_bytes(content)
    with pytest.raises(ConnectorError, match=ADVICE):
        await text_of(desk, "echo")
    login()

    assert await value_of(desk, "echo") == {}


async def test_tokens_go_to_the_keyring_where_there_is_one(remote, login, vault, connect, request):
    entries = {}

    class InMemory(KeyringBackend):
        priority = -1

        def get_password(self, *key):
            return entries.get(key)

        def set_password(self, service, user, secret):
            entries[service, user] = secret

        def delete_password(self, *key):
            del entries[key]

    usual = keyring.get_keyring()
    request.addfinalizer(lambda: keyring.set_keyring(usual))
    keyring.set_keyring(InMemory())
    login()
    (token,) = remote.issuer.access

    assert token not in vault.path.read_text()
    assert len((await connect(url=remote.url).list_tools()).tools) == 2
    assert (vault.erase(), entries) == (True, {})
