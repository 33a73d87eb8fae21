"""Payloads as they are stored: exact JSON, with each configured secret replaced by a reference."""

import base64
import hmac
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from toolcrib.errors import ConflictError

REDACTED = "[secret]"

# A shorter value would be found all over innocent text.
_SHORTEST_SECRET = 6
_CUT = "…"
# Sealed JSON is otherwise pure ASCII, so no value can forge a reference.
_REFERENCE = re.compile("«([0-9a-f]{24})»")
_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


class Vault:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._forms: list[str] = []
        self._escaped: dict[str, str] = {}

    def keyed_hash(self, text: str) -> str:
        return hmac.digest(self._key, text.encode("utf-8", "surrogatepass"), "sha256").hex()

    def learn(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets if len(secret) >= _SHORTEST_SECRET for form in _spellings(secret)}
        # Longest first, as one secret may hold another. Both are replaced whole, for threads that are reading them.
        self._forms = sorted(forms.union(self._forms), key=len, reverse=True)
        self._escaped = {self.keyed_hash(form)[:24]: _encode(form)[1:-1] for form in self._forms}

    def seal(self, value: Any) -> str:
        text = _encode(value)
        for reference, escaped in self._escaped.items():
            text = text.replace(escaped, f"«{reference}»")
        return text

    def unseal(self, text: str) -> Any:
        """The exact value."""
        try:
            return json.loads(_REFERENCE.sub(lambda match: self._escaped[match[1]], text))
        except KeyError:
            raise ConflictError(
                "The record holds a secret that is not configured here, or has changed. "
                "Set the same variables as the gateway that made it.",
                code="secret_changed",
            ) from None

    def scrub(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, REDACTED)
            if _CUT in text:
                text = _without_remnants(text, form)
        return text


def _without_remnants(text: str, secret: str) -> str:
    """Where a value was shortened, the cut may have left the start or the end of a secret beside its mark."""
    pieces = text.split(_CUT)
    for index, piece in enumerate(pieces):
        sizes = range(min(len(piece), len(secret)), _SHORTEST_SECRET - 1, -1)
        if index > 0 and (size := next((n for n in sizes if piece[:n] == secret[-n:] or piece in secret), 0)):
            piece = REDACTED + piece[size:]
        if index < len(pieces) - 1 and (size := next((n for n in sizes if piece[-n:] == secret[:n]), 0)):
            piece = piece[:-size] + REDACTED
        pieces[index] = piece
    return _CUT.join(pieces)


def redacted(text: str | None) -> dict[str, Any]:
    """A payload for display; empty once it is pruned. It needs no secret."""
    if text is None:
        return {}
    try:
        payload: dict[str, Any] = json.loads(_REFERENCE.sub(REDACTED, text))
    except ValueError:
        # The secret stood in a number or began inside an escape, where only this filler keeps the JSON whole.
        payload = json.loads(_REFERENCE.sub("1111", re.sub(r"(?<!\\)((?:\\\\)*)\\(?=«)", r"\1", text)))
    return payload


def _spellings(secret: str) -> set[str]:
    data = secret.encode("utf-8", "replace")
    return {secret, quote(data, safe=""), quote_plus(data), base64.b64encode(data).decode().rstrip("=")}
