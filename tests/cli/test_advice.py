"""Every command that we print works as printed."""

import ast
import json
import re
import shlex
from pathlib import Path

import click
import pytest

import toolcrib.cli
from tests.support import mock_server
from tests.support.console import noise_png, picture_blocks
from tests.support.desk import connector_toml
from toolcrib.cli import app
from toolcrib.gateway import Source, with_options

NEED_NO_CONFIG = {"demo", "daemon status", "daemon stop", "daemon run", "index check", "index schema"}


@pytest.fixture
def config(desk, tmp_path):
    """With a store of its own, and a space in its path."""
    file = tmp_path / "my servers.toml"
    store = json.dumps(f"sqlite:///{(tmp_path / 'own.db').as_posix()}")
    file.write_text(f"store = {store}\n" + connector_toml("desk", mock_server.command(desk.spec)))
    return file


def commands_in(text):
    return [shlex.split(each) for each in re.findall(r"(?:`|^ +|(?<!Usage): +)toolcrib ([^`\n]+)", text, re.MULTILINE)]


def all_commands(group=app.toolcrib, *before):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from all_commands(command, *before, name)
        else:
            yield " ".join([*before, name]), {option for each in command.params for option in each.opts}


def test_each_command_is_given_the_config_and_no_option_that_it_lacks(tmp_path):
    source = Source(tmp_path, Path("a.toml"), "review", Path("b.json"))
    for words, takes in all_commands():
        added = set(re.findall(r"--\w+", with_options(f"`toolcrib {words}`", source, None)))
        assert added <= takes and ("--config" in added) == (words not in NEED_NO_CONFIG), words


def test_no_command_is_quoted_past_the_place_that_completes_it():
    bypassing = [
        f"{file.name}:{call.lineno}"
        for file in Path(toolcrib.cli.__file__).parent.glob("*.py")
        if file.stem not in ("demo", "daemon")
        for call in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") in ("say", "tell")
        if re.search(r"(`|: )toolcrib [a-z]", ast.unparse(call))
    ]
    assert bypassing == []


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("token list", 0),
        ("token revoke nobody", 2),
        ("snippet list", 0),
        ("snippet show none", 2),
        ("allow --list", 0),
        ("undo", 2),
        ("log run_none", 2),
        ("index search memory", 0),
        ("index show none", 0),
        ("add none", 2),
    ],
)
def test_hints_and_errors_keep_the_config(shell, config, words, status):
    printed = commands_in(shell(*words.split(), "--config", config.name, status=status).text)
    assert printed and all(each[-2:] == ["--config", str(config)] for each in printed)


def test_the_command_in_an_error_finds_what_the_error_speaks_of(shell, config):
    run_id = shell.json("call", "desk.delete_ticket", "--config", config, status=3)["runId"]
    (command,) = commands_in(shell.json("log", "run_none", "--config", config, status=2)["error"]["message"])
    assert run_id in shell(*command).out


def test_a_clients_file_is_not_given_to_commands_that_would_refuse_it(shell, desk):
    assert commands_in(shell("add", "memory", *desk.option, status=2).err) == [["init"]]


def test_a_scripts_own_words_stay_as_they_are(shell, config, tmp_path):
    (tmp_path / "a.py").write_text('print("`toolcrib scan`")\nraise ValueError("`toolcrib scan`")')
    assert commands_in(shell("run", "a.py", "--config", config, status=1).text) == [["scan"], ["scan"]]


@pytest.mark.slow
def test_run_and_resume_save_files_as_call_does(shell, desk, tmp_path):
    blocks = [picture_blocks()[0], {"type": "image", "mimeType": "image/png", "data": "not base64!" * 500}]
    desk.offer(*({"name": name, "does": {"result": {"content": blocks}}} for name in ("get_photo", "send_photo")))
    (tmp_path / "a.py").write_text("await desk.get_photo()")
    (again,) = commands_in(shell("run", "a.py", *desk.option).err)
    paused = shell.json("call", "desk.send_photo", *desk.option, status=3)
    shell("approve", paused["runId"])
    commands = [again, again, ["run", "a.py", "--full", *desk.option], ["resume", paused["runId"]]]
    for number, command in enumerate(commands):
        folder = tmp_path / str(max(number, 1))
        printed = shell(*command, "--save-to", folder)
        assert [each["data"] for each in json.loads(printed.out)] == ["(file 1)", "(file 2)"]
        assert [file.read_bytes() for file in folder.iterdir()] == [noise_png()]
        assert "File 2 (image/png) is not saved" in printed.err
