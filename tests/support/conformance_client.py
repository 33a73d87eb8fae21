"""Our client as the conformance suite runs it. This script plays the gateway, the person and their browser."""

import asyncio
import json
import os
import sys
import tempfile

import httpx2

from toolcrib.config.model import ConnectorConfig, OAuthConfig
from toolcrib.connectors.base import CallContext
from toolcrib.connectors.mcp import McpConnector
from toolcrib.connectors.mcp.oauth.flow import log_in
from toolcrib.connectors.mcp.oauth.vault import LoginNeededError, Vault
from toolcrib.home import Home

LOGINS = 3
# Only ever sent as a client id; the suite's issuer does not fetch it.
METADATA_URL = "https://conformance-test.local/client-metadata.json"


async def accept_the_defaults(params):
    fields = params["requestedSchema"]["properties"]
    return {"action": "accept", "content": {name: one["default"] for name, one in fields.items() if "default" in one}}


async def call_every_tool(config, home):
    connector = McpConnector(config, home, elicitation=True)
    try:
        for tool in (await connector.list_tools()).tools:
            arguments = dict.fromkeys(tool.input_schema.get("required", []), 1)
            await connector.call(tool.name, arguments, CallContext(elicit=accept_the_defaults))
    finally:
        await connector.close()


def browse(address, callback):
    httpx2.get(address, follow_redirects=True, trust_env=False)


def main(url, home):
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = OAuthConfig(given.get("client_id"), given.get("client_secret"), METADATA_URL)
    config = ConnectorConfig("suite", url=url, oauth=oauth)
    vault = Vault(config, home)
    for _ in range(LOGINS):
        try:
            return asyncio.run(call_every_tool(config, home))
        except LoginNeededError:
            vault.save(log_in(config, vault, browse, port=0))
    return asyncio.run(call_every_tool(config, home))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Home.at(folder))
