"""Deciding and undoing on a phone, where a finger lands on whatever is at that place."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.support.console import serving
from tests.support.desk import connector_toml
from tests.support.local import file_server
from toolcrib.gateway import Front
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.slow

expect.set_options(timeout=20_000)


def side_by_side(count):
    return f"import asyncio\nawait asyncio.gather(*(desk.send_email(to=f'person{{n}}') for n in range({count})))"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def visit(phone, console, path="/approvals"):
    phone.request.get(console.link())
    phone.goto(console.url + path)
    return phone.get_by_role("article")


def middle(target):
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@contextlib.contextmanager
def slow_guards(phone):
    """A busy machine may be late with a second tap, so meanwhile the guards run out more slowly."""
    tools = phone.context.new_cdp_session(phone)
    tools.send("Animation.enable")
    tools.send("Animation.setPlaybackRate", {"playbackRate": 0.1})
    yield
    tools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    tools.detach()


def double_tap(phone, target):
    """The second tap comes where the first did, as soon as the page has had 270 ms."""
    phone.wait_for_load_state()  # A long page shows its text before its stylesheet and its script are in force.
    expect(target).to_be_enabled()
    expect(target).to_have_css("pointer-events", "auto")
    target.scroll_into_view_if_needed()
    place = middle(target)
    with slow_guards(phone):
        for _ in range(2):
            phone.touchscreen.tap(*place)
            phone.wait_for_timeout(270)


def places(phone):
    return phone.evaluate("""[...document.querySelectorAll('.bar > button')]
        .map(each => [each.form.key.value, each.value, each.getBoundingClientRect().toJSON()])""")


def waiting(console):
    return [call["arguments"]["to"] for call in console.pending()]


def test_a_double_tap_decides_one_card_which_stays_and_can_be_withdrawn(console, phone):
    for to in ("first", "second"):
        console.invoke("desk.send_email", {"to": to})
    first = visit(phone, console).first
    before = places(phone)
    for label, said in (("Approve", "Approved by"), ("Deny", "Denied by")):
        double_tap(phone, button(first, label))
        expect(first).to_contain_text(said)
        assert (waiting(console), places(phone)) == (["second"], before)
        double_tap(phone, button(first, "Withdraw"))
        expect(first).to_contain_text("It waits for your decision")
        assert (waiting(console), places(phone)) == (["first", "second"], before)


def test_nothing_slides_under_a_finger_when_a_run_is_decided_elsewhere_and_ends(console, phone):
    small, _ = (console.invoke("desk.send_email", {"to": to}) for to in ("5", "99,999"))
    cards = visit(phone, console)
    before = places(phone)
    console.do(Front.deny, small["runId"], reason="A reason that is far too long for its line. " * 20)
    console.resume(small)
    console.invoke("desk.send_email", {"to": "new"})
    expect(cards.first).to_contain_text("The run has ended.")
    expect(cards).to_have_count(3)
    assert places(phone)[: len(before)] == before
    expect(button(cards.first, "Approve")).to_be_disabled()


def test_a_double_tap_on_a_runs_page_does_not_approve_its_next_question(console, desk, phone):
    visit(phone, console, "/runs")
    code = "if (await desk.send_email(to='first'))['sent']:\n    await desk.send_email(to='second')"
    phone.get_by_role("textbox", name="Script").fill(code)
    button(phone, "Run script").tap()
    double_tap(phone, button(phone, "Approve"))
    expect(phone.get_by_role("article")).to_have_count(2)
    assert (desk.called("send_email"), waiting(console)) == ([{"to": "first"}], ["second"])


def test_a_batch_is_all_or_nothing_and_keeps_its_reason(console, desk, phone):
    batch = console.execute(side_by_side(4))
    console.invoke("desk.send_email", {"to": "other"})
    cards = visit(phone, console)
    cards.first.get_by_label("Reason").fill("Wrong list.")
    button(cards.last, "Approve").tap()
    expect(cards.last).to_contain_text("Approved by")

    phone.route("**/approvals/json", lambda route: route.abort())  # So that the page does not hear of the denial.
    expect(phone.get_by_text("The console cannot be reached")).to_be_visible()
    console.do(Front.deny, batch["pending"][2]["id"])
    double_tap(phone, button(cards.first, "Approve all 4"))
    expect(cards.first.get_by_role("alert")).to_contain_text("Nothing was decided")
    assert waiting(console) == ["person0", "person1", "person3"]
    button(cards.first, "Deny 3").tap()
    expect(cards.first.locator(".status")).to_contain_text("Wrong list.")
    assert "Wrong list." in console.resume(batch)["error"]["message"]
    assert desk.called("send_email") == []


def test_some_steps_are_approved_and_a_denial_says_what_it_cancelled(console, desk, phone):
    paused = console.execute(side_by_side(4))
    card = visit(phone, console)
    expect(card).to_contain_text("cancels the steps that have not run")
    for number in (2, 3, 4):
        card.get_by_label(f"Step {number}").tap()
    button(card, "Approve 1").tap()
    expect(card).to_contain_text("1 approved")
    card.get_by_label("Step 2").tap()
    button(card, "Deny 1").tap()
    expect(card).to_contain_text("1 approved, 1 denied")
    console.resume(paused)
    expect(card).to_contain_text("That cancelled 2 waiting calls.")
    expect(card.locator(".state")).to_have_text(["done", "denied", "cancelled", "cancelled"])
    assert desk.called("send_email") == [{"to": "person0"}]


def test_pages_follow_a_run_that_asks_again_and_a_grant_that_covers_it(console, phone):
    paused = console.execute("if (await desk.delete_ticket(id=1))['deleted']:\n    await desk.send_email(to='a')")
    cards = visit(phone, console, f"/runs/{paused['runId']}")
    button(cards, "Approve").tap()
    expect(phone.get_by_text("Nothing waits for a decision now")).to_be_visible()
    console.resume(paused)
    expect(cards.last).to_contain_text("Sends an email")
    expect(phone.get_by_text("Nothing waits for a decision now")).to_be_hidden()
    expect(cards.first).to_contain_text("has paused again")
    expect(phone.locator("#waiting-count")).to_have_text("1")
    console.do(Front.allow, "desk.send_email")
    expect(cards.last).to_contain_text("now allows it")
    expect(phone.locator("#waiting-count")).to_be_hidden()


def test_twenty_calls_are_one_short_table_in_order_with_the_buttons_always_in_view(console, phone):
    console.execute(side_by_side(20))
    card = visit(phone, console)
    expect(card.locator("tbody td:nth-child(2)")).to_have_text([f'"person{n}"' for n in range(20)])
    assert phone.evaluate("document.documentElement.scrollHeight") < 1_600
    card.get_by_label("Step 20").tap()
    scrolled = phone.evaluate("scrollY")
    expect(button(card, "Approve 19")).to_be_in_viewport(ratio=1)
    double_tap(phone, button(card, "Approve 19"))
    expect(card).to_contain_text("19 approved")
    assert (waiting(console), phone.evaluate("scrollY")) == (["person19"], scrolled) and scrolled > 0


def test_long_steps_are_folded_without_hiding_any_argument_and_open_together(phone):
    with serving(FakeConnector("bank", {"send_payment": None})) as console:
        console.execute("for n in range(20):\n    await bank.send_payment(memo=f'word {n} ' * 20, amount=9_000 + n)")
        card = visit(phone, console)
        expect(card.locator(".gist")).to_contain_text([f"amount {9_000 + n}" for n in range(20)])
        button(card, "Show all in full").tap()
        expect(card.locator(".arguments:visible")).to_have_count(20)


def test_each_conflict_is_shown_whole_and_only_the_state_that_was_shown_is_forced(phone, tmp_path):
    folder, config = tmp_path / "notes", tmp_path / "toolcrib.toml"
    folder.mkdir()
    server = file_server(tmp_path / "program")
    rule = '[tools."files.save"]\nundo = { files = ["path"] }\n'
    config.write_text(connector_toml("files", [server["command"], *server["args"]], cwd=str(folder)) + rule)
    one, two = folder / "one.txt", folder / "two.txt"
    theirs = "agent\n" + "".join(f"mine {n}\n" for n in range(600))
    with serving(config=config) as console:
        for file in (one, two):
            file.write_text("first\n")
        code = "".join(f"await files.save(path={str(file)!r}, text='agent\\n')\n" for file in (one, two))
        done = console.execute(code)
        for file in (one, two):
            file.write_text(theirs)
        visit(phone, console, f"/runs/{done['runId']}")
        button(phone, "Undo").tap()
        conflicts = phone.locator("section.conflict")
        expect(conflicts.get_by_role("heading")).to_contain_text(["two.txt", "one.txt"])
        expect(conflicts.first.locator(".added", has_text="mine")).to_have_count(600)

        two.write_text(theirs + "after the warning\n")
        button(conflicts.first, "Undo anyway").tap()
        expect(conflicts.first).to_contain_text("after the warning")
        expect(phone.locator("[role=alert]")).to_contain_text("Nothing was overwritten")
        double_tap(phone, button(conflicts.first, "Undo anyway"))
        expect(conflicts.get_by_role("heading")).to_contain_text(["one.txt"])
        expect(conflicts).to_have_count(1)
        expect(phone.locator(".notice.good")).to_have_text("Undone: files.save (two.txt)")
        assert (one.read_text(), two.read_text()) == (theirs, "first\n")

        phone.goto(f"{console.url}/runs?q=.txt")
        expect(phone.locator(".runs .badge")).to_contain_text(["partial", "completed"])
        phone.goto(f"{console.url}/runs")
        expect(phone.locator(".runs .badge")).to_have_text(["partial", "refused", "refused", "completed"])


def test_a_second_tap_that_lands_on_a_link_does_not_leave_the_report_of_an_undo(console, phone):
    done = console.invoke("desk.update_ticket", {"id": 1, "title": "New"})
    visit(phone, console, f"/runs/{done['runId']}")
    link = phone.get_by_role("link", name=done["runId"])
    expect(button(phone, "Undo")).to_have_css("pointer-events", "auto")
    with slow_guards(phone):
        with phone.expect_navigation():
            button(phone, "Undo").tap()
        phone.touchscreen.tap(*middle(link))
        phone.wait_for_timeout(500)
    expect(phone.locator(".notice.good")).to_contain_text("Undone: desk.update_ticket")
    link.tap()
    expect(phone).to_have_url(f"{console.url}/runs/{done['runId']}/json")


def test_a_second_login_keeps_open_tabs_working_and_logging_out_ends_both(console, phone):
    console.invoke("desk.send_email", {"to": "a"})
    card = visit(phone, console)
    cookies = phone.context.cookies()
    other = phone.context.new_page()
    other.goto(console.link())
    cookies += phone.context.cookies()
    phone.bring_to_front()
    button(card, "Approve").tap()
    expect(card).to_contain_text("Approved by")
    button(phone, "Log out").tap()
    expect(phone.get_by_role("heading")).to_have_text("Log in to the console")
    for cookie in cookies:
        assert console.visitor().get("/runs", headers={"Cookie": "{name}={value}".format(**cookie)}).status_code == 401
