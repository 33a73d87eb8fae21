"""Client CPU time per stdio call, ours against the official SDK's. Run: python -m benchmarks.upstream_calls"""

import asyncio
import tempfile
import time

from mcp import Client, StdioServerParameters

from tests.support import reference_server
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import CallContext
from toolcrib.connectors.mcp import McpConnector
from toolcrib.home import Home

CALLS = 1_000
ARGUMENTS = {"message": "hi"}


async def cpu_ms_per_call(call):
    await call()
    began = time.process_time()
    for _ in range(CALLS):
        await call()
    return (time.process_time() - began) * 1000 / CALLS


async def main(home):
    command, *args = reference_server("everything")
    connector = McpConnector(ConnectorConfig("everything", command=command, args=tuple(args)), home)
    await connector.list_tools()
    ours = await cpu_ms_per_call(lambda: connector.call("echo", ARGUMENTS, CallContext()))
    await connector.close()
    async with Client(StdioServerParameters(command=command, args=args)) as client:
        theirs = await cpu_ms_per_call(lambda: client.call_tool("echo", ARGUMENTS))
    print(f"toolcrib {ours:.3f} ms, official SDK {theirs:.3f} ms, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Home.at(folder)))
