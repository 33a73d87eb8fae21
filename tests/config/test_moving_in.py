import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import cli, cli_json
from tests.support.config import file_of, give, loaded, run, write
from toolcrib.config import jsonc, load_config, resolve
from toolcrib.config.backups import apply_connection
from toolcrib.config.connecting import plan_connections
from toolcrib.config.dialects import CLIENTS
from toolcrib.config.importing import apply_import, plan_import
from toolcrib.environment import Environment
from toolcrib.errors import ConflictError
from toolcrib.home import Home

pytestmark = pytest.mark.slow

NOTES = {"command": "notes", "args": ["--token", "hunter22"]}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_init_merges_duplicates_keeps_namesakes_and_skips_itself():
    give("claude-desktop", notes=NOTES, gate={"command": "toolcrib", "args": ["serve"]})
    give("cursor", notes={"command": "other"}, mine=NOTES)
    give("windsurf", notes={**NOTES, "disabledTools": [" purge "]}, parked={**NOTES, "disabled": True})
    write(file_of("zed"), "{ broken")
    write(Path(".mcp.json"), {"mcpServers": {"cloned": {"command": "x"}}})
    notices = " ".join(run("init")["notices"])
    assert {name: (one.enabled, one.exclude_tools) for name, one in loaded().items()} == {
        "notes": (True, ("purge",)),
        "notes_cursor": (True, ()),
        "parked": (False, ()),
    }
    assert all(words in notices for words in ("Skipped gate", "file of Zed", "--from .mcp.json"))
    assert not run("init")["written"]
    assert [server["name"] for server in run("init", "--from", ".mcp.json")["servers"]] == ["cloned"]


def test_init_keeps_literal_secrets_out_of_its_output_and_its_file(home, monkeypatch):
    monkeypatch.setenv("REF", "hunter55")
    env = {"API_KEY": "hunter$${3", "DB": "postgres://u:hunter44@h/d", "TOKEN": "${REF}", "PASSWORD": "${NO:-hunter66}"}
    path = give("claude-code", notes={**NOTES, "env": env})
    done = cli("init")
    text = (home / "toolcrib.toml").read_text()
    assert "hunter" not in done.stdout + done.stderr + text + json.dumps(cli_json("init"))
    assert "${REF}" in text
    ours, theirs = resolve(loaded()["notes"]), resolve(loaded(path)["notes"])
    assert (ours.args, ours.env) == (theirs.args, theirs.env)
    assert os.name == "nt" or {file.stat().st_mode & 0o777 for file in (home / "secrets").iterdir()} == {0o600}
    assert run("connect", "claude-code")["files"][0]["removed"] == ["notes"]


@pytest.mark.parametrize("client", CLIENTS)
def test_connect_replaces_the_imported_servers_and_revert_restores_every_byte(client):
    if client == "codex":
        text = '# mine\nmodel = "m"\n\n[mcp_servers.notes]\ncommand = "notes"\n'
    else:
        text = f'// mine\n{{\n\t"model": "m",\n\t"{CLIENTS[client].section}": {{"notes": {{"command": "notes"}}}}\n}}\n'
    saved = text.replace("\n", "\r\n").encode("utf-8-sig")
    path = write(file_of(client), saved)
    run("init")
    (file,) = run("connect", client)["files"]
    assert (file["removed"], Path(file["backup"]).read_bytes(), loaded(path)) == (["notes"], saved, {})
    assert path.read_bytes().startswith(saved[:22])
    assert load_config(path, Home.find()).notices == ("Skipped toolcrib: it launches toolcrib itself.",)
    assert not run("connect", client)["files"][0]["changed"]
    run("connect", client, "--revert")
    assert path.read_bytes() == saved


def test_connect_writes_a_command_that_runs_with_a_thin_environment_and_revert_removes_a_new_file(home):
    run("init")
    run("connect", "claude-desktop")
    entry = json.loads(file_of("claude-desktop").read_text())["mcpServers"]["toolcrib"]
    assert (entry["args"][-4:], entry["env"]) == (
        ["serve", "--shared", "--config", str(home / "toolcrib.toml")],
        {"TOOLCRIB_HOME": str(home), "TOOLCRIB_CACHE": os.environ["TOOLCRIB_CACHE"]},
    )
    thin = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    assert b"toolcrib" in subprocess.check_output([entry["command"], *entry["args"][:-4], "--version"], env=thin)
    run("connect", "claude-desktop", "--revert")
    assert not file_of("claude-desktop").exists()


def test_connect_leaves_and_names_the_servers_that_toolcrib_does_not_really_have():
    give("cursor", notes=NOTES, same=NOTES | {"command": "same"})
    run("init")
    path = give("cursor", notes=NOTES | {"args": ["--token", "another1"]}, same=NOTES | {"command": "same"})
    (file,) = run("connect", "cursor")["files"]
    assert (file["removed"], [one["name"] for one in file["remaining"]]) == (["same"], ["notes"])
    assert list(loaded(path)) == ["notes"]


def test_connect_hands_on_variables_and_inputs():
    entry = {"command": "x", "env": {"A": "${env:NOTES_KEY}", "B": "${input:pin}"}}
    write(file_of("vscode"), {"inputs": [{"id": "pin"}], "servers": {"a": entry}})
    run("init")
    for client in ("codex", "vscode", "gemini"):
        run("connect", client)
    assert 'env_vars = ["NOTES_KEY", "TOOLCRIB_INPUT_PIN", ' in file_of("codex").read_text()
    assert '"TOOLCRIB_INPUT_PIN": "${input:pin}"' in file_of("vscode").read_text()
    assert '"NOTES_KEY": "${NOTES_KEY}"' in file_of("gemini").read_text()
    assert "TOOLCRIB_INPUT_PIN" in run("connect", "claude-desktop")["files"][0]["notices"][0]


def test_an_answer_to_an_input_is_kept_for_every_client(home):
    give("vscode", a={"command": "x", "args": ["${input:pin}"]})
    plan = plan_import(home / "toolcrib.toml", Environment.current())
    assert plan.unanswered_inputs() == ["pin"]
    apply_import(plan, {"pin": "1234"})
    assert resolve(loaded()["a"]).args == ("1234",)


def test_revert_keeps_the_edits_made_since():
    path = give("zed", notes=NOTES, clock={"command": "clock"})
    run("init")
    run("connect", "zed")
    edited = jsonc.put(path.read_text(), ["context_servers", "clock"], {"command": "newer"})
    write(path, "// later\n" + jsonc.put(edited, ["theme"], "dark"))
    run("connect", "zed", "--revert")
    servers = {"notes": NOTES, "clock": {"command": "newer"}}
    assert jsonc.loads(path.read_text()) == {"context_servers": servers, "theme": "dark"}
    assert path.read_text().startswith("// later")
    assert "nothing to revert" in cli("connect", "zed", "--revert", status=2).stderr


def test_connect_previews_and_changes_nothing_until_it_is_agreed():
    before = (path := give("cursor", notes=NOTES)).read_bytes()
    assert "toolcrib init" in cli("connect", "cursor", status=2).stderr
    run("init")
    run("connect", "cursor", "--dry-run")
    done = cli("connect", "cursor", status=2)
    assert ("remove  notes" in done.stdout, "--yes" in done.stderr, "hunter" in done.stdout) == (True, True, False)
    assert path.read_bytes() == before
    cli("connect", "cursor", input="y\n")
    assert loaded(path) == {}


def test_a_file_that_the_client_rewrote_after_the_preview_is_not_overwritten():
    run("init")
    (plan,) = plan_connections(CLIENTS["cursor"], load_config(None, Home.find()), None, None)
    path = give("cursor", notes=NOTES)
    with pytest.raises(ConflictError):
        apply_connection(plan, Home.find())
    assert list(loaded(path)) == ["notes"]
