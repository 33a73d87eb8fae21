"""Undo by writing the earlier values back."""

from collections.abc import Iterator
from typing import Any

from toolcrib.introspection.fields import is_sensitive, is_volatile
from toolcrib.introspection.words import folded, quoted
from toolcrib.listing import Json
from toolcrib.undo.answers import (
    Call,
    NotUndoable,
    Unreadable,
    change,
    conflict,
    contrasted,
    layers,
    loss_flag,
    loss_in,
    same,
    shown,
)
from toolcrib.undo.state import kind_of, resent, state_in, written
from toolcrib.undo.templates import MISSING, at, fill, merged, nested, references


async def preview(call: Call) -> Json:
    return {"before": state_in(call.plan, call.arguments, await call.ask())}


async def capture(call: Call) -> Json:
    plan = call.plan
    _check_arguments(plan, call.arguments)
    try:
        answer = await call.ask()
    except Unreadable as error:
        if error.absent:
            raise NotUndoable(f"what it writes to does not exist yet ({error.message})") from error
        raise
    before = state_in(plan, call.arguments, answer)
    given = written(plan, call.arguments)
    needed = [*given, *plan["fields"].keys() & set(resent(plan))]
    needed += [name for name, takes in plan["takes"].items() if takes.get("required")]
    if lacking := [name for name in dict.fromkeys(needed) if name not in before]:
        raise NotUndoable(f"{plan['reader']} did not return {quoted(lacking)}, which the call changes")
    if not plan["verbatim"] and (flag := next(filter(None, map(loss_flag, layers(answer, plan["entity"]))), None)):
        raise NotUndoable(f"{plan['reader']} marked its answer `{flag}`")
    for name, value in before.items():
        if fault := loss_in(value, verbatim=plan["verbatim"]) or _misfit(plan, name, value, given.get(name, MISSING)):
            raise NotUndoable(f"`{name}` as {plan['reader']} returned it {fault}")
    return {"before": before}


async def confirm(call: Call, saved: Json, result: Json) -> Json:
    now = await _now(call)
    given = written(call.plan, call.arguments)
    # Where the call left just what it was given, a second copy would only double the record.
    return saved if given and now is not None and same(now, saved["before"] | given) else saved | {"left": now}


async def undo_steps(call: Call, saved: Json, force: bool) -> list[tuple[str, Json]]:
    plan, before = call.plan, saved["before"]
    try:
        now = await _now(call)
    except NotUndoable as error:
        if not force:
            raise conflict([error.message]) from error
        now = None
    names = _differing(call, saved, now)
    if not names:
        return []
    if not force and (reasons := list(_conflicts(call, saved, now, names))):
        raise conflict(reasons)
    present = before if now is None else now
    values = {name: present[name] for name in (present if plan["replace"] else resent(plan)) if name in present}
    values = {name: value for name, value in values.items() if name not in names}
    for name, value in values.items():
        if not force and (fault := loss_in(value, verbatim=plan["verbatim"])):
            raise conflict([f"`{name}` would have to be sent again, and it now {fault}"])
    values |= {name: before[name] for name in names if name in before}
    values = {name: value for name, value in values.items() if value is not None or _takes_null(plan, name)}
    identity = fill(plan["arguments"], {"arguments": call.arguments})
    return [(plan["inverse"], merged(identity, nested(plan["within"], values)))]


async def verify(call: Call, saved: Json) -> list[str]:
    now = await _now(call)
    if now is None:
        return [f"{call.plan['reader']} does not find it"]
    return [
        "`{}` is {}, and was {}".format(name, *contrasted(now.get(name, MISSING), saved["before"].get(name, MISSING)))
        for name in _differing(call, saved, now)
    ]


def changes(plan: Json, arguments: Json, saved: Json) -> list[Json]:
    before, given = saved["before"], written(plan, arguments)
    if "left" in saved:
        after = saved["left"] or {}
    elif plan["inverse"] == plan["tool"]:
        after = given if plan["replace"] else before | given
    else:
        # The new value is not known before the call, so show what it will be made from.
        request = {name: value for name, value in arguments.items() if name not in plan["arguments"]}
        after = dict.fromkeys(before, request or None)
    return [
        change(name, before.get(name), after.get(name))
        for name in before | after
        if not same(before.get(name), after.get(name))
    ]


async def _now(call: Call) -> Json | None:
    """The present state, or None if the entity is gone."""
    try:
        return state_in(call.plan, call.arguments, await call.ask())
    except Unreadable as error:
        if error.absent:
            return None
        raise


def _differing(call: Call, saved: Json, now: Json | None) -> list[str]:
    """The fields that the call changed and that are not as they were."""
    before, given = saved["before"], written(call.plan, call.arguments)
    left = _left(call, saved) or {}
    names = []
    for name in before | left:
        was = before.get(name, MISSING)
        by_server = same(given[name], was) if name in given else is_volatile(name)
        if not (by_server or same(left.get(name, MISSING), was) or same((now or {}).get(name, MISSING), was)):
            names.append(name)
    return names


def _left(call: Call, saved: Json) -> Json | None:
    """What the call left: as read back, or failing that as it was asked to."""
    given = written(call.plan, call.arguments)
    left: Json | None = saved.get("left", saved["before"] | given if given else {})
    return left


def _conflicts(call: Call, saved: Json, now: Json | None, names: list[str]) -> Iterator[str]:
    left, given = _left(call, saved), written(call.plan, call.arguments)
    if now is None or left is None:
        if now != left:
            yield "it has been removed since the call" if now is None else "it has been made again since the call"
        return
    for name in names:
        value = now.get(name, MISSING)
        bare = name == call.plan["whole"] or call.plan["fields"].get(name) == "."
        if name not in left and "left" not in saved:
            yield f"what the call left in `{name}` was not recorded, so a later change cannot be ruled out"
        elif not same(value, left.get(name, MISSING)):
            earlier, later = contrasted(left.get(name, MISSING), value)
            yield f"`{name}` has changed since the call, from {earlier} to {later}"
        elif bare and isinstance(given.get(name), str) and str(value).strip() != given[name].strip():
            yield f"{call.plan['reader']} shows `{name}` differently from how it was written, so its copy is in doubt"


def _check_arguments(plan: Json, arguments: Json) -> None:
    given = written(plan, arguments)
    if plan.get("inferred") and (sensitive := [name for name in given if is_sensitive(name)]):
        raise NotUndoable(f"{quoted(sensitive)} may change a permission, a credential or money")
    if plan["inverse"] != plan["tool"] or not plan["within"]:
        return
    if not isinstance(at(arguments, plan["within"]), dict):
        raise NotUndoable(f"`{plan['within']}` is not an object of fields")
    known = {plan["within"].partition(".")[0], *plan["arguments"], *plan["ignore"]}
    if others := [name for name, value in arguments.items() if name not in known and value is not None]:
        raise NotUndoable(f"{plan['reader']} does not show what {quoted(others)} changes")


def _misfit(plan: Json, name: str, value: Any, given: Any) -> str | None:
    """Why the write could not be given this earlier value."""
    takes = plan["takes"].get(name, {})
    if same(value, given):
        return None
    if given is not MISSING and any(folded(name) in (folded(key), folded(path)) for key, path in _identity(plan)):
        return "identifies the entity, and the call changes it"
    if value is None:
        can_clear = given is MISSING or plan["replace"] or _takes_null(plan, name)
        return None if can_clear else f"is empty, and {plan['inverse']} cannot empty it again"
    kinds = takes.get("types") or ([] if given is MISSING or given is None else [kind_of(given)])
    if (kinds and kind_of(value) not in kinds) or value not in takes.get("choices", [value]):
        return f"is {shown(value)}, which {plan['inverse']} does not take"
    if isinstance(value, dict) and isinstance(given, dict) and not plan["replace"] and given.keys() - value.keys():
        return f"lacks {quoted(sorted(given.keys() - value.keys()))}, which the call sets"
    return None


def _identity(plan: Json) -> Iterator[tuple[str, str]]:
    return ((key, path) for key, template in plan["read"].items() for _, path in references(template))


def _takes_null(plan: Json, name: str) -> bool:
    return "null" in plan["takes"].get(name, {}).get("types", ["null"])
