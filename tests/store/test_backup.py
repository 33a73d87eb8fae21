import asyncio
import contextlib
import os
import sqlite3

import pytest

import toolcrib
from tests.support import cli, cli_json
from tests.support.desk import Desk
from toolcrib.errors import ConflictError, InputError
from toolcrib.home import Home
from toolcrib.store import Store, backup, chain, tokens

pytestmark = pytest.mark.anyio

EMAIL = 'await desk.send_email(to="a@example.com")'


@pytest.fixture
def address(home):
    return str(home / "toolcrib.db")


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "a backup?#%20.db"


@pytest.mark.slow
async def test_a_backup_made_during_writes_restores_with_a_sound_chain(store, saved, home):
    await store.write(chain.note, "before")
    copying = asyncio.ensure_future(asyncio.to_thread(cli_json, "store", "backup", saved))
    while not copying.done():
        await store.write(chain.note, "during")
        await asyncio.sleep(0.005)
    await store.close()
    assert os.name == "nt" or saved.stat().st_mode & 0o777 == 0o600
    assert list(saved.parent.iterdir()) == [saved]
    store.file.write_bytes(b"ruined" * 1000)
    assert "revoked since the backup is live again" in cli("store", "restore", saved).stderr
    assert cli_json("log", "--verify", "--checkpoint", copying.result()["checkpoint"])["ok"]
    kept = min(home.glob("toolcrib.db.before-restore-*"))
    assert kept.read_bytes().startswith(b"ruined")


async def test_a_restore_cannot_bring_back_an_approval_or_a_grant_that_was_spent(saved, home):
    desk, file = Desk(), home / "toolcrib.db"
    async with toolcrib.open(connectors=[desk]) as gateway:
        paused = await gateway.execute(EMAIL)
        await gateway.approve(paused.run_id, scope="always")
        backup.back_up(file, saved)
        await gateway.resume(paused.run_id)
    restored = backup.restore(saved, file, "test")
    assert (restored.runs, len(restored.grants)) == ([paused.run_id], 1)
    async with toolcrib.open(connectors=[desk]) as gateway:
        assert (await gateway.resume(paused.run_id)).error["code"] == "restored"
        assert (await gateway.execute(EMAIL)).status == "paused"
    assert len(desk.called("send_email")) == 1


async def test_a_write_that_was_under_way_at_the_backup_is_restored_as_unknown(saved, home):
    desk, file = Desk(), home / "toolcrib.db"
    desk.add("send_email", lambda _: backup.back_up(file, saved).entries, safety="gated")
    async with toolcrib.open(connectors=[desk]) as gateway:
        paused = await gateway.execute(EMAIL)
        await gateway.approve(paused.run_id)
        await gateway.resume(paused.run_id)
    backup.restore(saved, file, "test")
    async with toolcrib.open(connectors=[desk]) as gateway:
        outcome = await gateway.resume(paused.run_id)
    assert (outcome.error["code"], outcome.writes[0]["state"]) == ("restored", "unknown")


async def test_a_restore_revives_no_revoked_token_and_no_session(store, saved, address, home):
    kinds = {"kept": "agent", "revoked": "agent", "session": "session"}
    secrets = [(await store.write(tokens.mint, kind=kind, name=name, roles=[]))[1] for name, kind in kinds.items()]
    backup.back_up(store.file, saved)
    await store.write(tokens.revoke, "revoked")
    await store.close()
    backup.restore(saved, store.file, "test")
    restored = await Store.open(address, Home.at(home))
    assert [bool(await restored.read(tokens.find, secret)) for secret in secrets] == [True, False, False]
    await restored.close()


async def test_a_store_that_is_in_use_is_not_replaced(store, saved):
    backup.back_up(store.file, saved)
    await store.write(chain.note, "later")
    with pytest.raises(ConflictError, match="Stop every"):
        backup.restore(saved, store.file, "test")
    assert (await store.read(chain.verify)).entries == 1


def _run(statement):
    def spoil(path):
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "no store at"),
        (lambda path: path.write_bytes(b""), "not a toolcrib store"),
        (lambda path: path.write_text("some notes\n" * 100), "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "malformed"),
        (_run("DROP TABLE alembic_version"), "not a toolcrib store"),
        (_run("UPDATE events SET body = '{}'"), "broken at entry 1"),
    ],
)
async def test_a_bad_backup_is_refused_and_changes_nothing(store, saved, spoil, cause):
    await store.write(chain.note, "test")
    await store.close()
    backup.back_up(store.file, saved)
    spoil(saved)
    before = {path: path.read_bytes() for path in store.file.parent.iterdir()}
    with pytest.raises(InputError, match=cause):
        backup.restore(saved, store.file, "test")
    assert {path: path.read_bytes() for path in store.file.parent.iterdir()} == before


async def test_a_backup_overwrites_nothing_unasked_and_never_the_store(store, saved):
    saved.write_text("precious")
    assert "--force" in cli("store", "backup", saved, status=2).stderr
    assert saved.read_text() == "precious"
    with pytest.raises(InputError, match="the store itself"):
        backup.back_up(store.file, store.file)
