"""`add` and `remove`, with the real npm, pip and git, against packages that these tests make."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

from tests.support import TOOLCRIB, cli, cli_json
from tests.support.index import (
    PYTHON_SERVER,
    commit,
    entry,
    integrity,
    node_package,
    tarball,
    write_index,
    write_wheel,
)
from toolcrib.home import Home
from toolcrib.index.lookup import revoked_installs

pytestmark = pytest.mark.slow

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a pseudo-terminal")
WITH_SECRET = {"args": ["--folder", "{NOTES_FOLDER}"]}
WITH_SECRET["settings"] = [{"name": "NOTES_KEY", "secret": True}, {"name": "NOTES_FOLDER", "default": "inbox"}]
PYPROJECT = """
[build-system]
build-backend = "backend"
backend-path = ["."]
requires = []
[project]
name = "acme-notes"
version = "1.0.0"
scripts = { notes = "acme_notes:main" }
"""


def add(index, *more, selector="notes", status=0):
    return cli_json("add", selector, "--index", index, "--yes", *more, status=status)


def started_with():
    return cli_json("call", "notes.getSettings")["result"]


def leftovers(home):
    return [path for path in home.glob("*") if path.name in ("packages", "package-data", "toolcrib.toml")]


def touching(marker):
    return f"node -e \"require('fs').writeFileSync('{marker.as_posix()}', '')\""


def test_an_npm_server_is_added_called_and_removed(npm, tmp_path, home):
    marker = tmp_path / "ran"
    scripts = dict.fromkeys(["preinstall", "install", "postinstall", "prepare", "prepack"], touching(marker))
    npm.publish(node_package(name="helper", scripts=scripts), "helper")
    pin = npm.publish(node_package(scripts=scripts, dependencies={"helper": "1.0.0"}))
    index = write_index(tmp_path, entry(source={"kind": "npm", "integrity": pin}, toolcrib=WITH_SECRET))
    home.mkdir()
    config, before = home / "toolcrib.toml", '# Mine.\n[tools."notes.delete_*"]\napproval = "always"  # Careful.\n'
    config.write_text(before)

    done = cli("add", "notes", "--index", index, "--yes", "--set", "NOTES_KEY=hunter2${x}")
    assert "read   notes.getSettings" in done.stdout and "gated  notes.delete_all" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr + config.read_text()
    assert config.read_text().startswith(before) and not marker.exists()
    shown = cli_json("index", "show", "notes", "--index", index)["tool"]
    assert shown["metadataOrigin"] == "installed-declaration"
    assert [operation["id"] for operation in shown["operations"]] == ["get_settings", "delete_all"]
    again = add(index, status=2)["error"]
    assert again["code"] == "TOOL_SETUP_CONFLICT" and "toolcrib remove notes" in again["message"]

    assert asyncio.run(revoked_installs(str(index), Home.at(home))) == []
    write_index(tmp_path, entry(lifecycle="revoked"))
    [warning] = asyncio.run(revoked_installs(str(index), Home.at(home)))
    assert "acme-notes@1.0.0" in warning and "toolcrib remove notes" in warning

    index.unlink()
    assert started_with() == {"args": ["--folder", "inbox"], "env": "hunter2${x}"}
    cli("remove", "notes")
    assert (config.read_text(), leftovers(home)) == (before, [config])


def test_with_no_terminal_the_whole_plan_is_shown_and_nothing_is_fetched(npm, tmp_path, home):
    index = write_index(tmp_path, entry(toolcrib={"program": "notes", "args": ["x" * 2000, "a b"]}))
    done = cli("add", "notes", "--index", index, input="y\n", status=2)
    assert f"notes {'x' * 2000} 'a b'" in done.stdout and "--yes" in done.stderr
    assert (npm.requests, home.exists()) == ([], False)


@pytest.mark.parametrize(
    ("listed", "selector", "code"),
    [
        (entry(lifecycle="revoked"), "acme-notes", "TOOL_INDEX_ENTRY_UNAVAILABLE"),
        (entry(lifecycle="deprecated"), "notes@1.0.0", "TOOL_INDEX_ENTRY_UNAVAILABLE"),
        (entry("other", tool_id="other"), "acme-notes@1.0.0", "TOOL_INDEX_ENTRY_NOT_FOUND"),
        (entry(toolcrib=WITH_SECRET), "notes", "missing_settings"),
    ],
)
def test_a_refusal_never_reaches_the_registry(npm, tmp_path, home, listed, selector, code):
    npm.publish(node_package())
    assert add(write_index(tmp_path, listed), selector=selector, status=2)["error"]["code"] == code
    assert (npm.requests, home.exists()) == ([], False)


@pytest.mark.parametrize(
    ("files", "source", "code"),
    [
        (node_package(), {"integrity": integrity(b"other bytes")}, "TOOL_INDEX_PACKAGE_MISMATCH"),
        (node_package(version="1.0.1"), {}, "TOOL_INDEX_PACKAGE_MISMATCH"),
        (node_package(name="other"), {}, "TOOL_INDEX_PACKAGE_MISMATCH"),
        (node_package(bin="dist/unbuilt.js"), {}, "TOOL_INSTALL_FAILED"),
        (node_package(dependencies={"absent": "1.0.0"}), {}, "TOOL_INSTALL_FAILED"),
        (node_package("throw process.env.NOTES_KEY"), {}, "connector_unavailable"),
    ],
)
def test_a_failure_at_any_step_leaves_nothing(npm, tmp_path, home, files, source, code):
    npm.publish(files)
    index = write_index(tmp_path, entry(source={"kind": "npm", **source}, toolcrib=WITH_SECRET))
    error = add(index, "--set", "NOTES_KEY=hunter2", status=1)["error"]
    assert error["code"] == code and "hunter2" not in error["message"]
    assert leftovers(home) == []


@pytest.mark.parametrize("kind", ["git", "folder"])
def test_a_dependency_cannot_run_its_prepare_script(npm, tmp_path, home, kind):
    marker = tmp_path / "ran"
    helper = node_package(name="helper", scripts={"prepare": touching(marker)})
    source = commit(tmp_path / "helper", helper)
    spec = f"git+{source['url']}#{source['commit']}" if kind == "git" else f"file:{tmp_path / 'helper'}"
    npm.publish(node_package(dependencies={"helper": spec}))
    index = write_index(tmp_path, entry())
    subprocess.run([*TOOLCRIB, "add", "notes", "--index", index, "--yes"], capture_output=True)
    assert npm.requests and not marker.exists()


@posix
def test_a_terminated_add_leaves_nothing(npm, tmp_path, home):
    started = tmp_path / "started"
    never_answers = f"require('fs').writeFileSync({json.dumps(str(started))}, ''); setInterval(() => {{}}, 1000)"
    npm.publish(node_package(never_answers))
    with subprocess.Popen([*TOOLCRIB, "add", "notes", "--index", write_index(tmp_path, entry()), "--yes"]) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert (started.exists(), process.returncode, leftovers(home)) == (True, 1, [])


@posix
@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_terminal_is_asked_and_does_not_echo_the_secret(npm, tmp_path, home, answer):
    npm.publish(node_package())
    ours, theirs = os.openpty()
    screen = b""

    def read_until(text):
        nonlocal screen
        while text not in screen:
            screen += os.read(ours, 4096)

    command = [*TOOLCRIB, "add", "notes", "--index", write_index(tmp_path, entry(toolcrib=WITH_SECRET))]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True):
        os.close(theirs)
        read_until(b"[y/N]")
        os.write(ours, f"{answer}\n".encode())
        if answer == "y":
            read_until(b"\nNOTES_KEY:")
            os.write(ours, b"hunter2\n")
        read_until(b"Added notes" if answer == "y" else b"Nothing was installed")
    os.close(ours)
    assert b"hunter2" not in screen
    assert started_with()["env"] == "hunter2" if answer == "y" else leftovers(home) == []


def test_a_git_commit_is_installed_and_not_the_tip(npm, tmp_path, monkeypatch, home):
    marker = tmp_path / "ran"
    files = node_package(scripts={"prepare": touching(marker)})
    source = commit(tmp_path / "repo", {f"tools/notes/{name}": text for name, text in files.items()})
    commit(tmp_path / "repo", {"tools/notes/server.js": "process.exit(1)"})
    launch = {"args": ["${HOME}"], "settings": [{"name": "NOTES_KEY", "secret": True}]}
    monkeypatch.setenv("NOTES_KEY", "hunter2")
    add(write_index(tmp_path, entry(source={**source, "subdirectory": "tools/notes"}, toolcrib=launch)))
    assert tomllib.loads((home / "toolcrib.toml").read_text())["connectors"]["notes"]["env"] == {
        "NOTES_KEY": "${NOTES_KEY}"
    }
    assert started_with() == {"args": ["${HOME}"], "env": "hunter2"}, "an entry's own text is never expanded"
    assert not marker.exists()


def test_a_commit_that_the_repository_lacks_is_refused(tmp_path, home):
    source = {**commit(tmp_path / "repo", node_package()), "commit": "ab12" * 10}
    assert "has no commit" in add(write_index(tmp_path, entry(source=source)), status=1)["error"]["message"]
    assert leftovers(home) == []


def test_a_python_commit_runs_without_its_build_backend(tmp_path):
    marker = tmp_path / "ran"
    build = f"open({str(marker)!r}, 'w')"
    files = {"pyproject.toml": PYPROJECT, "src/acme_notes.py": PYTHON_SERVER, "setup.py": build, "backend.py": build}
    add(write_index(tmp_path, entry(source=commit(tmp_path / "repo", files))))
    assert started_with() == {"args": [], "version": "1.0.0"} and not marker.exists()


def test_a_wheel_is_installed_at_its_exact_version(wheels, tmp_path):
    pin = write_wheel(wheels, "1.0rc1")
    write_wheel(wheels, "2.0")
    add(write_index(tmp_path, entry(version="1.0rc1", source={"kind": "pypi", "integrity": pin})))
    assert started_with()["version"] == "1.0rc1"


@pytest.mark.parametrize("fault", ["integrity", "source archive", "source dependency", "url dependency"])
def test_python_code_is_never_built_and_never_unchecked(wheels, tmp_path, home, fault):
    marker = tmp_path / "ran"
    archive = wheels / ("acme_notes-1.0.tar.gz" if fault == "source archive" else "helper-1.0.tar.gz")
    archive.write_bytes(tarball({"pyproject.toml": PYPROJECT, "backend.py": f"open({str(marker)!r}, 'w')"}))
    needs = {"integrity": [], "source dependency": ["helper"], "url dependency": [f"helper @ {archive.as_uri()}"]}
    if fault in needs:
        write_wheel(wheels, requires=needs[fault])
    pin = {"integrity": integrity(b"other bytes", "sha256")} if fault == "integrity" else {}
    error = add(write_index(tmp_path, entry(version="1.0", source={"kind": "pypi", **pin})), status=1)["error"]
    assert error["code"] == ("TOOL_INDEX_PACKAGE_MISMATCH" if pin else "TOOL_INSTALL_FAILED")
    assert (marker.exists(), leftovers(home)) == (False, [])


def test_one_package_can_be_added_twice_and_its_data_outlives_it(tmp_path, home):
    source = commit(tmp_path / "repo", {"pyproject.toml": PYPROJECT, "acme_notes.py": PYTHON_SERVER})
    index, config = write_index(tmp_path, entry(source=source, toolcrib={"args": ["{data}"]})), tmp_path / "team.toml"
    killed = home / "packages" / "notes-0123abcd"
    killed.mkdir(parents=True)
    os.utime(killed, (0, 0))
    data, _ = (Path(add(index, "--name", name, "--config", config)["starts"]["args"][0]) for name in ("work", "play"))
    (data / "notes.txt").write_text("Buy milk")

    assert str(config) in cli_json("remove", "work", status=2)["error"]["message"]
    assert cli_json("remove", "notes", "--config", config, status=2)["error"]["code"] == "TOOL_INDEX_AMBIGUOUS"
    assert cli_json("remove", "work", "--config", config)["keptData"] == str(data)
    assert list(tomllib.loads(config.read_text())["connectors"]) == ["play"]
    assert len(list((home / "packages").iterdir())) == 1 and (data / "notes.txt").exists()


def test_remove_leaves_a_connector_that_the_person_wrote(home):
    home.mkdir()
    (home / "toolcrib.toml").write_text(text := '[connectors.notes]\ncommand = "notes"\n')
    assert cli_json("remove", "notes", status=2)["error"]["code"] == "not_found"
    assert (home / "toolcrib.toml").read_text() == text


@pytest.mark.parametrize("server", ["filesystem", "time"])
def test_a_real_server_of_the_bundled_index_works_from_an_empty_home(server, tmp_path):
    query, call = {
        "filesystem": ("files", ["filesystem.read_text_file", json.dumps({"path": str(tmp_path / "a.txt")})]),
        "time": ("timezone", ["time.get_current_time", '{"timezone": "Asia/Tokyo"}']),
    }[server]
    (tmp_path / "a.txt").write_text("Tokyo")
    found = cli_json("index", "search", query)["tools"][0]
    added = cli_json("add", found["installSource"], "--yes", cwd=tmp_path)
    assert [tool["method"] for tool in added["tools"]] == [operation["id"] for operation in found["operations"]]
    assert "Tokyo" in json.dumps(cli_json("call", *call)["result"])
