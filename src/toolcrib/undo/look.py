"""Plans that cannot undo, and only show a person what a removal would take away."""

from typing import NoReturn

from toolcrib.listing import Json
from toolcrib.undo.answers import Call, NotUndoable, change, layers, parsed, steady
from toolcrib.undo.items import among, attached_to, collection_name
from toolcrib.undo.templates import rows


async def capture(call: Call) -> Json:
    plan, answer = call.plan, await call.ask()
    if "removes" not in plan:
        return {"before": steady(layers(answer, plan["entity"])[-1])}
    answer = parsed(answer)
    going = among(rows(answer, plan["found"]), rows(call.arguments, plan["removes"]))
    return {"before": {collection_name(plan): attached_to(plan, answer, going) or going}}


preview = capture


async def confirm(call: Call, saved: Json, result: Json) -> Json:
    return saved


async def undo_steps(call: Call, saved: Json, force: bool) -> NoReturn:
    raise NotUndoable(f"no tool is known to put back what {call.plan['tool']} removed")


async def verify(call: Call, saved: Json) -> list[str]:
    return [] if await capture(call) == saved else [f"what {call.plan['tool']} removed is not back"]


def changes(plan: Json, arguments: Json, saved: Json) -> list[Json]:
    before = saved["before"]
    fields = before if isinstance(before, dict) else {"value": before}
    return [change(name, value, None) for name, value in fields.items()]
