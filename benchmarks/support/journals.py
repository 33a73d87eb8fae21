"""Long journals, written by the store's own code, hash chain included."""

import asyncio
import time

from toolcrib.home import Home
from toolcrib.store import Store, journal
from toolcrib.store.records import Batch, CallRecord, RunRecord, new_id

CALLS_PER_RUN = 4
_RUNS_PER_COMMIT = 5_000


def fill_journal(home, rows):
    """Add finished scripts that only read, until their runs and calls come to `rows`."""
    asyncio.run(_fill(Home.at(home), rows // (1 + CALLS_PER_RUN)))


async def _fill(home, runs):
    store = await Store.open(None, home)
    try:
        for done in range(0, runs, _RUNS_PER_COMMIT):
            await store.write(journal.save, [_finished_run() for _ in range(min(_RUNS_PER_COMMIT, runs - done))])
    finally:
        await store.close()


def _finished_run():
    now = time.time()
    run = RunRecord(
        id=new_id("run"),
        kind="script",
        status="completed",
        caller="earlier",
        config=None,
        profile=None,
        directory="/",
        ended=now,
        payload='{"code":"...","language":"python","logs":[],"result":"hello"}',
    )
    calls = [
        CallRecord(
            id=new_id("call"),
            run_id=run.id,
            number=number,
            key=str(number),
            path="mock.echo",
            connector="mock",
            fingerprint="0" * 32,
            safety="read",
            state="done",
            started=now,
            ended=now,
            payload='{"method":"echo","arguments":{"message":"hello"},"result":"hello"}',
        )
        for number in range(CALLS_PER_RUN)
    ]
    return Batch("", vars(run), [vars(call) for call in calls], [], first=True)
