"""A workflow given as data: each step is looked up and checked before it is called."""

import asyncio

from office import CONNECTORS

import toolcrib

STEPS = [
    ("set_note", {"name": "plan", "text": "Call the supplier."}),
    ("get_note", {"name": "plan"}),
    ("list_reports", {"limit": "many"}),
    ("send_report", {"name": "January", "to": "team@example.com"}),
    ("print_report", {}),
]


async def main() -> None:
    async with toolcrib.open(None, connectors=CONNECTORS) as gateway:
        for name, parameters in STEPS:
            try:
                schema = await gateway.get_tool_schema(name)
                needs = schema["function"].get("identityRequirements", [])
                if unmet := [need["identityType"] for need in needs if need["required"] and not need.get("met")]:
                    print(f"{name}: skipped, needs {', '.join(unmet)}")
                    continue
                print(f"{name}:", await gateway.invoke_tool(name, parameters, timeout_ms=5_000))
            except toolcrib.ToolcribError as error:
                print(f"{name}: {error.code}")


asyncio.run(main())
