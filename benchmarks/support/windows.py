"""The daemon's soak: windows open, work and close, a person approves from the shell, and the daemon is killed."""

import asyncio
import contextlib
import json
import os
import random
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from tests.support import TOOLCRIB, mock_server
from tests.support.daemon import configure, daemon, is_gone, window
from toolcrib.daemon import census, log

KILLS = (0.2, 0.4, 0.6, 0.8)
"""As shares of the soak's length."""
SETTLING_SECONDS = 90
PAYMENT = "await own.get_visits()\nawait bank.pay(key='{key}')\n(await own.get_self())['env']['WINDOW']"


async def command(*words):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = await asyncio.create_subprocess_exec(*TOOLCRIB, *words, "--json", **streams)
    return json.loads((await process.communicate())[0])


class Traffic:
    def __init__(self, config, errors, options):
        self._config, self._errors, self._pause = config, errors, options.pause
        self._end = time.monotonic() + options.seconds
        self.replies = Counter()
        self.read_seconds = []
        self.approved, self.completed = set(), set()
        self.crossed, self.stuck = [], []

    async def person(self, number):
        chance, turn = random.Random(number), 0
        while time.monotonic() < self._end:
            async with window(self._config, variables={"WINDOW": str(number)}, errors=self._errors) as client:
                self.replies["windows"] += 1
                for _ in range(chance.randint(5, 30)):
                    await asyncio.sleep(chance.uniform(0, 2 * self._pause))
                    if time.monotonic() < self._end:
                        turn += 1
                        await (self._read(client) if chance.random() < 0.5 else self._pay(client, number, turn))

    async def _read(self, client):
        began = time.monotonic()
        if (await self._execute(client, code="await bank.get_balance()")).get("status") == "completed":
            self.read_seconds.append(time.monotonic() - began)

    async def _pay(self, client, number, turn):
        key = f"{number}.{turn}"
        if (paused := await self._execute(client, code=PAYMENT.format(key=key))).get("status") != "paused":
            return
        if "approved" not in await command("approve", run_id := paused["runId"]):
            return
        self.approved.add(key)
        while time.monotonic() < self._end + SETTLING_SECONDS:
            # The agent and the person at once. Only the window knows WINDOW, so the run has to go on there.
            outcomes = await asyncio.gather(self._execute(client, resume=run_id), command("resume", run_id))
            for outcome in outcomes:
                if outcome.get("status") == "completed":
                    self.completed.add(key)
                    self.crossed += [] if outcome["result"] == str(number) else [key]
            if outcomes[0].get("runId") and outcomes[0]["status"] != "paused":
                return
        self.stuck.append(key)

    async def _execute(self, client, **given):
        reply = await client.request("tools/call", name="execute", arguments=given)
        outcome = reply.get("result", {}).get("structuredContent", {})
        self.replies[outcome.get("error", {}).get("code") or outcome.get("status", "daemon lost")] += 1
        return outcome


async def _kill_now_and_then(seconds, doomed):
    began = time.monotonic()
    for share in KILLS:
        await asyncio.sleep(began + share * seconds - time.monotonic())
        with contextlib.suppress(ValueError):  # None is running just now.
            victim = await asyncio.to_thread(daemon)
            doomed += [victim, *victim.children(recursive=True)]
            victim.kill()


async def _drive(config, traffic, options, doomed):
    await asyncio.gather(_kill_now_and_then(options.seconds, doomed), *map(traffic.person, range(options.clients)))
    async with window(config):  # The last kill may have come after the last call, and left no daemon.
        return await command("log", "--verify")


def soak(options):
    with tempfile.TemporaryDirectory() as scratch:
        folder, doomed = Path(scratch), []
        home = {"HOME": scratch, "TOOLCRIB_HOME": str(folder / "home"), "TOOLCRIB_SEMANTIC": "off"}
        own = [{"name": "get_visits", "does": {"count": True}}, {"name": "get_self", "does": {"environment": True}}]
        config = configure(
            folder / "toolcrib.toml",
            bank={"tools": ["get_balance", {"name": "pay", "does": {"delay": 0.2}}], "settings": {"share": True}},
            own={"tools": own, "settings": {"env": {"WINDOW": "${WINDOW}"}}},
        )
        with mock.patch.dict(os.environ, home), open(folder / "errors", "w") as errors:
            traffic = Traffic(config, errors, options)
            try:
                journal = asyncio.run(_drive(config, traffic, options, doomed))
                last = daemon()
                at_rest = {"megabytes": last.memory_info().rss >> 20, "descriptors": last.num_fds()}
                lingering = [each.pid for each in last.children(recursive=True) if "mock_server" in str(each.cmdline())]
            finally:
                census.stop()
        servers = [pid for name in ("bank", "own") for pid in mock_server.launches(folder / f"{name}.log")]
        sent = mock_server.received(folder / "bank.log", "tools/call")
        received = Counter(each["params"]["arguments"]["key"] for each in sent if each["params"]["name"] == "pay")
        with contextlib.closing(sqlite3.connect(folder / "home/toolcrib.db")) as database:
            rows = database.execute("SELECT payload, state, decided_by FROM calls WHERE safety != 'read'").fetchall()
        logs = [folder / "errors", *folder.glob("home/daemon/*.log*")]
        tracebacks = [
            text[text.index("Traceback") :][:2000] for each in logs if "Traceback" in (text := each.read_text())
        ]
        overgrown = [each.name for each in logs[1:] if each.stat().st_size > 2 * log.MAX_BYTES]
    calls = {json.loads(payload)["arguments"]["key"]: (state, by) for payload, state, by in rows}
    state = {key: each[0] for key, each in calls.items()}
    faults = {
        "sent twice": [key for key, count in received.items() if count > 1],
        "sent with no record": [key for key in received if state.get(key) not in ("done", "unknown")],
        "sent unapproved": [key for key in received if key in calls and not calls[key][1]],
        "done but never sent": [key for key in state if state[key] == "done" and key not in received],
        "completed but not done": [key for key in traffic.completed if state.get(key) != "done"],
        "approval lost": [key for key in traffic.approved if state.get(key) not in ("done", "unknown")],
        "ran in another window": traffic.crossed,
        "never answered": traffic.stuck,
        "outlived its sessions": lingering,
        "left behind": [getattr(each, "pid", each) for each in (*doomed, *servers) if not is_gone(each)],
        "journal broken": [] if journal.get("ok") else [journal],
        "tracebacks": tracebacks,
        "log too long": overgrown,
        "nothing got through": [] if traffic.completed and traffic.read_seconds and doomed else ["no payment or kill"],
    }
    reads = statistics.quantiles(traffic.read_seconds, n=100) if len(traffic.read_seconds) > 1 else [0] * 99
    return {
        "replies": dict(sorted(traffic.replies.items())),
        "readMilliseconds": {"median": round(1000 * reads[49]), "p99": round(1000 * reads[98])},
        "approvalsAcknowledged": len(traffic.approved),
        "writesReceived": received.total(),
        "writeStates": dict(Counter(state.values())),
        "daemonAtRest": at_rest,
        "faults": {name: found for name, found in faults.items() if found},
    }
