"""Real gateway processes on one PostgreSQL."""

import asyncio
import contextlib
import json
import subprocess
import sys

import httpx2
import pytest

from tests.support import ROOT
from tests.support.desk import eventually
from tests.support.replicas import Team
from tests.support.site import Client, fault, mcp_outcome

pytestmark = [pytest.mark.anyio, pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture
def team(postgres, tmp_path):
    with Team(tmp_path, postgres.new_database()) as made:
        yield made


@pytest.fixture
async def callers(team):
    """Gives a client on each replica for one new caller."""
    async with contextlib.AsyncExitStack() as clients:

        async def connect(role):
            token = team.command("token", "mint", "--role", role)["token"]
            return [await clients.enter_async_context(Client(replica.url, token)) for replica in team.replicas]

        yield connect


async def test_a_run_moves_between_replicas_and_a_dead_ones_write_is_left_for_a_person(team, callers):
    replicas = team.start(3)
    agent, reviewer = await callers("agent"), await callers("approver")
    script = 'await bank.note(key="first")\nawait bank.pay(key="second")\nawait bank.pay(key="third", seconds=600)'
    run_id = mcp_outcome(await agent[0].execute_over_mcp(code=script))["runId"]
    approve, resume = f"/api/approvals/{run_id}/approve", f"/api/runs/{run_id}/resume"
    await reviewer[1].post(approve)
    [third] = (await agent[2].post(resume)).json()["pending"]
    await reviewer[2].post(approve)

    resuming = asyncio.create_task(agent[0].post(resume))
    await eventually(lambda: "third" in team.received())
    replicas[0].kill()
    with pytest.raises(httpx2.TransportError):
        await resuming
    while (reply := await agent[1].post(resume)).status_code == 409:
        assert fault(reply) == (409, "run_busy")
    assert fault(reply) == (200, "outcome_unknown")
    assert reply.json()["writes"][-1] == {"id": third["id"], "path": "bank.pay", "undoable": False, "state": "unknown"}
    assert team.received() == {"first": 1, "second": 1, "third": 1}
    assert team.command("log", "--verify")["ok"]


async def test_while_the_database_is_away_reads_go_on_and_no_write_is_sent(team, callers, postgres):
    [replica] = team.start(1)
    [agent], [reviewer], [unseen] = await callers("agent"), await callers("approver"), await callers("agent")
    run_id = (await agent.invoke("bank.pay", key="approved")).json()["runId"]
    await reviewer.post(f"/api/approvals/{run_id}/approve")
    with postgres.away():
        read = await agent.invoke("bank.get_balance")
        assert (read.status_code, (await agent.get("/healthz")).status_code) == (200, 200)
        for reply in (
            await agent.invoke("bank.note", key="unasked"),
            await agent.invoke("bank.pay", key="gated"),
            await agent.post(f"/api/runs/{run_id}/resume"),
            await agent.get("/readyz"),
            await unseen.invoke("bank.get_balance"),
        ):
            assert fault(reply) == (503, "store_unavailable")
        assert team.received() == {}
    replica.wait_until_ready()
    assert (await agent.post(f"/api/runs/{run_id}/resume")).json()["status"] == "completed"
    assert (await agent.get(f"/api/runs/{read.headers['Toolcrib-Run-Id']}")).json()["status"] == "completed"
    assert team.received() == {"approved": 1}
    assert "The database is back" in replica.log.read_text()


def test_a_short_soak_finds_no_fault():
    command = [sys.executable, "-m", "benchmarks.soak", "--seconds", "30", "--clients", "50", "--pause", "3"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout, done.stderr
    assert json.loads(done.stdout)["faults"] == {}
