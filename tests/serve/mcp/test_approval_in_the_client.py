"""A paused run is put to the person at the client, and goes on from where it stopped."""

import asyncio

import pytest

from tests.support import mock_server
from tests.support.gateway_client import CALLERS, ERAS, Person, execute, served, write_config
from toolcrib.serve.mcp.approval import MAX_QUESTION_CHARS

pytestmark = pytest.mark.anyio
both_eras = pytest.mark.parametrize("era", ERAS)

DESK = {"tools": ["list_queues", "delete_ticket"]}
IMPATIENT = {"limits": {"resume_wait_seconds": 0.01}}
ONE = "await desk.list_queues()\nawait desk.delete_ticket(id=1)"
TWO = "await desk.delete_ticket(id=1)\nawait desk.delete_ticket(id=2)"


@pytest.fixture
def deleted(tmp_path):
    return lambda: [given["id"] for name, given in mock_server.calls(tmp_path / "desk.log") if name == "delete_ticket"]


@both_eras
async def test_accepting_resumes_the_stored_run_and_records_who_decided(tmp_path, era):
    async with (
        served(write_config(tmp_path, desk=DESK)) as gateway,
        gateway.connect(era, elicitation_callback=Person({})) as client,
    ):
        outcome = await execute(client, ONE)
        run = await gateway.front.acting_as(CALLERS["operator"]).one_run(outcome["runId"])

    assert (outcome["status"], run["calls"][-1]["decidedBy"]) == ("completed", "operator")
    assert mock_server.calls(tmp_path / "desk.log") == [("list_queues", {}), ("delete_ticket", {"id": 1})]


@both_eras
async def test_each_choice_reaches_as_far_as_it_says(tmp_path, era, deleted):
    person = Person(*({"decision": choice} for choice in ("once", "run", "always")))
    async with (
        served(write_config(tmp_path, desk=DESK)) as gateway,
        gateway.connect(era, elicitation_callback=person) as client,
    ):
        for asked_so_far in (1, 2, 3, 3):
            assert ((await execute(client, TWO))["status"], len(person.asked)) == ("completed", asked_so_far)
    assert deleted() == [1, 2] * 4


@both_eras
async def test_a_form_shows_the_plan_and_takes_some_of_its_steps(tmp_path, era, deleted):
    person = Person({"steps": "1"}, {"decision": "deny", "reason": "Not that one"})
    async with (
        served(write_config(tmp_path, desk=DESK)) as gateway,
        gateway.connect(era, elicitation_callback=person) as client,
    ):
        outcome = await execute(client, TWO)
    assert person.asked[0].startswith("toolcrib: Deletes 2 tickets; none can be undone.")
    assert ("Not that one" in outcome["error"]["message"], deleted()) == (True, [1])


@both_eras
async def test_declining_denies_and_no_answer_leaves_the_run_paused(tmp_path, era, deleted):
    person = Person("decline", {"decision": "deny"}, "cancel", {"decision": "maybe"}, {})
    async with (
        served(write_config(tmp_path, IMPATIENT, desk=DESK)) as gateway,
        gateway.connect(era, elicitation_callback=person) as client,
    ):
        assert [(await execute(client, ONE))["error"]["code"] for _ in range(2)] == ["denied", "denied"]
        run_id = (await execute(client, ONE))["runId"]
        assert ((await execute(client, resume=run_id))["status"], deleted()) == ("paused", [])
        assert ((await execute(client, resume=run_id))["status"], deleted()) == ("completed", [1])


async def test_the_question_shows_exact_arguments_as_text_with_a_before_and_after(tmp_path):
    fields = {"id": {"type": "integer"}, "title": {"type": "string"}}
    schema = {"type": "object", "required": ["id"]}
    tools = [
        {
            "name": "get_ticket",
            "inputSchema": {**schema, "properties": {"id": fields["id"]}},
            "does": {"json": {"id": 1, "title": "Old"}},
        },
        {"name": "update_ticket", "inputSchema": {**schema, "properties": fields}},
    ]
    rules, person = {"tools": {"desk.update_ticket": {"approval": "always"}}}, Person("cancel")
    async with (
        served(write_config(tmp_path, rules, desk={"tools": tools})) as gateway,
        gateway.connect(elicitation_callback=person) as client,
    ):
        await execute(client, r'await desk.update_ticket(id=1, title="a\nArguments: {}\x1b[2K\u202e")')

    shown = r'"a\nArguments: {}\u001b[2K\u202e"'
    assert person.asked[0].splitlines()[-3:] == [
        f'Arguments: {{"id": 1, "title": {shown}}}',
        "It can be undone.",
        f'Changes "title": "Old" -> {shown}',
    ]


@pytest.mark.parametrize(
    ("settings", "caller", "note_chars"),
    [
        pytest.param({"elicitation": False}, "operator", 1, id="switched off"),
        pytest.param({}, "ann", 1, id="no role"),
        pytest.param({}, "reviewer", 1, id="own call"),
        pytest.param({}, "operator", MAX_QUESTION_CHARS, id="too long to show"),
    ],
)
async def test_nobody_is_asked_what_they_should_not_decide_there(tmp_path, settings, caller, note_chars):
    person = Person()
    async with (
        served(write_config(tmp_path, settings, desk=DESK)) as gateway,
        gateway.connect("modern", caller, elicitation_callback=person) as client,
    ):
        outcome = await execute(client, f'await desk.delete_ticket(id=1, note="x" * {note_chars})')
    assert (outcome["status"], person.asked) == ("paused", [])


async def test_a_decision_made_elsewhere_withdraws_the_question(tmp_path, deleted):
    async def approve_in_a_terminal():
        (call,) = await gateway.front.acting_as(CALLERS["reviewer"]).pending()
        await gateway.front.acting_as(CALLERS["reviewer"]).approve(call["id"])
        await asyncio.Event().wait()

    async with (
        served(write_config(tmp_path, desk=DESK)) as gateway,
        gateway.connect(elicitation_callback=Person(approve_in_a_terminal)) as client,
    ):
        assert ((await execute(client, ONE))["status"], deleted()) == ("completed", [1])


async def test_a_run_with_more_pauses_than_a_client_has_rounds_is_handed_back_to_be_resumed(tmp_path, deleted):
    async with (
        served(write_config(tmp_path, desk=DESK)) as gateway,
        gateway.connect("modern", elicitation_callback=Person(*[{}] * 11)) as client,
    ):
        paused = await execute(client, "for id in range(11):\n    bool(await desk.delete_ticket(id=id))")
        assert (await execute(client, resume=paused["runId"]))["status"] == "completed"
    assert (paused["status"], deleted()) == ("paused", list(range(11)))


async def test_request_state_is_bound_to_its_caller_and_request_outlives_a_restart_and_is_spent_once(tmp_path, deleted):
    config, call = write_config(tmp_path, desk=DESK), {"name": "execute", "arguments": {"code": ONE}}
    async with served(config) as gateway:
        asked = (await gateway.modern("tools/call", **call))["result"]
    yes = {"inputResponses": {key: {"action": "accept", "content": {}} for key in asked["inputRequests"]}}
    repeat = {**call, **yes, "requestState": asked["requestState"]}

    async with served(config) as gateway:
        for wrong in ({"caller": "ann"}, {"arguments": {"code": TWO}}, {"requestState": "e" + asked["requestState"]}):
            assert (await gateway.modern("tools/call", **repeat | wrong))["error"]["code"] == -32602
        unprompted = await gateway.modern("tools/call", **call, **yes)
        assert (unprompted["result"]["resultType"], deleted()) == ("input_required", [])

        for _ in range(2):
            assert (await gateway.modern("tools/call", **repeat))["result"]["structuredContent"][
                "status"
            ] == "completed"
    assert deleted() == [1]
