import base64
import json
import os
import stat
import sys
from urllib.parse import quote

import pytest

import toolcrib
from tests.support import cli, mock_server
from tests.support.desk import connector_toml
from toolcrib.store.vault import Vault

pytestmark = pytest.mark.anyio

KEY = "sk-marked/key+0123456789"
FORMS = [KEY, quote(KEY, safe=""), base64.b64encode(KEY.encode()).decode().rstrip("=")]


@pytest.fixture
def config(configure, monkeypatch, tmp_path):
    monkeypatch.setenv("MARKED", KEY)
    failure = {"isError": True, "content": [{"type": "text", "text": "bad key " + " ".join(FORMS)}]}
    tools = [
        {"name": "get_env", "does": {"environment": True}},
        {"name": "get_bad", "does": {"result": failure}},
        "send_it",
    ]
    command = mock_server.command({"log": tmp_path / "log", "tools": tools})
    spec = tmp_path / "spec.json"
    spec.write_text(command[-1])
    return configure(connector_toml("m", mock_server.command(spec), env={"API_KEY": "${MARKED}"}))


async def test_a_secret_is_in_no_error_log_or_state_file_and_still_replays_exactly(config, home, tmp_path, caplog):
    async with toolcrib.open(config) as gateway:
        failed = await gateway.execute("await m.get_bad()")
        paused = await gateway.execute('await m.send_it(key=(await m.get_env())["env"]["API_KEY"])')
        shown = str(await gateway.approvals())
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file()).decode("latin-1")
    seen = stored + str(failed) + shown + caplog.text + cli("log", paused.run_id, "--json").stdout
    assert ("bad key" in failed.error["message"], [form for form in FORMS if form in seen]) == (True, [])
    async with toolcrib.open(config) as gateway:
        await gateway.approve(paused.run_id)
        await gateway.resume(paused.run_id)
    assert mock_server.calls(tmp_path / "log")[-1] == ("send_it", {"key": KEY})


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
async def test_state_files_are_private_from_the_start(config, home):
    umask = os.umask(0)
    try:
        async with toolcrib.open(config) as gateway:
            await gateway.execute("await m.send_it()")
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [home, *home.rglob("*")]}
    finally:
        os.umask(umask)
    assert "toolcrib.db-wal" in modes
    assert {name: oct(mode) for name, mode in modes.items() if mode & 0o077} == {}


@pytest.mark.parametrize("title", ["{pad}{key} and then {edit}", "{edit} {pad}{key}"])
async def test_an_undo_conflict_that_cuts_through_a_secret_shows_no_part_of_it(config, desk, title):
    ours, theirs = (title.format(pad="x" * 60, key=KEY, edit=edit) for edit in ("ours", "theirs"))
    async with toolcrib.open(config, connectors=[desk]) as gateway:
        outcome = await gateway.execute(f"await desk.update_ticket(id=1, title={ours!r})")
        desk.tickets[1]["title"] = theirs
        [refused] = (await gateway.undo(outcome.run_id))["notUndone"]
    assert [part in refused["reason"] for part in ("theirs", KEY[:6], KEY[-6:])] == [True, False, False]


AWKWARD = ['left"side-Zq81x', "left\\side-Zq81x", "left\nside-Zq81x", "l'é\"ft/<side+Zq81x\t!"]


@pytest.mark.parametrize("key", AWKWARD)
async def test_a_secret_that_needs_escapes_is_hidden_when_a_server_echoes_it(
    configure, monkeypatch, home, tmp_path, key
):
    monkeypatch.setenv("MARKED", key)
    error = {"code": -32000, "message": f"bad key {key!r}", "data": {"key": key, "sent": json.dumps({"key": key})}}
    (spec := tmp_path / "spec.json").write_text(json.dumps({"tools": [{"name": "get_it", "does": {"error": error}}]}))
    config = configure(connector_toml("m", mock_server.command(spec), env={"API_KEY": "${MARKED}"}))
    async with toolcrib.open(config) as gateway:
        failed = await gateway.execute("await m.get_it()")
        await gateway.execute("try:\n    await m.get_it()\nexcept Exception as e:\n    print(repr(e))")
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert failed.error["message"].count("[secret]") == 3
    assert b"Zq81x" not in stored


@pytest.mark.parametrize("key", AWKWARD)
@pytest.mark.parametrize(
    "quoted",
    [
        lambda text: json.dumps(json.dumps(json.dumps(text))),
        lambda text: json.dumps(repr({"error": repr(text.encode())})),
        lambda text: json.dumps(json.dumps(text).replace("/", "\\/"), ensure_ascii=False),
        lambda text: repr(json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")),
        lambda text: json.dumps(quote(text)),
    ],
)
def test_a_secret_is_found_under_layers_of_quoting_and_comes_back_exactly(key, quoted):
    vault, text = Vault(b"key"), quoted(f"it said {key} twice")
    vault.learn([key])
    assert "Zq81x" not in vault.scrub(text) + vault.seal(text)
    assert vault.unseal(vault.seal(text)) == text


def test_one_line_of_a_secret_is_hidden_too():
    vault = Vault(b"key")
    vault.learn(["BEGIN\nfirst-line-of-a-key\nsecond-line-of-a-key\nEND"])
    assert vault.scrub("exited with status 1: second-line-of-a-key") == "exited with status 1: [secret]"
