"""Comparing what a reader shows at two times, and finding in it the values that name it to another tool."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from toolcrib.introspection.fields import is_stamp
from toolcrib.introspection.words import folded, words_of
from toolcrib.listing import Json
from toolcrib.undo.answers import BAGS, ENVELOPES, change, field_of, same, steady
from toolcrib.undo.recipe import Change
from toolcrib.undo.templates import MISSING, member

IDS = ("id", "gid", "uid", "uuid", "guid", "sid")
NAMES = ("login", "username", "name", "slug", "key", "title", "email", "ref")
NUMBERS = ("number", "index", "iid")

_KINDS = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}
_ID_FORM = re.compile(r"\d+|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|[0-9a-f]{16,}|[a-z]{1,6}_\w*\d\w*", re.I)


@dataclass(frozen=True, slots=True)
class Takes:
    """What a tool accepts for one field."""

    types: tuple[str, ...] = ()
    choices: tuple[Any, ...] = ()
    required: bool = False
    always: bool = False
    """Every call sets it, named or not."""
    keys: Json = field(default_factory=dict)
    """The keys of an object, or of each object of a list, each with its own."""
    items: tuple[str, ...] = ()
    """The types of a list's items."""
    refers_by: tuple[str, ...] = ()
    """Keys such as `id` and `login` that its name or description mentions."""
    listed: bool = False
    """The reader's schema lists it, so an answer without it means that it is empty."""
    unset: str | None = None
    """The flag that empties it, such as `unset_due_date`."""
    blank_is_a_value: bool = True
    """False where an empty text may be taken for "leave it as it is"."""
    formatted: bool = False
    """It is a date or the like, which an empty text is not."""
    stake: str | None = None
    """What its description says is at stake."""

    def fits(self, value: Any) -> bool:
        items = value if isinstance(value, list) and self.items else ()
        return (
            (not self.types or kind_of(value) in self.types)
            and (not self.choices or value in self.choices)
            and all(kind_of(item) in self.items for item in items)
        )


ANYTHING = Takes()


def kind_of(value: Any) -> str:
    return _KINDS.get(type(value), "null")


def is_scalar(value: Any) -> bool:
    return kind_of(value) in ("string", "number")


def is_empty(value: Any) -> bool:
    return value is None or value is MISSING or value in ("", [], {})


def looks_like_id(value: Any) -> bool:
    return is_scalar(value) and _ID_FORM.fullmatch(str(value)) is not None


def loose(value: Any) -> str:
    """One spelling for `My Page`, `my-page` and `My%20Page`."""
    text = unquote(str(value)).casefold()
    return re.sub(r"[\W_]+", "", text) or text


def scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from scalars(child)
    elif is_scalar(value):
        yield value


def id_of(entity: Any) -> Any:
    values = (member(entity, key) for key in (*IDS, "_id")) if isinstance(entity, dict) else ()
    return next(filter(is_scalar, values), None)


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def essence(answer: Any) -> Any:
    """An answer without its stamps, and with each other entity that it embeds reduced to its id."""
    return _essence(steady(answer) if isinstance(answer, str) else answer, nested=False)


def _essence(value: Any, *, nested: bool) -> Any:
    if isinstance(value, list):
        return [_essence(item, nested=False) for item in value]
    if not isinstance(value, dict):
        return value
    if nested and (identity := id_of(value)) is not None:
        return {"id": identity}
    is_entity = id_of(value) is not None or any(key in value for key in NAMES)
    return {
        key: _essence(child, nested=is_entity and key not in ENVELOPES and key not in BAGS)
        for key, child in value.items()
        if not is_stamp(key)
    }


def differences(one: Any, other: Any) -> tuple[Change, ...]:
    """By field, inside whatever single field wraps them."""
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return () if same(one, other) else (change("value", one, other),)
    names = [name for name in one | other if not same(one.get(name), other.get(name))]
    if len(names) == 1 and id_of(one.get(names[0])) is not None and (len(one) == 1 or names[0] in ENVELOPES):
        return differences(one[names[0]], other.get(names[0]) or {})
    return tuple(Change(name, one.get(name), other.get(name)) for name in names)


def reference_keys(thing: Json, takes: Takes, example: Any = None) -> list[str]:
    """The keys of an object that a write may take in its place, likeliest first. `example` is a value that it took."""
    kinds = {kind_of(example)} if is_scalar(example) else {*(takes.items or takes.types)} & {"string", "number"}
    if kinds == {"number"}:
        order: tuple[str, ...] = (*NUMBERS, *IDS)
    elif looks_like_id(example) or (example is None and not kinds):
        order = (*IDS, *NUMBERS, *NAMES)
    else:
        order = ("email", *NAMES, *IDS) if "@" in str(example) else (*NAMES, *IDS)
    mentioned = [key for key in order if key in takes.refers_by or (key in IDS and "id" in takes.refers_by)]
    present = (key for key in dict.fromkeys((*mentioned, *order)) if is_scalar(thing.get(key)) and thing[key] != "")
    found = [key for key in present if not kinds or kind_of(thing[key]) in kinds]
    return [key for key in found if looks_like_id(thing[key]) or key in IDS] if looks_like_id(example) else found


def named_values(entity: Any, argument: str, takes: Takes, nouns: Collection[str]) -> list[Any]:
    """What an entity has for an argument, going by names alone: `label_id` is a label's `id`."""
    words = words_of(argument)
    keys = [argument]
    if words[1:] and (words[0] in ("new", *nouns) or "".join(words[:-1]) in nouns):
        keys.append(words[-1])
    elif words[1:] and words[-1] in IDS:
        keys.append("_".join(words[:-1]))  # `user_id` is the id of its `user`, and never its own.
        takes = replace(takes, refers_by=("id",))
    keys += IDS if keys[-1] in IDS else NUMBERS if keys[-1] in NUMBERS else ()
    keys += ("login", "username") if folded(argument) in ("user", "username", "login") else ()
    values = (field_of(entity, key) for key in keys)
    flat = (value[next(iter(keys))] if (keys := _keys_of(value, takes)) else value for value in values)
    return _as_taken(flat, takes)


def guessed_values(entity: Any, takes: Takes) -> list[Any]:
    """Whatever else might name an entity. Only a read can tell."""
    if not isinstance(entity, dict):
        words = re.findall(r"[\w-]*\d[\w-]*", entity[:300]) if isinstance(entity, str) else [entity]
        return _as_taken(words, takes)
    ends = (key for key in entity if words_of(key)[-1:] in (("id",), ("name",), ("key",)))
    return _as_taken((field_of(entity, key) for key in (*NAMES, *IDS, *NUMBERS, "sub_url", "path", *ends)), takes)


def _keys_of(value: Any, takes: Takes) -> list[str]:
    return reference_keys(value, takes) if isinstance(value, dict) else []


def _as_taken(values: Any, takes: Takes) -> list[Any]:
    found = []
    for value in values:
        if is_scalar(value) and value != "":
            forms = [
                value,
                str(value),
                *([int(value)] if isinstance(value, str) and re.fullmatch(r"[0-9]{1,18}", value) else ()),
            ]
            found += [form for form in forms if takes.fits(form)][:1]
    return list(dict.fromkeys(found))
