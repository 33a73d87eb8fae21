import time

import pytest

from tests.support.console import serving, text_of
from toolcrib.gateway.callers import Caller
from toolcrib.serve.console import sessions
from toolcrib.serve.console.app import PAGES
from toolcrib.store import tokens


def every_route(outcome):
    for pattern, pages in PAGES.items():
        record = outcome["pending"][0]["id"] if pattern.startswith("/calls") else outcome["runId"]
        path = pattern.replace(":path", "").format(id=record, path="desk.delete_ticket", anything="no/such", number=1)
        for method in pages or ["GET"]:
            yield method, path


def approval(outcome):
    return {"decision": "approve", "call": outcome["pending"][0]["id"]}


@pytest.mark.parametrize("door", ["console", "team"])
def test_every_route_needs_a_login_and_an_agents_token_is_none(door, request):
    served = request.getfixturevalue(door)
    paused, token = served.invoke("desk.delete_ticket", {"id": 1}), served.token("bot", "agent")
    cookie = next(iter(served.operator().cookies))
    unspent = served.link().partition("=")[2]
    stranger = served.visitor()
    for headers in (
        {},
        {"Authorization": f"Bearer {token}"},
        {"Cookie": f"{cookie}={token}"},
        {"Cookie": f"{cookie}={unspent}"},
    ):
        for method, path in every_route(paused):
            reply = stranger.request(method, path, headers=headers, data=approval(paused) if method == "POST" else None)
            assert reply.status_code == 401, (method, path)
            assert "toolcrib console --link" in reply.text
    assert stranger.get("/login", params={"token": token}).status_code == 401
    assert stranger.post("/login", data={"token": token}).status_code == 401
    assert len(served.pending()) == 1


def test_a_foreign_host_or_origin_is_refused_on_every_route(console):
    paused, person = console.invoke("desk.delete_ticket", {"id": 1}), console.operator()
    form = {"csrf": person.csrf, **approval(paused)}
    for method, path in [*every_route(paused), ("GET", "/login"), ("GET", "/static/console.css")]:
        assert person.request(method, path, data=form, headers={"Host": "other.example"}).status_code == 421
        for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
            assert person.request(method, path, data=form, headers={"Origin": origin}).status_code == 403
    assert len(console.pending()) == 1


def test_a_form_without_its_own_csrf_token_is_refused(console, desk):
    paused, person = console.invoke("desk.delete_ticket", {"id": 1}), console.operator()
    for extra in ({}, {"csrf": "é"}, {"csrf": console.operator().csrf}):
        for path in (path for method, path in every_route(paused) if method == "POST"):
            assert person.post(path, data={**approval(paused), **extra}).status_code == 403, path
    assert (len(console.pending()), desk.called("delete_ticket")) == (1, [])


def test_every_reply_forbids_framing_and_foreign_or_inline_content(console):
    paused = console.invoke("desk.delete_ticket", {"id": 1})
    for visitor in (console.visitor(), console.operator()):
        for method, path in every_route(paused):
            headers = visitor.request(method, path).headers
            policy = headers["content-security-policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
            assert (headers["x-frame-options"], headers["cache-control"]) == ("DENY", "no-store")


def test_a_login_link_works_once_and_a_link_checker_does_not_spend_it(console):
    link, first = console.link(), console.visitor()
    console.visitor().head(link)
    reply = first.get(link, follow_redirects=False)
    assert reply.status_code == 303
    assert {"httponly", "samesite=lax"} <= set(reply.headers["set-cookie"].lower().split("; "))
    assert first.get(link).status_code == 200
    second = console.visitor().get(link)
    assert second.status_code == 401 and "has been used" in second.text


def test_a_login_link_expires(console, monkeypatch):
    monkeypatch.setattr(sessions, "LINK_SECONDS", -1)
    assert console.visitor().get(console.link()).status_code == 401


def test_logging_out_ends_the_session_itself(console):
    person, thief = console.operator(), console.visitor()
    thief.cookies.update(person.cookies)
    assert thief.get("/tools").status_code == 200
    person.submit("/logout")
    assert thief.get("/tools").status_code == 401


def test_a_reviewers_session_holds_on_another_replica_until_the_token_is_revoked(team, desk):
    reviewer = team.reviewer(team.token("ada", "approver"))
    paused = team.invoke("desk.delete_ticket", {"id": 1})
    with serving(desk, local=False) as replica:
        reviewer.post(f"{replica.url}/approvals", data={"csrf": reviewer.csrf, **approval(paused)}).raise_for_status()
    assert team.resume(paused)["result"] == {"deleted": 1}
    team.write(tokens.revoke, "ada")
    assert reviewer.get("/approvals").status_code == 401


def test_a_session_ends_no_later_than_its_token(team):
    expires = time.time() + 600
    team.reviewer(team.token("ada", "approver", expires=expires))
    assert [each.expires for each in team.write(tokens.listed, "session")] == [expires]


def test_a_token_cannot_name_itself_the_operator(team):
    paused = team.invoke("desk.delete_ticket", {"id": 1})
    other = team.reviewer(team.token(Caller.local(operator=True).name, "billing"))
    assert "desk.delete_ticket" not in other.read("/approvals")
    assert other.submit("/approvals", **approval(paused)).status_code == 403
    assert len(team.pending()) == 1


def test_an_id_does_not_open_another_callers_run(team, desk):
    done, reviewer = team.invoke("desk.update_ticket", {"id": 1, "title": "New"}), team.token("ada", "approver")
    person, run = team.reviewer(reviewer), f"/runs/{done['runId']}"
    for path in (run, f"{run}/json", f"{run}/status", f"/calls/{done['writes'][0]['id']}"):
        assert person.get(path).status_code == 404
    assert person.submit(run, action="undo").status_code == 404
    assert desk.tickets[1]["title"] == "New"


def test_a_reviewer_cannot_approve_their_own_call_and_goes_on_once_another_has(team, desk):
    ada, bo = (team.reviewer(team.token(name, "approver")) for name in ("ada", "bo"))
    run = ada.submit("/tools/desk.delete_ticket", **{"arg.id": "1"})
    assert "Nobody approves their own call" in text_of(run)
    form = {"decision": "approve", "call": team.pending()[0]["id"]}
    assert ada.submit("/approvals", **form).status_code == 403
    assert bo.submit("/approvals", **form).status_code == 200
    ada.submit(run.url.path, action="resume")
    assert desk.called("delete_ticket") == [{"id": 1}]


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/approvals", "/approvals"), ("//other.example", "/"), ("/\\other.example", "/"), ("https://other.example", "/")],
)
def test_logging_in_leads_only_to_the_consoles_own_pages(team, wanted, reached):
    form = {"token": team.token("ada", "approver"), "next": wanted}
    assert team.visitor().post("/login", data=form, follow_redirects=False).headers["location"] == reached


def test_the_cookie_is_secure_behind_a_proxy_that_ends_tls(desk, tmp_path):
    config = tmp_path / "toolcrib.toml"
    config.write_text('[team]\npublic_url = "https://crib.example"\n')
    with serving(desk, local=False, config=config) as served:
        reply = served.visitor().get(served.link(), headers={"Host": "crib.example"}, follow_redirects=False)
    assert "; Secure" in reply.headers["set-cookie"]
