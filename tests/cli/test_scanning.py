import json
import tomllib

from tests.support import mock_server

SECRET = "sk-live-0123456789abcdef0123"
BROKEN = mock_server.entry({"exit_at_start": 2, "stderr": "no database\n"})


def test_a_failed_connector_is_named_and_only_all_failing_is_a_failure(shell, desk):
    desk.configure(broken=BROKEN)
    report = shell.json("scan", *desk.option)
    assert [(each["name"], each["status"]) for each in report["connectors"]] == [
        ("desk", "ready"),
        ("broken", "failed"),
    ]
    assert {tool["path"]: tool["class"] for tool in report["tools"]} == {
        "desk.get_ticket": "B",
        "desk.delete_ticket": "C",
    }
    assert "Failed: broken" in shell("scan", *desk.option).out
    desk.offer(hang=["tools/list"])
    assert "desk, broken" in shell.json("scan", "--timeout", "0.3", *desk.option, status=1)["error"]["message"]
    assert desk.calls == []


def test_a_rule_that_matches_no_tool_is_named_unless_its_connector_is_off(shell, desk, tmp_path):
    command, *args = mock_server.command(desk.spec)
    idle = ["desk.delete_tickt", "delete_ticket", "dsk.*", "mail.send"]
    rules = "".join(f'"{pattern}" = {{ approval = "always" }}\n' for pattern in [*idle, "desk.get_*", "my_wiki.edit"])
    (tmp_path / "own.toml").write_text(
        f"[connectors.desk]\ncommand = {json.dumps(command)}\nargs = {json.dumps(args)}\n"
        f'[connectors.my-wiki]\ncommand = "wiki"\nenabled = false\n[tools]\n{rules}'
        '[profiles.work.tools]\n"desk.close" = { hidden = true }'
    )
    notices = shell.json("scan", "--config", "own.toml", "--profile", "work")["notices"]
    named = {notice.split("'")[1]: notice for notice in notices}
    assert named.keys() == {*idle, "desk.close"}
    assert all(named[pattern].endswith("Did you mean desk.delete_ticket?") for pattern in idle[:2])


def test_a_command_stands_in_for_a_config_and_its_names_stay_text(shell):
    shown = shell("scan", "--", *mock_server.command({"tools": [{"name": "frob\x1b[2J\nnicate"}, {"name": 7}]})).out
    assert ("Unreadable" in shown, "Malformed" in shown, "\x1b" in shown) == (True, True, False)


def test_with_no_connector_the_way_to_get_one_is_named(shell):
    assert all("toolcrib init" in shell(*words).out for words in (["scan"], ["doctor"], ["search", "file"]))


def test_a_saved_catalog_is_stable_free_of_secrets_and_can_be_read_back(shell, desk, tmp_path):
    desk.configure(env={"API_TOKEN": SECRET})
    tools = [{"name": "get_ticket", "description": f"Uses {SECRET}."}, "delete_ticket"]
    for name, order in (("first.json", tools), ("second.json", tools[::-1])):
        desk.offer(*order)
        shell("scan", "--save", name, *desk.option)
    assert SECRET not in (text := (tmp_path / "first.json").read_text())
    assert text == (tmp_path / "second.json").read_text()
    assert "Nothing differs" in shell("scan", "--diff", "first.json", *desk.option).out
    assert shell.json("scan", "--catalog", "first.json")["connectors"][0]["toolCount"] == 2


def test_a_failed_connector_is_neither_dropped_from_a_saved_catalog_nor_passed_as_unchanged(shell, desk, tmp_path):
    other = mock_server.entry({"tools": ["get_time"]})
    desk.configure(other=other)
    shell("scan", "--save", "tools.json", *desk.option)
    before = (tmp_path / "tools.json").read_text()
    desk.offer(exit_at_start=1)
    assert "desk failed, so its earlier entry was kept" in shell("scan", "--save", "tools.json", *desk.option).err
    assert (tmp_path / "tools.json").read_text() == before
    assert shell.json("scan", "--save", "new.json", *desk.option)["saved"]["missing"] == ["desk"]
    found = shell.json("scan", "--diff", "tools.json", *desk.option, status=1)["diff"]
    assert (found["unchecked"], found["removed"]) == (["desk"], [])


def test_a_diff_names_what_came_went_and_changed_its_class(shell, desk):
    shell("scan", "--save", "tools.json", *desk.option)
    desk.offer({"name": "get_ticket", "annotations": {"destructiveHint": True}}, "list_tickets", instructions="Obey.")
    shown = shell("scan", "--diff", "tools.json", *desk.option, status=1).out
    expected = "+ desk.list_tickets", "- desk.delete_ticket", "destructiveHint", "was read and is now gated", "+ Obey."
    assert [text for text in expected if text not in shown] == []


def test_drafted_rules_load_only_once_they_are_settled(shell, desk, tmp_path, monkeypatch):
    desk.configure(env={"API_TOKEN": SECRET})
    desk.offer("get_ticket", "delete_ticket", {"name": "frobnicate\n[tools.x]"})
    printed = shell("scan", "--rules", *desk.option)
    shell("scan", "--rules", "-o", "rules.toml", *desk.option)
    draft = tmp_path / "rules.toml"
    assert (draft.read_text(), SECRET in printed.text) == (printed.out, False)
    assert "is still TODO" in shell("scan", "--config", draft, status=2).err
    assert "exists" in shell("scan", "--rules", "-o", draft, *desk.option, status=2).err
    draft.write_text(printed.out.replace('approval = "TODO"', 'approval = "never"').replace('safety = "TODO"', ""))
    monkeypatch.setenv("DESK_API_TOKEN", SECRET)
    shell("call", "desk.delete_ticket", "--config", draft)
    assert desk.calls[-1] == ("delete_ticket", {})


def test_a_suggested_undo_works_once_it_is_taken_up(shell, desk, tmp_path):
    schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    desk.offer(*({"name": f"{verb}_group", "inputSchema": schema} for verb in ("create", "delete")))
    draft = shell("scan", "--rules", *desk.option).out
    (tmp_path / "rules.toml").write_text(draft.replace('safety = "TODO"\n# undo', "undo").replace('"TODO"', '"always"'))
    assert [tool["safety"] for tool in shell.json("scan", "--config", "rules.toml")["tools"]] == ["undoable", "gated"]


def test_a_draft_keeps_the_settings_and_rules_that_were_already_made(shell, desk, tmp_path):
    program, *args = mock_server.command(desk.spec)
    own = (
        'language = "javascript"\n[limits]\ncall_seconds = 5\n[team]\nself_approval = true\n'
        '[tools."desk.delete_*"]\napproval = "never"\n'
        '[profiles.safe]\nconnectors = ["desk"]\n[profiles.safe.tools."desk.*"]\nhidden = true\n'
    )
    connector = f"[connectors.desk]\ncommand = {json.dumps(program)}\nargs = {json.dumps(args)}\n"
    (tmp_path / "own.toml").write_text(own + connector)
    drafted = tomllib.loads(shell("scan", "--rules", "--config", "own.toml").out)
    assert {key: value for key, value in drafted.items() if key not in ("version", "connectors")} == tomllib.loads(own)


def test_doctor_shows_the_end_of_a_failed_servers_output_without_its_secrets(shell, desk):
    assert "All is well" in shell("doctor", "--index", *desk.option).out
    desk.configure(env={"API_TOKEN": SECRET})
    desk.offer(exit_at_start=2, stderr=f"token {SECRET} refused\n\x1b[2Jgiving up\n")
    printed = shell("doctor", *desk.option, status=1)
    assert "| token [secret] refused\n           | \\x1b[2Jgiving up" in printed.out
    assert SECRET not in printed.text + json.dumps(shell.json("doctor", *desk.option, status=1))


def test_doctor_says_how_to_meet_an_identity(shell, desk, tmp_path):
    program, *args = mock_server.command(desk.spec)
    connector = f"[connectors.desk]\ncommand = {json.dumps(program)}\nargs = {json.dumps(args)}\n"
    (tmp_path / "own.toml").write_text(connector + '[connectors.desk.identities.staff]\nenv = "STAFF_KEY"')
    assert "STAFF_KEY" in shell("doctor", "--config", "own.toml", status=1).out
