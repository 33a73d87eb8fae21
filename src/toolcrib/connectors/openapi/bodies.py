"""Request bodies: JSON, forms, multipart and files."""

import base64
import secrets
from collections.abc import Iterator
from typing import Any

from toolcrib.connectors.openapi import styles
from toolcrib.connectors.openapi.model import FORM, MULTIPART, Body, FileField, Style, essence, is_json
from toolcrib.connectors.openapi.schemas import FILE
from toolcrib.errors import InvalidArgumentsError

_OCTETS = "application/octet-stream"
_QUOTED = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "%5C"})


def encode(body: Body, value: Any) -> tuple[str, bytes]:
    """The content type and the bytes."""
    kind = essence(body.media_type)
    if is_json(kind):
        media_type = body.list_type if body.list_type and isinstance(value, list) else body.media_type
        # A lone surrogate has no UTF-8 form, and this spells it as the escape that JSON has for it.
        return media_type, styles.compact(value).encode(errors="backslashreplace")
    if kind not in (FORM, MULTIPART):
        return body.media_type, _content(value, "body")
    if not isinstance(value, dict):
        raise InvalidArgumentsError("body is sent as a form, so it must be an object.", paths=["body"])
    fields = {name: item for name, item in value.items() if item is not None}
    if kind == FORM:
        encoded = (pair for name, item in fields.items() for pair in styles.in_query(name, item, _style(body, name)))
        return body.media_type, "&".join(encoded).encode()
    boundary = secrets.token_hex(16)
    parts = (part for name, item in fields.items() for part in _parts(body, name, item))
    content = b"".join(b"--%s\r\n%s\r\n" % (boundary.encode(), part) for part in parts)
    return f"{MULTIPART}; boundary={boundary}", content + f"--{boundary}--\r\n".encode()


def _style(body: Body, name: str) -> Style:
    return body.styles.get(name) or Style(as_json=is_json(body.content_types.get(name, "")))


def _parts(body: Body, name: str, value: Any) -> Iterator[bytes]:
    declared = body.content_types.get(name, "")
    declared = "" if "*" in declared else declared
    items = value if isinstance(value, list) else [value]
    if (field := body.files.get(name)) and all(_is_file(item, field) for item in items):
        declared = declared or ("" if "*" in field.media_type else field.media_type)
        for item in items:
            notes = item if isinstance(item, dict) else {}
            content_type = notes.get("contentType") or declared or _OCTETS
            yield _part(name, _content(item, f"body.{name}"), content_type, notes.get("filename") or name)
    elif name in body.styles:
        for key, text in styles.pairs(name, value, body.styles[name], str):
            yield _part(key, text.encode(), "")
    elif is_json(declared):
        yield _part(name, styles.compact(value).encode(), declared)
    else:
        for item in items:
            nested = isinstance(item, dict | list)
            yield _part(name, styles.plain(item).encode(), declared or ("application/json" if nested else ""))


def _is_file(value: Any, field: FileField) -> bool:
    if isinstance(value, dict) and value.keys() <= FILE["properties"].keys():
        return field.text_is_file or "base64" in value or value.keys() >= {"text", "filename"}
    return field.text_is_file and isinstance(value, str)


def _part(name: str, content: bytes, content_type: str, filename: str | None = None) -> bytes:
    head = f'Content-Disposition: form-data; name="{name.translate(_QUOTED)}"'
    if filename is not None:
        head += f'; filename="{str(filename).translate(_QUOTED)}"'
    if content_type:
        if not str(content_type).isprintable():
            raise InvalidArgumentsError(f"The contentType of {name} must be one line.", paths=[f"body.{name}"])
        head += f"\r\nContent-Type: {content_type}"
    return f"{head}\r\n\r\n".encode() + content


def _content(value: Any, path: str) -> bytes:
    match value:
        case str(text) | {"text": str(text)}:
            return text.encode()
        case {"base64": str(text)}:
            try:
                return base64.b64decode("".join(text.split()), altchars=b"-_", validate=True)
            except ValueError:
                raise InvalidArgumentsError(f"{path}.base64 is not valid base64.", paths=[path]) from None
    raise InvalidArgumentsError(f'{path} must be text, {{"text": ...}} or {{"base64": ...}}.', paths=[path])
