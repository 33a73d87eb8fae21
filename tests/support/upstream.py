"""What the tests of the MCP connector share."""

import asyncio
import json

from toolcrib.connectors.base import CallContext
from toolcrib.results import only_text


def tool(name, **does):
    return {"name": name, "does": does}


async def text_of(connector, name, arguments=None, **context):
    return only_text(await connector.call(name, arguments or {}, CallContext(**context)))


async def value_of(connector, name, arguments=None, **context):
    return json.loads(await text_of(connector, name, arguments, **context))


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)
