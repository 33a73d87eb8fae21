"""The demo's steps. Every value shown comes back from the gateway."""

import json
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

from toolcrib.demo.stage import Stage
from toolcrib.display import plans
from toolcrib.listing import Json


class Line(NamedTuple):
    voice: Literal["heading", "model", "gateway", "waiting", "person"]
    text: str


async def story(stage: Stage) -> AsyncIterator[Line]:
    for step in (_find, _read, _write_and_undo, _delete):
        async for line in step(stage):
            yield line


async def leave_one_waiting(stage: Stage) -> Json:
    """Something to decide and something to undo, for the console."""
    code = 'await desk.update_ticket(id=1, status="open")\nawait desk.delete_ticket(id=1)'
    return await stage.execute("paused", code=code)


async def _find(stage: Stage) -> AsyncIterator[Line]:
    names = ", ".join(tool.name for tool in (await stage.client.list_tools()).tools)
    yield Line("heading", f"The client sees one tool, `{names}`. Scripts search and describe the rest")
    yield Line("model", code := 'await codemode.search("tickets")')
    hits = (await stage.execute(code=code))["result"]["results"]
    yield Line("gateway", "\n".join(f"{hit['path']:<20} {hit['safety']:<9} {hit['description']}" for hit in hits))
    yield Line("model", code := 'await codemode.describe("desk.get_ticket")')
    types = (await stage.execute(code=code))["result"]["types"]
    yield Line("gateway", "\n".join(filter(str.strip, types.splitlines())))


async def _read(stage: Stage) -> AsyncIterator[Line]:
    yield Line("heading", "A read runs at once")
    yield Line("model", code := "await desk.get_ticket(id=1)")
    yield await _result(stage, code)


async def _write_and_undo(stage: Stage) -> AsyncIterator[Line]:
    yield Line("heading", "An undoable write runs with its earlier state saved, so undo puts it back")
    yield Line("model", code := 'await desk.update_ticket(id=1, status="closed")')
    outcome = await stage.execute(code=code)
    yield Line("gateway", json.dumps(outcome["result"]))
    yield Line("model", code := f'await codemode.undo("{outcome["writes"][0]["id"]}")\nawait desk.get_ticket(id=1)')
    yield await _result(stage, code)


async def _delete(stage: Stage) -> AsyncIterator[Line]:
    yield Line("heading", "Anything else waits for a person, who sees the script's writes as one plan")
    code = 'for id in (2, 3):\n    await desk.delete_ticket(id=id)\nawait desk.update_ticket(id=1, status="closed")'
    yield Line("model", code)
    paused = await stage.execute("paused", code=code)
    yield Line("person", "$ toolcrib approvals")
    (plan,) = json.loads(await stage.command("approvals", "--json"))["plans"]
    yield Line("waiting", "\n".join(line.text for line in plans.lines(plan)))
    yield Line("person", f"$ toolcrib approve {plan['id']}")
    await stage.command("approve", plan["id"])
    yield Line("model", json.dumps({"resume": paused["runId"]}))
    outcome = await stage.execute(resume=paused["runId"])
    yield Line("gateway", f"{outcome['status']}: {json.dumps(outcome['result'])}")


async def _result(stage: Stage, code: str) -> Line:
    return Line("gateway", json.dumps((await stage.execute(code=code))["result"]))
