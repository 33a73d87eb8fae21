"""The packs that toolcrib ships, and matching packs to a connector's tools by their definitions."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib import resources

from toolcrib.introspection.schemas import Shape
from toolcrib.listing import ToolSpec
from toolcrib.policy.definitions import definition_digest
from toolcrib.rules import Definition, Pack


@cache
def shipped_packs() -> tuple[Pack, ...]:
    files = sorted((file for file in resources.files(__name__).iterdir() if file.name.endswith(".toml")), key=str)
    return tuple(Pack.from_table(tomllib.loads(file.read_text("utf-8"))) for file in files)


def packs_by_tool(specs: Iterable[ToolSpec], own: Sequence[Pack] = ()) -> dict[str, Pack]:
    """The pack of each tool that fits one. The user's `own` come first, and replace shipped ones of their name."""
    tools = {spec.name: spec for spec in specs}
    packs = [*own, *(pack for pack in shipped_packs() if all(pack.name != each.name for each in own))]
    fitting = [(pack, names) for pack in packs if (names := list(_fitting(pack, tools)))]
    fitting.sort(key=lambda each: (each[0] not in own, -len(each[1])))
    return {name: pack for pack, names in reversed(fitting) for name in names}


def digest_of(spec: ToolSpec) -> str:
    """Covers the description and the arguments, but not the schema's dialect, which varies with the server's SDK."""
    schema = spec.input_schema
    known = {
        "description": spec.description,
        "properties": schema.get("properties") or {},
        "required": schema.get("required"),
    }
    return definition_digest(known)[:16]


def arguments_of(spec: ToolSpec) -> list[str]:
    schema = Shape(spec.input_schema)
    fields = schema.child("body").properties if spec.http_method else {}
    return [*(name for name in schema.properties if name != "body" or not fields), *(f"body.{name}" for name in fields)]


def route_of(spec: ToolSpec) -> str | None:
    return spec.http_method and f"{spec.http_method} {spec.http_path}"


def _fitting(pack: Pack, tools: dict[str, ToolSpec]) -> Iterator[str]:
    for pattern, definition in pack.definitions.items():
        names = [name for name in tools if fnmatchcase(name, pattern)] if "*" in pattern else [pattern]
        yield from (name for name in names if name in tools and _fits(definition, tools[name]))


def _fits(definition: Definition, spec: ToolSpec) -> bool:
    if definition.arguments is None:
        return digest_of(spec) in definition.digests
    return (
        set(arguments_of(spec)) == set(definition.arguments)
        and definition.route in (None, route_of(spec))
        and fnmatchcase(" ".join(spec.description.split()), definition.description or "*")
    )
