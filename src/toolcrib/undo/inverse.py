"""Undo by calling the opposite tool: delete what was created, or move back what was moved."""

from typing import Any

from toolcrib.introspection.words import is_identifier
from toolcrib.listing import Json
from toolcrib.undo.answers import Call, NotUndoable, change, conflict, layers, parsed, same, steady, value_of
from toolcrib.undo.templates import MISSING, at, fill, references, uses


async def capture(call: Call) -> Json:
    plan = call.plan
    if "reader" in plan and not uses(plan["read"], "result") and await call.find() is not None:
        raise NotUndoable(f"{plan['reader']} finds it there already, so {plan['inverse']} would remove what existed")
    if "vacates" not in plan:
        return {}
    if (moved := await call.find("vacates")) is None:
        raise NotUndoable(f"{plan['reader']} does not find what is to be moved")
    return {"moved": steady(moved)}


preview = capture


async def confirm(call: Call, saved: Json, result: Json) -> Json:
    found = {path: _reported(call.plan, result, path) for path in _result_paths(call.plan)}
    saved = saved | {"result": {path: value for path, value in found.items() if value is not MISSING}}
    try:
        left = await _find(call, saved)
    except Exception:  # The identity of what was made is worth keeping even if it cannot be read now.
        return saved
    return saved if left is None else saved | {"left": left}


async def undo_steps(call: Call, saved: Json, force: bool) -> list[tuple[str, Json]]:
    plan = call.plan
    step = (plan["inverse"], fill(plan["arguments"], {"arguments": call.arguments, "result": _result(plan, saved)}))
    if "reader" not in plan:
        return [step]
    now = await _find(call, saved)
    at_source = steady(await call.find("vacates")) if "vacates" in plan else None
    is_back = at_source is not None and same(at_source, saved.get("moved", at_source))
    if now is None and (is_back or "vacates" not in plan):
        return []
    if force:
        return [step]
    if now is None:
        raise conflict(["what the call moved is no longer where it was put"], "Move it back there, and undo again.")
    if at_source is not None:
        raise conflict(["something else is now where it came from"], "Move that away, and undo again.")
    if not same(now, saved.get("left", now)):
        raise conflict([f"{plan['reader']} shows that it has changed since the call"])
    return [step]


async def verify(call: Call, saved: Json) -> list[str]:
    faults = []
    if await _find(call, saved) is not None:
        faults.append(f"{call.plan['reader']} still finds what the call made")
    if "vacates" in call.plan and await call.find("vacates") is None:
        faults.append(f"{call.plan['reader']} does not find it where it came from")
    return faults


def changes(plan: Json, arguments: Json, saved: Json) -> list[Json]:
    if "vacates" not in plan:
        return [change(name, None, value) for name, value in arguments.items()]
    source, target = (fill(plan[key], {"arguments": arguments}) for key in ("vacates", "read"))
    return [change(name, source.get(name), value) for name, value in target.items() if source.get(name) != value]


async def _find(call: Call, saved: Json) -> Any:
    return steady(await call.find(result=_result(call.plan, saved))) if "reader" in call.plan else None


def _result_paths(plan: Json) -> list[str]:
    return [path for source, path in references([plan["arguments"], plan.get("read")]) if source == "result"]


def _result(plan: Json, saved: Json) -> Any:
    kept: Json = saved.get("result", {})
    if lacking := [path for path in _result_paths(plan) if path not in kept]:
        raise NotUndoable(f"{plan['inverse']} needs `{lacking[0]}` from the call's result, and none was recorded")
    return kept.get("", kept)  # The empty path is `$result` itself.


def _reported(plan: Json, result: Json, path: str) -> Any:
    """A value from the call's result, where a new thing's `ticket_id` is often just its `id`."""
    if not path:
        return result["structuredContent"] if "structuredContent" in result else parsed(value_of(result))
    found = layers(value_of(result), plan["entity"])
    places = [(layer, path) for layer in reversed(found)]
    if "." not in path and is_identifier(path) and path.lower().endswith("id"):
        places.append((found[-1], "id"))
    values = (at(layer, place) for layer, place in places)
    return next((value for value in values if value is not MISSING and value is not None), MISSING)
