"""From the names that servers choose to identifiers that scripts can write."""

import hashlib
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from types import MappingProxyType

JAVASCRIPT_RESERVED = frozenset(
    """abstract arguments await boolean break byte case catch char class const continue debugger default delete do
    double else enum eval export extends false final finally float for function goto if implements import in instanceof
    int interface let long native new null package private protected public return short static super switch
    synchronized this throw throws transient true try typeof undefined var void volatile while with yield""".split()  # noqa: SIM905
)
_RESERVED_FOR_CONNECTORS = JAVASCRIPT_RESERVED | {"codemode", "globalThis", "NaN", "Infinity"}
_SEPARATOR = re.compile(r"[-.\s]")
_ILLEGAL_BETWEEN_WORDS = re.compile(r"(?<=[A-Za-z0-9])\W+(?=[A-Za-z0-9])", re.ASCII)
_ILLEGAL = re.compile(r"\W", re.ASCII)


def sanitize_tool_name(name: str) -> str:
    """A JavaScript identifier for `name`. Different names may give the same one."""
    cleaned = re.sub(r"[^A-Za-z0-9_$]", "", _SEPARATOR.sub("_", name)) or "_"
    if cleaned[0].isdigit():
        return f"_{cleaned}"
    return f"{cleaned}_" if cleaned in JAVASCRIPT_RESERVED else cleaned


def assign_names(
    originals: Iterable[str], given: Mapping[str, str] = MappingProxyType({}), *, connectors: bool = False
) -> dict[str, str]:
    """Give each original name its own identifier, legal in Python and JavaScript, whatever their order.

    Names in `given` keep theirs, and no identifier in `given` goes to another name. Where several names clean to the
    same identifier, the one that was already spelled so keeps it, and the others get a short hash.
    """
    wanted = {name: given[name] if name in given else identifier(name, connector=connectors) for name in originals}
    taken = set(given.values())
    claims = Counter(wanted.values())
    hashed = []
    for name, wish in wanted.items():
        if name in given:
            continue
        if wish and wish not in taken and (claims[wish] == 1 or wish == name):
            taken.add(wish)
        else:
            hashed.append(name)
    for name in sorted(hashed):
        stem = wanted[name].rstrip("_") or ("connector" if connectors else "tool")
        wanted[name] = f"{stem}_{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:6]}"
        while wanted[name] in taken:
            wanted[name] += "_"
        taken.add(wanted[name])
    return wanted


def identifier(name: str, *, connector: bool = False) -> str:
    """`name` cleaned, or nothing if no letter or digit is left."""
    if not (name.isascii() and name.isidentifier()):
        bare = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
        name = _ILLEGAL.sub("", _ILLEGAL_BETWEEN_WORDS.sub("_", _SEPARATOR.sub("_", bare)))
    if not name.strip("_"):
        return ""
    # Both languages give a meaning of their own to names that begin with two underscores.
    if name[0].isdigit() or name.startswith("__"):
        name = "_" + name.lstrip("_")
    # JavaScript allows its reserved words after a dot, so a tool may be called `delete`.
    reserved = keyword.iskeyword(name) or (connector and name in _RESERVED_FOR_CONNECTORS)
    return f"{name}_" if reserved else name
