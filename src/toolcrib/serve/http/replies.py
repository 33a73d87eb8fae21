"""JSON replies, and the status that fits each error."""

import json
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from toolcrib.errors import ConflictError, InputError, ToolcribError

STATUSES = {
    "unauthorized": 401,
    "forbidden": 403,
    "foreign_origin": 403,
    "denied": 403,
    "not_found": 404,
    "unknown_function": 404,
    "method_not_allowed": 405,
    "request_timeout": 408,
    "request_too_large": 413,
    "foreign_host": 421,
    "limit_exceeded": 422,
    "identity_required": 424,
    "rate_limited": 429,
    "too_many_runs": 429,
    "tool_error": 502,
    "outcome_unknown": 502,
    "connector_unavailable": 503,
    "store_unavailable": 503,
    "keys_unavailable": 503,
    "timeout": 504,
}


def json_reply(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    try:
        body = json.dumps(value, allow_nan=False, separators=(",", ":"))
    except ValueError:  # JSON has no NaN or infinity; JavaScript writes them as null too.
        body = json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), separators=(",", ":"))
    guards = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(body, status, {**guards, **(headers or {})}, "application/json")


def error_reply(error: ToolcribError, headers: Mapping[str, str] | None = None) -> Response:
    status = status_of(error)
    retry = {"Retry-After": str(error.details.get("retryAfter", 1))} if status in (429, 503) else {}
    return json_reply({"error": error.to_dict()}, status, {**retry, **(headers or {})})


def status_of(error: ToolcribError) -> int:
    if error.code in STATUSES:
        return STATUSES[error.code]
    if isinstance(error, InputError):
        return 400
    return 409 if isinstance(error, ConflictError) else 500
