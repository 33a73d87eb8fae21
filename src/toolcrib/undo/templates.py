"""Dotted paths into JSON, and the `$arguments.name` references that a rule builds its calls from."""

from collections.abc import Iterator
from typing import Any, Final

from toolcrib.introspection.words import folded
from toolcrib.listing import Json

MISSING: Final[Any] = object()


def member(value: Any, key: str) -> Any:
    """The value under `key`, or under its only other spelling."""
    if isinstance(value, list):
        return value[int(key)] if key.isdecimal() and int(key) < len(value) else MISSING
    if not isinstance(value, dict):
        return MISSING
    if key in value:
        return value[key]
    wanted = folded(key)
    alike = [name for name in value if folded(name) == wanted]
    return value[alike[0]] if len(alike) == 1 else MISSING


def at(value: Any, path: str) -> Any:
    if path in ("", "."):
        return value
    # A key may itself hold a dot.
    if isinstance(value, dict) and path in value:
        return value[path]
    head, _, rest = path.partition(".")
    found = member(value, head)
    return MISSING if found is MISSING else at(found, rest)


def nested(path: str, value: Json) -> Json:
    for key in reversed(path.split(".") if path else []):
        value = {key: value}
    return value


def put(value: Json, path: str, new: Any) -> Json:
    """A copy with `new` at the path."""
    head, _, rest = (path, "", "") if path in value else path.partition(".")
    return value | {head: put(value.get(head) or {}, rest, new) if rest else new}


def constant(value: Any) -> Any:
    """The template that gives exactly this value."""
    if isinstance(value, dict):
        return {key: constant(child) for key, child in value.items()}
    if isinstance(value, list):
        return [constant(child) for child in value]
    return f"${value}" if isinstance(value, str) and value.startswith("$") else value


def merged(base: Json, extra: Json) -> Json:
    both = {key for key in base.keys() & extra.keys() if isinstance(base[key], dict) and isinstance(extra[key], dict)}
    return base | extra | {key: merged(base[key], extra[key]) for key in both}


def rows(value: Any, paths: dict[str, str]) -> list[Json]:
    """A row for each element of the lists marked `[]`. Paths through the same list move through it together."""
    through = next((path.partition("[]")[0] for path in paths.values() if "[]" in path), None)
    if through is None:
        row = {name: at(value, path) for name, path in paths.items()}
        return [] if any(cell is MISSING for cell in row.values()) else [row]
    prefix = through + "[]"
    inner = {name: path.removeprefix(prefix).lstrip(".") for name, path in paths.items() if path.startswith(prefix)}
    outer = rows(value, {name: path for name, path in paths.items() if name not in inner})
    return [shared | row for element in elements(value, through) for row in rows(element, inner) for shared in outer]


def elements(value: Any, path: str) -> list[Any]:
    found = at(value, path)
    return found if isinstance(found, list) else []


def references(template: Any) -> Iterator[tuple[str, str]]:
    """The source and path of each reference."""
    if isinstance(template, dict | list):
        for child in template.values() if isinstance(template, dict) else template:
            yield from references(child)
    elif isinstance(template, str) and template.startswith("$") and not template.startswith("$$"):
        source, _, path = template[1:].partition(".")
        yield source, path


def uses(template: Any, source: str) -> bool:
    return any(found == source for found, _ in references(template))


def fill(template: Any, sources: Json) -> Any:
    """Replace each reference. A key whose reference has no value is left out; a list repeats for each of `items`."""
    if isinstance(template, dict):
        return {key: value for key, child in template.items() if (value := fill(child, sources)) is not MISSING}
    if isinstance(template, list):
        repeats = "item" not in sources and uses(template, "item")
        scopes = [sources | {"item": item} for item in sources["items"]] if repeats else [sources]
        return [value for scope in scopes for child in template if (value := fill(child, scope)) is not MISSING]
    for source, path in references(template):
        return at(sources[source], path) if source in sources else MISSING
    return template[1:] if isinstance(template, str) and template.startswith("$$") else template
