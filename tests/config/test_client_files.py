from pathlib import Path

import pytest

from tests.support import shared
from tests.support.config import connectors, load, write
from toolcrib.config import resolve
from toolcrib.config.model import Rule
from toolcrib.errors import ConfigError

SPELLINGS = ["${V}", "${U:-x}", "${env:V}", "$V", "{env:V}", "pa$5$${", "$${V}"]


@pytest.mark.parametrize(
    ("name", "section", "expanded"),
    [
        ("claude_desktop_config.json", "mcpServers", {}),
        (".mcp.json", "mcpServers", {0: "v", 1: "x", 6: "$v"}),
        (".cursor/mcp.json", "mcpServers", {2: "v"}),
        ("copy.json", "servers", {2: "v"}),
        (".gemini/settings.json", "mcpServers", {0: "v", 1: "x", 3: "v", 6: "$v"}),
        ("windsurf/mcp_config.json", "mcpServers", {2: "v"}),
        ("copy.json", "context_servers", {}),
        ("copy.json", "mcp", {2: "$v", 4: "v"}),
        ("copy.json", "mcpServers", {0: "v", 1: "x", 2: "v", 6: "$v"}),
    ],
)
def test_variables_are_read_in_the_dialect_of_their_file(tmp_path, monkeypatch, name, section, expanded):
    monkeypatch.setenv("V", "v")
    found = connectors(tmp_path / name, {section: {"a": {"command": "x", "args": SPELLINGS}}})
    assert list(resolve(found["a"]).args) == [expanded.get(index, text) for index, text in enumerate(SPELLINGS)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"mcpServers": {"on": {"command": "x"}, "off": {"command": "x", "disabled": true}}}'),
        ("a.json", '{"MCPServers": {"on": {"Command": "x"}, "off": {"command": "x", "Disabled": "True"}}}'),
        ("a.json", '{"mcp": {"excluded": ["off"]}, "mcpServers": {"on": {"command": "x"}, "off": {"command": "x"}}}'),
        ("a.json", '{"mcp": {"allowed": ["on"]}, "mcpServers": {"on": {"command": "x"}, "off": {"command": "x"}}}'),
        ("a.json", '{"context_servers": {"on": {"command": "x"}, /**/ "off": {"command": "x", "enabled": false,},},}'),
        ("a.txt", '{"mcp": {"on": {"command": ["x"]}, "off": {"command": ["x"], "enabled": false}}}'),
        ("a.toml", '[mcp_servers.on]\ncommand = "x"\n[mcp_servers.off]\ncommand = "x"\nenabled = false'),
    ],
)
def test_a_server_that_was_off_stays_off(tmp_path, name, text):
    found = connectors(tmp_path / name, text)
    assert {name: (one.enabled, one.error) for name, one in found.items()} == {"on": (True, None), "off": (False, None)}


def test_claude_codes_lists_apply_to_the_project_and_to_its_file(tmp_path, monkeypatch):
    server = {"command": "x"}
    project = {"mcpServers": {"a": {"command": "y"}}, "disabledMcpServers": ["b"], "disabledMcpjsonServers": ["c"]}
    user = {"mcpServers": {"a": server, "b": server}, "projects": {str(tmp_path): project}}
    assert not connectors(Path.home() / ".claude.json", user)["b"].enabled
    monkeypatch.chdir(tmp_path)
    found = connectors(Path.home() / ".claude.json", user)
    assert (found["a"].command, found["b"].enabled) == ("y", False)

    settings = {"disabledMcpjsonServers": ["d"], "permissions": {"deny": ["mcp__e__purge", "Bash"]}}
    write(tmp_path / ".claude" / "settings.local.json", settings)
    found = connectors(tmp_path / ".mcp.json", {"mcpServers": dict.fromkeys("cde", server)})
    assert ([one.enabled for one in found.values()], found["e"].exclude_tools) == ([False, False, True], ("purge",))


@pytest.mark.parametrize(
    ("top", "include", "exclude"),
    [
        ({"tools": {"notes_purge": False, "other_*": False}}, None, ("purge",)),
        ({"tools": {"notes*": False}}, (), ()),
        ({"tools": {"*": False, "notes_find": True}}, ("find",), ()),
        ({"tools": {"*_delete": False}}, None, ("*_delete", "delete")),
        ({"permission": {"notes_purge": "deny"}}, None, ("purge",)),
        ({"tools": {"notes_purge": False}, "permission": {"*": "ask"}}, None, ("purge",)),
    ],
)
def test_opencodes_tool_globs_become_filters(tmp_path, top, include, exclude):
    notes = connectors(tmp_path / "opencode.json", {"mcp": {"notes": {"command": ["x"]}}, **top})["notes"]
    assert (notes.include_tools, notes.exclude_tools) == (include, exclude)


def test_codex_names_its_variables_and_keeps_its_prompts(tmp_path, monkeypatch):
    monkeypatch.setenv("T", "token")
    text = """[mcp_servers.a]
url = "http://127.0.0.1:1"
bearer_token_env_var = "T"
env_http_headers = { X-Agent = "UNSET_AGENT" }
tool_timeout_sec = 90
startup_timeout_ms = 1500
enabled_tools = ["find"]
tools.find.approval_mode = "prompt"
"""
    config = load(tmp_path / "config.toml", text)
    a = resolve(config.connectors[0])
    assert (a.headers, a.timeout, a.startup_timeout) == ({"Authorization": "Bearer token"}, 90, 1.5)
    assert (a.include_tools, config.rules) == (("find",), (Rule("a.find", approval="always"),))


def test_a_projects_servers_start_in_the_project_with_its_env_file(tmp_path):
    write(tmp_path / ".env", "A=1\nB=2")
    entry = {"command": "x", "args": ["${workspaceFolder}"], "env": {"B": 3}, "envFile": ".env"}
    a = resolve(connectors(tmp_path / ".vscode" / "mcp.json", {"servers": {"a": entry}})["a"])
    assert (a.cwd, a.args, a.env) == (str(tmp_path), (str(tmp_path),), {"A": "1", "B": "3"})
    assert (
        resolve(connectors(Path.home() / ".cursor/mcp.json", {"mcpServers": {"a": {"command": "x"}}})["a"]).cwd is None
    )


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"comand": "x"}, "line 4: mcpServers.bad.comand is not a known key. Did you mean command?"),
        ({"command": "x", "args": "a b"}, "line 5: mcpServers.bad.args must be a list"),
        ({"command": "x", "disabled": "maybe"}, "must be true or false"),
        ({"url": "ws://127.0.0.1", "type": "ws"}, "must be one of"),
        ({"command": "${config:python}"}, "only the editor knows"),
        ({"command": "x", "env": {"K": "${input:api-key}"}}, "input api-key"),
        (7, "must be an object"),
    ],
)
def test_an_unusable_entry_stops_only_itself(tmp_path, entry, words):
    found = connectors(tmp_path / "a.json", {"mcpServers": {"bad": entry, "good": {"command": "x"}}})
    assert resolve(found["good"]).command == "x"
    with pytest.raises(ConfigError) as caught:
        resolve(found["bad"])
    assert words in caught.value.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"mcpServers": {"a": {\n"command": "C:\\Users\\me"}}}', r"line 2.*backslash"),
        ('{"mcpServer": {}}', "Did you mean mcpServers"),
        ('{"name": "a-package"}', "has no mcpServers"),
        ('{"mcpServers": {,}}', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["backslash", "misspelt", "other-file", "lone-comma", "deep"],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, text, words):
    with pytest.raises(ConfigError, match=words):
        load(tmp_path / "a.json", text)


@pytest.mark.parametrize(
    ("line", "is_gateway"),
    [
        ("/opt/bin/toolcrib|serve", True),
        ("C:\\Program Files\\Toolcrib.EXE|serve", True),
        ("python3.12|-P|-m|toolcrib|serve", True),
        ("uvx|--from|git+https://example.org/x|toolcrib|serve", True),
        ("uvx|toolcrib[semantic]@1.0|serve", True),
        ("uv|run|--directory|/src|--with|x|toolcrib|serve", True),
        ("pipx|run|--spec|/src|toolcrib|serve", True),
        ("cmd|/c|uvx|toolcrib|serve", True),
        ("bash|-lc|cd /x && A=1 exec toolcrib serve", True),
        ("npx|-y|server-filesystem|/src/toolcrib", False),
        ("uv|run|--directory|/src/toolcrib|server.py", False),
        ("/src/toolcrib/.venv/bin/python|-m|toolcrib.demo.desk", False),
        ("notes-server|toolcrib", False),
    ],
)
def test_an_entry_that_launches_the_gateway_itself_is_skipped(tmp_path, line, is_gateway):
    command, *args = line.split("|")
    config = load(tmp_path / "a.json", {"mcpServers": {"a": {"command": command, "args": args}}})
    assert (len(config.connectors), len(config.notices)) == ((0, 1) if is_gateway else (1, 0))


def test_every_clients_sample_loads_under_any_name(tmp_path):
    samples = list(shared("data/client-configs").glob("*/*"))
    assert len(samples) >= 9
    for sample in samples:
        found = connectors(tmp_path / "copy", sample.read_bytes())
        assert found and not any(connector.error for connector in found.values()), sample
        assert {name for name, connector in found.items() if not connector.enabled} == {"parked"} & set(found)
        assert (b"purge" in sample.read_bytes()) == any(one.exclude_tools == ("purge",) for one in found.values())
