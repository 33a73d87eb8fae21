"""The arguments of a foreseen call, where some come from results that do not exist yet."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from toolcrib.sandbox.stand_ins import StandIn, parse

UNREAD = 0
"""The number that stands for the result of any read that was not made. Steps count from 1."""

ResultOf = Callable[[int], Any]
"""Gives a step's real result, or raises `LookupError`."""


def stand_ins(value: Any) -> Iterator[StandIn]:
    if isinstance(value, str):
        yield from (piece for piece in parse(value) if isinstance(piece, StandIn))
    elif isinstance(value, dict | list | tuple):
        for child in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from stand_ins(child)


def described(value: Any) -> Any:
    """For a person, with each stand-in put into words."""
    if isinstance(value, str):
        return "".join(piece if isinstance(piece, str) else f"<{_origin(piece)}>" for piece in parse(value))
    if isinstance(value, dict):
        return {described(key): described(child) for key, child in value.items()}
    return [described(child) for child in value] if isinstance(value, list) else value


def _origin(stand_in: StandIn) -> str:
    source = "a read that is not made yet" if stand_in.number == UNREAD else f"step {stand_in.number}"
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in stand_in.keys).removeprefix(".")
    return f"`{path}` from {source}" if path else f"the result of {source}"


def fulfils(real: Any, foreseen: Any, result_of: ResultOf) -> bool:
    """Whether real arguments are the foreseen ones, with each step's real result in place of its stand-in."""
    if isinstance(foreseen, dict):
        same_keys = isinstance(real, dict) and real.keys() == foreseen.keys()
        return same_keys and all(fulfils(real[key], child, result_of) for key, child in foreseen.items())
    if isinstance(foreseen, list):
        same_length = isinstance(real, list) and len(real) == len(foreseen)
        return same_length and all(fulfils(*pair, result_of) for pair in zip(real, foreseen, strict=True))
    if not isinstance(foreseen, str) or not any(stand_ins(foreseen)):
        return _json(real) == _json(foreseen)
    try:
        first, *_ = pieces = parse(foreseen)
        if isinstance(first, StandIn) and not first.as_text:
            return _json(real) == _json(_resolved(first, result_of))
        choices = ([each] if isinstance(each, str) else _spellings(_resolved(each, result_of)) for each in pieces)
        return isinstance(real, str) and _spells(real, list(choices))
    except LookupError:
        return False


def _resolved(stand_in: StandIn, result_of: ResultOf) -> Any:
    value = result_of(stand_in.number)
    for key in stand_in.keys:
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", str(key)):
            value = value[int(key)]
        elif isinstance(value, dict):
            value = value[str(key)]
        else:
            raise LookupError(key)
    return value


def _spellings(value: Any) -> list[str]:
    """How either language writes a value into a string."""
    as_json = [
        json.dumps(value, ensure_ascii=only_ascii, separators=separators)
        for only_ascii in (True, False)
        for separators in (None, (",", ":"))
    ]
    inside_quotes = [each[1:-1] for each in as_json] if isinstance(value, str) else []
    return [str(value), *as_json, *inside_quotes]


def _spells(text: str, choices: list[list[str]]) -> bool:
    ends = {0}
    for options in choices:
        ends = {start + len(option) for start in ends for option in options if text.startswith(option, start)}
    return len(text) in ends


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def names_in(value: Any) -> Iterator[str]:
    """The short values that may name a thing, a path by its last part."""
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from names_in(child)
    elif type(value) in (str, int) and len(text := str(value)) <= 4_096:
        yield re.split(r"[/\\]", text.rstrip("/\\"))[-1].casefold()


def tables_in(arguments: dict[str, Any]) -> set[str]:
    """The words of a statement, any of which may name a table."""
    return {word for text in arguments.values() if isinstance(text, str) for word in words_in(text)}


def words_in(sql: str) -> list[str]:
    return re.findall(r"\w+", sql.casefold())
