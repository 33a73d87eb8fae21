import pytest

from tests.support import mock_server
from tests.support.upstream import text_of, value_of
from toolcrib.connectors.base import Root

pytestmark = pytest.mark.anyio

ASKS = {"tools": [{"name": "where", "does": {"roots": True}}]}


async def test_a_server_gets_the_roots_and_hears_when_they_change(any_route, log):
    connector = await any_route(ASKS)
    connector.offer_roots([Root("file:///notes", "notes")])
    assert (connector.connected, connector.events) == (False, ["changed"])  # It had been told that there are none.
    await connector.list_tools()
    assert await value_of(connector, "where") == {"roots": [{"uri": "file:///notes", "name": "notes"}]}
    for _ in range(2):
        connector.offer_roots([Root("file:///other")])
    assert await value_of(connector, "where") == {"roots": [{"uri": "file:///other"}]}
    await connector.close()
    notices = mock_server.received(log, "notifications/roots/list_changed")
    if "modern" in any_route.route:
        meta = mock_server.received(log, "tools/call")[-1]["params"]["_meta"]
        assert (notices, meta[mock_server.META + "clientCapabilities"]["roots"]) == ([], {})
    else:
        declared = [each["params"]["capabilities"].get("roots") for each in mock_server.received(log, "initialize")]
        assert (len(notices), declared) == (1, [None, {"listChanged": True}])


async def test_a_clients_own_meta_is_passed_on_and_that_of_its_connection_is_not(any_route, log):
    connector = await any_route({"tools": ["echo"]})
    theirs = {"com.example/tenant": "north", "progressToken": "p", mock_server.META + "clientInfo": {"name": "x"}}
    await text_of(connector, "echo", meta=theirs)
    meta = mock_server.received(log, "tools/call")[0]["params"]["_meta"]
    assert [key for key in theirs if meta.get(key) == theirs[key]] == ["com.example/tenant"]
