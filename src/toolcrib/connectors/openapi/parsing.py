"""From a document's text to JSON values.

YAML is built straight from the parser's events. PyYAML's own loader reads `on` as true, `200:` as a number and dates as
objects, expands aliases without bound, and overflows the C stack on deep nesting.
"""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

import yaml

MAX_DEPTH = 200
MAX_ALIASED_VALUES = 1_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,400})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


class ParseError(ValueError):
    pass


def parse(text: str) -> Any:
    if not text.lstrip().startswith("{"):
        return _parse_yaml(text)
    try:
        return loads(text)
    except RecursionError:
        raise ParseError("it is nested too deeply") from None
    except ValueError as error:
        try:
            return _parse_yaml(text)  # It may be YAML's flow style, or JSON with a trailing comma.
        except ParseError:
            raise ParseError(f"it is not valid JSON: {error}") from None


def loads(text: str | bytes) -> Any:
    """JSON, with the numbers that JSON cannot carry onward, such as NaN, left as text."""
    return json.loads(text, parse_constant=str, parse_float=_finite)


@dataclass(slots=True)
class _Open:
    """A mapping or sequence whose end has not come yet."""

    value: Any
    anchor: str | None
    start: int
    key: str | None = None

    @property
    def wants_key(self) -> bool:
        return self.key is None and isinstance(self.value, dict)

    def add(self, item: Any) -> None:
        if isinstance(self.value, list):
            self.value.append(item)
        elif self.key is None:
            if isinstance(item, dict | list):
                raise ParseError("a key must be plain text; a path with {braces} may need quotes")
            self.key = str(item)
        else:
            merged = item if isinstance(item, list) else [item]
            if self.key == "<<" and all(isinstance(each, dict) for each in merged):
                for each in merged:
                    self.value = each | self.value
            else:
                self.value[self.key] = item
            self.key = None


class _Builder:
    def __init__(self) -> None:
        self.documents: list[Any] = []
        self._open = [_Open(self.documents, None, 0)]
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._written = self._aliased = 0

    def take(self, event: Any) -> None:
        self._written += 1
        count = self._written + self._aliased
        if isinstance(event, yaml.ScalarEvent):
            plain = not event.style and not (event.tag or "").endswith(("!", ":str"))
            typed = plain and not self._open[-1].wants_key
            self._finish(_scalar(event.value) if typed else event.value, event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) > MAX_DEPTH:
                raise ParseError(f"it is nested more than {MAX_DEPTH} deep")
            self._open.append(_Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self._open.pop()
            self._finish(done.value, done.anchor, count - done.start)
        elif isinstance(event, yaml.AliasEvent):
            self._alias(str(event.anchor))

    def _alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise ParseError(f"the alias *{anchor} comes before its anchor is complete")
        value, size = self._anchors[anchor]
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise ParseError(f"its aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        self._open[-1].add(value)

    def _finish(self, value: Any, anchor: str | None, size: int) -> None:
        if anchor is not None:
            self._anchors[anchor] = value, size
        self._open[-1].add(value)


def _parse_yaml(text: str) -> Any:
    builder = _Builder()
    try:
        for event in yaml.parse(text, _LOADER):
            try:
                builder.take(event)
            except ParseError as error:
                raise ParseError(f"{_place(event.start_mark)}{error}") from None
    except yaml.MarkedYAMLError as error:
        cause = _likely_cause(text, error.problem_mark) or error.problem
        raise ParseError(f"{_place(error.problem_mark)}it is not valid YAML: {cause}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise ParseError(f"it is not valid YAML: {str(error).splitlines()[0]}") from None
    documents = [document for document in builder.documents if document is not None]
    if len(documents) > 1:
        raise ParseError(f"it holds {len(documents)} YAML documents, and must hold one")
    return documents[0] if documents else None


def _place(mark: Any) -> str:
    return f"line {mark.line + 1}: " if mark else ""


def _likely_cause(text: str, mark: Any) -> str | None:
    if text.lstrip().startswith("```"):
        return "remove the Markdown fence around it"
    if text.lstrip().startswith(("//", "/*")):
        return "remove the comment at its start"
    line = "".join(text.split("\n")[mark.line : mark.line + 1]) if mark else ""
    return "indent with spaces, not tabs" if line.lstrip(" ").startswith("\t") else None


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return _finite(text) if _FLOAT.fullmatch(text) else text


def _finite(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else text
