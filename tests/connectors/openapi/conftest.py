import json

import pytest

from tests.support.openapi import Recorder
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import CallContext
from toolcrib.connectors.openapi import OpenApiConnector


class Opened:
    def __init__(self, connector, listing):
        self.connector = connector
        self.tools = {spec.name: spec for spec in listing.tools}
        self.problems = {problem.name: problem.reason for problem in listing.problems}

    async def call(self, arguments=None, name="op"):
        is_read = self.tools[name].http_method == "GET"
        return await self.connector.call(name, arguments or {}, CallContext(is_read=is_read))


@pytest.fixture
def server():
    with Recorder() as recorder:
        yield recorder


@pytest.fixture
async def connect(tmp_path, server):
    """Open a document, given as a value or as a file's bytes, with `server` as its base URL."""
    connectors = []

    async def open_document(document=None, **settings):
        (tmp_path / "api").write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
        config = ConnectorConfig("api", tmp_path, **{"openapi": "api", "base_url": server.url, **settings})
        connectors.append(connector := OpenApiConnector(config))
        return Opened(connector, await connector.list_tools())

    yield open_document
    for connector in connectors:
        await connector.close()
