"""Three replicas behind nginx serve 50 clients, while one replica is killed and PostgreSQL crashes and restarts.

Run from the project's folder: python -m benchmarks.soak [--seconds 300] [--clients 50] [--pause 2] [--daemon]
With --daemon the clients are windows on one daemon, which is killed again and again.
It exits with 1 if a write arrived twice or unapproved, an acknowledged approval was lost, or the journal is broken.
"""

import argparse
import asyncio
import contextlib
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx2
import psycopg

from benchmarks.support import windows
from tests.support import free_port, program
from tests.support.postgres import running_postgres
from tests.support.replicas import Team
from toolcrib.home import Home
from toolcrib.store import Store, tokens

# `non_idempotent` makes nginx repeat a resume or a decision on another replica, which a careful operator would
# not allow. A new script is never repeated: that would be a second run.
NGINX = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
events {{}}
http {{
    access_log off;
    {scratch}
    upstream toolcrib {{ {servers} keepalive 32; }}
    server {{
        listen 127.0.0.1:{port};
        proxy_http_version 1.1;
        proxy_set_header Host $http_host;
        proxy_set_header Connection "";
        proxy_buffering off;
        location / {{ proxy_pass http://toolcrib; }}
        location ~ /(resume|approve)$ {{
            proxy_pass http://toolcrib;
            proxy_next_upstream error timeout non_idempotent;
        }}
    }}
}}
"""
SCRIPT = """
await bank.get_balance()
await bank.note(key="{key}-before")
await bank.pay(key="{key}", seconds={seconds})
await bank.note(key="{key}-after")
"""
SETTLING_SECONDS = 90


@contextlib.contextmanager
def balancer(folder, replicas):
    port, config = free_port(), folder / "nginx.conf"
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    servers = "".join(f"server 127.0.0.1:{replica.port} fail_timeout=2s;" for replica in replicas)
    config.write_text(NGINX.format(folder=folder, scratch=scratch, servers=servers, port=port))
    nginx = shutil.which("nginx", path="/usr/sbin") or program("nginx")
    with subprocess.Popen([nginx, "-p", folder, "-c", config, "-e", folder / "nginx.log"]) as process:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


class Traffic:
    def __init__(self, http, reviewer, seconds, pause):
        self._http, self._reviewer, self._pause = http, reviewer, pause
        self._end = time.monotonic() + seconds
        self.statuses = Counter()
        self.read_seconds = []
        self.approved = {}
        """By key, the id of each call whose approval was acknowledged."""
        self.completed = set()
        self.stuck = []

    async def client(self, number, token):
        chance, turn = random.Random(number), 0
        while True:
            await asyncio.sleep(chance.uniform(0, 2 * self._pause))
            if time.monotonic() > self._end:
                return
            turn += 1
            if chance.random() < 0.5:
                await self._read(token)
            else:
                await self._pay(token, f"{number}.{turn}", chance.choice((0, 0.1, 1)))

    async def _read(self, token):
        began = time.monotonic()
        call = {"name": "execute", "arguments": {"code": "await bank.get_balance()"}}
        reply = await self._post("/mcp", token, {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        if reply is not None and '"status":"completed"' in reply.text:
            self.read_seconds.append(time.monotonic() - began)

    async def _pay(self, token, key, seconds):
        reply = await self._post("/api/execute", token, {"code": SCRIPT.format(key=key, seconds=seconds)})
        if reply is None or reply.status_code != 202:
            return
        run_id, call_id = reply.json()["runId"], reply.json()["pending"][0]["id"]
        decided = await self._insist(f"/api/approvals/{call_id}/approve", self._reviewer, _is_decided)
        if decided is not None and decided.status_code == 200:
            self.approved[key] = call_id
        # Twice at once, as an impatient client would.
        replies = await asyncio.gather(*(self._insist(f"/api/runs/{run_id}/resume", token, _is_over) for _ in range(2)))
        if any(each is not None and each.json()["status"] == "completed" for each in replies):
            self.completed.add(key)

    async def _insist(self, path, token, is_final):
        while time.monotonic() < self._end + SETTLING_SECONDS:
            reply = await self._post(path, token, {})
            if reply is not None and is_final(reply):
                return reply
            await asyncio.sleep(1)
        self.stuck.append(path)
        return None

    async def _post(self, path, token, body):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        try:
            reply = await self._http.post(path, json=body, headers=headers)
        except httpx2.TransportError:
            self.statuses["broken"] += 1
            return None
        self.statuses[str(reply.status_code)] += 1
        return reply


def _is_decided(reply):
    return reply.status_code in (200, 409)


def _is_over(reply):
    return reply.status_code == 200 and not reply.json().get("error", {}).get("resumable")


async def mishaps(team, postgres, seconds):
    await asyncio.sleep(seconds * 0.25)
    victim = team.replicas[0]
    victim.kill()
    await asyncio.sleep(seconds * 0.15)
    victim.launch()
    # A replica that cannot reach the database as it starts gives up.
    await asyncio.gather(asyncio.sleep(seconds * 0.2), asyncio.to_thread(victim.wait_until_ready))
    await asyncio.to_thread(postgres.crash)
    await asyncio.sleep(min(10, seconds * 0.1))
    await asyncio.to_thread(postgres.start)


async def mint(database, folder, clients):
    def work(connection):
        roles = ["approver", *["agent"] * clients]
        return [tokens.mint(connection, kind="agent", name=None, roles=[role])[1] for role in roles]

    store = await Store.open(database, Home.at(folder))
    try:
        return await store.write(work)
    finally:
        await store.close()


async def drive(url, team, postgres, database, options):
    reviewer, *agents = await mint(database, team.folder, options.clients)
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=10)
    async with httpx2.AsyncClient(base_url=url, timeout=60, limits=limits, trust_env=False) as http:
        traffic = Traffic(http, reviewer, options.seconds, options.pause)
        clients = (traffic.client(number, token) for number, token in enumerate(agents))
        await asyncio.gather(mishaps(team, postgres, options.seconds), *clients)
    return traffic


def settled_calls(database):
    """Every write in the journal, once the dead replica's runs have been released."""
    deadline = time.monotonic() + SETTLING_SECONDS
    with psycopg.connect(database, autocommit=True) as connection:
        while (
            time.monotonic() < deadline and connection.execute("SELECT 1 FROM runs WHERE status = 'running'").rowcount
        ):
            time.sleep(0.5)
        rows = connection.execute("SELECT payload, state, decided_by FROM calls WHERE safety != 'read'").fetchall()
    return {json.loads(payload)["arguments"]["key"]: (state, decided_by) for payload, state, decided_by in rows}


def judge(traffic, received, calls, journal):
    state = {key: each[0] for key, each in calls.items()}
    faults = {
        "sent twice": [key for key, count in received.items() if count > 1],
        "sent with no record": [key for key in received if state.get(key) not in ("done", "unknown")],
        "sent unapproved": [key for key in received if key in calls and not calls[key][1]],
        "done but never sent": [key for key in state if state[key] == "done" and key not in received],
        "completed but not done": [key for key in traffic.completed if state.get(key) != "done"],
        "approval lost": [key for key in traffic.approved if state.get(key) not in ("done", "unknown")],
        "still running": [key for key in state if state[key] == "running"],
        "never answered": traffic.stuck,
        "internal errors": ["500"] * traffic.statuses["500"],
        "journal broken": [] if journal.get("ok") else [journal],
        "nothing got through": [] if traffic.completed and len(traffic.read_seconds) > 1 else ["no payment or read"],
    }
    return {name: found for name, found in faults.items() if found}


def soak(options):
    with running_postgres() as postgres, tempfile.TemporaryDirectory() as scratch:
        database = postgres.new_database()
        with Team(scratch, database) as team, balancer(Path(scratch), team.start(3)) as url:
            traffic = asyncio.run(drive(url, team, postgres, database, options))
            calls = settled_calls(database)
            for replica in team.replicas:
                replica.wait_until_ready()
            journal, received = team.command("log", "--verify"), team.received()
            crashes = [text for replica in team.replicas if "Traceback" in (text := replica.log.read_text())]
    reads = statistics.quantiles(traffic.read_seconds, n=100) if len(traffic.read_seconds) > 1 else [0] * 99
    return {
        "requests": dict(sorted(traffic.statuses.items())),
        "readMilliseconds": {"median": round(1000 * reads[49]), "p99": round(1000 * reads[98])},
        "approvalsAcknowledged": len(traffic.approved),
        "writesReceived": received.total(),
        "writeStates": dict(Counter(state for state, _ in calls.values())),
        "journalEntries": journal.get("entries"),
        "faults": judge(traffic, received, calls, journal) | ({"tracebacks": crashes} if crashes else {}),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--clients", type=int, help="50 by default, or 10 windows")
    parser.add_argument("--daemon", action="store_true", help="soak the daemon, in place of the replicas")
    parser.add_argument("--pause", type=float, default=2, help="a client's mean pause between tasks, in seconds")
    options = parser.parse_args()
    options.clients = options.clients or (10 if options.daemon else 50)
    report = (windows.soak if options.daemon else soak)(options)
    print(json.dumps(report, indent=2))
    return 1 if report["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
