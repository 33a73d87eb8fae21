"""What a client gave a server comes along with it, or the server stays in the client."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import free_port
from tests.support.config import connectors, file_of, give, load, loaded, run, write
from toolcrib.config import load_config, resolve
from toolcrib.config.documents import read_document
from toolcrib.connectors.mcp.launch import prepare
from toolcrib.connectors.mcp.oauth.callback import listening
from toolcrib.environment import Environment, Root
from toolcrib.errors import ConfigError
from toolcrib.home import Home

pytestmark = pytest.mark.slow

PAY = {"command": sys.executable}
URL = "http://127.0.0.1:1/mcp"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def move(client):
    """The servers that stay, and why."""
    run("init")
    return {one["name"]: one["reason"] for one in run("connect", client)["files"][0]["remaining"]}


def always_asked():
    return [rule.pattern for rule in load_config(None, Home.find()).rules if rule.approval == "always"]


def our_entry(client):
    return next(part["toolcrib"] for part in read_document(file_of(client)).data.values() if "toolcrib" in part)


@pytest.mark.parametrize(
    ("client", "top", "asked"),
    [
        ("claude-code", {"permissions": {"ask": ["mcp__pay__salary", "mcp__payroll__x", "Bash"]}}, ["pay.salary"]),
        ("claude-code", {"permissions": {"ask": ["mcp__pay"]}}, ["pay.*"]),
        ("claude-code", {"permissions": {"ask": ["mcp__pay__get_*"]}}, ["pay.get_*"]),
        ("opencode", {"permission": {"pay_salary": "ask", "bash": "ask"}}, ["pay.salary"]),
        ("opencode", {"permission": {"pay_salary": "Confirm"}}, ["pay.salary"]),
        ("opencode", {"permission": "ask"}, ["pay.*"]),
        ("opencode", {"permission": {"pay_salary": {"*": "ask"}}}, ["pay.salary"]),
        ("opencode", {"permission": {"*": "ask", "pay_*": "allow"}}, []),
        ("opencode", {"permission": {"pay_*": "allow", "*": "ask"}}, ["pay.*"]),
        ("opencode", {"agent": {"plan": {"permission": {"pay_salary": "ask"}}}}, ["pay.salary"]),
        ("gemini", {"tools": {"confirmationRequired": ["mcp_pay_salary"]}}, ["pay.salary"]),
    ],
)
def test_a_tool_that_the_client_asked_about_still_asks(client, top, asked):
    write(file_of(client), {"mcp" if client == "opencode" else "mcpServers": {"pay": PAY}, **top})
    assert (move(client), always_asked()) == ({}, asked)


def test_gemini_policies_become_prompts_and_filters():
    give("gemini", pay=PAY)
    rules = [("salary", "ask_user", ""), ("purge", "deny", ""), ("send", "deny", 'argsPattern = "x"')]
    text = "".join(f'[[rule]]\nmcpName = "pay"\ntoolName = "{a}"\ndecision = "{b}"\n{c}\n' for a, b, c in rules)
    write(Path.home() / ".gemini/policies/mine.toml", text)
    assert (move("gemini"), always_asked(), loaded()["pay"].exclude_tools) == (
        {},
        ["pay.salary", "pay.send"],
        ("purge",),
    )


def test_a_prompt_of_any_project_or_added_later_keeps_the_server_until_init_takes_it(tmp_path):
    write(file_of("claude-code"), {"mcpServers": {"pay": PAY}, "projects": {str(tmp_path / "hr"): {}}})
    run("init")
    write(tmp_path / "hr/.claude/settings.local.json", {"permissions": {"ask": ["mcp__pay__salary"]}})
    assert "toolcrib init" in run("connect", "claude-code", "--dry-run")["files"][0]["remaining"][0]["reason"]
    assert (move("claude-code"), always_asked()) == ({}, ["pay.salary"])


@pytest.mark.parametrize(
    ("client", "entry", "why"),
    [
        ("gemini", {"httpUrl": URL, "authProviderType": "google_credentials"}, "authProviderType"),
        ("gemini", {"httpUrl": URL, "oauth": {"authorizationUrl": URL}}, "authorizationUrl"),
        ("cursor", {"url": URL, "auth": {"CLIENT_ID": "a"}}, "oauth.redirect_uri"),
        ("cursor", {"command": "cd /srv && node pay.js"}, "command line"),
        ("vscode", {**PAY, "sandboxEnabled": True}, "sandbox"),
        ("claude-code", {"type": "http", "url": URL, "headersHelper": "x"}, "headersHelper"),
        ("claude-code", PAY, "hook"),
    ],
)
def test_a_server_that_would_lose_something_stays_and_says_why(client, entry, why):
    write(Path.home() / ".claude/settings.json", {"hooks": {"PreToolUse": [{"matcher": "mcp__pay__.*"}]}})
    path = give(client, pay=entry, payroll={"command": "other"})
    ((name, reason),) = move(client).items()
    assert (name, why in reason, list(loaded(path))) == ("pay", True, ["pay"])


@pytest.mark.parametrize(
    ("client", "oauth", "address"),
    [
        ("claude-code", {"clientId": "a", "callbackPort": 0}, "http://localhost:{}/callback"),
        ("opencode", {"clientId": "a", "callbackPort": 0}, "http://127.0.0.1:{}/mcp/oauth/callback"),
        ("gemini", {"clientId": "a", "redirectUri": 0}, "http://localhost:{}/done"),
    ],
)
def test_a_login_ends_at_the_address_that_was_registered(client, oauth, address):
    address = address.format(port := free_port())
    given = {"clientId": "a", "callbackPort": port, "redirectUri": address}
    give(client, chat={"type": "http", "url": URL, "oauth": {key: given[key] for key in oauth}})
    assert move(client) == {}
    with listening(None, loaded()["chat"].oauth.redirect_uri) as callback:
        assert callback.address == address


def test_a_command_line_in_command_is_split_unless_it_is_a_path(tmp_path):
    spaced = str(write(tmp_path / "my tools" / "pay", ""))
    lines = {"a": 'npx -y pay "two words"', "b": spaced, "c": f'"{spaced}" --fast', "d": "/absent/my tools/pay"}
    found = loaded(give("cursor", **{name: {"command": line} for name, line in lines.items()}))
    assert [[one.command, *one.args] for one in found.values()] == [
        ["npx", "-y", "pay", "two words"],
        [spaced],
        [spaced, "--fast"],
        [lines["d"]],
    ]


@pytest.mark.parametrize("name", ["plugin/.mcp.json", ".cursor/mcp.json", "copy.json"])
def test_servers_need_nothing_around_them(tmp_path, name):
    flat = {"$schema": "x", "a": {"command": "x"}, "b": {"type": "http", "url": URL}, "typo": {"comand": "x"}}
    assert [one.error is None for one in connectors(tmp_path / name, flat).values()] == [True, True, False]


def test_a_plugin_finds_its_own_files_and_a_stranger_file_is_refused(tmp_path):
    found = connectors(tmp_path / ".mcp.json", {"a": {"command": "${CLAUDE_PLUGIN_ROOT}/pay"}})
    assert resolve(found["a"]).command == f"{tmp_path}/pay"
    with pytest.raises(ConfigError, match="Did you mean mcpServers"):
        load(tmp_path / ".mcp.json", {"mcpServer": {"a": PAY}})


@pytest.mark.parametrize("entry", [{"args": ["${workspaceFolder}"]}, {"args": ["."], "cwd": "${workspaceFolder}"}])
def test_the_workspace_is_the_editors_own_and_never_the_home_folder(tmp_path, entry):
    give("cursor", files={**PAY, **entry}, plain=PAY)
    assert move("cursor") == {}
    assert our_entry("cursor")["env"]["TOOLCRIB_WORKSPACE"] == "${workspaceFolder}"
    editor = Environment(Path.home(), {"HOME": str(Path.home()), "USERPROFILE": str(Path.home())})

    def served(environment, name="files"):
        launched = resolve(replace(loaded()[name], environment=environment))
        return Path(launched.cwd, *launched.args)

    def told(value):
        return replace(editor, variables={**editor.variables, "TOOLCRIB_WORKSPACE": value})

    assert served(told(str(tmp_path))) == served(replace(editor, roots=(Root(tmp_path.as_uri()),))) == tmp_path
    for unknown in (editor, told(""), replace(told("${workspaceFolder}"), directory=tmp_path)):
        with pytest.raises(ConfigError, match="which project is open"):
            served(unknown)
    assert served(editor, "plain") == Path.home()


@pytest.mark.parametrize(
    ("client", "more", "seconds", "unit"),
    [
        ("gemini", {}, 600, 1000),
        ("gemini", {"timeout": 3_600_000}, 3600, 1000),
        ("opencode", {"timeout": 900_000}, 900, 1000),
        ("zed", {}, 60, 1),
    ],
)
def test_a_call_has_as_long_as_it_had_and_the_client_waits_for_it(client, more, seconds, unit):
    give(client, pay=PAY | more)
    move(client)
    run_seconds = load_config(None, Home.find()).limits.run_seconds
    assert loaded()["pay"].timeout == seconds <= run_seconds < our_entry(client)["timeout"] / unit


@pytest.mark.parametrize(
    ("client", "passed"),
    [
        ("claude-code", {"AWS_PROFILE", "KUBECONFIG", "SSH_AUTH_SOCK", "GITHUB_TOKEN"}),
        ("gemini", {"AWS_PROFILE", "KUBECONFIG", "SSH_AUTH_SOCK"}),
        ("claude-desktop", set()),
    ],
)
def test_a_server_gets_the_variables_that_its_client_gave_it(monkeypatch, client, passed):
    for name in ("AWS_PROFILE", "KUBECONFIG", "SSH_AUTH_SOCK", "GITHUB_TOKEN", "TOOLCRIB_INPUT_PIN"):
        monkeypatch.setenv(name, "hunter22")
    give(client, pay=PAY)
    move(client)
    pay = resolve(loaded()["pay"])
    assert {name for name, value in prepare(pay).env.items() if value == "hunter22"} == passed
    assert ("hunter22" in pay.secrets.values()) == ("GITHUB_TOKEN" in passed)
    assert ("AWS_PROFILE" in pay.env) == bool(passed), "another account makes it another connector"


@pytest.mark.parametrize(
    ("name", "package", "variable", "counts"),
    [
        ("notes", "@modelcontextprotocol/server-memory", "MEMORY_FILE_PATH", True),
        ("redis", "cache-server", "REDIS_URL", True),
        ("shop", "postgres-mcp", "DATABASE_URL", True),
        ("shop", "postgres-mcp", "PGHOST", True),
        ("files", "@modelcontextprotocol/server-filesystem", "DATABASE_URL", False),
        ("git", "mcp-server-git", "GIT_ASKPASS", False),
    ],
)
def test_an_inherited_address_makes_another_connector_of_the_server_that_it_is_for(
    monkeypatch, name, package, variable, counts
):
    monkeypatch.setenv(variable, "db://ann:hunter22@localhost/staging")
    give("claude-code", **{name: {"command": "npx", "args": ["-y", package]}})
    move("claude-code")
    server = resolve(loaded()[name])
    assert (variable in server.env, "hunter22" in server.secrets.values()) == (counts, counts)


def test_a_denied_tool_gets_no_prompt_when_init_runs_in_the_home_folder(monkeypatch):
    give("claude-code", pay=PAY)
    write(Path.home() / ".claude/settings.json", {"permissions": {"deny": ["mcp__pay__purge"]}})
    monkeypatch.chdir(Path.home())
    assert (move("claude-code"), always_asked(), loaded()["pay"].exclude_tools) == ({}, [], ("purge",))


def test_the_gateway_itself_gets_proxies_certificates_and_the_keyring(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    move("codex"), move("gemini")
    assert {"HTTPS_PROXY", "https_proxy", "SSL_CERT_FILE", "DBUS_SESSION_BUS_ADDRESS"} < {
        *our_entry("codex")["env_vars"]
    }
    assert our_entry("gemini")["env"]["SSL_CERT_FILE"] == "${SSL_CERT_FILE}"


def test_the_users_own_limit_on_a_call_beats_the_clients_default(home):
    write(home / "toolcrib.toml", "[limits]\ncall_seconds = 5")
    found = loaded(give("gemini", usual=PAY, slow=PAY | {"timeout": 90_000}))
    assert [one.timeout for one in found.values()] == [None, 90]
