import subprocess
import sys

import pytest

from tests.support.gateway_client import wire, write_config

pytestmark = pytest.mark.anyio


async def test_a_first_start_loads_neither_alembic_nor_the_unused_parts_of_the_sdk(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with open(tmp_path / "errors", "wb") as errors:
        async with wire("--config", write_config(tmp_path, desk={"tools": ["get_ticket"]}), errors=errors) as client:
            await client.initialize()
            assert (await client.execute("await desk.get_ticket(id=1)"))["result"] == {"id": 1}
    loaded = {line.rpartition("|")[2].strip() for line in (tmp_path / "errors").read_text("utf-8").splitlines()}
    assert "mcp.server.runner" in loaded
    assert not loaded & {"alembic", "cryptography", "mcp.client", "mcp.server.mcpserver"}


@pytest.mark.parametrize("first", ["from mcp import Client", "import mcp.server.mcpserver"])
@pytest.mark.slow
def test_a_deferred_package_is_whole_whichever_part_is_asked_for_first(first):
    program = f"""
from toolcrib.cli.startup import defer_package
defer_package("mcp")
defer_package("mcp.server")
import toolcrib.serve.mcp
{first}
import mcp
print(mcp.server.MCPServer.__name__, mcp.types.Tool.__name__, mcp.Client.__name__)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["MCPServer", "Tool", "Client"], done.stderr
