"""Payloads as they are stored: exact JSON, with each configured secret replaced by a reference."""

import hmac
import json
import re
from collections.abc import Iterable
from typing import Any

from toolcrib.errors import ConflictError
from toolcrib.redaction import REDACTED as REDACTED
from toolcrib.redaction import Secrets

# Sealed JSON is otherwise pure ASCII, so no value can forge a reference.
_REFERENCE = re.compile("«([0-9a-f]{24})»")
_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


class Vault:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._secrets = Secrets()
        self._references: dict[str, str] = {}
        self._escaped: dict[str, str] = {}

    def keyed_hash(self, text: str) -> str:
        return hmac.digest(self._key, text.encode("utf-8", "surrogatepass"), "sha256").hex()

    def learn(self, secrets: Iterable[str]) -> None:
        if (values := {*secrets, *self._secrets.values}) == self._secrets.values:
            return
        known = Secrets(values)
        # Each is replaced whole, and the tables first, for threads that are reading them.
        self._references = {form: self.keyed_hash(form)[:24] for form in known.spellings()}
        self._escaped = {reference: _encode(form)[1:-1] for form, reference in self._references.items()}
        self._secrets = known

    def seal(self, value: Any) -> str:
        text = _encode(value)
        for form in self._secrets.suspected_in(text):
            reference = self._references[form]
            text = text.replace(self._escaped[reference], f"«{reference}»")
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
        return self._secrets.scrub(text)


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
