"""From an HTTP reply to a tool result."""

import base64
import contextlib
import email.utils
import time
from typing import Any

from toolcrib.connectors.openapi import styles
from toolcrib.connectors.openapi.model import essence, is_json, is_text
from toolcrib.connectors.openapi.parsing import loads
from toolcrib.connectors.openapi.transport import Reply
from toolcrib.listing import Json
from toolcrib.redaction import Secrets
from toolcrib.results import HTTP_REPLY
from toolcrib.text import shorten

MAX_REPLY_BYTES = 32 * 1024 * 1024
_MAX_ERROR_CHARS = 8_000
_TOO_LARGE = f"The reply is larger than {MAX_REPLY_BYTES >> 20} MB."


def result(method: str, reply: Reply, *, is_read: bool, secrets: Secrets) -> Json:
    """Servers echo credentials in their errors, and in the addresses that their headers give."""
    headers = {name: secrets.scrub(value) for name, value in reply.headers.items() if name != "set-cookie"}
    http = {"status": reply.status, "headers": headers}
    return {**_result(method, reply, headers, is_read, secrets), "_meta": {HTTP_REPLY: http}}


def _result(method: str, reply: Reply, headers: dict[str, str], is_read: bool, secrets: Secrets) -> Json:
    location = headers.get("location")
    if reply.status in (302, 303) and location and method not in ("GET", "HEAD"):
        # The usual answer to a write that worked.
        return _success({"status": reply.status, "location": location})
    if not 200 <= reply.status < 300:
        return _failure(reply, secrets)
    if reply.content is None:
        if is_read:
            return {"content": [{"type": "text", "text": f"{_TOO_LARGE} Ask for less."}], "isError": True}
        return _success({"status": reply.status, "omitted": _TOO_LARGE})
    if method == "HEAD":
        return _success(headers)
    kind = essence(reply.headers.get("content-type", ""))
    if reply.content and kind.startswith(("image/", "audio/")) and not is_text(kind):
        data = base64.b64encode(reply.content).decode()
        return {"content": [{"type": kind.partition("/")[0], "data": data, "mimeType": kind}]}
    return _success(value_of(reply))


def value_of(reply: Reply) -> Any:
    """Parsed JSON, else text, else the bytes in base64. Nothing is lost to a wrong guess at an encoding."""
    if not reply.content:
        return None
    kind = reply.headers.get("content-type", "")
    try:
        text = reply.content.decode(reply.charset or "utf-8")
    except (ValueError, LookupError):
        text = None
    if text is None or not (is_text(kind) or not kind):
        return {"contentType": kind, "base64": base64.b64encode(reply.content).decode()}
    if is_json(kind) or not kind:
        with contextlib.suppress(ValueError, RecursionError):
            return loads(text.removeprefix("\ufeff"))
    return text


def retry_after(reply: Reply) -> float | None:
    """The seconds that a busy server asks us to wait."""
    text = reply.headers.get("retry-after", "").strip()
    if reply.status not in (429, 503) or not text:
        return None
    with contextlib.suppress(ValueError):
        return max(0.0, float(text))
    try:
        return max(0.0, email.utils.parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _success(value: Any) -> Json:
    return {"content": [], "structuredContent": value}


def _failure(reply: Reply, secrets: Secrets) -> Json:
    value = _TOO_LARGE if reply.content is None else value_of(reply)
    whole = "" if value is None else styles.plain(value)
    shown = shorten(secrets.scrub(whole), _MAX_ERROR_CHARS)
    text = f"HTTP {reply.status} {reply.reason}".strip()
    if location := reply.headers.get("location"):
        text += f" (to {location}, which was not followed)"
    if wait := reply.headers.get("retry-after"):
        text += f" (Retry-After: {wait})"
    return {
        "content": [{"type": "text", "text": secrets.scrub(text) + (f": {shown}" if shown else "")}],
        "structuredContent": {"status": reply.status, "body": value if shown == whole else shown},
        "isError": True,
    }
