"""Conditions on a call's arguments, in a standing approval or a rule: `path~/tmp/scratch/*`, `amount<=100`."""

import json
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from toolcrib.errors import InputError
from toolcrib.listing import Json

_CONDITION = re.compile(r"\s*([^=~<>\s][^=~<>]*?)\s*(<=|>=|!=|!~|=|~)(.*)", re.DOTALL)
_CLIMBS_OUT = re.compile(r"(^|[/\\])\.\.([/\\]|$)")
_ABSENT = object()


def parse(condition: str) -> tuple[str, str, str]:
    match = _CONDITION.fullmatch(condition)
    if match is None:
        raise InputError(
            f"{condition!r} is not a condition. Write NAME=VALUE, NAME~GLOB, NAME<=NUMBER or NAME>=NUMBER, "
            "or != and !~ for the opposites."
        )
    name, test, wanted = match.groups()
    if test in ("<=", ">=") and not _is_number(_json_or_text(wanted)):
        raise InputError(
            f"{condition!r} compares with {wanted!r}, which is not a number. Write it like {name}{test}100."
        )
    return name, test, wanted


def hold(conditions: Sequence[str], arguments: Json) -> bool:
    """Every bound must hold. Several values or globs for one name are alternatives. Each item of a list must pass."""
    groups: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for condition in conditions:
        name, test, wanted = parse(condition)
        if test.startswith("!"):
            if _matches_any(_look_up(arguments, name), test[1], wanted):
                return False
            continue
        groups.setdefault((name, condition if test in ("<=", ">=") else ""), []).append((test, wanted))
    return all(_passes(_look_up(arguments, name), tests) for (name, _), tests in groups.items())


def _matches_any(value: Any, test: str, wanted: str) -> bool:
    if isinstance(value, list):
        return any(_matches_any(item, test, wanted) for item in value)
    return isinstance(value, str) and fnmatchcase(value, wanted) if test == "~" else _test(value, test, wanted)


def _passes(value: Any, tests: list[tuple[str, str]]) -> bool:
    if value is _ABSENT:
        return False
    if any(_test(value, test, wanted) for test, wanted in tests):
        return True
    return isinstance(value, list) and bool(value) and all(_passes(item, tests) for item in value)


def _test(value: Any, test: str, wanted: str) -> bool:
    if test == "~":
        return isinstance(value, str) and fnmatchcase(value, wanted) and not _CLIMBS_OUT.search(unquote(value))
    literal = _json_or_text(wanted)
    if test == "=":
        return value == wanted or (value == literal and isinstance(value, bool) == isinstance(literal, bool))
    return _is_number(value) and bool(value <= literal if test == "<=" else value >= literal)


def _look_up(value: Any, name: str) -> Any:
    """A dotted name reaches into objects, and into each object of a list."""
    if isinstance(value, list):
        return [_look_up(item, name) for item in value]
    if not isinstance(value, dict):
        return _ABSENT
    first, dot, rest = name.partition(".")
    if not dot:
        return value.get(name, _ABSENT)
    if name in value:
        return _ABSENT if first in value else value[name]
    return _look_up(value.get(first), rest)


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
