"""The names that clients see: `connector__tool`, in characters and at a length that every model API takes."""

import hashlib
import re

from toolcrib.gateway import Section

# Model APIs allow 64, and a client adds a prefix of its own, such as `mcp__toolcrib__`.
MAX_NAME_CHARS = 48
SEPARATOR = "__"

_CONNECTOR_CHARS = 16
_HASH_CHARS = 8
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")


def exposed_name(section: Section, original: str, identifier: str) -> str:
    """Depends on no other connector or tool, beyond the identifiers that the catalog has given for good."""
    connector, member = _spelling(section.link.name, section.namespace), _spelling(original, identifier)
    name = f"{connector}{SEPARATOR}{member}"
    splits_one_way = name.index(SEPARATOR) == len(connector)
    if splits_one_way and len(name) <= MAX_NAME_CHARS and not _UNSAFE.search(name):
        return name
    digest = hashlib.sha256(f"{connector}.{member}".encode(errors="surrogatepass")).hexdigest()[:_HASH_CHARS]
    stem = _UNSAFE.sub("_", f"{connector[:_CONNECTOR_CHARS]}{SEPARATOR}{member}")
    return f"{stem[: MAX_NAME_CHARS - _HASH_CHARS - 1]}_{digest}"


def _spelling(original: str, identifier: str) -> str:
    """No identifier has a hyphen, so keeping an original that has one cannot cause a clash."""
    return original if "-" in original and not _UNSAFE.search(original) else identifier
