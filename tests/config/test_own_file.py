import re
from dataclasses import fields
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.config import load, write
from toolcrib.config import adhoc_config, load_config, model, resolve
from toolcrib.config.model import IdentityConfig, Rule
from toolcrib.errors import ConfigError
from toolcrib.home import Home

FULL = """\
version = 1
store = "${STORE}"
language = "JavaScript"
elicitation = false

[connectors.files]
command = "npx"
args = ["-y", "café", 8080]
identities = ["github"]

[connectors.desk]
url = "http://127.0.0.1:1/mcp"
timeout = 2.5
[connectors.desk.identities.admin]
env = "ADMIN"
required = false

[tools."desk.update_*"]
undo = "get_ticket"

[profiles.work]
connectors = ["desk"]
[profiles.work.tools."desk.delete"]
hidden = true

[limits]
calls_per_run = 5

[team.jwt]
issuer = "i"
audience = "a"
jwks_url = "j"
"""


@pytest.mark.parametrize(
    "saved",
    [FULL, "\ufeff" + FULL, FULL.replace("\n", "\r\n"), FULL.replace("\n", "\r"), FULL.encode("utf-16")],
    ids=["plain", "bom", "crlf", "cr", "utf-16"],
)
def test_every_section_loads_however_the_file_was_saved(tmp_path, saved):
    config = load(tmp_path / "toolcrib.toml", saved)
    files, desk = config.connectors
    assert (config.store, config.language, config.elicitation) == ("${STORE}", "javascript", False)
    assert (files.args, resolve(files).cwd) == (("-y", "café", "8080"), str(tmp_path))
    assert files.identities == (IdentityConfig("github"),)
    assert (desk.timeout, desk.identities) == (2.5, (IdentityConfig("admin", env="ADMIN", required=False),))
    assert config.rules == (Rule("desk.update_*", undo={"reader": "get_ticket"}),)
    assert config.profiles["work"].rules == (Rule("desk.delete", hidden=True),)
    assert (config.limits.calls_per_run, config.team.jwt.audience) == (5, "a")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('[tools."a.*"]\n\naproval = "never"', 3, "Did you mean approval?"),
        ('[profiles.p.tools."a.*"]\nhiden = true', 2, "Did you mean hidden?"),
        ('[tool."a.*"]\nhidden = true', 1, "Did you mean tools?"),
        ("[tools.a.b]\nhidden = true", 1, '[tools."a.b"]'),
        ('[tools."a.b"]\nsafety = "TODO"', 2, "safety is still TODO"),
        ('[tools."a.b"]\nundo = { reader = "TODO: which?" }', 2, "undo.reader is still TODO"),
        ('[tools."a.b"]\nhidden = "yes"', 2, "true or false"),
        ('[connectors.a]\ndescription = """\nargs = 1\n"""\ncommand = "x"\nargs = "y"', 6, "args must be a list"),
        ('[connectors.a]\ncommand = "x"\nurl = "http://h"', 3, "url cannot stand beside command"),
        ('[connectors.a]\ncommand = "x"\n[connectors.a.env]\nK = "${hunter2 }"', 4, "env.K has a ${"),
        ('[connectors.a]\ncommand = "x"\ntimeout = nan', 3, "timeout must be a number"),
        ('[connectors.a]\ncommand = "C:\\Users\\hunter2"', 2, "backslash"),
        ("[connectors.a]\ncommand = “hunter2”", 2, "curly quotes"),
        ("version = 2\nfuture = 1", 1, "Upgrade toolcrib"),
        ("[limits]\ncalls_per_run = 1.5", 2, "whole number"),
        ('[team.jwt]\nissuer = "x"', 1, "needs audience"),
    ],
)
def test_a_mistake_names_file_line_and_key_but_no_value(tmp_path, text, line, words):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path / "my.toml", text)
    assert re.search(rf"my\.toml, line {line}\b", caught.value.message)
    assert words in caught.value.message
    assert "hunter2" not in caught.value.message


def test_the_variable_comes_before_the_users_file_and_the_working_directory_never_counts(tmp_path, monkeypatch, home):
    monkeypatch.chdir(write(tmp_path / "toolcrib.toml", FULL).parent)
    assert (load_config(None, Home.find()).path, load_config(None, Home.find()).connectors) == (None, ())
    assert write(home / "toolcrib.toml", "") == load_config(None, Home.find()).path
    monkeypatch.setenv("TOOLCRIB_CONFIG", "toolcrib.toml")
    assert load_config(None, Home.find()).path == tmp_path / "toolcrib.toml"
    with pytest.raises(ConfigError, match=r"absent\.toml"):
        load_config(Path("absent.toml"), Home.find())


def test_a_clients_file_takes_the_users_rules_but_not_their_connectors(tmp_path, home):
    own = write(home / "toolcrib.toml", FULL)
    config = load(tmp_path / "mcp.json", {"mcpServers": {"clock": {"command": "clock"}}})
    assert [connector.name for connector in config.connectors] == ["clock"]
    assert (config.rules[0].pattern, config.limits.calls_per_run) == ("desk.update_*", 5)
    assert config.sources == (tmp_path / "mcp.json", own)


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("npx -y @modelcontextprotocol/server-filesystem@1 .", "filesystem"),
        ("uvx --from x mcp-server-git==1.2", "git"),
        ("node /m/server-memory/dist/index.js", "memory"),
        ("python -m toolcrib.demo.desk", "desk"),
        ("docker run -i --rm -e KEY example.org/github/github-mcp-server:1", "github"),
        ("https://mcp.linear.app/sse", "linear"),
        ("http://127.0.0.1:8000/mcp", "server"),
    ],
)
def test_a_server_named_on_the_command_line_gets_a_telling_name_and_the_users_rules(home, target, name):
    write(home / "toolcrib.toml", FULL)
    config = adhoc_config(target.split(), Home.find())
    assert ([connector.name for connector in config.connectors], len(config.rules)) == ([name], 1)


def test_the_manual_has_every_key_and_its_examples_load(tmp_path):
    page = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    models = [
        value for value in vars(model).values() if hasattr(value, "__dataclass_fields__") and value is not model.Pack
    ]
    internal = {
        "name",
        "directory",
        "environment",
        "variables",
        "roots",
        "in_client_file",
        "error",
        "secrets",
        "identity_secrets",
        "packs",
        "pattern",
        "rules",
    }
    keys = {field.name for one in models for field in fields(one)} - internal - {"path", "sources", "notices"}
    assert {key for key in keys if not re.search(rf"[`\[.]{key}[`\].]", page)} == set()
    for example in re.findall(r"```toml\n(.*?)```", page, re.DOTALL):
        assert load(tmp_path / "example.toml", example).notices == ()
