"""One plugin finds and calls another's functions, under the same gate and run."""

import asyncio

from office import CONNECTORS

import toolcrib


@toolcrib.tool(safety="read")
async def total_sales(ctx: toolcrib.ToolContext) -> int:
    """Add up the reports of every analytics plugin."""
    found = await ctx.discover_tools(category="analytics", function_name_contains="list_reports")
    total = 0
    for service in found["services"]:
        reports = await ctx.invoke_tool(f"{service['serviceName']}.list_reports")
        total += sum(report["total"] for report in reports)
    return total


async def main() -> None:
    async with toolcrib.open(None, connectors=[*CONNECTORS, toolcrib.Functions("totals", [total_sales])]) as gateway:
        print("Total sales:", await gateway.invoke_tool("total_sales"))


asyncio.run(main())
