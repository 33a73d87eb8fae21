"""Whether a write can be given a field's earlier value, and where that is only a guess."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from toolcrib.introspection.words import quoted, singular, vocabulary
from toolcrib.listing import Json
from toolcrib.undo.answers import same, shown
from toolcrib.undo.entities import ANYTHING, Takes, id_of, is_scalar, kind_of, looks_like_id, reference_keys
from toolcrib.undo.kinds.fields import first_of, raw_fields, written
from toolcrib.undo.templates import MISSING

if TYPE_CHECKING:
    from toolcrib.undo.kinds.restore import Restore

_REFERENCES = vocabulary("assignee user author parent category project milestone folder team label customer")
_BLANKS = {"array": [], "string": "", "number": 0}


def misfit(recipe: "Restore", name: str, value: Any, given: Any) -> str | None:
    """Why the write could not be given this earlier value."""
    takes, sample = recipe.takes.get(name, ANYTHING), first_of(given)
    if same(value, given):
        return None
    if value is not None and not fnmatchcase(str(value), recipe.restorable.get(name, "*")):
        return f"is {shown(value)}, which {recipe.inverse} would store differently"
    if value is None:
        can_empty = given is MISSING or recipe.replace or emptied(recipe, name, given)
        return None if can_empty else f"is empty, and {recipe.inverse} cannot empty it again"
    if not (takes.types or given is MISSING or given is None):
        takes = replace(takes, types=(kind_of(given),))
    is_expanded = isinstance(first_of(value), dict) and kind_of(sample) in ("string", "number")
    if is_expanded or not takes.fits(value):
        return f"is {shown(value)}, which {recipe.inverse} does not take"
    if not (isinstance(value, list) and isinstance(given, list)):
        return None
    # A write of nothing but a list may be a bulk update, whose items have names for ids.
    key = _name_of if len(recipe.takes) == 1 else id_of
    if strangers := {*map(key, given)} - {*map(key, value)} - {None}:
        return f"lacks the item {shown(min(strangers, key=str))}, which the call sets"
    return None


def emptied(recipe: "Restore", name: str, given: Any) -> Json:
    """The fields to send so that one is empty again. The last resort is a guess: `[]`, `""` or 0."""
    takes = recipe.takes.get(name, ANYTHING)
    if name in recipe.empty:
        return {name: recipe.empty[name]}
    if takes.unset:
        return {takes.unset: True}
    if takes_null(recipe, name):
        return {name: None}
    blanks = [blank for kind, blank in _BLANKS.items() if kind in takes.types and takes.fits(blank)]
    return {name: blanks[0]} if blanks and not (recipe.replace or takes.formatted) else {}


def guesses(recipe: "Restore", arguments: Json, answer: Any, before: Json) -> Iterator[str]:
    """Where putting it back rests on a guess about the server."""
    raw = raw_fields(recipe, arguments, answer)
    for name, given in written(recipe, arguments).items():
        takes, value, thing = recipe.takes.get(name, ANYTHING), before[name], first_of(raw[name])
        if same(value, given) or name in recipe.empty:
            continue
        blank = emptied(recipe, name, given).get(name) if value is None else MISSING
        if (blank in ("", 0)) or (value == "" and recipe.inferred and not takes.blank_is_a_value):
            yield f"`{name}` is empty now, and {recipe.inverse} may not be able to empty it again."
        elif isinstance(value, dict) and isinstance(given, dict):
            # Even a PUT may merge what is nested.
            if (added := [*_added_keys(value, given)]) and (recipe.inferred or not recipe.replace):
                yield f"It adds {quoted(added)} to `{name}`, which {recipe.inverse} may be unable to remove."
        elif isinstance(thing, dict) and not isinstance(first_of(value), dict):
            if not first_of(given) and not takes.refers_by and len(reference_keys(thing, takes)) > 1:
                yield f"It is unclear how {recipe.inverse} names what `{name}` holds, so an undo may fail."
        elif _refers(name, takes) and looks_like_id(first_of(given)) and _is_a_name(thing) and recipe.inferred:
            yield f"`{name}` takes an id, and {recipe.reader} shows {shown(thing)}, so an undo may fail."


def takes_null(recipe: "Restore", name: str) -> bool:
    return "null" in (recipe.takes.get(name, ANYTHING).types or ("null",))


def _added_keys(before: Json, given: Json) -> Iterator[str]:
    for key, value in given.items():
        if key not in before:
            yield from [key] * (value is not None)
        elif isinstance(value, dict) and isinstance(before[key], dict):
            yield from (f"{key}.{path}" for path in _added_keys(before[key], value))


def unmerged(before: Any, given: Any, now: Any) -> Any:
    """The earlier value. Where the write kept keys that it was not given, it merges, and null removes what it added."""
    if not (isinstance(before, dict) and isinstance(given, dict) and isinstance(now, dict)):
        return before
    added = dict.fromkeys(given.keys() - before.keys()) if (before.keys() - given.keys()) & now.keys() else {}
    return added | {key: unmerged(value, given.get(key), now.get(key)) for key, value in before.items()}


def _name_of(item: Any) -> Any:
    names = (item.get(key) for key in ("key", "slug", "sku", "code", "name")) if isinstance(item, dict) else ()
    return id_of(item) or next(filter(is_scalar, names), None)


def _refers(name: str, takes: Takes) -> bool:
    return "id" in takes.refers_by or singular(name) in _REFERENCES


def _is_a_name(value: Any) -> bool:
    return isinstance(value, str) and value != "" and not looks_like_id(value)
