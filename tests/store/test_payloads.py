import json
import random

import pytest
from sqlalchemy import func, select, text

from toolcrib.store import chain, journal, queries, tables
from toolcrib.store.records import RunRecord, new_id

pytestmark = pytest.mark.anyio


async def add_run(store, content, ended):
    run = RunRecord(id=new_id("run"), kind="call", caller="a", config=None, profile=None, directory="/", ended=ended)
    run.status, run.payload = "completed", json.dumps({"before": content, "after": content})
    await store.write(chain.record, tables.runs, [vars(run)])
    return run


def stored_bytes(connection):
    return connection.scalar(select(func.coalesce(func.sum(func.length(tables.chunks.c.data)), 0)))


async def test_edits_of_one_large_text_share_it_until_the_last_is_pruned(store):
    chance = random.Random(1)
    lines = [chance.randbytes(24).hex() for _ in range(10_000)]
    runs = [await add_run(store, "\n".join(lines), ended=1)]
    first = await store.read(stored_bytes)
    for ended in range(2, 7):
        lines.insert(chance.randrange(len(lines)), "é a new line")
        runs.append(await add_run(store, "\n".join(lines), ended))
    assert first < 350_000
    assert await store.read(stored_bytes) - first < 5 * 30_000

    await store.write(journal.prune, 6, "a")
    assert [(await store.read(queries.run, run.id)).payload for run in runs[-2:]] == [None, runs[-1].payload]
    assert (await store.read(chain.verify)).broken_at is None
    await store.write(journal.prune, 7, "a")
    await store.shrink()
    assert await store.read(stored_bytes) == 0
    assert not store.file or sum(file.stat().st_size for file in store.file.parent.glob("toolcrib.db*")) < 250_000


async def test_a_changed_chunk_breaks_the_chain(store):
    await add_run(store, "x" * 20_000, ended=1)
    await store.write(lambda connection: connection.execute(text("UPDATE chunks SET data = 'other'")))
    assert "damaged payload" in (await store.read(chain.verify)).reason
