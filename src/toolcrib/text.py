"""Text from elsewhere: decoding it as people save it, and showing it without letting it act."""

import json
import re
import unicodedata
from datetime import UTC, datetime

from toolcrib.errors import InputError

_NOT_PLAIN = re.compile(r"[^\x20-\x7e]")
_ACTIVE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})


def decode(data: bytes, source: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. `source` names the file in errors."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        name = encoding.removesuffix("-sig").upper()
        raise InputError(
            f"{source}, line {line}: byte 0x{data[error.start]:02X} is not valid {name}. Save the file as UTF-8."
        ) from None


def printable(text: str, *, keep: str = "") -> str:
    """Spell out control, format and direction characters, except those in `keep`, so that a terminal shows them."""

    def spell(match: re.Match[str]) -> str:
        character = match.group()
        if character in keep or unicodedata.category(character) not in _ACTIVE_CATEGORIES:
            return character
        return character.encode("unicode_escape").decode("ascii")

    return _NOT_PLAIN.sub(spell, text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
