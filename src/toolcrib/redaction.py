"""Finding known secrets in text, however it was quoted on its way here."""

import base64
import html
import json
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote, quote_plus

from toolcrib.text import printable

REDACTED = "[secret]"
SHORTEST_SECRET = 6
"""A shorter value would be found all over innocent text."""

_SHORTEST_LINE = 12
_CUT = "…"
_MOST_WRAPPINGS = 3


class Secrets:
    """An immutable set of secrets, in every spelling."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.values = frozenset(secret for secret in secrets if len(secret) >= SHORTEST_SECRET)
        self._groups: dict[str, set[str]] = {}
        for secret in self.values:
            # Quoting leaves letters and digits alone, so one search for them rules out most spellings.
            word = _longest_word(secret)
            for form in _spellings(secret):
                self._groups.setdefault(word if word in form else _longest_word(form), set()).add(form)
        lines = {line.strip() for secret in self.values if "\n" in secret for line in secret.splitlines()}
        self._lines = sorted((line for line in lines if len(line) >= _SHORTEST_LINE), key=_longest_first)

    def spellings(self) -> list[str]:
        return sorted(set().union(*self._groups.values()), key=_longest_first)

    def suspected_in(self, text: str) -> list[str]:
        """The spellings that `text` may hold, longest first. The text may be the JSON of that which holds them."""
        found = {form for word, forms in self._groups.items() if word in text for form in forms}
        return sorted(found, key=_longest_first)

    def scrub(self, text: str) -> str:
        for form in self.suspected_in(text):
            text = text.replace(form, REDACTED)
        for form in self.spellings() if _CUT in text else ():
            text = _without_remnants(text, form)
        for line in self._lines:  # A log puts a prefix on each line, and an error quotes only one.
            text = text.replace(line, REDACTED)
        return text


def _longest_word(text: str) -> str:
    return max((match[0] for match in re.finditer("[A-Za-z0-9]*", text)), key=len)


def _longest_first(form: str) -> tuple[int, str]:
    """One secret may hold another."""
    return -len(form), form


@lru_cache(256)
def _spellings(secret: str) -> frozenset[str]:
    data = secret.encode("utf-8", "replace")
    forms = {secret, base64.b64encode(data).decode().rstrip("="), quote(data, safe=""), quote(data), quote_plus(data)}
    forms |= {re.sub("%..", lambda match: match[0].lower(), quote(data, safe="")), quote(quote(data, safe=""))}
    forms |= {html.escape(secret), html.escape(secret, quote=False), html.escape(secret).replace("&#x27;", "&#39;")}
    forms |= {shlex.quote(f" {secret}")[2:-1], secret.replace('"', '""'), secret.replace("'", "''")}
    forms |= {repr(data)[2:-1], secret.strip(), " ".join(secret.split()), *_foreign_json(secret)}
    # A server's error is quoted by its framework, then by the protocol, then by whoever reports it.
    for _ in range(_MOST_WRAPPINGS):
        forms |= {wrapped for form in forms for wrapped in _escaped(form)}
    return frozenset(form for form in forms if len(form) >= SHORTEST_SECRET)


def _escaped(text: str) -> Iterator[str]:
    yield json.dumps(text)[1:-1]
    yield json.dumps(text, ensure_ascii=False)[1:-1]
    yield repr(text)[1:-1]
    yield repr(f'"{text}')[2:-1]  # Beside a double quote, single ones are escaped.
    yield printable(text)


def _foreign_json(text: str) -> Iterator[str]:
    """As PHP, Go, Gson and .NET write it."""
    yield json.dumps(text)[1:-1].replace("/", "\\/")
    for special in ("<>&", "<>&='"):
        yield json.dumps(text, ensure_ascii=False)[1:-1].translate({ord(c): f"\\u{ord(c):04x}" for c in special})
    yield "".join(f"\\u{ord(c):04X}" if c in "\"<>&'+`" or not c.isascii() else json.dumps(c)[1:-1] for c in text)


def _without_remnants(text: str, secret: str) -> str:
    """Where a value was shortened, the cut may have left the start or the end of a secret beside its mark."""
    pieces = text.split(_CUT)
    for index, piece in enumerate(pieces):
        if index > 0 and piece[:SHORTEST_SECRET] in secret:
            sizes = range(min(len(piece), len(secret)), SHORTEST_SECRET - 1, -1)
            if size := next((n for n in sizes if piece[:n] == secret[-n:] or piece in secret), 0):
                piece = REDACTED + piece[size:]
        if index < len(pieces) - 1 and piece[-SHORTEST_SECRET:] in secret:
            sizes = range(min(len(piece), len(secret)), SHORTEST_SECRET - 1, -1)
            if size := next((n for n in sizes if piece[-n:] == secret[:n]), 0):
                piece = piece[:-size] + REDACTED
        pieces[index] = piece
    return _CUT.join(pieces)
