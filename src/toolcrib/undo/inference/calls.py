"""How one tool's call gives the arguments of another, and what a schema says of each field."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from toolcrib.introspection.fields import is_option
from toolcrib.introspection.harm import field_at_stake
from toolcrib.introspection.names import name_of
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, is_identifier, singular, vocabulary, words_of
from toolcrib.listing import Json, ToolSpec
from toolcrib.undo.answers import BAGS, ENVELOPES
from toolcrib.undo.entities import IDS, NAMES, NUMBERS, Takes
from toolcrib.undo.inference.neighbours import route_of, variables_of
from toolcrib.undo.lists import Lister

_HOLDERS = vocabulary("body data fields updates update changes patch payload input model request attributes values")
_SCOPES = vocabulary("""
    namespace branch ref region zone database db schema table collection bucket workspace project org organization owner
    repo tenant site cluster context locale language environment env field section profile sheet range
    subscription resourcegroup
""")
_KEYS_PER_FIELD = 200
"""Nested keys that a recipe lists for one field. A schema may be recursive, and each call stores its recipe."""
_PLAIN_READS = ("get", "read", "view", "show", "retrieve", "describe", "details")
_COMMITS = vocabulary("message author committer dates signoff")
_PAGES = vocabulary("page pagenumber pagenum pageno")
_OFFSETS = vocabulary("offset skip startat startindex start")
_LIMITS = vocabulary("limit perpage pagesize maxresults max top cursor pagetoken after marker nexttoken token")
_MENTION = re.compile(rf"\b({'|'.join((*IDS, *NAMES, *NUMBERS))})s?\b")


def entity_keys(spec: ToolSpec) -> tuple[str, ...]:
    """The keys under which a reader may wrap the entity."""
    return _entity_keys(name_of(spec).nouns[:8])


@lru_cache(maxsize=256)
def _entity_keys(words: tuple[str, ...]) -> tuple[str, ...]:
    nouns = [singular(word) for word in words]
    return tuple(sorted({*nouns, *("".join(nouns[start:]) for start in range(len(nouns)))}))


def read_arguments(spec: ToolSpec, reader: ToolSpec, *, guess: bool = False, created: bool = False) -> Json:
    """The reader's arguments that a call of `spec` can supply. Guessing takes `id` and `ticket_id` for the same."""
    own, wanted = Shape(spec.input_schema), Shape(reader.input_schema)
    offered = {folded(name): name for name in own.properties if not (spec.http_method and name == "body")}
    required, variables, by_place = wanted.required, variables_of(reader), _shared_variables(spec, reader)
    # In `hub_get(hub=...)`, the argument that is called after the entity names it.
    nouns = entity_keys(reader)
    named = {*nouns, *(f"{key}name" for key in nouns)}
    template: Json = {}
    for name, shape in wanted.children().items():
        source = by_place.get(name) if name in variables and spec.http_path else offered.get(folded(name))
        if name not in required:
            if source and (folded(name) in named or _narrows(name, source in own.required, bool(required))):
                template[name] = f"$arguments.{source}"
            elif name in ("ref", "branch") and spec.http_method and "branch" in own.child("body").properties:
                template[name] = "$arguments.body.branch"
        elif constant := _constant(shape):
            template[name] = constant
        elif source := source or (offered.get(folded(name)) or _other_spelling(spec, name, offered) if guess else None):
            template[name] = f"$arguments.{source}"
        elif created:
            template[name] = f"$result.{name}"
    return template


def _shared_variables(spec: ToolSpec, other: ToolSpec) -> dict[str, str]:
    """`id` means one thing after `/issues/` and another after `/comments/`, so they match by what precedes them."""
    if not spec.http_path:
        return {}
    own = dict(zip(_leads(spec), variables_of(spec), strict=False))
    return {name: own[lead] for lead, name in zip(_leads(other), variables_of(other), strict=False) if lead in own}


def _leads(spec: ToolSpec) -> list[tuple[str, ...]]:
    route = route_of(spec)
    return [(*route[:place], str(count)) for place, part in enumerate(route) for count in range(part.count("{}"))]


def is_callable(tool: ToolSpec, template: Collection[str]) -> bool:
    return all(name in template for name in Shape(tool.input_schema).required)


def _narrows(name: str, always_given: bool, has_identity: bool) -> bool:
    """Whether an optional argument of the reader says which entity is meant."""
    words = words_of(name)
    if is_identifier(name) or not _SCOPES.isdisjoint((*words, folded(name))):
        return True
    return always_given and not has_identity and words[-1:] == ("name",)


def _constant(shape: Shape) -> str | None:
    choices = [choice for choice in shape.choices if isinstance(choice, str) and not choice.startswith("$")]
    return choices[0] if len(choices) == 1 else next((read for read in _PLAIN_READS if read in choices), None)


def _other_spelling(spec: ToolSpec, name: str, offered: dict[str, str]) -> str | None:
    wanted = folded(name)
    spellings = (spelling for noun in entity_keys(spec) for spelling in (noun + wanted, wanted.removeprefix(noun)))
    return next((offered[spelling] for spelling in spellings if spelling in offered), None)


def options_of(spec: ToolSpec) -> list[str]:
    """The arguments, and fields of a body, that steer a call and are no part of what it stores."""
    schema = Shape(spec.input_schema)
    found = [name for name in schema.properties if is_option(name) or _shapes_reply(spec, name)]
    body = schema.child("body").children() if spec.http_method else {}
    commits = "committer" in body or ("message" in body and "commit" in body["message"].description)
    return found + [name for name in body if commits and name in _COMMITS]


def _shapes_reply(spec: ToolSpec, name: str) -> bool:
    return spec.http_method is not None and name in ("fields", "expand", "include")


def holder_of(spec: ToolSpec, names: list[str]) -> str:
    """The path of the object argument whose keys are the fields, or "" where they are at the top level."""
    schema, nouns = Shape(spec.input_schema), {singular(word) for word in name_of(spec).nouns}
    if spec.http_method and "body" in names:
        names = ["body"]
    path: list[str] = []
    while len(names) == 1 and len(path) < 3 and _holds_fields(schema.child(names[0])):
        words = {singular(word) for word in words_of(names[0])}
        if not (words & nouns or _HOLDERS.intersection(words_of(names[0]))) or "." in names[0]:
            break
        path.append(names[0])
        schema = schema.child(names[0])
        names = list(schema.properties)
    return ".".join(path)


def _holds_fields(shape: Shape) -> bool:
    """A body that is a merge patch or else a JSON Patch counts: the call shows which it is."""
    return shape.is_object or ("object" in shape.types and bool(shape.properties))


def shape_at(spec: ToolSpec, path: str) -> Shape:
    shape = Shape(spec.input_schema)
    for step in path.split(".") if path else ():
        shape = shape.child(step)
    return shape


def fields_of(
    spec: ToolSpec, within: str, skip: Collection[str], reader: ToolSpec, *, resets: bool
) -> dict[str, Takes]:
    """What a write takes for each of its fields. With `resets`, it empties those that it is not given."""
    holder, shown = shape_at(spec, within), output_fields(reader, entity_keys(spec)) or set()
    shapes = {
        name: shape
        for name, shape in holder.children().items()
        if name not in skip and shape.get("readOnly") is not True
    }
    flags = {folded(name): name for name, shape in shapes.items() if shape.types - {"null"} == {"boolean"}}
    required, fields = holder.required, {}
    for name, shape in shapes.items():
        takes = takes_of(name, shape, required=name in required, resets=resets)
        unset = next(
            (flags[key] for verb in ("unset", "clear", "remove") if (key := verb + folded(name)) in flags), None
        )
        # Some servers cannot tell an empty text from a field that was left out.
        blank = bool(not spec.http_method or resets or takes.required or "null" in shape.types)
        fields[name] = replace(takes, listed=folded(name) in shown, unset=unset, blank_is_a_value=blank)
    return {name: takes for name, takes in fields.items() if all(name != other.unset for other in fields.values())}


def takes_of(name: str, shape: Shape, *, required: bool = False, resets: bool = True) -> Takes:
    default, types, about = shape.get("default", ...), _types(shape), shape.description[:200]
    if default is None and not resets:
        # Null is then the same as leaving the field out, which leaves it as it is.
        types = (types or {"string", "number", "boolean", "array", "object"}) - {"null"}
    mentions = [*_MENTION.findall(" ".join(words_of(name)[-1:])), *_MENTION.findall(about)]
    return Takes(
        tuple(sorted(types)),
        tuple(shape.choices),
        required,
        always=required or default not in (None, ...),
        keys=_keys(shape, _KEYS_PER_FIELD),
        items=tuple(sorted(_types(shape.item()))) if "array" in types else (),
        refers_by=tuple(dict.fromkeys(mentions + ["id"] * (shape.get("format") == "uuid"))),
        formatted="string" in types and bool(shape.get("format") or shape.get("pattern") or shape.get("minLength")),
        stake=field_at_stake(name, about),
    )


def _types(shape: Shape) -> set[str]:
    return {"number" if kind == "integer" else kind for kind in shape.types}


def _keys(shape: Shape, room: int) -> Json:
    """The keys that an object, or each object of a list, takes, each with its own. Empty if unknown or too many."""
    shape = shape if shape.properties else shape.item()
    if not 0 < (count := len(shape.properties)) <= room:
        return {}
    share = (room - count) // max(count, 2)  # At least halved, so that the depth is small too.
    return {name: _keys(child, share) for name, child in shape.children().items() if child.get("readOnly") is not True}


def output_fields(reader: ToolSpec, nouns: Collection[str], own: Collection[str] = ()) -> set[str] | None:
    """The fields that the reader's output schema lists, or None where it leaves them open. `own` wrap nothing."""
    found: set[str] = set()
    shapes = [Shape(reader.output_schema)]
    for shape in shapes:
        if not shape.properties or shape.get("additionalProperties") or len(shapes) > 16:
            return set() if shape.types == {"array"} and not found else None
        for name, child in shape.children().items():
            found.add(folded(name))
            wraps = name in ENVELOPES or name in BAGS or folded(name) in nouns
            if (wraps and child.is_object) or (len(shape.properties) == 1 and name not in own):
                shapes.append(child)
    return found


def lister_of(tool: ToolSpec, read: Json, nouns: Collection[str], *, in_parent: bool = False) -> Lister:
    free = (
        {}
        if in_parent
        else {name: each for name, each in Shape(tool.input_schema).children().items() if name not in read}
    )
    numbers = {folded(name.lstrip("_$")): name for name, shape in free.items() if "number" in _types(shape)}
    page, offset = (next((numbers[key] for key in numbers if key in keys), None) for keys in (_PAGES, _OFFSETS))
    shape = free[page] if page else Shape({})
    from_one = 1 in (shape.get("default"), shape.get("minimum")) or "1-based" in shape.description
    limited = any(folded(name) in _LIMITS for name in free)
    return Lister(tool.name, read, tuple(nouns), in_parent, page, from_one, offset, limited)
