"""The data behind an admin page or a generated manual: every tool, a page at a time."""

import asyncio

from office import CONNECTORS

import toolcrib


async def main() -> None:
    async with toolcrib.open(None, connectors=CONNECTORS) as gateway:
        for category in (await gateway.list_tool_categories())["categories"]:
            print(category)
            cursor = None
            while True:
                page = await gateway.discover_tools(category=category, limit=20, cursor=cursor)
                for service in page["services"]:
                    for function in service["functions"]:
                        parameters = ", ".join(function["inputSchema"].get("properties", {}))
                        print(f"  {service['serviceName']}.{function['name']}({parameters}): {function['description']}")
                if not (cursor := page.get("nextCursor")):
                    break


asyncio.run(main())
