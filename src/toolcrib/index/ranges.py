"""npm's version ranges, for a declaration's `engine`."""

import operator
import re

Version = tuple[int, int, int]

_PART = "([0-9]{1,16}|[xX*])"
_TERM = re.compile(rf"(\^|~>?|[<>]=?|=)?v?{_PART}(?:\.{_PART})?(?:\.{_PART})?(-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?")
_ORDER = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "=": operator.eq}


def admits(spec: str, release: Version) -> bool:
    """Whether a range admits a version that is not a pre-release. One that cannot be read admits nothing."""
    try:
        alternatives = [[_holds(term, release) for term in _terms(part)] for part in spec.split("||")]
    except ValueError:
        return False
    return any(map(all, alternatives))


def _terms(part: str) -> list[str]:
    words = part.split()
    if len(words) == 3 and words[1] == "-":
        return [f">={words[0]}", f"<={words[2]}"]
    return re.sub(r"(?<=[<>=~^]) ", "", " ".join(words)).split()


def _holds(term: str, release: Version) -> bool:
    if (match := _TERM.fullmatch(term)) is None:
        raise ValueError(term)
    sign, *parts, prerelease = match.groups()
    given: tuple[int, ...] = ()
    for part in parts:
        if part is None or not part.isdigit():
            break
        given += (int(part),)
    if sign in ("^", "~", "~>"):
        fixed = next((place + 1 for place, number in enumerate(given) if number), 3) if sign == "^" else 2
        return release >= given and release[: len(given[:fixed])] == given[:fixed]
    # A pre-release comes just before its release.
    return bool(_ORDER[sign or "="]((release[: len(given)], True), (given, prerelease is None)))
