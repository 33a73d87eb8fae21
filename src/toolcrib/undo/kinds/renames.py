"""Following an entity whose write changes the very name by which it is found."""

from collections.abc import Iterator
from typing import Any

from toolcrib.introspection.words import folded, vocabulary, words_of
from toolcrib.listing import Json
from toolcrib.undo.entities import is_scalar, loose
from toolcrib.undo.templates import at, references

_NAMING = vocabulary("name title slug key path username login handle email code label alias filename")


def renamed_by(read: Json, arguments: Json, before: Json, given: Json) -> tuple[str, str] | None:
    """The argument that finds the entity, and the changed field that it stands for."""
    for _, argument in reversed(list(references(read))):
        key = at(arguments, argument)
        for name, value in given.items():
            old = before.get(name)
            if all(map(is_scalar, (key, old, value))) and value != old and _stands_for(argument, key, name, old):
                return argument, name
    return None


def _stands_for(argument: str, key: Any, name: str, old: Any) -> bool:
    if folded(argument) == folded(name):
        return True
    if not isinstance(key, str) or (key.isdecimal() and key != old) or not isinstance(old, str) or not old:
        return False
    if _NAMING.isdisjoint(words_of(name)[-1:]):
        return False
    # A slug may be cut short, or have a number added to make it unique.
    is_slug = words_of(argument)[-1:] == ("slug",) or loose(key).rstrip("0123456789") == loose(old)
    return is_slug or loose(key) == loose(old) or loose(key.rpartition("/")[2]) == loose(old)


def new_keys(key: Any, value: Any, earlier: Any, result: Any) -> Iterator[Any]:
    """What may find the entity now: the result's new value for each field that held the old key, or the new name."""
    if isinstance(earlier, dict) and isinstance(result, dict):
        holders = [name for name, old in earlier.items() if is_scalar(old) and loose(old) == loose(key)]
        holders.sort(key=lambda name: earlier[name] != key)
        yield from (result[name] for name in holders if is_scalar(result.get(name)))
    yield value
