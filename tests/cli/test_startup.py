import pytest

from tests.support.gateway_client import wire, write_config

pytestmark = pytest.mark.anyio


async def test_a_first_start_does_not_load_the_migration_library(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with open(tmp_path / "errors", "wb") as errors:
        async with wire("--config", write_config(tmp_path, desk={"tools": ["get_ticket"]}), errors=errors) as client:
            await client.initialize()
            assert (await client.execute("await desk.get_ticket(id=1)"))["result"] == {"id": 1}
    loaded = {line.rpartition("|")[2].strip() for line in (tmp_path / "errors").read_text("utf-8").splitlines()}
    assert "mcp.server.runner" in loaded
    assert "alembic" not in loaded
