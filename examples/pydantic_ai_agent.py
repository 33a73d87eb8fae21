"""A Pydantic AI agent with `execute` as its only tool. Needs `pip install pydantic-ai-slim`.

The framework's scripted test model stands in for a real one, so that this runs with no key.
"""

import asyncio

from office import CONNECTORS
from pydantic_ai import Agent, Tool
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import toolcrib

CODE = """
hits = await codemode.search("list sales reports")
rows = await codemode.call(hits["results"][0]["path"], {})
max(rows, key=lambda row: row["total"])["name"]
"""


def scripted(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    last = messages[-1].parts[-1]
    if isinstance(last, ToolReturnPart):
        return ModelResponse([TextPart(f"The best month was {last.model_response_object()['result']}.")])
    return ModelResponse([ToolCallPart(info.function_tools[0].name, {"code": CODE})])


async def main() -> None:
    async with toolcrib.open(None, connectors=CONNECTORS) as gateway:
        execute = gateway.execute_tool()
        tool = Tool.from_schema(execute, execute.name, execute.description, execute.input_schema)
        agent = Agent(FunctionModel(scripted), tools=[tool])
        print((await agent.run("Which month sold most?")).output)


asyncio.run(main())
