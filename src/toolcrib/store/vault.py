"""Payloads as they are stored: exact JSON, with each configured secret replaced by a reference."""

import hmac
import json
import re
from collections.abc import Iterable
from typing import Any

from toolcrib.errors import ConflictError
from toolcrib.home import Home
from toolcrib.redaction import REDACTED as REDACTED
from toolcrib.redaction import Secrets
from toolcrib.store.keeper import Keeper

# Sealed JSON is otherwise pure ASCII, so no value can forge a reference.
_REFERENCE = re.compile(r"«([0-9a-f]{24})(?::([\w=-]+))?»")
_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


class Vault:
    def __init__(self, key: bytes, home: Home | None = None) -> None:
        self._keeper = Keeper(home) if home else None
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

    def seal(self, value: Any, *, keep: bool = False) -> str:
        """With `keep`, each reference carries its secret encrypted, as the write may destroy the only other copy."""
        text = _encode(value)
        for form in self._secrets.suspected_in(text):
            reference = self._references[form]
            kept = f":{self._keeper.lock(form)}" if keep and self._keeper else ""
            text = text.replace(self._escaped[reference], f"«{reference}{kept}»")
        return text

    def unseal(self, text: str) -> Any:
        """The exact value."""
        try:
            return json.loads(_REFERENCE.sub(self._secret_for, text))
        except KeyError:
            raise ConflictError(
                "The record holds a secret that is not configured here, or has changed. "
                "Set the same variables as the gateway that made it.",
                code="secret_changed",
            ) from None

    def _secret_for(self, match: re.Match[str]) -> str:
        if match[1] not in self._escaped and match[2] and self._keeper and (secret := self._keeper.unlock(match[2])):
            self.learn([secret])
        return self._escaped[match[1]]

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
