"""Learn the shape of a tool's results: a JSON Schema of structure, which never holds a value.

Keys can be values too, so one is kept only on evidence that it names a field: it is a common word for one, most of its
neighbours are, its object mixes kinds of value, or every row of a list has it. The rest make their object a map.
Coming again in a later result is no evidence, since the same map is often fetched twice.
"""

import re
from collections.abc import Iterable
from functools import reduce
from itertools import islice
from typing import Any

from toolcrib.catalog.english import FIELD_WORDS, SYNONYMS
from toolcrib.catalog.words import stem
from toolcrib.listing import Json

MAX_DEPTH = 8
MAX_VALUES = 2_000
MAX_FIELDS = 150
SAMPLED_ITEMS = 12

_FIELD_NAME = re.compile(
    r"(?:@odata\.|[@$#]|_{1,2})?[A-Za-z]+\d{0,2}(?:[_-]{0,2}[A-Za-z]+\d{0,2}){0,1}[A-Za-z_-]*\d{0,3}"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NUMBERED = re.compile(r"[-_]\d+$")
_FIELD_PREFIXES = frozenset({"is", "has", "can", "num", "total", "max", "min"})
_FAMILIAR = frozenset(map(stem, FIELD_WORDS.union(*SYNONYMS)))
_TYPES = ((bool, "boolean"), (int, "integer"), (float, "number"), (str, "string"), (dict, "object"), (list, "array"))


def infer_shape(value: Any) -> Json:
    """The shape of a JSON value, from a sample of at most MAX_VALUES of its parts. `{}` stands for the unseen."""
    return _shape(value, MAX_DEPTH, MAX_VALUES)


def merge_shapes(old: Json, new: Json) -> Json:
    """A shape that covers both. A field that either lacks becomes optional."""
    if not old or not new or old == new:
        return old or new
    kinds: dict[str, Json] = {}
    for shape in (*old.get("anyOf", [old]), *new.get("anyOf", [new])):
        kind = "number" if shape["type"] == "integer" else shape["type"]
        kinds[kind] = _merge_alike(kinds[kind], shape) if kind in kinds else shape
    options = [kinds[kind] for kind in sorted(kinds, key=lambda kind: (kind == "null", kind))]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _shape(value: Any, depth: int, budget: int, *, is_row: bool = False) -> Json:
    kind = _kind(value)
    if kind not in ("object", "array") or not value or not depth or budget < 1:
        return {"type": kind} if kind else {}
    if kind == "array":
        return {"type": kind, "items": _common_shape(value, depth, budget, are_rows=_are_rows(value))}
    members = dict(islice(value.items(), MAX_FIELDS + 1))
    fields = _fields(members, is_row)
    if len(fields) > budget:
        return {"type": kind}
    data = [member for key, member in members.items() if key not in fields]
    containers = sum(isinstance(member, dict | list) for member in fields.values()) + bool(data)
    share = (budget - len(fields)) // max(containers, 1)
    shapes = {key: _shape(member, depth - 1, share) for key, member in fields.items()}
    return _object(shapes, list(fields), _common_shape(data, depth, share) if data else None)


def _common_shape(values: list[Any], depth: int, budget: int, *, are_rows: bool = False) -> Json:
    # A few items seen whole tell more than many seen in part.
    count = max(1, min(len(values), SAMPLED_ITEMS, budget // 100 + 2, budget))
    sample = (values[step * (len(values) - 1) // max(count - 1, 1)] for step in range(count))
    return _merge_all(_shape(each, depth - 1, budget // count - 1, is_row=are_rows) for each in sample)


def _kind(value: Any) -> str:
    return "null" if value is None else next((name for kind, name in _TYPES if isinstance(value, kind)), "")


def _fields(members: dict[Any, Any], is_row: bool) -> dict[str, Any]:
    """The members whose keys name a field, and are not data."""
    if len(members) > MAX_FIELDS:
        return {}
    named = {key: member for key, member in members.items() if _could_be_field(key, member)}
    familiar = {key for key in named if _is_familiar(key)}
    if len(named) < len(members):
        data_kinds = {_kind(member) for key, member in members.items() if key not in named}
        return {key: member for key, member in named.items() if key in familiar or _kind(member) not in data_kinds}
    kinds = {_kind(member).replace("integer", "number") for member in named.values()} - {"null"}
    # A tally often has a `total` among its names, where a record of texts has no such field.
    enough = len(named) / 2 if kinds == {"string"} else len(named) * 3 / 4
    if is_row or len(kinds) > 1 or len(familiar) >= enough:
        return named
    return {key: member for key, member in named.items() if key in familiar}


def _could_be_field(key: object, member: object) -> bool:
    if not isinstance(key, str) or len(key) > 48 or not _FIELD_NAME.fullmatch(key) or _NUMBERED.search(key):
        return False
    words = _WORD.findall(key)
    if len(words) > 3 and sum(map(len, words)) < 2.6 * len(words):  # Random letters change case all the time.
        return False
    if any(each.isdigit() for each in key) and key.isupper():
        return False
    # A record filed under its own name.
    return not isinstance(member, dict) or _is_familiar(key) or key not in islice(member.values(), MAX_FIELDS)


def _is_familiar(key: str) -> bool:
    """By its last word, so that `user_id` is and `user_alice` is not."""
    words = [word.lower() for word in _WORD.findall(key)]
    return stem(words[-1]) in _FAMILIAR or (len(words) > 1 and words[0] in _FIELD_PREFIXES)


def _are_rows(items: list[Any]) -> bool:
    first, *others = items[:SAMPLED_ITEMS]
    if not others or not isinstance(first, dict) or len(first) > MAX_FIELDS:
        return False
    return all(isinstance(each, dict) and each.keys() == first.keys() for each in others)


def _merge_alike(old: Json, new: Json) -> Json:
    if old["type"] == "object":
        return _merge_objects(old, new)
    if old["type"] == "array" and (items := merge_shapes(old.get("items", {}), new.get("items", {}))):
        return {"type": "array", "items": items}
    return old if old["type"] == new["type"] else {"type": "number"}


def _merge_objects(old: Json, new: Json) -> Json:
    ours, theirs = old.get("properties", {}), new.get("properties", {})
    fields = {key: merge_shapes(ours.get(key, {}), theirs.get(key, {})) for key in ours | theirs}
    maps = [shape["additionalProperties"] for shape in (old, new) if "additionalProperties" in shape]
    # Keys that never come twice are data, and so are strange ones where a map was seen before.
    unsettled = ours.keys().isdisjoint(theirs) and (maps or (ours and theirs))
    if len(fields) > MAX_FIELDS:
        maps, fields = [*maps, *fields.values()], {}
    elif unsettled:
        maps += [fields.pop(key) for key in list(fields) if not _is_familiar(key)]
    required = [key for key in old.get("required", ()) if key in fields and key in new.get("required", ())]
    return _object(fields, required, _merge_all(maps) if maps else None)


def _merge_all(shapes: Iterable[Json]) -> Json:
    return reduce(merge_shapes, shapes)


def _object(fields: Json, required: list[str], others: Json | None) -> Json:
    shape: Json = {"type": "object"}
    if fields:
        shape["properties"] = fields
    if required:
        shape["required"] = required
    if others is not None:
        shape["additionalProperties"] = others
    return shape
