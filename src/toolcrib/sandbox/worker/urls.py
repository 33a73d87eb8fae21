"""What `web/url.js` asks of Ada, the WHATWG URL library.

Each answer follows from its question alone, so none is a request of the run, and none is recorded.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote, unquote

from ada_url import URL, URLSearchParams

_SETTABLE = ("protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash")
_FIELDS = ("href", "origin", *_SETTABLE)
_ESCAPED_BYTES = re.compile(r"(?:%[89a-fA-F][0-9a-fA-F])+")


def answer(question: bytes) -> bytes:
    name, *arguments = json.loads(question)
    return json.dumps(_OPERATIONS[name](*arguments), ensure_ascii=False).encode()


def _parse_url(text: str, base: str | None) -> list[str] | None:
    try:
        return _fields(URL(text, base))
    except ValueError:
        return None


def _edit_url(href: str, name: str, value: str) -> list[str] | None:
    try:
        url = URL(href)
    except ValueError:
        return None
    # The standard's setters ignore a value that they cannot use.
    if name in _SETTABLE:
        with suppress(ValueError):
            setattr(url, name, value)
    return _fields(url)


def _fields(url: URL) -> list[str]:
    return [getattr(url, name) for name in _FIELDS]


def _parse_query(query: str) -> list[tuple[str, str]]:
    # The binding fails on bytes that are not UTF-8, for which the standard has U+FFFD.
    return list(URLSearchParams(_ESCAPED_BYTES.sub(lambda run: quote(unquote(run[0])), query)).items())


def _write_query(pairs: list[list[str]]) -> str:
    params = URLSearchParams("")
    for name, value in pairs:
        params.append(name, value)
    return str(params)


_OPERATIONS: dict[str, Callable[..., object]] = {
    "parse_url": _parse_url,
    "edit_url": _edit_url,
    "parse_query": _parse_query,
    "write_query": _write_query,
}
