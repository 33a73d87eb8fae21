"""Who gets in. The sweeps take their routes from the API's own table, so a new route is covered at once."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.site import EMAIL, fault, mcp_outcome
from toolcrib.errors import InputError
from toolcrib.serve.http import serve_http
from toolcrib.serve.http.guards import HostGuard
from toolcrib.serve.http.operations import OPERATIONS
from toolcrib.store import tokens

pytestmark = pytest.mark.anyio

GUARDED = [(each.method, each.path) for each in OPERATIONS]
GUARDED += [("GET", "/openapi.json"), ("GET", "/api/unknown"), *((verb, "/mcp") for verb in ("GET", "POST", "DELETE"))]
OPEN = [("GET", path) for path in ("/healthz", "/readyz", "/.well-known/oauth-protected-resource/mcp")]
CONSOLE = [("GET", "/"), ("GET", "/approvals"), ("POST", "/login")]
BY_ID = [(method, path) for method, path in GUARDED if "{id}" in path]
DECISIONS = [(method, path) for method, path in BY_ID if path.startswith("/api/approvals")]
WRITE_THEN_EMAIL = {"code": f'await desk.update_ticket(id=1, title="Mine")\n{EMAIL["code"]}'}


async def answers(client, routes, record_id="run_0000000000000000", **options):
    """The distinct refusals that the routes give."""
    return {fault(await client.request(method, path.format(id=record_id), **options)) for method, path in routes}


async def paused(client):
    outcome = (await client.post("/api/execute", json=WRITE_THEN_EMAIL)).json()
    return outcome["runId"], outcome["pending"][0]["id"], outcome["writes"][0]["id"]


async def test_every_route_refuses_a_missing_or_dead_token(site):
    revoked = await site.caller("approver", name="gone")
    assert (await revoked.get("/api/runs")).status_code == 200
    await site.front.store.write(tokens.revoke, "gone")
    expired = await site.caller("approver", expires=time.time() - 1)
    others = [await site.caller("approver", kind=kind) for kind in ("login", "session")]
    for client in (site.client(), site.client("tcrib_made-up"), site.client("a.b.c"), revoked, expired, *others):
        assert await answers(client, GUARDED) == {(401, "unauthorized")}
    assert (await site.client().post("/mcp")).headers["WWW-Authenticate"] == 'Bearer realm="toolcrib"'
    assert site.desk.calls == []


async def test_health_needs_no_token_and_the_console_shows_nothing_without_a_login(site):
    await (await site.caller()).post("/api/execute", json=EMAIL)
    stranger = site.client()
    assert [(await stranger.get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    assert fault(await stranger.get("/.well-known/oauth-authorization-server")) == (404, "not_found")
    assert "private@example.com" not in (await stranger.get("/approvals", follow_redirects=True)).text


async def test_every_route_refuses_a_foreign_host_or_origin(site):
    client, routes = await site.caller("approver"), GUARDED + OPEN + CONSOLE
    for host in ("other.example", "127.0.0.1.other.example", "other.example@127.0.0.1"):
        assert await answers(client, routes, headers={"Host": host}) == {(421, "foreign_host")}
    for origin in ("https://other.example", "null", "http://127.0.0.1:1", f"{site.url}.other.example"):
        assert await answers(client, routes, headers={"Origin": origin}) == {(403, "foreign_origin")}
    assert (await client.get("/api/runs", headers={"Origin": site.url})).status_code == 200


async def test_the_operator_names_other_hosts_and_origins(serve):
    site = await serve("""[team]
        public_url = "https://Tools.example/"
        allowed_hosts = ["inner.example:8080"]
        allowed_origins = ["https://app.example"]""")
    client = await site.caller()

    async def status(host, origin):
        return (await client.get("/api/runs", headers={"Host": host, "Origin": origin})).status_code

    assert await status("tools.example", "https://tools.example") == 200
    assert await status("inner.example:8080", "https://tools.example:443") == 200
    assert await status("inner.example:9090", "https://tools.example") == 421
    assert await status("tools.example", "http://app.example") == 403
    asking = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
    preflight = await site.client().options("/mcp", headers=asking)
    assert preflight.headers["Access-Control-Allow-Origin"] == "https://app.example"


@given(st.text("ab.:@[]/\\#?%, \t09é", max_size=12), st.sampled_from([b"host", b"origin"]))
async def test_no_malformed_host_or_origin_gets_past_the_guard(text, header):
    sent = []

    async def send(message):
        sent.append(message)

    headers = {b"host": b"localhost", header: f"{'http://' * (header == b'origin')}{text}".encode("latin-1")}
    await HostGuard(app=None)({"type": "http", "headers": list(headers.items())}, None, send)
    assert sent[0]["status"] in (403, 421)


async def test_an_id_gives_another_caller_nothing(site):
    owner, other, reviewer = await site.caller(), await site.caller(), await site.caller("approver")
    ids = await paused(owner)
    for record_id in ids:
        for client in (other, reviewer):
            assert await answers(client, set(BY_ID) - set(DECISIONS), record_id) == {(404, "not_found")}
        assert await answers(other, DECISIONS, record_id) <= {(403, "forbidden"), (404, "not_found")}
    assert mcp_outcome(await other.execute_over_mcp(resume=ids[0]))["error"]["code"] == "not_found"
    assert (await other.get("/api/runs")).json() == {"runs": []}
    assert (await other.get("/api/approvals")).json() == {"pending": []}
    assert (await owner.get(f"/api/runs/{ids[0]}")).json()["status"] == "paused"
    assert (site.desk.tickets[1]["title"], site.desk.called("send_email")) == ("Mine", [])


async def test_deciding_needs_the_tools_own_reviewer_role(serve):
    site = await serve('[tools."desk.send_email"]\nreviewer_role = "legal"')
    owner = await site.caller()
    run_id, call_id, _ = await paused(owner)
    for client in (owner, await site.caller("approver")):
        assert await answers(client, DECISIONS, run_id) | await answers(client, DECISIONS, call_id) == {
            (403, "forbidden")
        }
        refusal = (await client.post(f"/api/approvals/{run_id}/approve")).text
        assert "role legal" in refusal and "send_email" not in refusal
    assert (await (await site.caller("legal")).post(f"/api/approvals/{call_id}/approve")).status_code == 200


async def test_the_plain_role_decides_nothing_even_where_a_rule_names_it(serve):
    site = await serve('[tools."desk.*"]\nreviewer_role = "agent"')
    run_id, *_ = await paused(await site.caller())
    assert await answers(await site.caller("agent"), DECISIONS, run_id) == {(403, "forbidden")}


@pytest.mark.parametrize(("config", "status"), [("", 403), ("[team]\nself_approval = true", 200)])
async def test_nobody_approves_their_own_call_unless_the_operator_allows_it(serve, config, status):
    site = await serve(config)
    run_id, *_ = await paused(await site.caller(name="ana"))
    same_person = await site.caller("approver", name="ana")
    assert (await same_person.post(f"/api/approvals/{run_id}/approve")).status_code == status


async def test_a_profile_limits_what_a_caller_finds_and_calls_on_every_door(serve):
    site = await serve('[profiles.narrow.tools."desk.delete_*"]\nhidden = true')
    narrow, wide = await site.caller(profile="narrow"), await site.caller()
    for method, path in [
        ("GET", "/api/search?query=ticket"),
        ("GET", "/api/describe?target=desk"),
        ("POST", "/api/discovery/discover_tools"),
        ("POST", "/api/discovery/list_tool_names"),
    ]:
        assert ["delete_ticket" in (await each.request(method, path)).text for each in (narrow, wide)] == [False, True]
    assert fault(await narrow.invoke("desk.delete_ticket", id=1)) == (404, "unknown_function")
    assert mcp_outcome(await narrow.execute_over_mcp(code="await desk.delete_ticket(id=1)"))["status"] == "error"
    assert site.desk.calls == []
    assert await answers(await site.caller(profile="removed"), GUARDED) == {(403, "forbidden")}


async def test_a_callers_token_and_cookie_never_go_upstream(serve, peer, tmp_path):
    paths = {"/items": {"get": {"operationId": "list_items", "responses": {"200": {"description": "The items."}}}}}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.1.0", "info": {"title": "Shop"}, "paths": paths}))
    site = await serve(f'[connectors.shop]\nopenapi = "api.json"\nbase_url = "{peer.url}"')
    client = await site.caller()
    client.headers["Cookie"] = "mark=crumbs"
    await client.invoke("shop.list_items")
    await client.execute_over_mcp(code="await shop.list_items()")
    assert len(peer.requests) == 2
    assert client.token not in str(peer.requests)
    assert "crumbs" not in str(peer.requests)


async def test_without_tokens_callers_decide_nothing_and_no_other_host_is_served(serve):
    site = await serve('[team]\nself_approval = true\nallowed_hosts = ["tools.example"]', no_auth=True)
    anyone = site.client()
    run_id, *_ = await paused(anyone)
    assert await answers(anyone, DECISIONS, run_id) == {(403, "forbidden")}
    assert await answers(anyone, GUARDED, headers={"Host": "tools.example"}) == {(421, "foreign_host")}


async def test_no_auth_is_refused_off_loopback(site):
    with pytest.raises(InputError, match="loopback only"):
        await serve_http(site.front, None, "0.0.0.0", 0, no_auth=True, on_ready=print)


@pytest.mark.parametrize("setting", ['allowed_hosts = ["*.example"]', 'allowed_origins = ["app.example"]'])
async def test_an_entry_that_could_never_match_stops_the_start(serve, setting):
    with pytest.raises(InputError, match=setting.partition(" ")[0]):
        await serve(f"[team]\n{setting}")
