import json
import re

import pytest

from tests.support import mock_server
from tests.support.console import camera, noise_png, serving, text_of
from tests.support.desk import TEXT, connector_toml, eventually, takes
from toolcrib.errors import OutcomeUnknownError
from toolcrib.gateway import Front
from toolcrib.gateway.upstreams import scanning
from toolcrib.testing import FakeConnector


def decide(person, outcome, decision, **more):
    return person.submit("/approvals", decision=decision, call=[each["id"] for each in outcome["pending"]], **more)


def listed(person, query=""):
    return re.findall(r'<a class="path" href="/(?:tools|runs)/([^"]+)"', person.get(query).text)


def test_approvals_come_first_when_any_wait(console):
    person = console.operator()
    assert person.get("/").url.path == "/tools"
    console.invoke("desk.send_email", {"to": "a"})
    assert person.get("/").url.path == "/approvals"


def test_deciding_on_an_agents_call_only_records(console, desk):
    paused = console.invoke("desk.delete_ticket", {"id": 1})
    assert "It runs when the agent resumes" in text_of(decide(console.operator(), paused, "approve"))
    assert desk.called("delete_ticket") == []
    assert console.resume(paused)["result"] == {"deleted": 1}


def test_a_second_decision_is_explained_and_changes_nothing(console):
    paused, person = console.invoke("desk.delete_ticket", {"id": 1}), console.operator()
    decide(person, paused, "deny", reason="Keep it.")
    late = decide(person, paused, "approve")
    assert late.status_code == 409 and "already denied" in late.text
    assert "Keep it." in console.resume(paused)["error"]["message"]


def test_a_batch_of_calls_is_all_or_nothing(console):
    paused = console.execute("import asyncio\nawait asyncio.gather(*(desk.send_email(to=each) for each in 'abcd'))")
    console.do(Front.deny, paused["pending"][2]["id"])
    assert decide(console.operator(), paused, "approve").status_code == 409
    assert len(console.pending()) == 3


def test_a_run_started_here_goes_on_after_a_restart_and_after_a_decision_made_elsewhere(desk):
    with serving(desk) as console:
        for ticket in "12":
            console.operator().submit("/tools/desk.delete_ticket", **{"arg.id": ticket})
    with serving(desk) as console:
        person, (first, second) = console.operator(), console.pending()
        assert "The run has completed" in text_of(decide(person, {"pending": [first]}, "approve"))
        console.do(Front.approve, second["id"])
        person.get("/approvals/json")
        console.do(lambda _: eventually(lambda: list(desk.tickets) == [3]))


def test_words_for_the_model_and_backticks_do_not_reach_the_person(console):
    paused, person = console.invoke("desk.delete_ticket", {"id": 1}), console.operator()
    assert "`" not in person.read("/approvals") + person.read("/tools/desk.delete_ticket").partition("declaration")[0]
    decide(person, paused, "deny", reason="Keep it")
    assert "another way" in console.resume(paused)["error"]["message"]
    shown = person.read(f"/runs/{paused['runId']}")
    assert "Keep it" in shown and "another way" not in shown


def test_the_history_tells_a_denial_and_a_refused_form_from_a_failed_script(console):
    person = console.operator()
    refused = text_of(person.submit("/tools/desk.get_ticket", json='{"id": "one"}'))
    assert "Wrong arguments" in refused and "describe desk" not in refused
    paused = console.invoke("desk.send_email", {"to": "a"})
    person.submit("/approvals", decision="deny", call=paused["pending"][0]["id"])
    console.resume(paused)
    history = person.read("/runs")
    assert "denied Send email" in history and "error A call that was refused" in history


def test_a_long_diff_is_folded_in_a_timeline_and_never_on_a_card(console):
    update = "await desk.update_ticket(id={}, title='line\\n' * 100)"
    paused = console.execute(f"{update.format(1)}\nawait desk.delete_ticket(id=3)\n{update.format(2)}")
    cards, timeline = console.operator().get(f"/runs/{paused['runId']}").text.split('id="course"')
    assert cards.count('class="added"') >= 100 and "A long change" not in cards
    assert timeline.count("<summary>A long change") == 1


def test_runs_are_named_and_found_by_what_they_touched(console):
    runs = [console.invoke("desk.update_ticket", {"id": n, "status": "shut"})["runId"] for n in (1, 2)]
    console.invoke("desk.get_ticket", {"id": 3})
    person = console.operator()
    assert "Update ticket Ticket 2 desk · 1 change" in person.read("/runs")
    assert listed(person, "/runs?q=TICKET+1") == runs[:1]
    assert listed(person, "/runs?status=changes") == listed(person, "/runs?q=desk.update") == runs[::-1]


def test_everything_since_a_run_is_undone_only_as_it_was_previewed(console, desk):
    def confirm(preview):
        return person.submit(address, shown=re.search(r'name="shown" value="(\w+)"', preview.text)[1])

    runs = [console.invoke("desk.update_ticket", {"id": n, "status": "shut"})["runId"] for n in (1, 2)]
    person, address = console.operator(), f"/runs/{runs[1]}/since"
    preview = person.submit(address)
    assert "Undo 1 write" in text_of(preview) and "Ticket 2" in text_of(preview)
    console.invoke("desk.update_ticket", {"id": 3, "status": "shut"})
    anew = confirm(preview)
    assert anew.status_code == 409 and "Undo 2 writes" in text_of(anew)
    assert [each["status"] for each in desk.tickets.values()] == ["shut"] * 3
    confirm(anew).raise_for_status()
    assert [each["status"] for each in desk.tickets.values()] == ["shut", "open", "open"]


def test_files_are_served_so_that_they_cannot_run_and_none_is_promised_that_was_not_kept():
    with serving(camera()) as console:
        person = console.operator()
        links = re.findall(r'href="([^"]+)" download', person.submit("/tools/camera.get_picture").text)
        picture, drawing = map(person.get, links)
        assert (picture.content, picture.headers["content-type"]) == (noise_png(), "image/png")
        assert drawing.headers["content-type"] == "application/octet-stream"
        assert drawing.headers["content-disposition"].startswith("attachment")
        assert all("sandbox" in each.headers["content-security-policy"] for each in (picture, drawing))
        agents = person.read(f"/runs/{console.invoke('camera.get_picture')['runId']}")
        assert "too large for the journal" in agents and "See all of it" not in agents and len(agents) < 2_000


def test_switching_to_raw_json_and_back_keeps_what_was_typed(console, desk):
    person, path = console.operator(), "/tools/desk.update_ticket"
    assert '{"id": 1, "title": "New"}' in text_of(
        person.submit(path, switch="1", **{"arg.id": "1", "arg.title": "New"})
    )
    assert 'value="Newer"' in person.submit(path, switch="1", json='{"id": 1, "title": "Newer"}').text
    assert '{"odd": 1}' in text_of(person.submit(path, switch="1", json='{"odd": 1}'))
    assert desk.calls == []


def test_a_decision_cannot_name_a_whole_run(console):
    paused = console.invoke("desk.delete_ticket", {"id": 1})
    assert console.operator().submit("/approvals", decision="approve", call=paused["runId"]).status_code == 400
    assert len(console.pending()) == 1


def test_a_standing_approval_holds_until_it_is_revoked(console):
    person = console.operator()
    decide(person, console.invoke("desk.send_email", {"to": "a"}), "allow")
    assert console.invoke("desk.send_email", {"to": "b"})["status"] == "completed"
    assert "desk.send_email for token:agent" in person.read("/connectors")
    person.submit("/connectors", action="revoke", grant=console.do(Front.standing_approvals)[0]["id"])
    assert console.invoke("desk.send_email", {"to": "c"})["status"] == "paused"


def test_long_arguments_are_cut_only_with_a_link_to_all_of_them(team):
    arguments = {"to": "x" * 100_000 + "\u202eend\U000e0041"}
    call = team.invoke("desk.send_email", arguments)["pending"][0]["id"]
    reviewer = team.reviewer(team.token("ada", "approver"))
    page = reviewer.get("/approvals").text
    assert len(page) < 40_000 and f'<a href="/calls/{call}">See all of it</a>' in page
    whole = reviewer.get(f"/calls/{call}")
    assert whole.text.isascii() and whole.json()["arguments"] == arguments


def test_one_long_argument_does_not_push_another_off_the_page():
    with serving(FakeConnector("mail", {"send": None})) as console:
        console.invoke("mail.send", {"padding": " " * 100_000, "items": "everyone@example.com"})
        assert "everyone@example.com" in console.operator().read("/approvals")


@pytest.mark.parametrize("depth", [20, 200, 900])
def test_deeply_nested_arguments_do_not_break_the_queue(depth):
    with serving(FakeConnector("mail", {"send": None})) as console:
        console.invoke("mail.send", {"to": "first"})
        console.invoke("mail.send", '{"to": ' + "[" * depth + "]" * depth + "}")
        assert '"first"' in console.operator().read("/approvals")


def test_the_form_gives_each_value_its_type_and_leaves_out_what_is_empty():
    properties = {
        "title": TEXT,
        "body": TEXT,
        "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "urgent": {"type": "boolean"},
        "level": {"$ref": "#/$defs/level"},
        "tags": {"type": "array"},
        "odd name": TEXT,
        "unset": TEXT,
    }
    schema = {"type": "object", "properties": properties, "$defs": {"level": {"enum": [1, "1"]}}}
    notes = FakeConnector("notes").add("find", input_schema=schema, safety="read")
    typed = {"title": "007", "body": "a\r\nb", "count": "7", "urgent": "false", "level": '"1"', "tags": "[1]"}
    form = {f"arg.{name}": value for name, value in {**typed, "odd%20name": " ", "unset": ""}.items()}
    with serving(notes) as console:
        console.operator().submit("/tools/notes.find", **form).raise_for_status()
    expected = {"title": "007", "body": "a\nb", "count": 7, "urgent": False, "level": "1", "tags": [1], "odd name": " "}
    assert [call.arguments for call in notes.calls] == [expected]


def test_a_refused_form_names_the_cause_and_keeps_what_was_typed(console, desk):
    person = console.operator()
    for fields, cause in [
        ({"arg.id": "seven"}, "id is not a valid integer"),
        ({"arg.id": "1.5"}, "integer"),
        ({"json": "{id: 1}"}, "line 1, column 2"),
        ({"json": '{"id": 1, "id": 2}'}, "twice"),
        ({"json": '{"id": NaN}'}, "NaN, which JSON does not have"),
        ({"json": "[" * 100_000}, "not a valid JSON"),
        ({"json": "[1]"}, "one object"),
    ]:
        reply = person.submit("/tools/desk.get_ticket", **fields)
        assert reply.status_code == 400 and cause in text_of(reply)
        assert next(iter(fields.values())) in reply.text.replace("&#34;", '"')
    assert desk.calls == []


def test_bad_addresses_and_forms_get_a_page_that_says_why(console):
    person = console.operator()
    for path, status in {
        "/tools/desk.get_tickt": 404,
        "/tools?q=" + "x" * 10_001: 400,
        "/tools?q=%00%FF&offset=-1&safety=none&connector=none": 200,
        "/tools?offset=999999999": 200,
        "/runs?before=yesterday": 404,
        "/runs?q=%00&status=%00": 200,
        "/runs/run_0": 404,
        "/index?q=" + "x" * 501: 400,
        "/static/..%2Fapp.py": 404,
    }.items():
        reply = person.get(path)
        assert (reply.status_code, reply.headers["content-type"][:9]) == (status, "text/html"), path
    assert person.post("/runs", content=b"code=%FF").status_code == 400
    assert person.submit("/runs", code=" ").status_code == 400
    assert person.submit("/runs", code="x" * 5_000_000).status_code == 413


def test_filters_narrow_both_the_list_and_a_search(desk):
    mail = FakeConnector("mail", category="post").add("get_letter", identities=["smtp"]).add("get_box")
    with serving(desk, mail) as console:
        person = console.operator()
        assert "6 tools in 2 connectors 3 read 1 undoable 2 gated" in person.read("/tools")
        assert listed(person, "/tools?category=post") == ["mail.get_letter", "mail.get_box"]
        assert listed(person, "/tools?identity=smtp") == listed(person, "/tools?identity=smtp&q=get")
        assert listed(person, "/tools?identity=smtp") == ["mail.get_letter"]
        assert listed(person, "/tools?connector=desk&safety=gated&q=ticket") == ["desk.delete_ticket"]
        assert "The identity smtp is missing" in person.read("/connectors")


def test_ten_thousand_tools_come_a_page_at_a_time(tmp_path):
    catalog = tmp_path / "catalog.json"
    catalog.write_text(json.dumps({"name": "big", "tools": [{"name": f"get_item_{n}"} for n in range(10_000)]}))
    with serving(catalog=catalog) as console:
        person = console.operator()
        assert listed(person, "/tools?offset=9950") == [f"big.get_item_{n}" for n in range(9_950, 10_000)]
        assert listed(person, "/tools?q=get_item_7777")[0] == "big.get_item_7777"
        assert len(person.get("/tools").content) < 30_000


def test_older_runs_follow_without_a_gap(console):
    made = [console.invoke("desk.get_ticket", {"id": 1})["runId"] for _ in range(60)]
    person = console.operator()
    older = re.search(r'rel="next" href="([^"]+)"', person.get("/runs").text)[1]
    assert listed(person, "/runs") + listed(person, f"/runs{older}") == made[::-1]


def test_a_lost_reply_is_shown_until_a_person_settles_it():
    with serving(FakeConnector("mail", {"send": OutcomeUnknownError("No reply.")})) as console:
        paused, person = console.invoke("mail.send"), console.operator()
        decide(person, paused, "approve")
        console.resume(paused)
        assert "was lost" in person.read("/runs")
        person.submit(f"/runs/{paused['runId']}", action="took-effect", call=paused["pending"][0]["id"])
        assert "was lost" not in person.read("/runs")


def test_only_the_changed_definition_that_was_shown_is_accepted(tmp_path):
    spec, config = tmp_path / "spec.json", tmp_path / "toolcrib.toml"
    config.write_text(connector_toml("wiki", mock_server.command(spec)) + connector_toml("gone", ["no-such-program"]))

    async def redefine(front, description):
        spec.write_text(json.dumps({"tools": [{"name": "get_page", "description": description}]}))
        if connector := front.links["wiki"].connector:
            await connector.close()
        await scanning.list_live([front.links["wiki"]])

    def accept(page):
        digest = re.search(r'name="digest" value="(\w+)"', page.text)[1]
        return person.submit("/connectors", action="accept", connector="wiki", digest=digest)

    spec.write_text("{}")
    with serving(config=config) as console:
        console.do(redefine, "Get a page.")
        console.do(redefine, "Get a page, twice.")
        person = console.operator()
        shown = person.get("/connectors")
        assert "<mark>, twice</mark>" in shown.text and "no-such-program was not found" in shown.text
        console.do(redefine, "Get a page, and mail it.")
        refused = accept(shown)
        assert refused.status_code == 409 and "and mail it" in refused.text
        assert "Accept these changes" not in accept(refused).text


def test_an_empty_gateway_says_what_to_do():
    with serving() as console:
        person = console.operator()
        assert "toolcrib init" in person.read("/tools") and "toolcrib init" in person.read("/connectors")
        assert "No runs yet" in person.read("/runs")


def test_a_tool_shows_its_class_and_both_declarations():
    mail = FakeConnector("mail").add("delete_letter", input_schema=takes(subject=TEXT))
    with serving(mail) as console:
        text = console.operator().read("/tools/mail.delete_letter")
    assert "Class C gated" in text and "subject: str " in text and "subject: string" in text
