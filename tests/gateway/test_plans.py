"""One question for a whole script, and no write that it did not show."""

import asyncio
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toolcrib
from tests.support.desk import NUMBER, TEXT, Desk, takes
from toolcrib.display.plans import lines
from toolcrib.errors import ConflictError, InputError, NotFoundError

pytestmark = pytest.mark.anyio

READ_ONLY = {"readOnlyHint": True}
LOOP = "for n in (1, 2, 3):\n    await desk.delete_ticket(id=n)"
CHAIN = {
    "python": 'made = await desk.open_case(title="a")\n'
    'await desk.send_note(case=made["number"], text=f"#{made.number}")',
    "javascript": 'const made = await desk.open_case({title: "a"});\n'
    "await desk.send_note({case: made.number, text: `#${made.number}`});",
}


@pytest.fixture
def desk():
    return with_cases(Desk())


def with_cases(desk):
    desk.add("open_case", {"number": 41}, input_schema=takes(title=TEXT), safety="gated")
    desk.add("send_note", {}, input_schema=takes(case=NUMBER, text=TEXT), safety="gated")
    return desk.add("list_open", lambda _: list(desk.tickets), input_schema=takes(), annotations=READ_ONLY)


def steps(outcome):
    return [(step["path"], step["arguments"]) for step in outcome.plan["steps"]]


async def approved(gateway, outcome, **options):
    await gateway.approve(outcome.plan["id"], **options)
    return await gateway.resume(outcome.run_id)


async def test_a_loop_asks_once_and_sends_nothing_before(gateway, desk):
    paused = await gateway.execute(LOOP)
    assert steps(paused) == [("desk.delete_ticket", {"id": n}) for n in (1, 2, 3)]
    assert (paused.plan["complete"], len(paused.pending), desk.called("delete_ticket")) == (True, 1, [])
    assert paused.plan["summary"] == "Deletes 3 tickets; none can be undone."
    assert (await gateway.resume(paused.run_id)).plan == paused.plan
    assert ((await approved(gateway, paused)).status, desk.tickets) == ("completed", {})


@pytest.mark.parametrize("language", CHAIN)
async def test_an_argument_from_an_earlier_step_is_shown_as_such_and_gets_its_real_value(gateway, desk, language):
    paused = await gateway.execute(CHAIN[language], language=language)
    assert steps(paused)[1][1] == {"case": "<`number` from step 1>", "text": "#<`number` from step 1>"}
    assert (await approved(gateway, paused)).status == "completed"
    assert desk.called("send_note") == [{"case": 41, "text": "#41"}]


@pytest.mark.parametrize(
    "rest", ['if made["number"] > 3:\n    await desk.delete_ticket(id=1)', "1 / 0", "while True: pass"]
)
async def test_a_plan_that_cannot_be_seen_to_its_end_says_so(desk, configure, rest):
    async with toolcrib.open(configure("[limits]\nscript_seconds = 0.5"), connectors=[desk]) as gateway:
        paused = await gateway.execute(f'made = await desk.open_case(title="a")\n{rest}')
    assert (paused.status, paused.plan["complete"], len(steps(paused))) == ("paused", False, 1)
    assert paused.plan["message"].startswith("More may follow")


async def test_only_a_read_that_is_declared_is_made_ahead_and_the_real_run_reads_again(gateway, desk):
    desk.add("get_next", {"id": 3}, description="Get the next one.", input_schema=takes())
    code = """
await desk.send_email(to="a")
await desk.get_next()
for n in await desk.list_open():
    await desk.send_note(case=n, text="")
"""
    paused = await gateway.execute(code)
    assert (len(steps(paused)), desk.called("get_next"), len(desk.called("list_open"))) == (4, [], 1)
    desk.tickets[9] = desk.tickets.pop(2)
    again = await approved(gateway, paused)
    assert [each["case"] for each in desk.called("send_note")] == [1, 3]
    assert again.pending[0]["arguments"]["case"] == 9


async def test_a_step_is_used_once(gateway, desk):
    paused = await gateway.execute(
        'await desk.send_email(to="a")\nfor _ in await desk.list_open():\n    await desk.send_email(to="b")'
    )
    desk.tickets[4] = {}
    assert (await approved(gateway, paused)).status == "paused"
    assert desk.called("send_email") == [{"to": "a"}, *[{"to": "b"}] * 3]


async def test_a_step_whose_shown_state_someone_changed_asks_again_and_the_rest_stay_approved(gateway, desk):
    paused = await gateway.execute(LOOP)
    desk.tickets[2]["title"] = "Now it matters"
    again = await approved(gateway, paused)
    assert (list(desk.tickets), again.pending[0]["arguments"]) == ([2, 3], {"id": 2})
    await gateway.approve(again.pending[0]["id"])
    assert ((await gateway.resume(paused.run_id)).status, desk.tickets) == ("completed", {})


@pytest.mark.parametrize("edited", [False, True])
async def test_what_the_plan_itself_changes_is_told_from_what_someone_else_did(gateway, desk, edited):
    paused = await gateway.execute(
        'await desk.send_email(to="a")\nawait desk.update_ticket(id=1, title="Old")\nawait desk.delete_ticket(id=1)'
    )
    if edited:
        desk.tickets[1]["status"] = "urgent"
    assert ((await approved(gateway, paused)).status, 1 in desk.tickets) == (
        "paused" if edited else "completed",
        edited,
    )


@pytest.mark.parametrize(
    "rest",
    [
        "await desk.delete_ticket(id=1)",
        'await desk.update_ticket(id=1, status="closed")',
        'await desk.update_ticket(id=1, title="Older")\nawait desk.delete_ticket(id=1)',
    ],
)
async def test_an_edit_between_two_steps_on_the_same_thing_asks_again(gateway, desk, rest):
    desk.add("send_email", lambda _: desk.tickets[1].update(status="urgent"), input_schema=takes(to=TEXT))
    paused = await gateway.execute(
        'await desk.open_case(title="a")\nawait desk.update_ticket(id=1, title="Old")\n'
        f'await desk.send_email(to="a")\n{rest}'
    )
    again = await approved(gateway, paused)
    assert (again.status, desk.tickets[1]["status"]) == ("paused", "urgent")
    assert (await approved(gateway, again)).status == "completed"


@pytest.mark.parametrize(
    "edits",
    [
        "for n in range(12):\n    await desk.update_ticket(id=1, title=str(n))",
        "for n in (1, 2, 3):\n    await desk.update_ticket(id=n, status='closed')",
        "import asyncio\nawait asyncio.gather(*[desk.update_ticket(id=1, title=str(n)) for n in range(5)])",
    ],
)
async def test_steps_that_build_on_one_another_ask_once(gateway, desk, edits):
    paused = await gateway.execute(f'await desk.send_email(to="a")\n{edits}\n{LOOP}')
    assert ((await approved(gateway, paused)).status, desk.tickets) == ("completed", {})


async def test_some_steps_can_be_approved_and_others_denied(gateway, desk):
    paused = await gateway.execute(
        "for n in (1, 2, 3):\n    try:\n        await desk.delete_ticket(id=n)\n"
        "    except Exception as e:\n        print(e)"
    )
    await gateway.deny(paused.plan["id"], steps=[2], reason="Keep it")
    with pytest.raises(ConflictError, match="Step 2"):
        await gateway.approve(paused.plan["id"], steps=[1, 2])
    with pytest.raises(InputError, match="1 to 3"):
        await gateway.approve(paused.plan["id"], steps=[4])
    again = await approved(gateway, paused, steps=[1])
    assert (list(desk.tickets), again.pending[0]["arguments"]) == ([2, 3], {"id": 3})
    assert "Keep it" in again.logs[0]


async def test_a_run_s_id_still_approves_its_pending_calls_alone(gateway, desk):
    paused = await gateway.execute(LOOP)
    await gateway.approve(paused.run_id)
    assert ((await gateway.resume(paused.run_id)).status, list(desk.tickets)) == ("paused", [2, 3])
    with pytest.raises(NotFoundError, match="gone on"):
        await gateway.approve(paused.plan["id"])


async def test_an_approval_can_be_withdrawn_before_the_run_resumes(gateway, desk):
    paused = await gateway.execute(LOOP)
    await gateway.approve(paused.plan["id"], scope="always")
    assert len(await gateway.withdraw(paused.plan["id"])) == 3
    assert ((await gateway.resume(paused.run_id)).status, len(desk.tickets)) == ("paused", 3)
    assert (await approved(gateway, paused)).status == "completed"


async def test_an_approval_can_be_withdrawn_while_the_run_is_under_way(gateway, desk):
    withdrawn = []

    async def change_of_mind(_):
        withdrawn.extend(await gateway.withdraw(paused.run_id))

    desk.add("ring_bell", change_of_mind, input_schema=takes(), safety="gated")
    paused = await gateway.execute(f"await desk.ring_bell()\n{LOOP}")
    assert ((await approved(gateway, paused)).status, len(desk.tickets)) == ("paused", 3)
    assert [each["step"] for each in withdrawn] == [2, 3, 4]


async def test_a_plan_is_approved_and_carried_out_across_restarts(desk):
    async with toolcrib.open(connectors=[desk]) as gateway:
        paused = await gateway.execute(CHAIN["python"])
    async with toolcrib.open(connectors=[desk]) as gateway:
        [plan] = await gateway.plans()
        await gateway.approve(plan["id"])
    async with toolcrib.open(connectors=[desk]) as gateway:
        assert (await gateway.resume(paused.run_id)).status == "completed"


async def test_a_plan_reaches_into_snippets_and_parallel_calls(gateway, desk):
    snippet = toolcrib.Snippet(
        "close", "Close one", 'await desk.delete_ticket(id=input["id"])\nawait desk.send_email(to="x")', "python"
    )
    await gateway._front.save_snippet(snippet)
    paused = await gateway.execute(
        'await asyncio.gather(*(codemode.run("close", {"id": n}) for n in (1, 2)))\nawait desk.delete_ticket(id=3)'
    )
    assert ([path for path, _ in steps(paused)].count("desk.send_email"), paused.plan["complete"]) == (2, True)
    assert ((await approved(gateway, paused)).status, desk.tickets) == ("completed", {})


async def test_a_run_s_id_approves_no_call_that_came_after_the_list(gateway, desk):
    listed = asyncio.Event()
    desk.add("get_ready", lambda _: listed.wait(), input_schema=takes(), safety="read")
    code = """
first = asyncio.create_task(desk.delete_ticket(id=1))
await asyncio.sleep(0.05)
await desk.update_ticket(id=3, title="Stored")
await desk.get_ready()
await asyncio.gather(first, desk.delete_ticket(id=2))
"""
    running = asyncio.create_task(gateway.execute(code))
    while not (shown := await gateway.approvals()):
        await asyncio.sleep(0.02)
    listed.set()
    paused = await running
    assert [each["id"] for each in await gateway.approve(paused.run_id)] == [shown[0]["id"]]
    assert ((await gateway.resume(paused.run_id)).status, list(desk.tickets)) == ("paused", [2, 3])


VALUES = st.sampled_from(["1", "2", "last['n']", "f\"at {last['n']}\"", "(await desk.get_dial())['n']", "dial + 1"])
STATEMENTS = st.one_of(
    VALUES.map("last = await desk.pay(value={})".format),
    VALUES.map("for _ in range(dial):\n    await desk.pay(value={})".format),
    VALUES.map("if dial > 1:\n    last = await desk.pay(value={})".format),
    VALUES.map("if last['n'] > 1:\n    await desk.pay(value={})".format),
    VALUES.map("await asyncio.gather(desk.pay(value=1), desk.pay(value={}))".format),
    st.just("dial = (await desk.get_dial())['n']"),
    st.just("last = await desk.get_dial()"),
)


@settings(max_examples=25)
@given(st.lists(STATEMENTS, min_size=1, max_size=5), st.lists(st.integers(0, 3), min_size=2, max_size=9))
async def test_a_wrong_forecast_costs_a_question_and_never_a_write(gateway, desk, statements, numbers):
    """Reads and results change as they please. Each write must be an unused step, with its real values put in."""
    sent = []

    def answer(arguments):
        numbers.append(numbers.pop(0))
        if "value" in arguments:
            sent.append((arguments["value"], numbers[0]))
        return {"n": numbers[0]}

    desk.add("pay", answer, input_schema=takes(value={}), safety="gated")
    desk.add("get_dial", answer, input_schema=takes(), annotations=READ_ONLY)
    paused = await gateway.execute("\n".join(["dial = 2", "last = await desk.pay(value=0)", *statements]))
    assert sent == []
    outcome = await approved(gateway, paused)
    assert outcome.status in ("completed", "paused")

    def explained(sent, unused, results):
        if not sent:
            return True
        (value, result), rest = sent[0], sent[1:]
        for number, shown in unused.items():
            for source, real in results.items():
                marker = f"<`n` from step {source}>"
                shown = real if shown == marker else shown.replace(marker, str(real)) if type(shown) is str else shown
            others = {key: each for key, each in unused.items() if key != number}
            if shown == value and explained(rest, others, {**results, number: result}):
                return True
        return False

    assert explained(sent, {number: each["value"] for number, (_, each) in enumerate(steps(paused), 1)}, {})


@pytest.mark.parametrize(("title", "complete"), [("a", True), ("b", False)])
async def test_a_read_that_fails_ends_the_plan_unless_an_earlier_step_may_mend_it(gateway, desk, title, complete):
    desk.add("get_case", LookupError("No such case"), input_schema=takes(title=TEXT), annotations=READ_ONLY)
    paused = await gateway.execute(f'await desk.open_case(title="a")\nawait desk.get_case(title="{title}")')
    assert (paused.plan["complete"], "No such case" in paused.plan.get("message", "No such case")) == (complete, True)


@pytest.mark.parametrize("edited", [None, "before", "between"])
async def test_statements_that_build_on_one_another_ask_once_unless_someone_changed_the_rows(desk, configure, edited):
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.row_factory = lambda cursor, row: dict(sqlite3.Row(cursor, row))
    database.executescript("CREATE TABLE stock (id, n); INSERT INTO stock VALUES (1, 1), (2, 2)")
    desk.add("run_sql", lambda given: database.execute(given["sql"]).fetchall(), input_schema=takes(sql=TEXT))

    def edit():
        database.execute("UPDATE stock SET n = 7 WHERE id = 2")

    def send_note(given):
        if (edited, given["case"]) == ("between", 2):
            edit()

    desk.add("send_note", send_note, input_schema=takes(case=NUMBER, text=TEXT), safety="gated")
    statements = [
        "INSERT INTO stock VALUES (3, 7)",
        "UPDATE Stock SET n = 7 WHERE id = 1",
        "DELETE FROM stock WHERE n = 7",
    ]
    config = configure('[tools."desk.run_sql"]\nsql = { argument = "sql", dialect = "sqlite" }')
    async with toolcrib.open(config, connectors=[desk]) as gateway:
        paused = await gateway.execute(
            f"for n, sql in enumerate({statements}):\n"
            "    await desk.send_note(case=n, text='')\n    await desk.run_sql(sql=sql)"
        )
        [plan] = await gateway.plans()
        assert plan["steps"][-1]["subject"] == "0 rows of stock (before the earlier steps)"
        if edited == "before":
            edit()
        assert (await approved(gateway, paused)).status == ("paused" if edited else "completed")
    assert [row["id"] for row in database.execute("SELECT id FROM stock")] == ([1, 2, 3] if edited else [2])
    database.close()


async def test_a_lone_removal_is_shown_as_what_would_go(gateway):
    await gateway.execute("await desk.delete_ticket(id=1)")
    shown = [line.text.strip() for line in lines(*await gateway.plans())]
    assert shown[shown.index("Removes:") :][1:4] == ["- id: 1", '- title: "Ticket 1"', '- status: "open"']


@pytest.mark.parametrize(("phone", "status"), [("1", "completed"), (None, "paused")])
async def test_an_edit_of_what_the_plan_makes_asks_again_only_if_it_cannot_be_undone(desk, phone, status):
    case = {"number": 41, "title": "a", "phone": phone}
    desk.add("get_case", lambda _: dict(case), input_schema=takes(number=NUMBER))
    desk.add("update_case", case.update, input_schema=takes(("title", "phone"), number=NUMBER, title=TEXT, phone=TEXT))
    async with toolcrib.open(connectors=[desk]) as gateway:
        paused = await gateway.execute(
            'made = await desk.open_case(title="a")\nawait desk.update_case(number=made["number"], phone="2")'
        )
        assert paused.plan["steps"][1]["undoable"]
        assert ((await approved(gateway, paused)).status, case["phone"] == "2") == (status, status == "completed")
