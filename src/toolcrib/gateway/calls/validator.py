"""A JSON Schema validator that gives up in time, whatever the schema and the value.

The library holds the interpreter while it works, so no thread or timeout can stop it. Instead the schema gains a
keyword that calls back wherever work can multiply, and patterns that can backtrack go to an engine with a timeout.
"""

import json
import re
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import jsonschema_rs

from toolcrib.listing import Json

_SECONDS = 0.2
_SECONDS_PER_CHAR = 50e-9
"""About what it costs to parse the value, so that sheer size is no reason to refuse it."""
_TICKS_PER_READING = 16
_WIDE = 200
"""Keywords in a schema, past which each item of a list may cost much more to check than to parse."""
_TICK = "x-toolcrib-tick"
_ROOT = "urn:toolcrib:arguments"
_DATA = frozenset({"const", "enum", "default", "examples"})
_NAMED = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"})
_REPEATED = frozenset({"items", "contains", "additionalProperties", "unevaluatedItems", "unevaluatedProperties"})
_BACKTRACKS = re.compile(r"\(\?<?[=!]|\(\?>|\\[1-9k]")
_TOKENS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{(\d+)(?:,\d*)?\}|.", re.DOTALL)
_MOST_REPEATS = 50_000
_LONGEST_KEY = 1_000
_OPTIONS: dict[str, Any] = {
    "validate_formats": False,
    "offline": True,
    "pattern_options": jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000),
}


class OutOfTime(Exception):
    """The check has used up its `Budget`."""


class Budget:
    """The processor time of one check, so that a busy machine gives the same answer. Validators run inside one."""

    def __init__(self, value: Any) -> None:
        self._value = value
        self._deadline: float | None = None
        self._extended = False
        self._ticks = 0
        self.spent = False

    def __enter__(self) -> "Budget":
        self._token = _budget.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _budget.reset(self._token)

    def tick(self) -> None:
        self._ticks += 1
        if self.spent or not self._ticks % _TICKS_PER_READING:
            self.seconds_left()

    def seconds_left(self) -> float:
        now = time.thread_time()
        self._deadline = self._deadline or now + _SECONDS
        if now >= self._deadline and not self._extended:
            self._extended = True
            self._deadline += len(json.dumps(self._value)) * _SECONDS_PER_CHAR
        if self.spent or now >= self._deadline:
            self.spent = True
            raise OutOfTime
        return self._deadline - now


_budget: ContextVar[Budget] = ContextVar("budget")


class Validator:
    """Raises the library's own errors, which have no common base, if the schema cannot be compiled."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema
        survey = _Survey(schema)
        self._key_patterns = [_native({"pattern": each}) for each in survey.slow_key_patterns]
        self._keywords: dict[str, Any] = {_TICK: _Tick} | ({"pattern": _Pattern} if survey.slow_patterns else {})
        self._wide = survey.keywords > _WIDE
        self._ticks = survey.refers or self._wide
        self._whole = _native(self._ticked(), keywords=self._keywords)
        self._simple = not (self._ticks or survey.slow_patterns or survey.slow_key_patterns)

    def accepts_at_once(self, value: Any) -> bool:
        """The short way, with no `Budget`. False if the value is wrong, or the schema is one that can be slow."""
        try:
            return self._simple and self._whole.is_valid(value)
        except ValueError:
            return False

    def accepts(self, value: Any) -> bool:
        """Raises `OutOfTime`."""
        if self._key_patterns:
            self._time_keys(value)
        return _judged(self._whole, value)

    def parts(self) -> Callable[[tuple[str | int, ...], Any], bool]:
        """A way to ask whether the part of the schema at some steps from its root accepts a value."""

        @lru_cache(1)
        def registry() -> Any:
            return jsonschema_rs.Registry([(_ROOT, self._ticked())])

        @lru_cache(64)
        def compiled(steps: tuple[str | int, ...]) -> Any:
            _budget.get().seconds_left()
            pointer = "".join("/" + quote(str(step).replace("~", "~0").replace("/", "~1")) for step in steps)
            return _native({"$ref": f"{_ROOT}#{pointer}"}, registry=registry(), keywords=self._keywords)

        return lambda steps, value: _judged(compiled(steps), value)

    def flat(self, keywords: Json) -> Any:
        """The library's validator for keywords that hold no schema, whose errors are therefore cheap to list."""
        draft = {"$schema": self.schema["$schema"]} if "$schema" in self.schema else {}
        return _native(keywords | draft, keywords=self._keywords)

    def _ticked(self) -> Any:
        return _with_ticks(self.schema, None, self._wide) if self._ticks else self.schema

    def _time_keys(self, value: Any) -> None:
        """`patternProperties` cannot be handed to another engine, so its patterns are timed on every key first."""
        waiting = [value]
        for each in waiting:
            if isinstance(each, dict):
                for key in each:
                    for pattern in self._key_patterns:
                        if len(key) > _LONGEST_KEY:
                            raise OutOfTime
                        pattern.is_valid(key)
                        _budget.get().seconds_left()
            waiting.extend(each.values() if isinstance(each, dict) else each if isinstance(each, list) else ())


def _native(schema: Json, **options: Any) -> Any:
    return jsonschema_rs.validator_for(schema, **_OPTIONS, **options)


def _judged(validator: Any, value: Any) -> bool:
    valid: bool = validator.is_valid(value)
    if _budget.get().spent:  # The library takes a keyword's exception for a mismatch, which `not` turns round.
        raise OutOfTime
    return valid


class _Survey:
    """What a schema holds that can make a check slow. Taking a default for a keyword only costs a little speed."""

    def __init__(self, schema: Json) -> None:
        self.keywords, self.refers, self.slow_patterns = 0, False, False
        self.slow_key_patterns: set[str] = set()
        waiting: list[Any] = [schema]
        for node in waiting:
            self.keywords += 1
            if isinstance(node, list):
                waiting.extend(node)
            elif isinstance(node, dict):
                waiting.extend(node.values())
                self.refers |= "$ref" in node or "$dynamicRef" in node
                self.slow_patterns |= isinstance(text := node.get("pattern"), str) and bool(_BACKTRACKS.search(text))
                if isinstance(keys := node.get("patternProperties"), dict):
                    self.slow_key_patterns.update(filter(_BACKTRACKS.search, keys))


def _with_ticks(node: Any, detours: dict[tuple[str, str], int] | None, wide: bool) -> Any:
    """A copy in which each reference makes a detour by a tick. Every part keeps its place, for pointers to find."""
    if isinstance(node, list):
        return [_with_ticks(each, detours, wide) for each in node]
    if not isinstance(node, dict):
        return node
    own_base = detours is None or (isinstance(node.get("$id"), str) and not node["$id"].startswith("#"))
    if detours is None or own_base:
        detours = {}
    copy: Json = {}
    for key, value in node.items():
        if key in ("$ref", "$dynamicRef") and isinstance(value, str):
            copy[key] = f"#/{_TICK}s/{detours.setdefault((key, value), len(detours))}"
        elif key in _NAMED and isinstance(value, dict):
            copy[key] = {name: _with_ticks(each, detours, wide) for name, each in value.items()}
        else:
            copy[key] = value if key in _DATA else _with_ticks(value, detours, wide)
            if wide and key in _REPEATED and isinstance(value, dict):
                copy[key][_TICK] = True
    if own_base and detours:
        # In `allOf`, since a tick beside the reference might come only after the work that it is to stop.
        copy[f"{_TICK}s"] = [{"allOf": [{_TICK: True}, {key: target}]} for key, target in detours]
    return copy


class _Tick:
    def __init__(self, *_: object) -> None:
        pass

    def validate(self, _: object) -> None:
        _budget.get().tick()


class _Pattern:
    def __init__(self, _schema: object, pattern: str, _path: object) -> None:
        self._pattern = pattern
        self._native = _native({"pattern": pattern})
        self._timed = _timed_pattern(pattern) if _BACKTRACKS.search(pattern) else None

    def validate(self, value: object) -> None:
        if isinstance(value, str) and not self._matches(value):
            raise ValueError(f'{json.dumps(value[:200], ensure_ascii=False)} does not match "{self._pattern}"')

    def _matches(self, text: str) -> bool:
        if self._timed is None:
            return bool(self._native.is_valid(text))
        while True:
            try:
                return self._timed.search(text, timeout=_budget.get().seconds_left()) is not None
            except TimeoutError:
                continue  # The budget has the last word: it grows for a large value, and leaves out other threads.


def _written_out(pattern: str) -> int:
    """Its length once each counted repeat is written out, which the engine does as it compiles."""
    groups, last = [0], 0
    for token in _TOKENS.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[1]:
            last *= max(int(token[1]) - 1, 0)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
        groups[-1] += last
    return sum(groups)


def _timed_pattern(pattern: str) -> Any:
    import regex

    if _written_out(pattern) > _MOST_REPEATS:
        raise ValueError(f"a pattern repeats its parts more than {_MOST_REPEATS:,} times")
    # In JSON Schema's dialect, `$` is the very end, and `\w` and `\d` are ASCII. That flag would narrow `\p` too.
    exact = _TOKENS.sub(lambda token: r"\Z" if token[0] == "$" else token[0], pattern)
    return regex.compile(re.sub(r"\\k<(\w+)>", r"(?P=\1)", exact), 0 if "\\p{" in pattern.lower() else regex.ASCII)
