"""The fields that a write is given, and the same fields as its reader shows them."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from toolcrib.introspection.fields import is_volatile
from toolcrib.listing import Json
from toolcrib.undo.answers import field_of, layers, parsed, says_absent, shown
from toolcrib.undo.recipe import NotUndoable
from toolcrib.undo.templates import MISSING, at, fill, member, references

if TYPE_CHECKING:
    from toolcrib.undo.kinds.restore import Restore

# A reader often expands what the write names: `"bug"` comes back as `{"name": "bug", ...}`.
_NAMING_KEYS = {"string": ("login", "username", "name", "slug", "key", "id"), "number": ("number", "id")}
_KINDS = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}
_FAILURE = re.compile(r"\W*(error|failed|unable|could not|cannot)\b", re.I)


@dataclass(frozen=True, slots=True)
class Takes:
    """What a write accepts for one field."""

    types: tuple[str, ...] = ()
    choices: tuple[Any, ...] = ()
    required: bool = False
    always: bool = False
    """Every call sets it, named or not."""
    keys: Json = field(default_factory=dict)
    """The keys of an object, or of each object of a list, each with its own."""


ANYTHING = Takes()


def written(recipe: "Restore", arguments: Json) -> Json:
    """The fields that the call sets. Nothing is known of them where another tool puts them back."""
    if recipe.inverse != recipe.tool:
        return {}
    holder = at(arguments, recipe.within)
    if not isinstance(holder, dict):
        return {}
    others = set() if recipe.within else {*recipe.ignore, *recipe.arguments}
    return {name: value for name, value in holder.items() if name not in others}


def resent(recipe: "Restore") -> list[str]:
    """The fields that every call sets, whether it names them or not."""
    everything = recipe.replace or recipe.inverse != recipe.tool
    return [name for name, takes in recipe.takes.items() if everything or takes.always]


def state_in(recipe: "Restore", arguments: Json, answer: Any) -> Json:
    """The fields that the call may change, as far as the answer has them, in the form that the write takes."""
    given = written(recipe, arguments)
    names = [*given, *resent(recipe)]
    entity = layers(answer, recipe.entity, names)[-1]
    if recipe.replace and not recipe.takes and isinstance(entity, dict):
        names += [name for name in entity if not is_volatile(name)]
    state = {}
    for name in dict.fromkeys(names):
        if name in recipe.fields:
            value = _mapped(answer, entity, recipe.fields[name])
        elif name == recipe.whole:
            value = _whole(recipe, arguments, answer, entity)
        else:
            value = _named(recipe, entity, name)
        if value is not MISSING:
            keys = recipe.takes.get(name, ANYTHING).keys
            state[name] = _without_stamps(_shaped(value, given.get(name)), keys, given.get(name))
    return state


def kind_of(value: Any) -> str:
    return _KINDS.get(type(value), "null")


def _mapped(answer: Any, entity: Any, place: str) -> Any:
    if place == ".":
        return MISSING if answer is None else answer
    value = at(parsed(answer), place)
    return at(entity, place) if value is MISSING else value


def _named(recipe: "Restore", entity: Any, name: str) -> Any:
    """`issue_type` may be an issue's `type`, and `assignee_id` the `id` of its `assignee`."""
    if (value := field_of(entity, name)) is not MISSING:
        return value
    head, _, rest = name.partition("_")
    if rest and head in recipe.entity:
        return field_of(entity, rest)
    return member(field_of(entity, head), rest) if rest == "id" else MISSING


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


def _shaped(value: Any, example: Any) -> Any:
    if isinstance(value, list) and isinstance(example, list):
        return [_shaped(item, example[0]) for item in value] if example else value
    if isinstance(value, dict):
        keys = _NAMING_KEYS.get(kind_of(example), ())
        return next((value[key] for key in keys if kind_of(value.get(key)) == kind_of(example)), value)
    return value


def _without_stamps(value: Any, keys: Json, example: Any) -> Any:
    """Leave out the ids and times inside a value that the write does not take, as the server sets those anew."""
    if keys and isinstance(value, list):
        items = example if isinstance(example, list) else []
        sample = {key: child for item in items if isinstance(item, dict) for key, child in item.items()}
        return [_without_stamps(item, keys, sample) for item in value]
    if not (keys and isinstance(value, dict)):
        return value
    given = example if isinstance(example, dict) else {}
    return {
        key: _without_stamps(child, keys.get(key, {}), given.get(key))
        for key, child in value.items()
        if key in keys or key in given or not (key == "id" or is_volatile(key))
    }
