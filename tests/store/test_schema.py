import asyncio

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, select, text

from tests.support import cli_json, free_port
from toolcrib.errors import StoreError
from toolcrib.home import Home
from toolcrib.store import Store, chain, migrations, tables

pytestmark = pytest.mark.anyio


async def test_the_migrations_make_exactly_the_tables_that_the_code_expects(store):
    def differences(connection):
        keys = {
            name: inspect(connection).get_pk_constraint(name)["constrained_columns"] for name in tables.metadata.tables
        }
        assert keys == {name: table.primary_key.columns.keys() for name, table in tables.metadata.tables.items()}
        return compare_metadata(MigrationContext.configure(connection), tables.metadata)

    def migrate_from_nothing(connection):
        tables.metadata.drop_all(connection)
        connection.execute(text("DELETE FROM alembic_version"))
        migrations.migrate(connection)

    created = await store.read(_setting_names)
    await store.write(migrate_from_nothing)
    assert await store.read(differences) == []
    assert await store.read(migrations.stored_version) == tables.VERSION
    assert await store.read(_setting_names) == created


def _setting_names(connection):
    return set(connection.scalars(select(tables.settings.c.name)))


async def test_processes_that_start_together_migrate_once(address, home):
    stores = await asyncio.gather(*(Store.open(address, Home.at(home)) for _ in range(4)))
    await asyncio.gather(*(store.close() for store in stores))
    assert len({store.key for store in stores}) == 1


async def test_a_store_of_a_newer_format_is_refused(store, address, home):
    await store.write(lambda connection: connection.execute(text("UPDATE alembic_version SET version_num = '999'")))
    with pytest.raises(StoreError, match="Upgrade toolcrib"):
        await Store.open(address, Home.at(home))


async def test_every_commit_is_flushed_whatever_the_database_defaults_to(store):
    wanted = (
        {"PRAGMA synchronous": 2, "PRAGMA fullfsync": 1, "PRAGMA journal_mode": "wal"}
        if store.file
        else {"SHOW synchronous_commit": "on"}
    )
    assert await store.write(lambda connection: {query: connection.scalar(text(query)) for query in wanted}) == wanted


async def test_writers_in_several_processes_keep_one_chain(store, address, home):
    other = await Store.open(address, Home.at(home))
    await asyncio.gather(*(each.write(chain.note, "test") for _ in range(25) for each in (store, other)))
    await other.close()
    verified = await store.read(chain.verify)
    assert (verified.entries, verified.broken_at) == (50, None)


async def test_a_transaction_that_fails_leaves_nothing(store):
    def half_done(connection):
        chain.note(connection, "test")
        raise LookupError

    with pytest.raises(LookupError):
        await store.write(half_done)
    assert (await store.read(chain.verify)).entries == 0


def test_a_database_that_cannot_be_reached_is_named_without_its_password(tmp_path):
    config = tmp_path / "team.toml"
    config.write_text(f'store = "postgresql://ana:hunter2secret@127.0.0.1:{free_port()}/db"')
    error = cli_json("token", "list", "--config", config, status=1)["error"]
    assert error["code"] == "store_unavailable"
    assert "hunter2" not in error["message"]
