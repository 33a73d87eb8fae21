"""Pairing a create with the delete that takes it back, and a delete with its create."""

import re
from collections.abc import Iterator
from itertools import islice

from toolcrib.introspection.fields import is_one_time
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, is_identifier, singular, vocabulary, words_of
from toolcrib.listing import Json, ToolSpec
from toolcrib.undo.entities import Takes
from toolcrib.undo.inference.calls import (
    entity_keys,
    fields_of,
    holder_of,
    is_callable,
    lister_of,
    options_of,
    read_arguments,
    shape_at,
    takes_of,
)
from toolcrib.undo.inference.neighbours import ANY, Neighbours, Route, route_of, variables_of
from toolcrib.undo.kinds.create import Create
from toolcrib.undo.kinds.recreate import Recreate
from toolcrib.undo.lists import Lister
from toolcrib.undo.parents import Parent
from toolcrib.undo.templates import put, references

_MAKES = vocabulary("create add insert register make")
_DELETES = vocabulary("delete del remove rm destroy drop")
_SEVERAL = vocabulary("or and bulk batch many multiple")
_MOST_CHILDREN = 32
_MOST_PARENTS = 3
_REUSES = re.compile(
    r"\b(already )?exists?\b|\bexisting\b|\bupsert|\bidempotent|\bor (updates?|replaces?|gets?|returns?)\b"
)
_REFUSES = re.compile(r"\b(error|fails?|conflict|409|unique|must not|cannot)\b")


def create_recipe(spec: ToolSpec, near: Neighbours) -> Create | None:
    if not _makes(spec, near):
        return None
    for remover, getter in _removers(spec, near):
        if recipe := paired_create(spec, remover, getter, near):
            return recipe
    return None


def paired_create(spec: ToolSpec, remover: ToolSpec, getter: ToolSpec | None, near: Neighbours) -> Create | None:
    arguments, keys = _naming(spec, remover)
    read, wanted = _naming(spec, getter) if getter else (None, {})
    if read is not None and len(wanted) == 1 and not wanted.keys() <= keys.keys() and len(keys) == 1:
        # `get_ticket(id)` and `delete_ticket(ticket_id)`.
        read, wanted = read | dict.fromkeys(wanted, f"$key.{next(iter(keys))}"), keys
    siblings = _siblings(spec, near)
    reader = getter.name if getter else siblings and siblings.tool
    if not reader or not wanted.keys() <= keys.keys() or len(wanted) > 2 or not (getter or keys):
        return None
    if getter and not all(is_identifier(name) or is_one_time(name) for name in keys.keys() - wanted.keys()):
        return None
    # With no key, the call's own arguments must single the thing out, or the delete would take more.
    if not keys and not spec.http_path and not any(source == "arguments" for source, _ in references(read)):
        return None
    about = spec.description[:1000].lower()
    within = holder_of(spec, [name for name in Shape(spec.input_schema).properties if name not in arguments])
    return Create(
        tool=spec.name,
        reader=reader,
        inverse=remover.name,
        inferred=True,
        arguments=arguments,
        read=read,
        keys=keys,
        within=within,
        entity=tuple(sorted({*entity_keys(spec), *entity_keys(remover), *_route_nouns(remover)})),
        siblings=siblings,
        children=_children(getter, read or {}, near) if getter else (),
        parents=tuple(islice(_parents(spec, within, near), _MOST_PARENTS)),
        may_reuse=bool(_REUSES.search(about)) and not _REFUSES.search(about),
    )


def recreate_recipe(spec: ToolSpec, getter: ToolSpec, near: Neighbours) -> Recreate | None:
    read = read_arguments(spec, getter, guess=True)
    for maker in _makers(spec, near):
        schema, ignore = Shape(maker.input_schema), options_of(maker)
        identity = {
            name: form for name, form in read_arguments(spec, maker).items() if name in schema.required or name in read
        }
        if "$arguments.body.branch" in read.values():
            identity = put(identity, "body.branch", "$arguments.body.branch")
        others = [name for name in schema.properties if name == "body" or (name not in identity and name not in ignore)]
        within = holder_of(maker, others)
        if within and not is_callable(maker, [*identity, within.partition(".")[0]]):
            continue
        skip = [*ignore, *(identity.get("body", ()) if within else identity), "new_branch"]
        if takes := fields_of(maker, within, skip, getter, resets=True):
            return Recreate(
                tool=spec.name,
                reader=getter.name,
                inverse=maker.name,
                inferred=True,
                read=read,
                arguments=identity,
                within=within,
                takes=takes,
                ignore=(*options_of(spec), "sha"),
                entity=tuple(sorted({*entity_keys(spec), *_route_nouns(spec)})),
                children=_children(getter, read, near),
            )
    return None


def _makes(spec: ToolSpec, near: Neighbours) -> bool:
    name = near.name(spec)
    if not _SEVERAL.isdisjoint(name.words) or Shape(spec.input_schema).child("body").types == {"array"}:
        return False
    if not spec.http_method and any(singular(noun) != noun for noun in name.nouns[-1:]):
        return False
    is_plain = name.verb in ("post", "upload", "") and route_of(spec)[-1:] != (ANY,)
    return name.verb in _MAKES or (spec.http_method == "POST" and is_plain)


def _removers(spec: ToolSpec, near: Neighbours) -> Iterator[tuple[ToolSpec, ToolSpec | None]]:
    """Each with its getter, surest first."""
    if not spec.http_path:
        getters = near.getters(near.nouns(spec))
        if len(removers := near.named(near.nouns(spec), _DELETES)) == 1:
            yield removers[0], getters[0] if len(getters) == 1 else None
        return
    own = route_of(spec)
    collection = own[:-1] if own[-1:] in (("new",), ("create",)) else own
    routes = [own] if own[-1:] == (ANY,) else [(*collection, ANY)]
    # Only a tool that calls itself a create is paired with a delete on another route.
    if near.name(spec).verb in _MAKES:
        nouns = {*_route_nouns(spec), *near.nouns(spec)}
        alike = [each for each in near.giving_the_same(spec) if _route_nouns(each) & nouns]
        others = [*near.named(near.nouns(spec), _DELETES), *sorted(alike, key=lambda each: len(route_of(each)))[:1]]
        routes += [route for each in others if (route := route_of(each))[-1:] == (ANY,) and own[: len(route)] != route]
    pairs = [(near.at(route, "DELETE"), near.at(route, "GET")) for route in routes]
    for remover, getter in sorted(pairs, key=lambda pair: pair[1] is None):
        if remover:
            yield remover, getter


def _makers(spec: ToolSpec, near: Neighbours) -> Iterator[ToolSpec]:
    route = route_of(spec)
    if spec.http_path and route[-1:] != (ANY,):
        return
    found = [
        near.at(route, "POST"),
        near.at(route, "PUT"),
        near.at(route[:-1], "POST"),
        *near.named(near.nouns(spec), _MAKES),
    ]
    for maker in filter(None, found):
        puts = maker.http_method == "PUT" and (
            near.name(maker).verb in ("put", "set", "upsert", "save", "") or "creat" in maker.description.lower()
        )
        if puts or _makes(maker, near):
            yield maker


def _naming(spec: ToolSpec, other: ToolSpec) -> tuple[Json, dict[str, Takes]]:
    """The arguments with which another tool reaches what `spec` made, and those of them that must be found out."""
    schema, template, keys = Shape(other.input_schema), read_arguments(spec, other), {}
    if not spec.http_path and "id" in schema.required:
        template.pop("id", None)  # In `add_comment(id)` it may be the parent's.
    own_body, body = (Shape(each.input_schema).child("body") for each in (spec, other))
    needed = {
        name: schema.child(name)
        for name in schema.required
        if name not in template and not (other.http_method and name == "body")
    }
    if not needed and not template and not other.http_path:
        needed = {name: shape for name, shape in schema.children().items() if words_of(name)[-1:] == ("id",)}
    for name, shape in needed.items():
        if shape.types == {"boolean"} and "confirm" in words_of(name):
            template[name] = True
        elif shape.types == {"array"}:
            key = name.removesuffix("s")
            template[name], keys[key] = [f"$key.{key}"], takes_of(key, shape.item())
        else:
            template[name], keys[name] = f"$key.{name}", takes_of(name, shape)
    for name, shape in body.children().items() if other.http_method else ():
        if name in own_body.properties and name in ("branch", "message"):
            template = put(template, f"body.{name}", f"$arguments.body.{name}")
        elif name in body.required:
            template, keys[name] = put(template, f"body.{name}", f"$key.{name}"), takes_of(name, shape)
    return template, keys


def _siblings(spec: ToolSpec, near: Neighbours) -> Lister | None:
    tools = [near.at(route_of(spec), "GET")] if spec.http_path else near.listers(near.nouns(spec))
    for tool in filter(None, tools if route_of(spec)[-1:] != (ANY,) else ()):
        read = {
            name: form for name, form in read_arguments(spec, tool).items() if name in Shape(tool.input_schema).required
        }
        if is_callable(tool, read):
            return lister_of(tool, read, near.nouns(spec)[-1:])
    return None


def _parents(spec: ToolSpec, within: str, near: Neighbours) -> Iterator[Parent]:
    """The record above it on its route, and those that its fields name, such as the `task` of a prediction."""
    route = route_of(spec)
    above = next((route[:end] for end in range(len(route) - 1, 0, -1) if route[end - 1] == ANY), ())
    if (getter := near.at(above, "GET")) and is_callable(getter, read := read_arguments(spec, getter)):
        yield _parent(min(_route_nouns(getter), default="parent"), getter, read)
    for name, shape in shape_at(spec, within).children().items():
        words = words_of(name)
        nouns = words[:-1] if words[-1:] == ("id",) else words
        if not nouns or name in variables_of(spec) or not shape.types & {"string", "integer", "number"}:
            continue
        getters = near.getters_beside(route, nouns) if route else near.getters(nouns)
        if len(getters) == 1 and len(required := Shape(getters[0].input_schema).required) == 1:
            source = ".".join(filter(None, ("$arguments", within, name)))
            yield _parent(" ".join(nouns), getters[0], dict.fromkeys(required, source))


def _parent(noun: str, getter: ToolSpec, read: Json) -> Parent:
    schema = Shape(getter.input_schema)
    return Parent(noun, getter.name, read, tuple(name for name in read if schema.child(name).types == {"string"}))


def _children(getter: ToolSpec, read: Json, near: Neighbours) -> tuple[Lister, ...]:
    """The collections inside an entity, which go when it does."""
    found = []
    for route in near.under(route_of(getter)) if getter.http_path else ():
        if (tool := near.at(route, "GET")) and route[-1] != ANY and _is_collection(route, near):
            names = {name: str(form).removeprefix("$arguments.") for name, form in read_arguments(getter, tool).items()}
            inner = {
                name: read[source] for name, source in names.items() if source in read and name in variables_of(tool)
            }
            if is_callable(tool, inner):
                found.append(lister_of(tool, inner, [singular(folded(route[-1]))]))
    return tuple(found[:_MOST_CHILDREN])


def _is_collection(route: Route, near: Neighbours) -> bool:
    """It can be added to or emptied, so it is more than a view of what is kept elsewhere."""
    can_be_emptied = singular(route[-1]) != route[-1] and near.at(route, "DELETE")
    return bool(can_be_emptied or near.at(route, "POST") or near.at((*route, ANY), "PUT", "POST"))


def _route_nouns(spec: ToolSpec) -> set[str]:
    return {singular(folded(part)) for part in [part for part in route_of(spec) if ANY not in part][-1:]}
