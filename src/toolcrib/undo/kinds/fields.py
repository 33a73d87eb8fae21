"""The fields that a write is given, and the same fields as its reader shows them."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from toolcrib.introspection.fields import is_volatile, is_whole_value
from toolcrib.introspection.words import singular, words_of
from toolcrib.listing import Json
from toolcrib.undo.answers import field_of, layers, parsed, says_absent, shown
from toolcrib.undo.entities import ANYTHING, IDS, Takes, id_of, is_scalar, loose, reference_keys
from toolcrib.undo.recipe import NotUndoable
from toolcrib.undo.templates import MISSING, at, fill, references

if TYPE_CHECKING:
    from toolcrib.undo.kinds.restore import Restore

_FAILURE = re.compile(r"\W*(error|failed|unable|could not|cannot)\b", re.I)


def written(recipe: "Restore", arguments: Json) -> Json:
    """The fields that the call sets. Nothing is known of them where another tool puts them back."""
    holder = at(arguments, recipe.within)
    if recipe.inverse != recipe.tool or not isinstance(holder, dict):
        return {}
    flags = {takes.unset: name for name, takes in recipe.takes.items() if takes.unset}
    identity = at(recipe.arguments, recipe.within)
    others = {*recipe.ignore, *flags, *(identity if isinstance(identity, dict) else ())}
    given = {name: value for name, value in holder.items() if name not in others}
    return given | {name: None for flag, name in flags.items() if holder.get(flag)}


def resent(recipe: "Restore") -> list[str]:
    """The fields that every call sets, whether it names them or not."""
    everything = recipe.replace or recipe.inverse != recipe.tool
    return [name for name, takes in recipe.takes.items() if everything or takes.always]


def entity_in(recipe: "Restore", arguments: Json, answer: Any) -> Any:
    return layers(answer, recipe.entity, [*written(recipe, arguments), *resent(recipe)])[-1]


def raw_fields(recipe: "Restore", arguments: Json, answer: Any, more: Iterable[str] = ()) -> Json:
    """The fields that the call may change, and `more`, as far as the answer has them and in its own form."""
    names = [*written(recipe, arguments), *resent(recipe), *more]
    entity = entity_in(recipe, arguments, answer)
    if recipe.replace and not recipe.takes and isinstance(entity, dict):
        names += [name for name in entity if not is_volatile(name)]
    found = {}
    for name in dict.fromkeys(names):
        takes = recipe.takes.get(name, ANYTHING)
        if name in recipe.fields:
            value = _mapped(answer, entity, recipe.fields[name])
        elif name == recipe.whole:
            value = _whole(recipe, arguments, answer, entity)
        elif len(recipe.takes) == 1 and "array" in takes.types and isinstance(entity, list):
            value = entity
        else:
            value = named_field(entity, name, recipe.entity, recipe.takes)
        if value is not MISSING or (takes.listed and isinstance(entity, dict)):
            found[name] = None if value is MISSING else value
    return found


def as_written(recipe: "Restore", arguments: Json, raw: Json, refers_by: Mapping[str, str]) -> Json:
    """The fields in the form that the write takes."""
    given = written(recipe, arguments)
    return {
        name: shaped(value, recipe.takes.get(name, ANYTHING), given.get(name), refers_by.get(name))
        for name, value in raw.items()
    }


def shaped(value: Any, takes: Takes, example: Any = None, key: str | None = None) -> Any:
    """A reader often expands what a write names: `"bug"` comes back as `{"id": 3, "name": "bug"}`."""
    sample = first_of(example)
    kinds = takes.items if isinstance(value, list) else takes.types
    wants_object = "object" in kinds or takes.keys or not (kinds or takes.refers_by)
    if not is_scalar(sample) and (isinstance(sample, dict) or wants_object):
        return _without_stamps(value, takes.keys, example)

    def reference(thing: Any) -> Any:
        keys = [key] if key else reference_keys(thing, takes, sample) if isinstance(thing, dict) else []
        return thing.get(keys[0], thing) if keys and isinstance(thing, dict) else thing

    return [reference(item) for item in value] if isinstance(value, list) else reference(value)


def key_that_holds(value: Any, takes: Takes, given: Any) -> str | None:
    """Where the reader's objects show what the write was given. That settles how the write names such things."""
    sample = first_of(given)
    for thing in value if isinstance(value, list) else [value]:
        if isinstance(thing, dict) and is_scalar(sample):
            keys = (*reference_keys(thing, takes, sample), *thing)
            if key := next((key for key in keys if is_scalar(thing[key]) and loose(thing[key]) == loose(sample)), None):
                return key
    return None


def first_of(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


def named_field(entity: Any, name: str, nouns: Iterable[str], others: Iterable[str] = ()) -> Any:
    """`issue_type` may be an issue's `type`, `new_name` its `name`, and `label_ids` come from its `labels`."""
    words = words_of(name)
    spellings = [name]
    while len(words) > 1 and (words[0] == "new" or words[0] in nouns):
        words = words[1:]
        spellings.append("_".join(words))
    for spelling in spellings:
        if (value := field_of(entity, spelling)) is not MISSING:
            return value
    if (len(words) > 1 and singular(words[-1]) in IDS) or words[-1:] == ("ids",):
        value = field_of(entity, "_".join(words[:-1]) + "s" * words[-1].endswith("s"))
        return value if value is None or isinstance(value, dict | list) else MISSING
    if is_whole_value(name) and isinstance(entity, dict):
        alike = [value for key, value in entity.items() if is_whole_value(key) and key not in others]
        return alike[0] if len(alike) == 1 and isinstance(alike[0], str) else MISSING
    return MISSING


def _mapped(answer: Any, entity: Any, place: str) -> Any:
    if place == ".":
        return MISSING if answer is None else answer
    value = at(parsed(answer), place)
    return at(entity, place) if value is MISSING else value


def _whole(recipe: "Restore", arguments: Json, answer: Any, entity: Any) -> Any:
    """The only field of a write like `set(key, value)`, whose reader may give the bare value or a record."""
    name, reader = str(recipe.whole), recipe.reader
    identity = [fill(f"$arguments.{path}", {"arguments": arguments}) for _, path in references(recipe.read)]
    if answer is None:
        return MISSING
    if isinstance(answer, dict):
        return field_of(entity, name)
    if not isinstance(answer, str):
        return answer
    if isinstance(entity, dict) and any(value in identity for value in entity.values()):
        return field_of(entity, name)
    if says_absent(answer) or _FAILURE.match(answer) or (isinstance(entity, dict) and "error" in entity):
        raise NotUndoable(f"{reader} answered {shown(answer)}, which looks like a failure")
    first_line = answer.partition("\n")[0]
    echoes = any(isinstance(value, str) and len(value) > 2 and value in first_line for value in identity)
    if echoes or field_of(entity, name) is not MISSING:
        raise NotUndoable(f"it is unclear whether {reader} gave `{name}` itself or a report about it")
    return answer


def _without_stamps(value: Any, keys: Json, example: Any) -> Any:
    """Leave out the ids and times inside a value that the write does not take, as the server sets those anew."""
    if isinstance(value, list):
        items = example if isinstance(example, list) else []
        sample = {key: child for item in items if isinstance(item, dict) for key, child in item.items()}
        return [_without_stamps(item, keys, sample) for item in value]
    if not isinstance(value, dict):
        return value
    given, is_record = example if isinstance(example, dict) else {}, id_of(value) is not None
    return {
        key: _without_stamps(child, keys.get(key, {}), given.get(key))
        for key, child in value.items()
        if key in keys or key in given or not ((key == "id" and keys) or ((keys or is_record) and is_volatile(key)))
    }
