"""Pairing a tool with its opposite: add with remove, and pin with unpin."""

from collections.abc import Iterator

from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, is_identifier, singular, vocabulary, words_of
from toolcrib.listing import Json, ToolSpec
from toolcrib.undo.inference.calls import (
    entity_keys,
    is_callable,
    lister_of,
    options_of,
    read_arguments,
    shape_at,
    takes_of,
)
from toolcrib.undo.inference.neighbours import ANY, Neighbours, Route, route_of
from toolcrib.undo.kinds.members import Members, Slot
from toolcrib.undo.kinds.toggle import Toggle
from toolcrib.undo.lists import Lister
from toolcrib.undo.templates import put

_ADDS = vocabulary("add attach assign link")
_REMOVES = vocabulary("remove delete detach unassign unlink clear")
_TAKES_OFF = {"attach": "detach", "assign": "unassign", "link": "unlink"}
_SWITCHES = {
    **{
        verb: f"un{verb}"
        for verb in vocabulary("pin star lock archive follow subscribe watch mute hide flag like resolve")
    },
    "enable": "disable",
    "activate": "deactivate",
    "pause": "resume",
    "close": "reopen",
}
_OPPOSITES = _SWITCHES | {off: on for on, off in _SWITCHES.items()} | {"unpause": "pause"}
_LASTING = vocabulary("block unblock ban unban merge")
"""The opposite call does not bring back what these end, such as a blocked user's stars."""
_AUTHORED = vocabulary("comment note message time worklog attachment entry record row task todo event file")
"""Adding one of these makes it, so adding it again would make another."""
_NAMING = vocabulary("name username login user slug email value")


def members_recipe(spec: ToolSpec, near: Neighbours) -> Members | None:
    removes = spec.http_method == "DELETE" or near.name(spec).verb in _REMOVES
    if not (removes or spec.http_method or near.name(spec).verb in _ADDS):
        return None
    for adder, remover in _pairs(spec, near, removes):
        if not _LASTING.isdisjoint(near.name(spec).words) or not (members := _members(spec, near)):
            return None
        mirrored = _free(adder, members).keys() == _free(remover, members).keys()
        if (noun := members.nouns[0]) in _AUTHORED:
            return None
        adding, removing = (_slot(tool, members, noun) for tool in (adder, remover))
        own = _slot(spec, members, noun)
        if adding and removing and (own or not _free(spec, members)):
            names = own.path if own else None
        elif mirrored and (free := _free(spec, members)) and not any("array" in each.types for each in free.values()):
            adding, removing = (Slot(tool.name, _repeated(spec, tool, members)) for tool in (adder, remover))
            names = None
        else:
            continue
        inverse = adder.name if removes else remover.name
        return Members(
            tool=spec.name,
            reader=members.tool,
            inverse=inverse,
            inferred=True,
            members=members,
            adder=adding,
            remover=removing,
            names=names,
        )
    return None


def _pairs(spec: ToolSpec, near: Neighbours, removes: bool) -> Iterator[tuple[ToolSpec, ToolSpec]]:
    """An adder and a remover. `spec` is one of them, or empties the set."""
    route, nouns = route_of(spec), near.nouns(spec)
    base = _set_route(spec)
    if spec.http_path and near.at((*base, ANY), "GET") and route[-1:] == (ANY,) and near.at(route, "PUT"):
        return  # Each member has a reader of its own, which is surer than a list.
    adders = (
        [near.at(base, "POST"), near.at((*base, ANY), "PUT", "POST"), *near.named(nouns, _ADDS)] if removes else [spec]
    )
    removers = [near.at((*base, ANY), "DELETE"), near.at(base, "DELETE"), *near.named(nouns, _REMOVES - {"clear"})]
    for adder in filter(None, adders):
        verb, on_set = near.name(adder).verb, _set_route(adder) == route_of(adder)
        is_plain = verb in ("post", "put", "") or (verb == "create" and on_set)
        for remover in filter(None, removers):
            same_owner = _set_route(adder)[:-1] == _set_route(remover)[:-1] == base[:-1]
            fits = _TAKES_OFF.get(verb, near.name(remover).verb) == near.name(remover).verb or bool(route)
            if fits and same_owner and (verb in _ADDS or (is_plain and route and route_of(adder) == route_of(remover))):
                yield adder, remover


def _set_route(spec: ToolSpec) -> Route:
    route = route_of(spec)
    return route[:-1] if route[-1:] == (ANY,) else route


def _members(spec: ToolSpec, near: Neighbours) -> Lister | None:
    base, nouns = _set_route(spec), near.nouns(spec)
    if spec.http_path:
        last = [singular(word) for word in words_of(base[-1])] if base else []
        noun = "".join(word for word in last if word not in _ADDS | _REMOVES) or "".join(nouns[-1:])
        found = [(near.at(base, "GET"), noun, False), (near.at(base[:-1], "GET"), noun, True)]
    else:
        # In `add_label_to_issue` the members come first, and in `add_issue_label` last.
        splits = (
            [(nouns[0], nouns[1:])]
            if {"to", "from"} & {*near.name(spec).words}
            else [("".join(nouns[-1:]), nouns[:-1])]
        )
        found = [(tool, noun, False) for noun, rest in splits if nouns for tool in near.listers((*rest, noun))]
        owners = [words_of(name)[:-1] for name in Shape(spec.input_schema).required if is_identifier(name)]
        for noun, rest in splits if nouns else ():
            for owner in dict.fromkeys((rest, *(rest + each for each in owners))):
                found += [(tool, noun, False) for tool in near.listers((*owner, noun))]
                found += [(tool, noun, True) for tool in near.getters(owner) if owner]
    for tool, noun, in_parent in found:
        read = _identity(spec, tool) if tool else {}
        if tool and (read or spec.http_path) and is_callable(tool, read) and _lists(tool, noun, in_parent):
            return lister_of(tool, read, [noun], in_parent=in_parent)
    return None


def _lists(tool: ToolSpec, noun: str, in_parent: bool) -> bool:
    output = Shape(tool.output_schema)
    if output.types == {"null"}:
        return False
    shapes = [output, *(child for child in output.children().values() if child.is_object)]
    lists = [name for shape in shapes for name, child in shape.children().items() if "array" in child.types]
    if in_parent:
        return not output.properties or any(singular(folded(name)) == noun for name in lists)
    return not output.properties or bool(lists)


def _identity(spec: ToolSpec, other: ToolSpec) -> Json:
    required = Shape(other.input_schema).required
    return {
        name: form for name, form in read_arguments(spec, other, guess=not spec.http_path).items() if name in required
    }


def _fields(tool: ToolSpec) -> dict[str, Shape]:
    """By path, with the fields of an HTTP body in its place."""
    found = {name: shape for name, shape in Shape(tool.input_schema).children().items() if name not in options_of(tool)}
    if tool.http_method and "body" in found and found["body"].properties:
        found |= {f"body.{name}": shape for name, shape in found.pop("body").children().items()}
    return found


def _owner_arguments(tool: ToolSpec, members: Lister) -> dict[str, str]:
    """The tool's arguments that say whose set it is, each with the reader's name for it."""
    if tool.http_path:
        return dict(zip(Shape(tool.input_schema).required, members.read, strict=False))
    sources = {folded(str(form).removeprefix("$arguments.")): name for name, form in members.read.items()}
    return {name: sources[folded(name)] for name in Shape(tool.input_schema).properties if folded(name) in sources}


def _free(tool: ToolSpec, members: Lister) -> dict[str, Shape]:
    owner = _owner_arguments(tool, members)
    return {path: shape for path, shape in _fields(tool).items() if path not in owner}


def _base(tool: ToolSpec, members: Lister) -> Json:
    return {name: members.read[key] for name, key in _owner_arguments(tool, members).items()}


def _repeated(spec: ToolSpec, tool: ToolSpec, members: Lister) -> Json:
    template = _base(tool, members)
    for path in _free(spec, members):
        template = put(template, path, f"$arguments.{path}")
    return template


def _slot(tool: ToolSpec, members: Lister, noun: str) -> Slot | None:
    free = _free(tool, members)
    required = [path for path in free if path.rpartition(".")[2] in shape_at(tool, path.rpartition(".")[0]).required]
    naming = [
        path for path in free if _names_members(path, noun) or (tool.http_path and f"{{{path}}}" in tool.http_path)
    ]
    naming = [path for path in naming if path in required] or naming
    if len(naming) != 1 or len(_owner_arguments(tool, members)) != len(
        [form for form in members.read.values() if "$" in str(form)]
    ):
        return None
    path, extras = naming[0], tuple(each for each in free if each != naming[0])
    takes = takes_of(path.rpartition(".")[2], free[path])
    if "object" in (*takes.types, *takes.items) or (set(required) & set(extras) and "array" in takes.types):
        return None
    return Slot(tool.name, _base(tool, members), path, takes, extras)


def _names_members(path: str, noun: str) -> bool:
    words = [singular(word) for word in words_of(path.rpartition(".")[2])]
    return (
        path == "body"
        or "".join(words) == noun
        or words[-1:] in (["id"], ["ids"], ["slug"])
        or "".join(words).removeprefix(noun) in _NAMING
    )


def toggle_recipe(spec: ToolSpec, near: Neighbours) -> Toggle | None:
    if not _LASTING.isdisjoint(near.name(spec).words) or not (opposite := _opposite(spec, near)):
        return None
    arguments = _identity(spec, opposite)
    if not is_callable(opposite, arguments):
        return None
    if opposite.http_method and Shape(opposite.input_schema).child("body").is_object:
        arguments.setdefault("body", {})  # A server may want a body though it needs none of its fields.
    route = route_of(spec)
    own = near.at(route, "GET") if route_of(opposite) == route else None
    if spec.http_path:
        readers = (
            [own]
            if own or route[-1:] == (ANY,)
            else [near.at(route[:-up], "GET") for up in (1, 2) if route[:-up][-1:] == (ANY,)]
        )
    else:
        readers = [*near.getters(word for word in near.nouns(spec) if word not in _OPPOSITES)]
    for reader in filter(None, readers):
        if is_callable(reader, read := _identity(spec, reader)) and (read or own):
            extras, unshown = (
                tuple(name for name in _fields(tool) if name not in Shape(tool.input_schema).required)
                for tool in (spec, opposite)
            )
            return Toggle(
                tool=spec.name,
                reader=reader.name,
                inverse=opposite.name,
                inferred=True,
                read=read,
                arguments=arguments,
                entity=entity_keys(reader),
                presence=reader is own,
                extras=extras,
                unshown=unshown,
            )
    return None


def _opposite(spec: ToolSpec, near: Neighbours) -> ToolSpec | None:
    route, words = route_of(spec), near.name(spec).words
    if route and route[-1] in _OPPOSITES and (found := near.at((*route[:-1], _OPPOSITES[route[-1]]), "POST", "PUT")):
        return found
    if (
        route
        and (on := near.at(route, "PUT", "POST"))
        and (off := near.at(route, "DELETE"))
        and spec.name in (on.name, off.name)
    ):
        # With a body of its own that a reader shows, it is a thing and not a switch.
        getter = near.at(route, "GET")
        shows = getter is not None and Shape(getter.output_schema).types != {"null"}
        is_switch = (
            not _OPPOSITES.keys().isdisjoint(near.name(on).words) or "body" not in Shape(on.input_schema).properties
        )
        if is_switch or (getter and not shows):
            return off if spec is on else on
    places = [place for place, word in enumerate(words) if word in _OPPOSITES]
    return next(
        filter(None, (near.worded((*words[:at], _OPPOSITES[words[at]], *words[at + 1 :])) for at in places[:2])), None
    )
