"""The `Mcp-*` headers with which a 2026-07-28 request repeats parts of its body for proxies."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from toolcrib.connectors.mcp.wire import as_list, as_object
from toolcrib.listing import Json

TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
Marks = dict[str, tuple[str, ...]]
"""Each `x-mcp-header` name, and the path to its argument."""

_MARK = "x-mcp-header"
_SUBJECTS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_NAMED_SCHEMAS = ("$defs", "definitions", "patternProperties", "dependentSchemas")
_OTHER_SCHEMAS = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema", "items", "prefixItems", "contains"),
    *("additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"),
)


def routing_headers(method: str, params: Json, marks: dict[str, Marks]) -> dict[str, str]:
    headers = {"Mcp-Method": method}
    subject = params.get(_SUBJECTS.get(method, ""))
    if isinstance(subject, str):
        headers["Mcp-Name"] = _header_text(subject)
    for name, path in marks.get(params["name"], {}).items() if method == "tools/call" else ():
        value = params.get("arguments")
        for key in path:
            value = as_object(value).get(key)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str | int):
            headers[f"Mcp-Param-{name}"] = _header_text(str(value).lower() if isinstance(value, bool) else str(value))
    return headers


def read_marks(schema: object) -> Marks:
    """Raises `ValueError` for a mark that the protocol forbids, which makes its tool unusable."""
    marks: Marks = {}
    for path, marked in _marked_schemas(schema):
        name = marked[_MARK]
        if not path:
            raise ValueError(f"it has an {_MARK} that is not on a plain property")
        if not isinstance(name, str) or not TOKEN.fullmatch(name):
            raise ValueError(f"the {_MARK} of {path[-1]} is not a legal header name")
        if marked.get("type") not in ("string", "integer", "boolean"):
            raise ValueError(f"{path[-1]} has an {_MARK} but is not a string, integer or boolean")
        if name.lower() in marks:
            raise ValueError(f"two of its properties have the {_MARK} {name}")
        marks[name.lower()] = path
    return marks


def _marked_schemas(root: object) -> Iterator[tuple[tuple[str, ...] | None, Json]]:
    """Each subschema with a mark, and its path if `properties` alone lead to it."""
    pending: list[tuple[tuple[str, ...] | None, Any]] = [((), root)]
    while pending:
        path, schema = pending.pop()
        for keyword, value in as_object(schema).items():
            if keyword == _MARK:
                yield path, schema
            elif keyword == "properties":
                pending += [(None if path is None else (*path, key), inner) for key, inner in as_object(value).items()]
            elif keyword in _NAMED_SCHEMAS:
                pending += [(None, inner) for inner in as_object(value).values()]
            elif keyword in _OTHER_SCHEMAS:
                pending += [(None, inner) for inner in as_list(value) or [value]]


def _header_text(text: str) -> str:
    looks_encoded = text.startswith("=?base64?") and text.endswith("?=")
    if text.isascii() and text.isprintable() and text == text.strip() and not looks_encoded:
        return text
    return f"=?base64?{base64.b64encode(text.encode('utf-8', 'replace')).decode()}?="
