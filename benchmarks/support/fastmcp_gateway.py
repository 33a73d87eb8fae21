"""FastMCP as a gateway, in its fastest wiring that also survives a dead server: `python FILE CONFIG code|direct`.

One mounted proxy for each server keeps its process, where `fastmcp run servers.json` restarts all on every request.
"""

import json
import sys
from pathlib import Path

from fastmcp import FastMCP
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


def main(config, surface):
    gateway = FastMCP("gateway")
    for name, entry in json.loads(Path(config).read_text())["mcpServers"].items():
        transport = StdioTransport(entry["command"], entry["args"], env=entry.get("env"))
        gateway.mount(create_proxy(transport, mode="legacy"), namespace=name)
    if surface == "code":
        from fastmcp.experimental.transforms.code_mode import CodeMode

        gateway.add_transform(CodeMode())
    gateway.run(show_banner=False, log_level="WARNING")


if __name__ == "__main__":
    main(*sys.argv[1:])
