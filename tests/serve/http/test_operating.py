"""What an operator relies on: the webhook, telemetry, logs and a drain."""

import asyncio
import json
import os
import re
import shlex
import socket

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support import cli
from tests.support.desk import eventually
from tests.support.replicas import Team
from tests.support.site import EMAIL, Client, running_site

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("with_arguments", [False, True])
async def test_the_webhook_hears_of_a_pending_call_with_its_arguments_only_if_asked(serve, peer, with_arguments):
    site = await serve(f'[team]\nwebhook = "{peer.url}/hook"\n' + "webhook_arguments = true" * with_arguments)
    outcome = (await (await site.caller(name="ana")).post("/api/execute", json=EMAIL)).json()
    await eventually(lambda: peer.requests)
    [(_, _, body)] = peer.requests
    notice = json.loads(body)
    assert (notice["runId"], notice["caller"], notice["url"]) == (
        outcome["runId"],
        "token:ana",
        f"{site.url}/approvals",
    )
    assert [(call["id"], call["reviewerRole"]) for call in notice["pending"]] == [
        (outcome["pending"][0]["id"], "approver")
    ]
    assert (b"private@example.com" in body) == with_arguments


async def test_a_webhook_that_fails_is_tried_again(serve, peer, monkeypatch):
    monkeypatch.setenv("HOOK", peer.url)
    peer.statuses = [500]
    site = await serve('[team]\nwebhook = "${HOOK}/hook"')
    assert (await (await site.caller()).post("/api/execute", json=EMAIL)).status_code == 202
    await eventually(lambda: len(peer.requests) == 2)
    assert peer.requests[0] == peer.requests[1]


async def test_traces_and_metrics_join_the_callers_trace_and_carry_no_arguments(peer, tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", peer.url)
    async with running_site(tmp_path) as site:
        client = await site.caller()
        script = {"code": 'await desk.update_ticket(id=1, title="private")\nawait desk.get_ticket(id=987654321)'}
        reply = await client.post("/api/execute", json=script, headers={"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"})
        assert "987654321" in reply.json()["error"]["message"]
    sent = {
        signal: b"".join(body for path, _, body in peer.requests if signal in path) for signal in ("trace", "metric")
    }
    batches = ExportTraceServiceRequest.FromString(sent["trace"]).resource_spans
    _before, write, _after, read, run = (
        span for batch in batches for scope in batch.scope_spans for span in scope.spans
    )
    assert (run.name, run.trace_id.hex(), run.parent_span_id.hex()) == ("run script", "ab" * 16, "cd" * 8)
    assert (write.name, write.parent_span_id) == ("execute_tool desk.update_ticket", run.span_id)
    assert (write.status.code, read.status.code) == (write.status.STATUS_CODE_UNSET, read.status.STATUS_CODE_ERROR)
    assert b"toolcrib.call.duration" in sent["metric"]
    assert [mark for mark in ("private", "987654321", client.token) if mark.encode() in b"".join(sent.values())] == []


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
async def test_sigterm_lets_a_write_finish_and_ends_idle_streams_and_the_log_is_clean_json(tmp_path):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with Team(tmp_path) as team:
        [replica] = team.start(1, "--log-format", "json")
        async with Client(
            replica.url, team.command("token", "mint", "--role", "agent", "--name", "ana")["token"]
        ) as ana:
            opened = await ana.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
            await ana.get("/api/search?query=private")
            async with ana.stream(
                "GET", "/mcp", headers={"Mcp-Session-Id": opened.headers["Mcp-Session-Id"]}
            ) as notices:
                assert notices.status_code == 200
                lone = asyncio.create_task(ana.invoke("bank.note", key="private-1", seconds=2))
                script = asyncio.create_task(ana.execute_over_mcp(code='await bank.note(key="private-2", seconds=2)'))
                await eventually(lambda: team.received().total() == 2)
                replica.process.terminate()
                await notices.aread()
            assert (await lone).json() == {"key": "private-1"}
            assert '"status":"completed"' in (await script).text
        assert replica.process.wait(60) == 0
    log = replica.log.read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    assert {line["level"] for line in lines} == {"info"}
    assert ("token:ana", "/api/search", 200) in [tuple(map(line.get, ("caller", "path", "status"))) for line in lines]
    assert "private" not in log
    assert ana.token not in log


@pytest.mark.slow
def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"Cannot listen on {address}" in cli("serve", "--http", address, status=2, timeout=60).stderr


@pytest.mark.slow
async def test_the_commands_that_a_gateway_offers_reach_its_own_store(tmp_path):
    def offered(text, start):
        return cli(*shlex.split(re.search(f"`toolcrib ({start}[^`]*)`", text)[1]), **team.place).stdout.strip()

    with Team(tmp_path, f"sqlite:///{tmp_path / 'team.db'}") as team:
        [replica] = team.start(1)
        await eventually(lambda: "Reviewer role" in replica.log.read_text())
        agent, reviewer = (
            offered(replica.log.read_text(), f"token mint --role {role}") for role in ("agent", "approver")
        )
        async with Client(replica.url, agent) as ana, Client(replica.url, reviewer) as ben:
            paused = (await ana.invoke("bank.pay", key="a")).json()
            assert len((await ben.get("/api/approvals")).json()["pending"]) == 1
            offered(paused["message"], "approve")
            assert (await ana.post(f"/api/runs/{paused['runId']}/resume")).json()["status"] == "completed"
