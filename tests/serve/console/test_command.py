import re
import socket
import subprocess
import sys
import time

import pytest

from tests.support import TOOLCRIB, cli, cli_json, reference_server
from tests.support.console import Visitor, console_process, text_of
from tests.support.desk import connector_toml
from toolcrib.gateway.consoles import DEFAULT_PORT


@pytest.fixture
def files(tmp_path):
    """The config of another gateway, which the console is never told of."""
    (tmp_path / "note.txt").write_text("old")
    config = tmp_path / "other.toml"
    rule = '[tools."files.write_file"]\napproval = "always"\n'
    config.write_text(connector_toml("files", reference_server("filesystem", tmp_path)) + rule)
    return config


def pause(config):
    arguments = f'{{"path": "{(config.parent / "note.txt").as_posix()}", "content": "new"}}'
    return cli_json("call", "files.write_file", arguments, "--config", config, status=3)


@pytest.mark.slow
def test_another_gateways_run_links_to_the_console_and_is_approved_resumed_and_undone_there(files, tmp_path):
    note = tmp_path / "note.txt"
    with console_process("--no-browser", "--port", 0) as (process, url, link):
        paused = pause(files)
        assert f" {url}/approvals " in paused["message"] and "token" not in paused["message"]
        person, run = Visitor(url).enter(link), f"/runs/{paused['runId']}"
        person.submit("/approvals", decision="approve", call=paused["pending"][0]["id"])
        assert note.read_text() == "old"
        person.submit(run, action="resume")
        assert note.read_text() == "new"
        assert "Undone: files.write_file" in text_of(person.submit(run, action="undo"))
        assert note.read_text() == "old"
    assert process.returncode == 0 or sys.platform == "win32"


@pytest.mark.slow
def test_a_changed_connector_is_refused_until_the_person_overrules(files, tmp_path):
    form = {"decision": "approve", "call": pause(files)["pending"][0]["id"]}
    files.write_text(connector_toml("files", reference_server("filesystem", tmp_path, tmp_path)))
    with console_process("--no-browser", "--port", 0) as (_, url, link):
        person = Visitor(url).enter(link)
        refused = person.submit("/approvals", **form)
        assert refused.status_code == 409 and "Approve anyway" in refused.text
        assert "Approved by" in person.submit("/approvals", **form, force="1").text


@pytest.mark.slow
def test_link_finds_a_console_only_while_it_lives(files):
    with console_process("--no-browser", "--port", 0) as (process, url, _):
        assert Visitor(url).enter(cli_json("console", "--link")["url"]).get("/runs").status_code == 200
        process.kill()
    assert "No console is running" in cli("console", "--link", status=2).stderr
    assert f"127.0.0.1:{DEFAULT_PORT}/approvals (`toolcrib console`" in pause(files)["message"]
    given = cli_json("console", "--link", "--url", "https://crib.example/mcp")["url"]
    assert given.startswith("https://crib.example/login?token=")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
def test_the_browser_gets_a_link_of_its_own(tmp_path, monkeypatch):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.part && mv {opened}.part {opened}\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    with console_process("--port", 0) as (_, url, printed):
        while not opened.exists():
            time.sleep(0.05)
        for link in (opened.read_text().strip(), printed):
            assert Visitor(url).get(link).status_code == 200


@pytest.mark.slow
def test_an_http_gateway_serves_the_console_to_its_operator_and_reviewers(files):
    token = cli_json("token", "mint", "--role", "approver", "--config", files)["token"]
    command = [*TOOLCRIB, "serve", "--http", "127.0.0.1:0", "--config", files]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = next(found[1] for line in process.stderr if (found := re.search(r"console at (\S+)/", line)))
            assert "files.write_file" in Visitor(url).enter(cli_json("console", "--link")["url"]).read("/tools")
            reviewer = Visitor(url)
            assert reviewer.get("/approvals").status_code == 401
            assert "Nothing waits" in reviewer.post("/login", data={"token": token, "next": "/approvals"}).text
        finally:
            process.terminate()


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in cli("console", "--no-browser", "--port", port, status=2).stderr
