from contextlib import ExitStack

import pytest

from tests.support import mock_server
from tests.support.mock_remote import MockRemote
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.mcp import McpConnector
from toolcrib.home import Home


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
async def connect(home):
    """Makes connectors named `desk`, which record their `events` and are closed after the test."""
    made = []

    def make(*, elicitation=True, **settings):
        connector = McpConnector(ConnectorConfig("desk", **settings), Home.at(home), elicitation=elicitation)
        connector.events = []
        connector.on_event = connector.events.append
        made.append(connector)
        return connector

    yield make
    for connector in made:
        await connector.close()


@pytest.fixture
def stdio(connect, log):
    return lambda spec, **settings: connect(**mock_server.entry({"log": log, **spec}), **settings)


@pytest.fixture
def serve(log):
    with ExitStack() as stack:
        yield lambda spec, **options: stack.enter_context(MockRemote({"log": log, **spec}, **options))


@pytest.fixture(params=["stdio legacy", "stdio modern", "http legacy", "http modern", "sse legacy"])
def any_route(request, stdio, serve, connect):
    """Gives a listed connector to a mock server, over each transport and in each era."""
    transport, era = request.param.split()

    async def make(spec, **settings):
        spec = {"era": era, **spec}
        if transport == "stdio":
            connector = stdio(spec, **settings)
        else:
            remote = serve(spec, stream=True)
            connector = connect(url=remote.url if transport == "http" else remote.sse_url, **settings)
        connector.listing = await connector.list_tools()
        return connector

    make.route = request.param
    return make
