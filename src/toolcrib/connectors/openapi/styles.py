"""OpenAPI's serialisation styles."""

import json
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from toolcrib.connectors.openapi.model import Style

Escape = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def escape(text: str) -> str:
    return quote(text, safe="")


def plain(value: Any) -> str:
    """A value as text: `true` and not `True`, `2` and not `2.0`, JSON for anything nested."""
    if isinstance(value, str):
        return value
    return compact(int(value) if isinstance(value, float) and value.is_integer() else value)


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def in_path(name: str, value: Any, style: Style) -> str:
    value = compact(value) if style.as_json else value
    if style.name == "matrix":
        return "".join(f";{key}={text}" if text else f";{key}" for key, text in pairs(name, value, style))
    if style.name == "label":
        return "." + _joined(value, "." if style.explode else ",", style.explode, escape)
    return _joined(value, _delimiter(style, escape), style.explode, escape)


def in_header(value: Any, style: Style) -> str:
    return json.dumps(value) if style.as_json else _joined(value, _delimiter(style, str), style.explode, str)


def in_query(name: str, value: Any, style: Style) -> list[str]:
    # Even where reserved characters may pass, those that would end the value or the query may not.
    escaping = (lambda text: quote(text, safe=":/?@!$'()*,[]")) if style.allow_reserved else escape
    return [f"{key}={text}" for key, text in pairs(name, value, style, escaping)]


def pairs(name: str, value: Any, style: Style, escaping: Escape = escape) -> list[tuple[str, str]]:
    """The names and values of the `form` style and its relatives, escaped."""
    if style.as_json:
        found = [(name, compact(value))]
    elif style.name == "deepObject":
        found = list(_deep(name, value))
    elif style.explode and isinstance(value, list):
        found = [(name, item) for item in value]
    elif style.explode and isinstance(value, dict):
        found = [(key, item) for key, each in value.items() for item in (each if isinstance(each, list) else [each])]
    else:
        return (
            []
            if value in ([], {})
            else [(escaping(name), _joined(value, _delimiter(style, escaping), False, escaping))]
        )
    return [(escaping(key), escaping(plain(item))) for key, item in found if item is not None]


def _deep(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", item)
    else:
        yield name, value


def _delimiter(style: Style, escaping: Escape) -> str:
    return escaping(_DELIMITERS[style.name]) if style.name in _DELIMITERS else ","


def _joined(value: Any, delimiter: str, explode: bool, escaping: Escape) -> str:
    if isinstance(value, dict):
        inner = "=" if explode else delimiter
        items = (f"{escaping(key)}{inner}{escaping(plain(item))}" for key, item in value.items() if item is not None)
        return delimiter.join(items)
    listed = value if isinstance(value, list) else [value]
    return delimiter.join(escaping(plain(item)) for item in listed if item is not None)
