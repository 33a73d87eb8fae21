"""Path templates, and the promise that no argument changes the route."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote

from toolcrib.errors import InvalidArgumentsError

VARIABLE = re.compile(r"\{([^{}/]+)\}")


def split(path: str) -> tuple[str, str]:
    """A path's template and fixed query. Documents add a query or fragment to tell operations on one path apart."""
    template, _, query = path.partition("#")[0].partition("?")
    return template, query


def climbs(path: str) -> bool:
    """Whether a server that decodes `path`, even more than once, would find `.` or `..` in it."""
    decoded = unquote(unquote(unquote(path)))
    return any(segment.partition(";")[0] in (".", "..") for segment in re.split(r"[/\\]", decoded))


class Routes:
    """Every route of a document, with those that filters leave out."""

    def __init__(self, routes: Iterable[tuple[str, str]]) -> None:
        self._templates: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for method, path in routes:
            template = split(path)[0]
            self._templates[method, template.count("/")].append(template)

    def fill(self, method: str, template: str, values: Mapping[str, str]) -> str:
        """Put encoded values in a template, unless the server could take the result for another route."""
        path = _filled(template, values)
        for name, value in values.items():
            if not unquote(value).strip("/"):
                raise InvalidArgumentsError(f"{name} goes in the path, so it cannot be empty.", paths=[name])
        names = ", ".join(values)
        if climbs(path):
            raise InvalidArgumentsError(f"A path cannot hold . or .. as a part. Check {names}.", paths=list(values))
        # Some servers that decode %2F go on to drop the empty parts.
        merged = {name: "/".join(filter(None, unquote(value).split("/"))) for name, value in values.items()}
        readings = dict.fromkeys([unquote(path), unquote(_filled(template, merged))] if values else ())
        if other := next(filter(None, (self._rival(method, template, each) for each in readings)), None):
            raise InvalidArgumentsError(
                f"With that value of {names}, the request would go to {method} {other}. Use that operation's own tool.",
                paths=list(values),
            )
        return path

    def _rival(self, method: str, template: str, decoded: str) -> str | None:
        """Many servers decode %2F before they route, and all prefer a fixed word to a variable."""
        grew = decoded.count("/") > template.count("/")
        fixed = len(VARIABLE.sub("", template))
        for other in self._templates.get((method, decoded.count("/")), ()):
            if (grew or len(VARIABLE.sub("", other)) > fixed) and all(map(_fits, other.split("/"), decoded.split("/"))):
                return other
        return None


def _filled(template: str, values: Mapping[str, str]) -> str:
    return "".join(
        values[piece] if position % 2 else quote(piece, safe="/%!$&'()*+,;=:@")
        for position, piece in enumerate(VARIABLE.split(template))
    )


def _fits(template: str, segment: str) -> bool:
    first, *rest = VARIABLE.split(template)[::2]
    if not rest:
        return segment == first
    if not (segment.startswith(first) and segment.endswith(rest[-1])):
        return False
    position = len(first)
    for word in rest[:-1]:
        if (found := segment.find(word, position + 1)) < 0:
            return False
        position = found + len(word)
    return position < len(segment) - len(rest[-1])
