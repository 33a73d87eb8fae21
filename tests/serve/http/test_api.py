import asyncio
import json

import jsonschema_rs
import pytest

import toolcrib
from tests.support.desk import Desk, eventually
from tests.support.site import EMAIL, fault, mcp_outcome
from toolcrib.errors import ConnectorError, OutcomeUnknownError
from toolcrib.serve.http.operations import OPERATIONS

pytestmark = pytest.mark.anyio


async def test_discovery_answers_match_the_openapi_document(site):
    client = await site.caller()
    document, named = (await client.get("/openapi.json")).json(), {"functionName": "get_ticket"}
    for name, body, key in [
        ("discover_tools", {"limit": 2}, "nextCursor"),
        ("get_tool_schema", named, "function"),
        ("get_rpc_invocation_info", named, "readOnly"),
        ("list_tool_names", None, "functions"),
        ("list_tool_categories", {}, "categories"),
        ("invoke_tool", {**named, "parameters": {"id": 1}}, "title"),
        ("invoke_tool", {"functionName": "send_email", "parameters": {"to": "a"}}, "pending"),
        ("invoke_tool", named, "error"),
    ]:
        reply = await client.post(f"/api/discovery/{name}", json=body)
        responses = document["paths"][f"/api/discovery/{name}"]["post"]["responses"]
        schema = responses.get(str(reply.status_code), responses["default"])["content"]["application/json"]["schema"]
        jsonschema_rs.validate({**schema, "components": document["components"]}, reply.json())
        assert key in reply.json()


async def test_an_openapi_client_can_use_the_document(site, tmp_path):
    client = await site.caller()
    (tmp_path / "api.json").write_bytes((await client.get("/openapi.json")).content)
    (tmp_path / "token").write_text(client.token)
    (tmp_path / "outer.toml").write_text(
        f'[connectors.inner]\nopenapi = "api.json"\nbase_url = "{site.url}"\nidentities.bearer.file = "token"'
    )
    async with toolcrib.open(tmp_path / "outer.toml") as outer:
        assert {tool.method for tool in outer.catalog.tools} == {operation.name for operation in OPERATIONS}
        found = await outer.invoke_tool("inner.search", {"query": "send email", "limit": 1})
    assert [hit["path"] for hit in found["results"]] == ["desk.send_email"]


async def test_a_gated_call_is_202_and_runs_once_after_approval(site):
    agent, reviewer = await site.caller(name="ana"), await site.caller("approver", name="ben")
    reply = await agent.invoke("send_email", to="a@example.com")
    assert fault(reply) == (202, "approval_required")
    resume = f"/api/runs/{reply.json()['runId']}/resume"
    assert (await agent.post(resume)).status_code == 202
    [waiting] = (await reviewer.get("/api/approvals")).json()["pending"]
    assert (waiting["caller"], waiting["arguments"]) == ("token:ana", {"to": "a@example.com"})
    resuming = asyncio.create_task(agent.post(resume, json={"wait": 20}))
    approve = f"/api/approvals/{waiting['id']}/approve"
    assert (await reviewer.post(approve)).json()["decided"][0]["decidedBy"] == "token:ben"
    assert (await resuming).json()["result"] == (await agent.post(resume)).json()["result"] == {"sent": True}
    assert fault(await reviewer.post(approve)) == (409, "conflict")
    assert len(site.desk.called("send_email")) == 1


async def test_execute_takes_the_resume_that_a_paused_outcome_asks_for(site):
    agent, reviewer = await site.caller(), await site.caller("approver")
    paused = (await agent.post("/api/execute", json=EMAIL)).json()
    resume = {"resume": paused["runId"]}
    assert json.dumps(resume) in paused["message"]
    await reviewer.post(f"/api/approvals/{paused['runId']}/approve")
    assert fault(await reviewer.post("/api/execute", json=resume)) == (404, "not_found")
    for unclear in ({}, resume | EMAIL):
        assert fault(await agent.post("/api/execute", json=unclear)) == (400, "invalid_parameters")
    assert (await agent.post("/api/execute", json=resume)).json()["result"] == {"sent": True}


async def test_a_call_that_returned_nothing_is_not_shown_as_an_empty_list(serve):
    client = await (await serve(desk=Desk().add("get_nothing", lambda arguments: None))).caller()
    run_id = (await client.invoke("get_nothing")).headers["Toolcrib-Run-Id"]
    [call] = (await client.get(f"/api/runs/{run_id}")).json()["calls"]
    assert (call["state"], call.get("result")) == ("done", None)


async def test_a_denial_reaches_the_caller_with_its_reason_on_any_door(site):
    agent, reviewer = await site.caller(), await site.caller("approver")
    run_id = mcp_outcome(await agent.execute_over_mcp(**EMAIL))["runId"]
    await reviewer.post(f"/api/approvals/{run_id}/deny", json={"reason": "Not today."})
    reply = await agent.post(f"/api/runs/{run_id}/resume")
    assert fault(reply) == (200, "denied")
    assert "Not today." in reply.json()["error"]["message"]


async def test_a_write_is_listed_and_undone_by_its_run_id(site):
    client = await site.caller()
    await client.invoke("get_ticket", id=1)
    run_id = (await client.invoke("update_ticket", id=1, title="New")).headers["Toolcrib-Run-Id"]
    [listed] = (await client.get("/api/runs?path=desk.update*&since=2020-01-01&limit=5")).json()["runs"]
    assert listed["id"] == run_id
    assert (await client.get("/api/runs", params={"before": "2020-01-01T00:00:00Z"})).json() == {"runs": []}
    assert len((await client.post(f"/api/runs/{run_id}/undo")).json()["undone"]) == 1
    assert site.desk.tickets[1]["title"] == "Ticket 1"


async def test_each_kind_of_failure_has_its_status(serve):
    async def hang(arguments):
        await asyncio.Event().wait()

    desk = Desk().add("down", ConnectorError("Down."), safety="read").add("lost", OutcomeUnknownError("Lost."))
    desk.add("hang", hang, safety="read").add("locked", identities=["key"], safety="read")
    client = await (await serve('[tools."desk.lost"]\napproval = "never"', desk=desk)).caller()
    assert fault(await client.invoke("get_ticket", id="one")) == (400, "invalid_parameters")
    assert fault(await client.invoke("get_tickets")) == (404, "unknown_function")
    assert fault(await client.invoke("locked")) == (424, "identity_required")
    assert fault(await client.invoke("get_ticket", id=9)) == (502, "tool_error")
    assert fault(await client.invoke("lost")) == (502, "outcome_unknown")
    assert fault(await client.invoke("down")) == (503, "connector_unavailable")
    hurried = {"functionName": "hang", "timeoutMs": 20}
    late = await client.post("/api/discovery/invoke_tool", json=hurried)
    assert (fault(late), "the timeout that you gave" in late.text) == ((504, "timeout"), True)
    assert fault(await client.post("/api/discovery/nothing")) == (404, "not_found")
    assert fault(await client.get("/api/execute")) == (405, "method_not_allowed")


async def test_bad_input_is_400_on_every_route_and_calls_nothing(site):
    client = await site.caller()
    bodies = [b"{", b"[]", b"7", b"\xff\xfe\xfd", b'{"a":1,"a":2}', b'{"wait":NaN}', b"[" * 100_000, b"9" * 5_000]
    for operation in OPERATIONS:
        path = operation.path.format(id="run_0000000000000000")
        wrong = [{"unknown": 1}, {"\ud800": 1}, *({name: [[]]} for name in operation.takes)]
        for body in [*bodies, *map(json.dumps, wrong)] if operation.method == "POST" else ():
            assert (await client.post(path, content=body)).status_code == 400, (path, body[:50])
    for query in ("limit=0", "limit=many", f"limit={'9' * 30}", "status=odd", "since=soon", "path=%00", "caller=ana"):
        assert (await client.get(f"/api/runs?{query}")).status_code == 400, query
    assert fault(await client.get("/api/runs/%00%ff")) == (404, "not_found")
    assert site.desk.calls == []


async def test_awkward_values_pass_unchanged(serve):
    site = await serve(desk=Desk().add("echo", lambda arguments: arguments, safety="read"))
    client, value = await site.caller(), {"text": "\0\u2028😀", "big": 2**70}
    body = json.dumps({"functionName": "echo", "parameters": value, "timeoutMs": 10**400})
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert (await client.post("/api/discovery/invoke_tool", content=body.encode(encoding))).json() == value


async def test_a_caller_past_its_rate_gets_429_and_others_do_not(serve):
    site = await serve("[limits]\nrequests_per_minute = 2")
    busy, other = await site.caller(), await site.caller()
    assert [(await busy.invoke("get_ticket", id=1)).status_code for _ in range(3)] == [200, 200, 429]
    reply = await busy.execute_over_mcp(code="1")
    assert fault(reply) == (429, "rate_limited")
    assert 1 <= int(reply.headers["Retry-After"]) <= 30
    assert (await other.invoke("get_ticket", id=1)).status_code == 200
    assert len(site.desk.calls) == 3


async def test_a_caller_at_its_limit_of_runs_can_start_no_more_until_one_ends(serve):
    release = asyncio.Event()

    async def wait(arguments):
        await release.wait()

    site = await serve("[limits]\nconcurrent_runs = 2", desk=Desk().add("wait", wait, safety="read"))
    busy, other = await site.caller(), await site.caller()
    running = asyncio.gather(busy.invoke("wait"), busy.execute_over_mcp(code="await desk.wait()"))
    await eventually(lambda: len(site.desk.calls) == 2)
    assert fault(await busy.invoke("wait")) == fault(await busy.execute_over_mcp(code="1")) == (429, "too_many_runs")
    assert (await busy.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"})).status_code == 200
    assert (await other.invoke("get_ticket", id=1)).status_code == 200
    release.set()
    await running
    assert (await busy.invoke("wait")).status_code == 200


async def test_a_request_that_is_too_large_gets_413_whether_or_not_it_states_its_length(serve):
    async def chunks():
        for _ in range(100):
            yield b" " * 1000

    site = await serve("[limits]\nrequest_bytes = 2000")
    client = await site.caller()
    for path in ("/mcp", "/api/execute"):
        for body in (b" " * 2001, b" " * 5_000_000, chunks()):
            assert fault(await client.post(path, content=body)) == (413, "request_too_large")
    assert (await client.post("/api/execute", content=b'{"code": "1"}'.ljust(2000))).json()["result"] == 1


async def test_each_step_of_a_plan_is_for_its_own_reviewer_on_any_replica(serve):
    rules, desk = '[tools."desk.send_email"]\nreviewer_role = "press"', Desk()
    one, two = await serve(rules, desk=desk), await serve(rules, desk=desk)
    agent, approver, press = await one.caller(), await two.caller("approver"), await one.caller("press")
    code = 'await desk.delete_ticket(id=1)\nawait desk.send_email(to="private")\nawait desk.delete_ticket(id=2)'
    paused = (await agent.post("/api/execute", json={"code": code})).json()
    plan = f"/api/approvals/{paused['plan']['id']}"

    listed = await approver.get("/api/approvals")
    assert (
        [step["number"] for step in listed.json()["plans"][0]["steps"]],
        "private" in str(listed.json()["plans"]),
    ) == ([1, 3], False)
    assert fault(await agent.post(f"{plan}/approve")) == (403, "forbidden")
    assert fault(await approver.post(f"{plan}/approve", json={"steps": [2]})) == (403, "forbidden")
    assert [each["step"] for each in (await approver.post(f"{plan}/approve")).json()["decided"]] == [1, 3]
    assert fault(await press.post(f"{plan}/withdraw", json={"steps": [1]})) == (403, "forbidden")
    assert [each["step"] for each in (await press.post(f"{plan}/approve")).json()["decided"]] == [2]
    resumed = await two.client(agent.token).post(f"/api/runs/{paused['runId']}/resume")
    assert (resumed.json()["status"], list(desk.tickets), len(desk.called("send_email"))) == ("completed", [3], 1)
