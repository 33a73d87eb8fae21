"""Fitting others' names and text into the format's narrow rules."""

import re
import unicodedata

from toolcrib.text import printable, shorten

_MAX_ID = 90
_MAX_SUMMARY = 200
_GENERIC_WORDS = ("mcp", "server")


def slug(name: str) -> str:
    """Lower-case words joined by `-` or `_`: a legal id for a tool or an operation."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", plain).lower()
    joined = re.sub(r"[^a-z0-9]+", lambda gap: "-" if gap[0] == "-" else "_", spaced)[:_MAX_ID].strip("-_")
    return joined if joined[:1].isalpha() else f"tool_{joined}"[:_MAX_ID].strip("-_")


def default_id(package_name: str) -> str:
    """The telling part of a package's name: `notes` for `@acme/notes-mcp-server`, and `acme` for `@acme/mcp`."""
    for part in reversed(package_name.split("/")):
        if words := [word for word in re.split(r"[-_.@]+", part) if word and word.lower() not in _GENERIC_WORDS]:
            return slug("-".join(words))
    return slug(package_name)


def one_line(text: str, limit: int) -> str:
    return shorten(printable(" ".join(text.split())), limit)


def first_sentence(text: str) -> str:
    return one_line(re.split(r"(?<=[.!?])\s|\n\s*\n", text.strip()[:1000], maxsplit=1)[0], _MAX_SUMMARY)
