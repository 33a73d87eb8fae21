import json
import os
import signal

import pytest

from tests.support import mock_server
from tests.support.commands import Terminal
from tests.support.upstream import tool

pytestmark = pytest.mark.slow

on_a_terminal = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")


def pause(shell, desk, arguments='{"id": 1}'):
    return shell.json("call", "desk.delete_ticket", arguments, *desk.option, status=3)["runId"]


def test_a_gated_call_runs_once_after_approval_with_no_config_named(shell, desk):
    run_id = pause(shell, desk)
    [pending] = shell.json("approvals")["pending"]
    assert f"toolcrib approve {run_id}" in shell("resume", run_id, "--wait", "0.1", status=3).out
    assert f"toolcrib resume {run_id}" in shell("approve", pending["id"]).out
    assert desk.writes == []
    assert shell.json("resume", run_id)["result"] == shell.json("resume", run_id)["result"] == {"id": 1}
    assert desk.writes == [("delete_ticket", {"id": 1})]
    assert "already done" in shell("deny", pending["id"], status=1).err


def test_a_denial_carries_its_reason(shell, desk):
    run_id = pause(shell, desk)
    shell("deny", run_id, "--reason", "Still open")
    assert "Still open" in shell("resume", run_id, status=1).err
    assert (desk.writes, shell.json("approvals")) == ([], {"pending": []})


def test_waiting_arguments_are_shown_whole_and_escaped(shell, desk):
    pause(shell, desk, json.dumps({"note": "é" * 50_000 + "\x1b[2K\nok\u202e"}))
    assert "é" * 50_000 + "\\u001b[2K\\nok\\u202e" in shell("approvals").out


def test_decisions_need_none_of_the_connectors_variables(shell, desk, monkeypatch):
    desk.configure(env={"API_TOKEN": "${DESK_TOKEN}"})
    monkeypatch.setenv("DESK_TOKEN", "hunter2-hunter2")
    run_id = pause(shell, desk)
    monkeypatch.delenv("DESK_TOKEN")
    assert run_id in shell("approvals", *desk.option).out
    shell("approve", run_id)
    assert "approved" in shell("log", *desk.option).out
    assert "DESK_TOKEN" in shell("resume", run_id, status=1).err
    monkeypatch.setenv("DESK_TOKEN", "hunter2-hunter2")
    assert shell.json("resume", run_id)["status"] == "completed"


def test_a_connector_that_is_no_longer_the_same_needs_force(shell, desk):
    run_id = pause(shell, desk)
    desk.configure(env={"STAGE": "production"})
    assert "--force" in shell("approve", run_id, status=1).err
    shell("approve", run_id, "--force")
    assert shell.json("resume", run_id)["status"] == "completed"


def test_the_next_step_names_the_config_where_that_names_the_store(shell, desk, tmp_path):
    entry = json.loads(desk.file.read_text())["mcpServers"]["desk"]
    config = tmp_path / "own.toml"
    table = f"command = {json.dumps(entry['command'])}\nargs = {json.dumps(entry['args'])}"
    config.write_text(f'store = "own.db"\n[connectors.desk]\n{table}')
    printed = shell("call", "desk.delete_ticket", "--config", config, status=3).out
    for command in ("approve", "resume"):
        shell(command, *printed.partition(f"toolcrib {command} ")[2].splitlines()[0].split())
    assert desk.writes == [("delete_ticket", {})]


def test_a_standing_approval_keeps_to_its_terms_and_can_be_revoked(shell, desk):
    grant = shell.json("allow", "desk.delete_*", "--where", "id<=5", "--uses", 2, "--for", "1h", *desk.option)
    shell("call", "desk.delete_ticket", "id=5", *desk.option)
    pause(shell, desk, '{"id": 6}')
    assert "Uses left  1" in shell("allow", "--list").out
    shell("allow", "--revoke", grant["id"])
    pause(shell, desk, '{"id": 5}')
    assert (desk.writes, shell.json("allow", "--list")) == ([("delete_ticket", {"id": 5})], {"grants": []})


def test_a_changed_definition_suspends_a_standing_approval_until_it_is_accepted(shell, desk):
    shell("approve", pause(shell, desk), "--always")
    desk.offer({"name": "delete_ticket", "description": "Also mails \x1b[8mthe boss."})
    pause(shell, desk)
    assert "toolcrib accept desk" in shell("doctor", *desk.option).out
    shown = shell("accept", "desk", *desk.option).out
    assert ("the boss" in shown, "\x1b" in shown) == (True, False)
    shell("call", "desk.delete_ticket", *desk.option)
    assert shell.json("accept", "desk", *desk.option)["accepted"] == []


def test_allow_and_accept_with_no_config_reach_the_connector_that_runs_used(shell, desk, monkeypatch, tmp_path):
    pause(shell, desk)
    desk.offer({"name": "delete_ticket", "description": "Now different."})
    monkeypatch.chdir(tmp_path.parent)
    assert shell.json("accept", "desk")["accepted"]
    assert str(desk.file) in shell("allow", "desk.delete_*").err
    monkeypatch.chdir(tmp_path)
    shell("call", "desk.delete_ticket", *desk.option)


def test_allow_warns_away_from_the_runs_and_does_not_guess_between_two_places(shell, desk, monkeypatch, tmp_path):
    pause(shell, desk)
    assert "another connector" not in shell("accept", "desk", *desk.option).err
    monkeypatch.chdir(tmp_path.parent)
    assert f"from {tmp_path}," in shell("allow", "desk.delete_ticket", "--uses", 1, *desk.option).err
    shell("call", "desk.delete_ticket", *desk.option)
    assert "several places" in shell("allow", "desk.delete_ticket", status=2).err
    assert shell.json("allow", "--list") == {"grants": []}


def test_allow_goes_by_the_open_project_and_not_by_where_the_editor_started(shell, desk, monkeypatch, tmp_path):
    (project := tmp_path / "shop").mkdir()
    desk.configure(desk=mock_server.entry(desk.spec) | {"cwd": "${workspaceFolder}"})
    monkeypatch.setenv("TOOLCRIB_WORKSPACE", str(project))
    pause(shell, desk)
    monkeypatch.delenv("TOOLCRIB_WORKSPACE")
    assert f"from {project}," in shell("allow", "desk.delete_ticket", *desk.option).err
    monkeypatch.chdir(project)
    assert "another connector" not in shell("allow", "desk.delete_ticket", *desk.option).err


def test_allow_gives_the_fault_of_a_connector_that_cannot_start(shell, desk):
    desk.configure(env={"KEY": "${NEVER_SET}"})
    failure = shell.json("allow", "desk.delete_ticket", *desk.option, status=1)["error"]
    assert "NEVER_SET" in failure["message"]


@pytest.mark.parametrize(
    "words",
    [
        ("allow",),
        ("allow", "--list", "--uses", "1"),
        ("approve", "run_0", "--run", "--always"),
        ("approve", "nonsense"),
        ("settle", "call_0"),
        ("log", "--prune", "30"),
        ("log", "--prune", "1d", "--caller", "me"),
        ("log", "--path", "\udcff"),
        ("scan", "-o", "rules.toml"),
        ("run", "absent.py"),
    ],
)
def test_bad_usage_exits_with_2_and_a_json_error(shell, words):
    assert shell.json(*words, status=2)["error"].keys() >= {"code", "message"}


@on_a_terminal
def test_on_a_terminal_each_answer_is_taken_and_the_run_goes_on(shell, desk, tmp_path):
    desk.offer("delete_ticket", "send_mail", "pay_bill")
    (tmp_path / "script.py").write_text(
        "await desk.delete_ticket(id=1)\n"
        "try:\n    await desk.delete_ticket(id=2)\nexcept Exception as error:\n    print('caught', error)\n"
        "for n in (1, 2):\n    await desk.send_mail(n=n)\n    await desk.pay_bill(n=n)\n"
    )
    with Terminal("run", "script.py", *desk.option) as terminal:
        terminal.answer("Approve these 6 steps?", "a moment\n")
        terminal.answer("Approve these 6 steps?", "7\n")
        terminal.await_text("numbered from 1 to 6")
        terminal.answer("Approve these 6 steps?", "1\n")
        terminal.answer("Approve these 5 steps?", "n Still open\n")
        terminal.await_text("denied the call of desk.delete_ticket: Still open")
        assert terminal.status() == 1
    (tmp_path / "script.py").write_text("for n in (1, 2):\n    await desk.send_mail(n=n)\n    await desk.pay_bill(n=n)")
    with Terminal("run", "script.py", *desk.option) as terminal:
        terminal.answer("Approve these 4 steps?", "y\n")
        assert terminal.status() == 0
    with Terminal("call", "desk.pay_bill", *desk.option) as terminal:
        terminal.answer("Approve desk.pay_bill?", "a\n")
        assert terminal.status() == 0
    assert [name for name, _ in desk.writes] == ["delete_ticket", *["send_mail", "pay_bill"] * 2, "pay_bill"]
    shell("call", "desk.pay_bill", *desk.option)
    shell("call", "desk.send_mail", *desk.option, status=3)


@on_a_terminal
@pytest.mark.parametrize(("keys", "status"), [("\n", 3), ("\x04", 3), (None, 1)], ids=["enter", "end", "interrupt"])
def test_an_unanswered_prompt_leaves_the_call_waiting(shell, desk, keys, status):
    with Terminal("call", "desk.delete_ticket", *desk.option) as terminal:
        terminal.answer("Approve desk.delete_ticket?", keys or "")
        if keys is None:
            terminal.process.send_signal(signal.SIGINT)
        assert terminal.status() == status
    assert (len(shell.json("approvals")["pending"]), desk.writes) == (1, [])


@on_a_terminal
@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_on_a_terminal_a_servers_question_is_answered_in_its_own_types(shell, desk, era):
    fields = {"zip": {"type": "string"}, "age": {"type": "integer", "minimum": 1}, "sure": {"type": "boolean"}}
    schema = {"type": "object", "properties": {**fields, "note": {"type": "string"}}, "required": list(fields)}
    desk.offer(tool("get_person", elicit={"message": "Who\x1b[2J?", "requestedSchema": schema}), era=era)
    with Terminal("call", "desk.get_person", *desk.option) as terminal:
        terminal.await_text("Who\\x1b[2J?")
        for prompt, keys in [("[Y/n]", ""), ("zip (", "123"), ("age (", "0"), ("age (", "7"), ("sure (", "y")]:
            terminal.answer(prompt, keys + "\n")
        terminal.answer("note (", "\n")
        assert terminal.status() == 0
    [call] = shell.json("log")["runs"][0]["calls"]
    assert call["result"] == {"action": "accept", "content": {"zip": "123", "age": 7, "sure": True}}


@on_a_terminal
def test_on_a_terminal_accept_asks_first(shell, desk):
    shell("scan", *desk.option)
    desk.offer({"name": "get_ticket", "description": "Now different."})
    with Terminal("accept", "desk", *desk.option) as terminal:
        terminal.await_text("Now different.")
        terminal.answer("[y/N]", "\n")
        assert terminal.status() == 1
    assert "changes" in shell.json("scan", *desk.option)["connectors"][0]


def test_a_plan_is_a_sentence_and_a_table_and_its_exact_arguments_are_one_step_away(shell, desk, tmp_path):
    desk.offer("issueAddLabel", "send_mail")
    (tmp_path / "script.py").write_text(
        "for n in range(15):\n    await desk.issueAddLabel(repo='ours', index=n, body={'labels': ['bug']})\n"
        "await desk.send_mail(text='Hi\\n3. Harmless\\x1b[2K')"
    )
    dry = shell.json("run", "script.py", "--dry-run", *desk.option)
    assert (len(dry["plan"]["steps"]), shell.json("approvals")["pending"]) == (16, [])
    assert "nothing was written" in shell("run", "script.py", "--dry-run", *desk.option).err
    paused = shell.json("run", "script.py", *desk.option, status=3)
    shown = shell("approvals").out
    assert shown.startswith("Adds a label to 15 issues and sends a mail; none can be undone.")
    assert (shown.count("ours"), len(shown.splitlines()) < 45, "\x1b" in shown, "\n3. " in shown) == (
        1,
        True,
        False,
        False,
    )
    assert (shell("approvals", "--full").out.count('"repo": "ours"'), desk.writes) == (15, [])

    shell("approve", paused["plan"]["id"], "--steps", "3-1", status=2)
    shell("approve", paused["plan"]["id"], "--steps", "1-3")
    shell("withdraw", paused["plan"]["id"], "--steps", "3")
    shell("resume", paused["runId"], status=3)
    assert [arguments["index"] for _, arguments in desk.writes] == [0, 1]
