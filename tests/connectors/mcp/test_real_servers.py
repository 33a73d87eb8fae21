"""Against the official SDKs, which check what our mock server does not."""

import asyncio
import sys
from typing import Annotated

import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

from tests.support import free_port, reference_server
from tests.support.upstream import eventually, text_of
from toolcrib.connectors.base import CallContext, Root

pytestmark = pytest.mark.anyio

PYTHON_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("desk")
server.tool(name="greet")(lambda: "hello")
server.run()
"""


async def test_the_typescript_reference_server_works_over_stdio(connect):
    command, *args = reference_server("everything")
    desk = connect(command=command, args=args)
    listing = await desk.list_tools()
    completion = {
        "ref": {"type": "ref/prompt", "name": "completable-prompt"},
        "argument": {"name": "department", "value": "E"},
    }

    assert all((listing.resources, listing.resource_templates, listing.prompts, listing.instructions))
    assert listing.problems == ()
    assert await text_of(desk, "echo", {"message": "hi"}) == "Echo: hi"
    assert (await desk.request("completion/complete", completion, CallContext()))["completion"]["values"]


async def test_the_filesystem_server_has_its_roots_by_the_next_call(connect, tmp_path):
    command, *args = reference_server("filesystem")
    files = connect(command=command, args=args)
    for name in ("first", "second"):
        (folder := tmp_path / name).mkdir()
        files.offer_roots([Root(folder.as_uri())])
        if not files.connected:
            await files.list_tools()
        assert (await text_of(files, "list_allowed_directories")).endswith(name)


async def test_the_python_sdk_works_over_stdio(connect):
    desk = connect(command=sys.executable, args=["-c", PYTHON_SERVER])

    assert (await desk.list_tools()).server["protocolVersion"] == "2026-07-28"
    assert await text_of(desk, "greet") == "hello"


@pytest.fixture
async def python_sdk():
    """Its address, and what has become of the tool `wait`."""
    server, waits = MCPServer("desk", log_level="CRITICAL"), []

    @server.tool()
    async def locate(zone: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Zone"})], ctx: Context) -> str:
        await ctx.report_progress(1, 2)
        return zone

    @server.tool()
    async def wait() -> None:
        waits.append("began")
        try:
            await asyncio.sleep(60)
        finally:
            waits.append("ended")

    port = free_port()
    web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), port=port, log_config=None))
    serving = asyncio.create_task(web.serve())
    await eventually(lambda: web.started)
    yield f"http://127.0.0.1:{port}/mcp", waits
    web.should_exit = True
    await serving


@pytest.mark.parametrize(("protocol", "agreed"), [(None, "2026-07-28"), ("2025-06-18", "2025-06-18")])
async def test_the_python_sdk_works_over_http_in_both_eras(python_sdk, connect, protocol, agreed):
    url, waits = python_sdk
    desk, steps = connect(url=url, protocol=protocol), []

    assert (await desk.list_tools()).server["protocolVersion"] == agreed
    assert await text_of(desk, "locate", {"zone": " Zürich"}, progress=lambda *step: steps.append(step)) == " Zürich"
    assert steps == [(1, 2, None)]
    waiting = asyncio.create_task(text_of(desk, "wait"))
    await eventually(lambda: waits)
    waiting.cancel()
    await eventually(lambda: waits == ["began", "ended"])
