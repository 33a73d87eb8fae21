"""Sessions of the handshake era over HTTP."""

import pytest

from tests.support.gateway_client import served, write_config

pytestmark = pytest.mark.anyio

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


async def session_of(gateway, caller):
    response, _ = await gateway.post("initialize", {"caller": caller}, **HELLO)
    return {"caller": caller, "mcp-session-id": response.headers["mcp-session-id"]}


async def test_any_replica_serves_a_session_but_only_to_its_own_caller(tmp_path):
    config = write_config(tmp_path)
    async with served(config) as first, served(config) as second:
        session = await session_of(first, "ann")
        for replica in (first, second):
            _, reply = await replica.post("tools/call", session, name="execute", arguments={"code": "6 * 7"})
            assert reply["result"]["structuredContent"]["result"] == 42
            for wrong in ({"caller": "bob"}, {"mcp-session-id": "invented"}):
                assert (await replica.post("tools/list", session | wrong))[0].status_code == 404


async def test_an_ended_session_is_not_found(tmp_path):
    async with served(write_config(tmp_path)) as gateway:
        session = await session_of(gateway, "ann")
        assert (await gateway.http.delete(gateway.url, headers=session)).is_success
        assert (await gateway.post("tools/list", session))[0].status_code == 404
