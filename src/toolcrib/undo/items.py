"""Undo of a call that adds items to a collection: remove those, and only those, that were not there before."""

import json
from typing import Any

from toolcrib.listing import Json
from toolcrib.undo.answers import Call, NotUndoable, change, conflict, loss_flag, parsed, shown, value_of
from toolcrib.undo.templates import at, elements, fill, rows, uses


async def preview(call: Call) -> Json:
    return {"new": _new(call, await _collection(call))}


async def capture(call: Call) -> Json:
    plan, answer = call.plan, await _collection(call)
    new = _new(call, answer)
    if flag := loss_flag(answer):
        raise NotUndoable(f"{plan['reader']} marked its answer `{flag}`")
    if attached := attached_to(plan, answer, new):
        raise NotUndoable(f"{plan['inverse']} would also remove {shown(attached[0])}, which exists already")
    return {"new": new}


async def confirm(call: Call, saved: Json, result: Json) -> Json:
    if "reported" not in call.plan:
        return saved
    # Someone else may have added an item between our read and the call.
    return {"new": among(saved["new"], rows(parsed(value_of(result)), call.plan["reported"]))}


async def undo_steps(call: Call, saved: Json, force: bool) -> list[tuple[str, Json]]:
    plan, answer = call.plan, await _collection(call)
    present = among(saved["new"], rows(answer, plan["found"]))
    if not present:
        return []
    own = {_key(record) for path in plan["adds"].values() for record in elements(call.arguments, path.split("[]")[0])}
    others = [record for record in attached_to(plan, answer, present) if _key(record) not in own]
    if others and not force:
        raise conflict([f"{shown(record)} was added or changed since, and would be lost" for record in others[:5]])
    sources = {"arguments": call.arguments, "items": present}
    if any(uses(value, "item") and not isinstance(value, list) for value in plan["arguments"].values()):
        return [(plan["inverse"], fill(plan["arguments"], sources | {"item": item})) for item in present]
    return [(plan["inverse"], fill(plan["arguments"], sources))]


async def verify(call: Call, saved: Json) -> list[str]:
    present = among(saved["new"], rows(await _collection(call), call.plan["found"]))
    return [f"{shown(item)} is still there" for item in present]


def changes(plan: Json, arguments: Json, saved: Json) -> list[Json]:
    return [change(collection_name(plan), None, item) for item in saved["new"]]


def among(items: list[Json], others: list[Json]) -> list[Json]:
    keys = set(map(_key, others))
    return [item for item in items if _key(item) in keys]


def attached_to(plan: Json, answer: Any, items: list[Json]) -> list[Any]:
    """The records that go when these items are removed."""
    names = {_key(value) for item in items for value in item.values()}
    records = {}
    for path in plan.get("cascade", ()):
        collection, _, field = path.partition("[].")
        for record in elements(answer, collection):
            if isinstance(value := at(record, field), str | int) and _key(value) in names:
                records[_key(record)] = record
    return list(records.values())


def collection_name(plan: Json) -> str:
    path: str = max(plan["found"].values(), key=lambda path: path.count("[]"))
    return path.rpartition("[]")[0].rpartition(".")[2] or "items"


async def _collection(call: Call) -> Any:
    answer = parsed(await call.ask(items=rows(call.arguments, call.plan["adds"])))
    for path in call.plan["found"].values():
        if not isinstance(at(answer, collection := path.partition("[]")[0]), list):
            raise NotUndoable(f"{call.plan['reader']} did not return the list `{collection}`")
    return answer


def _new(call: Call, answer: Any) -> list[Json]:
    existing = set(map(_key, rows(answer, call.plan["found"])))
    wanted = {_key(item): item for item in rows(call.arguments, call.plan["adds"])}
    return [item for key, item in wanted.items() if key not in existing]


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
