import re
import unicodedata

import pytest
from playwright.sync_api import expect

from tests.support import node_file
from tests.support.console import camera, serving
from tests.support.desk import TEXT, takes
from toolcrib.gateway import Front
from toolcrib.listing import Identity
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.slow

expect.set_options(timeout=20_000)

HOSTILE = (
    "\"'></textarea></option></select></pre></title></script><img src=/hit onerror=alert(1)><script>alert(1)</script>"
    "<iframe src=/hit></iframe><style>@import '/hit';</style><a href=javascript:alert(1)>x</a> {{ 7 * 7 }} `code` "
    "![x](/hit) \x1b[2J\u202e\u200b\x9b\r\x00\u2028 <!--"
)
SCRIPT = """\
await desk.update_ticket(id=2, title="Printer on fire")
print(await desk.get_ticket(id=2))
await desk.delete_ticket(id=3)
"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def menu(page, name):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()


def test_from_search_to_call_to_approval_to_undo(desk, page, tmp_path):
    config = tmp_path / "toolcrib.toml"
    config.write_text('[tools."desk.update_ticket"]\napproval = "always"\n')
    with serving(desk, config=config) as console:
        page.goto(console.link())
        page.get_by_role("searchbox").press_sequentially("update a ticket")
        expect(page.locator("#results .path").first).to_have_text("desk.update_ticket")
        page.get_by_role("link", name="desk.update_ticket").click()
        page.get_by_label("id", exact=True).fill("1")
        page.get_by_label("title").fill("Ticket one")
        button(page, "Call").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("paused")
        assert desk.called("update_ticket") == []

        menu(page, "Approvals")
        expect(page.locator(".diff .removed mark")).to_have_text("1")
        expect(page.locator(".diff .added mark")).to_have_text("one")
        button(page, "Approve").click()
        expect(page.get_by_role("article")).to_contain_text("The run has completed.")
        page.get_by_role("link", name="Open the run").click()
        assert desk.tickets[1]["title"] == "Ticket one"

        button(page, "Undo").click()
        expect(page.get_by_text("Undone: desk.update_ticket")).to_be_visible()
        assert desk.tickets[1]["title"] == "Ticket 1"


def test_approvals_come_and_go_without_a_reload_or_the_loss_of_a_reason(console, page):
    page.add_init_script("""
        window.notices = [];
        window.Notification = class { static permission = "granted"; constructor(_, {body}) { notices.push(body); } };
        document.hasFocus = () => false;""")
    page.request.get(console.link())
    with page.expect_response("**/approvals/json") as polled:
        page.goto(f"{console.url}/approvals")
    polled.value.finished()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()

    script = console.execute(SCRIPT)
    expect(page.locator(".script [aria-current]")).to_have_text("await desk.delete_ticket(id=3)")
    page.get_by_label("Reason").fill("Not that one.")
    mail = console.invoke("desk.send_email", {"to": "all"})
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    expect(page.get_by_role("article")).to_have_count(2)
    console.do(Front.approve, mail["runId"])
    expect(page.get_by_role("article").last).to_contain_text("Approved by")
    assert page.evaluate("notices") == ["desk.delete_ticket", "desk.send_email"]

    page.get_by_label("Reason").first.press("Enter")
    expect(page.get_by_role("article").first).to_contain_text("Denied by")
    assert "Not that one." in console.resume(script)["error"]["message"]


def tab_to(page, name, key="Tab"):
    """Each stop on the way must be in view, uncovered and outlined."""
    for _ in range(60):
        page.keyboard.press(key)
        label, seen = page.evaluate("""() => {
            const stop = document.activeElement, box = stop.getClientRects()[0];
            const top = document.elementFromPoint(box.x + Math.min(box.width / 2, 8), box.y + 6);
            const seen = stop === document.body || top?.contains(stop) || stop.contains(top);
            const label = stop.ariaLabel ?? stop.labels?.[0]?.textContent ?? stop.textContent;
            return [label.trim(), seen && (stop === document.body || getComputedStyle(stop).outlineStyle !== "none")];
        }""")
        assert seen, label
        if label.startswith(name):
            return
    raise AssertionError(f"Tab never reaches {name}")


def press(page, name, key="Tab"):
    tab_to(page, name, key)
    page.keyboard.press("Enter")


def test_the_keyboard_alone_finds_calls_decides_withdraws_and_undoes(console, desk, page):
    page.goto(console.link())
    page.keyboard.type("/get_ticket")
    page.wait_for_url("**?q=get_ticket")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.wait_for_url("**/desk.get_ticket")
    tab_to(page, "id")
    page.keyboard.type("2\n")
    expect(page.locator(".timeline")).to_contain_text("Ticket 2")
    press(page, "Runs")
    page.wait_for_url("**/runs")
    tab_to(page, "Script")
    page.keyboard.type("6 * 7")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".flush")).to_have_text("42")

    paused = console.execute(f"{SCRIPT}await desk.delete_ticket(id=1)")
    press(page, "Approvals")
    page.wait_for_url("**/approvals")
    tab_to(page, "Step 2")
    page.keyboard.press("Space")
    press(page, "Approve 1", "Shift+Tab")
    expect(page.locator(".status")).to_be_focused()
    press(page, "Withdraw")
    expect(page.locator(".status")).not_to_contain_text("approved")
    assert console.resume(paused)["status"] == "paused"
    press(page, "Open the run", "Shift+Tab")
    page.wait_for_url("**/runs/*")
    press(page, "Undo")
    expect(page.get_by_text("Undone: desk.update_ticket")).to_be_visible()
    assert [each["title"] for each in desk.tickets.values()] == ["Ticket 1", "Ticket 2", "Ticket 3"]


def test_ctrl_enter_sends_a_form_from_a_field_of_one_line(console, desk, page):
    page.goto(console.link())
    page.goto(f"{console.url}/tools/desk.get_ticket")
    page.get_by_label("id", exact=True).fill("2")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("completed")
    assert desk.called("get_ticket") == [{"id": 2}]


def test_a_packages_command_can_be_copied(console, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(console.link())
    menu(page, "Index")
    page.get_by_role("searchbox").fill("convert between time zones")
    page.wait_for_url("**zones")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copy").first).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "toolcrib add time"


def test_an_image_is_shown_and_a_drawing_with_code_is_only_a_download(page):
    with serving(camera()) as console:
        page.goto(console.link())
        page.goto(f"{console.url}/tools/camera.get_picture")
        button(page, "Call").click()
        expect(page.get_by_role("img", name="Image 1")).to_have_js_property("naturalWidth", 200)
        assert len(page.locator("main").inner_text()) < 2_000
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").last.click()
        assert download.value.suggested_filename.endswith(".svg")


def test_a_page_says_when_its_console_has_gone(desk, page):
    with serving(desk) as console:
        page.goto(console.link())
    expect(page.get_by_text("The console cannot be reached")).to_be_visible()


def tags_on_every_page(page, text):
    """With `text` wherever a server or a model can put it."""
    schema = takes(("pick",), **{text: {**TEXT, "description": text, "default": text}}, pick={"enum": [text]})
    state = {"id": "1", "text": text.replace("\x00", "")}  # With a null it would count as binary, and be gated.
    odd = FakeConnector(f"odd {text}", description=text, category=text)
    odd.add(f"send {text}", description=text, input_schema=schema)
    odd.add("get_note", lambda _: state, input_schema=takes(id=TEXT))
    odd.add("set_note", state.update, input_schema=takes(id=TEXT, text=TEXT), undo={"reader": "get_note"})
    odd.add("get_error", RuntimeError(text), identities=[Identity(text, required=False)])
    with serving(odd) as console:
        page.goto(console.link())
        send, _, set_note, get_error = page.locator("#results .path").all_inner_texts()
        ran = console.execute(
            f"text = {state['text']!a}\nprint(text)\nawait {set_note}(id='1', text='1\\n' + text)\nawait {get_error}()"
        )
        assert (ran["status"], len(ran["writes"])) == ("error", 1)
        denied = console.invoke(send, {text: text})
        console.do(Front.deny, denied["runId"], reason=text)
        assert console.execute(f"await {send}({{{text!a}: {text!a}}})")["status"] == "paused"
        tags = []
        runs = [f"/runs/{each['runId']}" for each in (ran, denied)]
        for path in ("/approvals", "/tools", f"/tools/{send}", f"/tools/{get_error}", "/runs", *runs, "/connectors"):
            assert page.goto(console.url + path).ok
            shown = page.locator("body").text_content()
            assert not [
                each for each in shown if unicodedata.category(each) in ("Cc", "Cf", "Zl") and each not in "\n\t"
            ]
            assert path == "/runs" or text[:5] in shown, path
            tags.append(page.evaluate("[...document.querySelectorAll('*')].map(each => each.tagName)"))
        return tags


def test_hostile_text_adds_no_element_and_makes_no_request(page, monkeypatch, tmp_path):
    requests, dialogs = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: dialogs.append(dialog.message))
    hostile = tags_on_every_page(page, HOSTILE)
    monkeypatch.setenv("TOOLCRIB_HOME", str(tmp_path))
    assert hostile == tags_on_every_page(page, "plain text")
    ours = re.compile(r"http://127\.0\.0\.1:\d+/($|login|static/|approvals|tools|runs|connectors)")
    assert [url for url in requests if not ours.match(url) or url.endswith("/hit")] == dialogs == []


@pytest.mark.parametrize("width", [1200, 360])
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_is_accessible_and_fits_its_window(team, page, width, scheme):
    page.add_init_script(path=node_file("axe-core/axe.min.js"))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    run = team.execute(SCRIPT)["runId"]
    team.invoke("desk.send_email", {"to": "x" * 300})
    team.execute("for n in (1, 2):\n    await desk.delete_ticket(id=n)")

    def check(path):
        page.goto(team.url + path)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(found => found.violations)")
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == [], path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path

    check("/login")
    page.goto(team.link())
    for path in ("/approvals", "/tools", "/tools/desk.update_ticket", "/runs", f"/runs/{run}", "/connectors"):
        check(path)
    check("/index?q=git")
    check("/index/filesystem")
    check("/no-such-page")
