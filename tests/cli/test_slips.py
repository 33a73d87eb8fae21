"""What a newcomer types by mistake gets the right command back."""

import errno
import json

import pytest


@pytest.mark.parametrize("words", [("--config", "a.json", "scan"), ("--profile=work", "scan"), ("--json", "log")])
def test_an_option_before_the_command_is_told_where_it_goes(shell, words):
    assert "Options follow the command" in shell(*words, status=2).text


@pytest.mark.parametrize("words", [("scan", "servers.json"), ("serve", "my.TOML"), ("scan", "--rules", "draft.toml")])
def test_a_config_given_without_its_option_is_not_started_as_a_program(shell, words):
    assert f"--config {words[-1]}" in shell(*words, status=2).err


@pytest.mark.parametrize("option", ["--config", "--catalog"])
def test_a_second_file_does_not_silently_replace_the_first(shell, option):
    assert f"{option} takes one file" in shell("scan", option, "a.json", option, "b.json", status=2).err


def test_a_config_and_a_recorded_catalog_that_are_mixed_up_name_the_other_option(shell, desk, tmp_path):
    assert "--config" in shell("scan", "--catalog", desk.file, status=2).err
    one = {"name": "desk", "serverInfo": {}, "tools": [{"name": "get_ticket"}]}
    for catalog in (one, {"servers": [one]}):
        (tmp_path / "tools.json").write_text(json.dumps(catalog))
        assert "--catalog" in shell("scan", "--config", "tools.json", status=2).err


@pytest.mark.parametrize("words", [("list",), ("search", "files"), ("show", "time"), ("schema",)])
def test_a_wrapper_may_give_config_to_the_index_commands_too(shell, desk, words):
    assert shell.json("index", *words, *desk.option) == shell.json("index", *words)


def test_a_full_disk_is_not_reported_as_a_bug(shell, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.delenv("TOOLCRIB_DEBUG")
    monkeypatch.setattr("toolcrib.cli.index.print_json", full)
    assert shell("index", "schema", status=1).err == "Error: No space left on device. Free some space and try again.\n"


@pytest.mark.parametrize("reason", ["not today", "not today."])
def test_a_reason_for_a_denial_does_not_run_into_the_next_sentence(shell, desk, reason):
    run_id = shell.json("call", "desk.delete_ticket", *desk.option, status=3)["runId"]
    shell("deny", run_id, "--reason", reason)
    assert "not today. Do not" in shell.json("resume", run_id, status=1)["error"]["message"]
