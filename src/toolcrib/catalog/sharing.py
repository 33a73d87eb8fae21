"""Declaring each type once, however many tools use it and however each of them spells it out."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from toolcrib.catalog.schemas import Array, Intersection, Named, Node, Object, Tuple, Types, Union, type_name

_LEAST_SHARED_MEMBERS = 2


def parts(node: Node) -> Iterator[Node]:
    """A node and all within it, without following names."""
    yield node
    match node:
        case Array(item):
            yield from parts(item)
        case Tuple(inner) | Union(inner) | Intersection(inner):
            for each in inner:
                yield from parts(each)
        case Object(members, others):
            for each in [*(member.node for member in members), *filter(None, [others])]:
                yield from parts(each)


def uses(node: Node) -> list[str]:
    return [part.name for part in parts(node) if isinstance(part, Named)]


def rewritten(node: Node, change: Callable[[Node, tuple[str, ...]], Node], trail: tuple[str, ...] = ()) -> Node:
    """With `change` applied from the inside out. It also gets the names of the members that lead to each part."""
    match node:
        case Array(item):
            node = Array(rewritten(item, change, trail))
        case Tuple(inner) | Union(inner) | Intersection(inner):
            node = type(node)(tuple(rewritten(each, change, trail) for each in inner))
        case Object(members, others):
            members = tuple(replace(each, node=rewritten(each.node, change, (*trail, each.name))) for each in members)
            node = Object(members, others and rewritten(others, change, (*trail, "value")))
    return change(node, trail)


def name_inner(types: Types, name: str, wanted: Callable[[Object, tuple[str, ...]], bool]) -> None:
    """Give the `wanted` objects inside a type names of their own."""

    def change(node: Node, trail: tuple[str, ...]) -> Node:
        if not (isinstance(node, Object) and node.members and wanted(node, trail)):
            return node
        inner = types.claim(types.origins[name].wish + (type_name("_".join(trail)) if trail else "Item"))
        types.nodes[inner] = node
        types.unnamed.add(inner)
        return Named(inner)

    whole = rewritten(types.nodes[name], change)
    if isinstance(types.nodes[name], Object) and isinstance(whole, Named):
        whole = types.nodes.pop(whole.name)
    types.nodes[name] = whole


def share(types: Types, inputs: Collection[str], outputs: Collection[str]) -> dict[str, str]:
    """Keep the first of each set of equal types, and give its name by those of the others."""
    merged = _merge(types, inputs, outputs)
    if len(inputs) > 1:
        counts = Counter(_outline(part) for node in types.nodes.values() for part in parts(node) if _is_record(part))
        for name in list(types.nodes):
            types.owner = types.origins[name].owner
            name_inner(types, name, lambda node, _: _is_record(node) and counts[_outline(node)] > 1)
        merged |= _merge(types, inputs, outputs)
    ends = {*inputs, *outputs}
    # A result is often a copy of a type that its document also names.
    named = {repr(node): name for name, node in types.nodes.items() if _is_record(node) and name not in ends}
    for name in outputs:
        if same := named.get(repr(types.nodes[name])):
            types.nodes[name], merged[name] = Named(same), same
    return merged


def _is_record(node: Node) -> bool:
    return isinstance(node, Object) and len(node.members) >= _LEAST_SHARED_MEMBERS


def _outline(node: Node) -> tuple[tuple[str, bool, str], ...]:
    """What stays the same when the objects inside an object get names."""
    members = node.members if isinstance(node, Object) else ()
    return tuple((each.name, each.required, each.description) for each in members)


def _merge(types: Types, inputs: Collection[str], outputs: Collection[str]) -> dict[str, str]:
    kinds = {}
    for name, node in types.nodes.items():
        if name in inputs or (name in outputs and not _is_record(node)):
            kinds[name] = f"only {name}"
        else:  # Where a schema names two types differently, they stay apart.
            kinds[name] = "" if name in outputs or name in types.unnamed else types.origins[name].wish
    first: dict[int, str] = {}
    groups = _equal(types, kinds) if len(set(kinds.values())) < len(kinds) else {}
    merged = {name: kept for name, group in groups.items() if (kept := first.setdefault(group, name)) != name}

    def renamed(node: Node, _: tuple[str, ...]) -> Node:
        return Named(merged[node.name]) if isinstance(node, Named) and node.name in merged else node

    for name in list(types.nodes) if merged else ():
        if name not in merged:
            types.nodes[name] = rewritten(types.nodes[name], renamed)
        elif name in outputs:
            types.nodes[name] = Named(merged[name])
        else:
            del types.nodes[name]
    return merged


def _equal(types: Types, kinds: dict[str, str]) -> dict[str, int]:
    """A number for each set of equal types. Sets are split until their members use the same sets, so cycles work."""

    def numbered(keys: dict[str, object]) -> dict[str, int]:
        numbers: dict[object, int] = {}
        return {name: numbers.setdefault(key, len(numbers)) for name, key in keys.items()}

    def blank(node: Node, _: tuple[str, ...]) -> Node:
        return Named("") if isinstance(node, Named) else node

    used = {name: uses(node) for name, node in types.nodes.items()}
    groups = numbered({name: (kinds[name], repr(rewritten(node, blank))) for name, node in types.nodes.items()})
    while True:
        finer = numbered({name: (group, *map(groups.get, used[name])) for name, group in groups.items()})
        if finer == groups:
            return groups
        groups = finer
