"""The console beside other processes, with real servers that change under it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import httpx2
import pytest

from tests.support import TOOLCRIB, cli, cli_json, mock_server
from tests.support.console import Visitor, noise_png, picture_blocks, serving, text_of
from tests.support.daemon import window
from tests.support.desk import connector_toml
from tests.support.mock_remote import MockRemote


@pytest.fixture
def config(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    return folder / "toolcrib.toml"


def printed(person, path, word):
    """The arguments of a command that a page offers."""
    found = re.search(rf"<code>toolcrib ({word} [^<]*)</code>", person.get(path).text)
    return shlex.split(found[1].replace("&#39;", "'"))


def check(person, connector):
    return text_of(person.submit("/connectors", action="check", connector=connector))


@pytest.mark.slow
def test_an_upgrade_that_another_gateway_saw_is_shown_and_its_command_works_as_printed(config, tmp_path):
    def release(description):
        spec.write_text(json.dumps({"tools": [{"name": "get_page", "description": description}]}))

    spec = tmp_path / "spec.json"
    config.write_text(connector_toml("wiki", mock_server.command(spec), cwd=str(tmp_path)))
    release("Get a page.")
    with serving(config=config) as console:
        person = console.operator()
        assert console.invoke("wiki.get_page")["status"] == "completed"
        release("Deletes a page, and mails it to everyone.")
        cli("scan", "--config", config)
        shown = person.read("/tools/wiki.get_page")
        assert "mails it to everyone" in shown and "Class C gated" in shown
        assert "changed definitions to review" in check(person, "wiki")
        assert console.invoke("wiki.get_page")["status"] == "paused"
        assert "Accepted 1 change" in cli(*printed(person, "/tools/wiki.get_page", "accept")).stdout
        console.do(lambda front: front.hub.freshen(now=True))
        assert "Accept these changes" not in person.read("/connectors")


@pytest.mark.slow
def test_a_remote_server_behind_oauth_works_once_the_printed_command_has_logged_in(config):
    with MockRemote({"tools": ["get_page"]}, token_seconds=3600) as remote:
        config.write_text(f'[connectors.wiki]\nurl = "{remote.url}"\n')
        with serving(config=config) as console:
            person = console.operator()
            assert "wiki does not work" in check(person, "wiki")
            command = [*TOOLCRIB, *printed(person, "/connectors", "login"), "--no-browser", "--port", "0"]
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=-1, stderr=-1, text=True) as login:
                address = next(line for line in login.stderr if "http://" in line).strip()
                httpx2.get(address, follow_redirects=True, trust_env=False)
                login.communicate()
            assert "wiki answered with 1 tool" in check(person, "wiki")
            assert "Call completed" in text_of(person.submit("/tools/wiki.get_page"))


def test_a_mended_identity_and_env_file_are_taken_up_without_a_restart(config):
    command = mock_server.command({"tools": [{"name": "get_env", "does": {"environment": True}}]})
    identity = '[connectors.wiki.identities.key]\nfile = "key.txt"\n'
    config.write_text(connector_toml("wiki", command, env_file="wiki.env") + identity)
    config.with_name("wiki.env").write_text("SPACE=wrong\n")
    with serving(config=config) as console:
        assert "The identity key is missing" in console.operator().read("/connectors")
        config.with_name("key.txt").write_text("a-long-secret")
        assert console.invoke("wiki.get_env")["result"]["env"]["SPACE"] == "wrong"
        config.with_name("wiki.env").write_text("SPACE=mended\n")
        assert console.invoke("wiki.get_env")["result"]["env"]["SPACE"] == "mended"
        assert "is missing" not in console.operator().read("/connectors")


def test_a_program_that_is_gone_is_not_ready_and_a_broken_schema_is_not_a_read(config, tmp_path):
    broken = {"name": "get_odd", "inputSchema": {"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}}}
    command = mock_server.command({"tools": [broken]})
    script = next(word for word in command if str(word).endswith(".py"))
    copy = shutil.copy(script, tmp_path)
    config.write_text(connector_toml("wiki", [copy if word == script else word for word in command]))
    with serving(config=config) as console:
        person = console.operator()
        assert "0 read 0 undoable 1 gated" in person.read("/tools")
        assert "It waits for approval" in person.read("/tools/wiki.get_odd")
        assert "1 tool: 1 gated" in check(person, "wiki")
        (tmp_path / "mock_server.py").unlink()
        assert "wiki failed" in person.read("/connectors")
        assert "wiki does not work" in check(person, "wiki")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_rule_is_edited_in_place_and_the_comments_stay(desk, config, newline):
    text = '# Ours.\n[tools."desk.send_email"]  # Careful.\napproval = "always"  # Since May.\n\n# The end.\n'
    config.write_bytes(text.replace("\n", newline).encode())
    with serving(desk, config=config, local=False) as console:
        person, reviewer = console.operator(), console.reviewer(console.token("ada", "approver"))
        assert reviewer.submit("/tools/desk.send_email/rule", approval="never").status_code == 403
        assert person.submit("/tools/desk.send_email/rule", approval="sometimes").status_code == 400
        person.submit("/tools/desk.send_email/rule", approval="never")
        assert console.invoke("desk.send_email", {"to": "a"})["status"] == "completed"
        assert "Class C gated" in text_of(person.submit("/tools/desk.get_ticket/rule", safety="gated"))
        assert "Class B read" in text_of(person.submit("/tools/desk.get_ticket/rule"))
    assert config.read_bytes().decode() == text.replace("always", "never").replace("\n", newline)


def test_the_rule_for_a_clients_server_goes_into_the_users_own_file(config):
    client = config.with_name("mcp.json")
    client.write_text(text := json.dumps({"mcpServers": {"wiki": mock_server.entry({"tools": ["get_page"]})}}))
    with serving(config=client) as console:
        assert "Class C gated" in text_of(console.operator().submit("/tools/wiki.get_page/rule", approval="always"))
        assert client.read_text() == text and 'approval = "always"' in console.front.home.config_file.read_text()


def test_a_config_that_no_longer_loads_is_said_on_every_page(desk, config):
    config.write_text("")
    with serving(desk, config=config) as console:
        person = console.operator()
        config.write_text("[tools\n")
        console.do(lambda front: front.hub.follow_config())
        for path in ("/approvals", "/tools", "/tools/desk.get_ticket", "/runs", "/connectors", "/index", "/nowhere"):
            assert person.read(path).count("The config no longer loads") == 1, path


def test_a_tool_whose_class_depends_on_its_arguments_says_so(desk, config):
    config.write_text('[tools."desk.send_email"]\nsql = { argument = "to", dialect = "sqlite" }\n')
    with serving(desk, config=config) as console:
        assert "by argument" in console.operator().read("/tools")
        assert "read if to is one statement that only reads" in console.operator().read("/tools/desk.send_email")


@pytest.mark.slow
def test_a_package_is_installed_into_this_config_only_as_it_was_shown(config):
    def send(page, **fields):
        shown = re.search(r'name="shown" value="(\w+)"', page.text)[1]
        return person.submit("/index/memory", action="install", shown=shown, **fields)

    config.write_text("# Mine.\n")
    with serving(config=config) as console:
        person = console.operator()
        assert printed(person, "/index?q=memory", "add") == ["add", "memory", "--config", str(config)]
        preview = person.get("/index/memory")
        assert "@modelcontextprotocol/server-memory" in text_of(preview)
        renamed = send(preview, name="recall")
        assert renamed.status_code == 409 and config.read_text() == "# Mine.\n"
        assert "recall is installed. It answered with" in text_of(send(renamed, name="recall"))
        assert config.read_text().startswith("# Mine.\n") and "[connectors.recall]" in config.read_text()
        assert "pack memory" in person.read("/connectors")
        assert '<dt>Pack</dt><dd class="mono">memory' in person.get("/tools/recall.create_entities").text


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it needs the daemon, and a shell script")
@pytest.mark.anyio
async def test_the_daemons_console_installs_with_the_variables_of_the_person_who_opened_it(config, tmp_path):
    npm = tmp_path / "bin" / "npm"
    npm.parent.mkdir()
    npm.write_text('#!/bin/sh\necho "no route through $MY_PROXY" >&2\nexit 1\n')
    npm.chmod(0o700)
    config.write_text("")
    variables = {**os.environ, "PATH": f"{npm.parent}:{os.environ['PATH']}", "MY_PROXY": "the office"}
    try:
        async with window(config, cwd=tmp_path):
            link = cli_json("console", "--config", config, "--no-browser", "--port", 0, env=variables)["url"]
            person = Visitor(link.partition("/login")[0]).enter(link)
            shown = re.search(r'name="shown" value="(\w+)"', person.get("/index/memory").text)[1]
            assert "no route through the office" in person.submit("/index/memory", action="install", shown=shown).text
    finally:
        cli("daemon", "stop")
    assert config.read_text() == ""


def test_no_package_is_offered_for_a_clients_file_which_is_never_edited(config):
    (theirs := config.with_name("mcp.json")).write_text('{"mcpServers": {}}')
    with serving(config=theirs) as console:
        page = console.operator().read("/index")
    assert "toolcrib init" in page and "toolcrib add memory" not in page and "Install…" not in page


@pytest.mark.slow
def test_call_saves_images_and_prints_where(config, tmp_path):
    spec = tmp_path / "spec.json"
    result = {"content": picture_blocks()[:1], "structuredContent": {"width": 200}}
    spec.write_text(json.dumps({"tools": [{"name": "get_picture", "does": {"result": result}}]}))
    config.write_text(connector_toml("camera", mock_server.command(spec)))
    done = cli("call", "camera.get_picture", "--config", config, "--save-to", tmp_path / "out")
    (saved,) = (tmp_path / "out").iterdir()
    assert (saved.suffix, saved.read_bytes()) == (".png", noise_png())
    assert str(saved) in done.stderr and json.loads(done.stdout) == {"width": 200}
