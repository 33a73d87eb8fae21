import pytest

from tests.support.postgres import running_postgres
from toolcrib.home import Home
from toolcrib.store import Store


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    """Of an empty database of each kind. PostgreSQL's has the defaults that would do us most harm."""
    if request.param == "sqlite":
        return str(tmp_path / "store.db")
    careless = ("synchronous_commit = off", "default_transaction_isolation = 'repeatable read'")
    return request.getfixturevalue("postgres").new_database(*careless)


@pytest.fixture
async def store(address, home):
    opened = await Store.open(address, Home.at(home))
    yield opened
    await opened.close()
