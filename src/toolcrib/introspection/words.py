"""Splitting the names of tools, arguments and fields into words."""

import re
import sys
from collections.abc import Iterable
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_A-Za-z]+")
_IDENTIFIERS = frozenset({"id", "uid", "uuid", "guid", "gid", "sid", "arn", "key", "number", "slug", "path", "uri"})


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    """`sendSMSAlert`, `send_sms_alert` and `send-sms-alert` all give send, sms, alert."""
    return tuple(map(sys.intern, map(str.lower, _WORD.findall(name))))  # Names are many, and their words few.


def folded(name: str) -> str:
    """One spelling for `pullNumber`, `pull_number` and `pull-number`."""
    return "".join(words_of(name)) or name


def singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("ches", "shes", "sses", "xes")) else word[:-1]


def is_identifier(name: str) -> bool:
    return not _IDENTIFIERS.isdisjoint(words_of(name)[-1:])


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
