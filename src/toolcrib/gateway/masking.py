"""Hiding credentials that are not configured, and so are known only by their name or their look."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from toolcrib.config.credentials import credential_spans, looks_secret
from toolcrib.config.resolution import MIN_SECRET_LENGTH
from toolcrib.listing import Json
from toolcrib.redaction import REDACTED, Secrets

_ECHOING_FIELDS = ("code", "logs", "arguments", "changes", "result", "error", "note")
_ASSIGNED_TEXT = re.compile(r"""(?<![\w-])([\w-]++)["']? *+[:=] *+(?:"([^"\n]*+)"|'([^'\n]*+)')""")
# Each is sought in all of a run's text. Past so many, a value is masked only under its own name.
_MOST_SOUGHT = 200

_is_credential = lru_cache(4096)(looks_secret)


def mask_text(text: str) -> str:
    pieces, position = [], 0
    for start, end in sorted(credential_spans("", text)):
        if position <= start < end:
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def mask_records(records: Sequence[Json]) -> None:
    """In a run and its calls as shown, mask the arguments that are named like credentials, and their echoes."""
    found: list[str] = []
    for record in records:
        assigned = _ASSIGNED_TEXT.findall(record.get("code", ""))
        found += [double or single for name, double, single in assigned if _is_credential(name)]
        found += _mask_named(record, "arguments", named=False)
        for change in record.get("changes", ()):
            for side in ("before", "after"):
                found += _mask_named(change, side, named=_is_credential(change["field"]))
    sought = [each for each in dict.fromkeys(found) if len(each) >= MIN_SECRET_LENGTH and each != REDACTED]
    if sought:
        secrets = Secrets(sought[:_MOST_SOUGHT])
        for record in records:
            for field in _ECHOING_FIELDS:
                _mask_echoes(record, field, secrets)


def _mask_named(record: Json, field: str, *, named: bool) -> list[str]:
    found = []
    for holder, key, is_credential in _leaves(record, field, named):
        if is_credential and holder[key] != "":
            found.append(str(holder[key]))
            holder[key] = REDACTED
    return found


def _mask_echoes(record: Json, field: str, secrets: Secrets) -> None:
    for holder, key, _ in _leaves(record, field, False):
        for credential in secrets.suspected_in(str(holder[key])):
            if credential in (text := str(holder[key])):
                holder[key] = text.replace(credential, REDACTED)


def _leaves(record: Json, field: str, named: bool) -> Iterator[tuple[Any, Any, bool]]:
    """Where each text and number is, and whether a key above it names a credential."""
    waiting: list[tuple[Any, Any, bool]] = [(record, field, named)] if field in record else []
    while waiting:
        holder, key, named = place = waiting.pop()
        value = holder[key]
        if isinstance(value, dict):
            waiting += [(value, name, named or _is_credential(name)) for name in value]
        elif isinstance(value, list):
            waiting += [(value, index, named) for index in range(len(value))]
        elif value is not None and not isinstance(value, bool):
            yield place
