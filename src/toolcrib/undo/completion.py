"""From a short rule to a complete recipe."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from toolcrib.introspection.fields import is_whole_value
from toolcrib.introspection.names import name_of
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded
from toolcrib.listing import Json, ToolSpec
from toolcrib.undo.inference.calls import entity_keys, fields_of, holder_of, lister_of, options_of, read_arguments
from toolcrib.undo.inference.lifecycle import create_recipe, paired_create
from toolcrib.undo.inference.neighbours import Neighbours, route_of
from toolcrib.undo.inference.opposites import members_recipe, toggle_recipe
from toolcrib.undo.kinds.inverse import Inverse
from toolcrib.undo.kinds.items import Items
from toolcrib.undo.kinds.removal import Removal
from toolcrib.undo.kinds.restore import Restore
from toolcrib.undo.recipe import Recipe
from toolcrib.undo.templates import put, references


def complete(spec: ToolSpec, rule: Json, siblings: Mapping[str, ToolSpec]) -> Recipe[Any]:
    """The recipe for a rule that is known to be sound."""
    inverse = siblings[rule["inverse"]] if rule.get("inverse", spec.name) != spec.name else spec
    kind = kind_of(rule, spec, inverse)
    given: Json = {"tool": spec.name, "entity": entity_keys(spec)}
    given |= {key: tuple(value) if isinstance(value, list) else value for key, value in rule.items()}
    if "reader" in rule and "read" not in rule:
        given["read"] = read_arguments(spec, siblings[rule["reader"]], guess=True, created=kind == "inverse")
    if kind == "restore":
        return restore_recipe(spec, siblings[rule["reader"]], inverse, given)
    if kind == "inverse":
        given.setdefault("arguments", read_arguments(spec, inverse, guess=True, created=True))
        return Inverse(**given)
    return Items(**given) if kind == "items" else Removal(**given)


def kind_of(rule: Json, spec: ToolSpec, inverse: ToolSpec) -> str:
    if "adds" in rule:
        return "items"
    if "removes" in rule:
        return "removal"
    if "inverse" not in rule or "fields" in rule:
        return "restore"
    takes_state = inverse is spec or name_of(inverse).restores or name_of(spec).removes
    return "restore" if "reader" in rule and "vacates" not in rule and takes_state else "inverse"


def as_inferred(spec: ToolSpec, rule: Json, siblings: Mapping[str, ToolSpec]) -> Recipe[Any] | None:
    """A rule that only names tools gets all the checks of the recipe that inference makes from them."""
    if "inverse" not in rule or not rule.keys() <= {"inverse", "reader"}:
        return None
    near, inverse = Neighbours.plainly(siblings), siblings[rule["inverse"]]
    found = [infer(spec, near) for infer in (members_recipe, toggle_recipe, create_recipe)]
    getter = siblings[rule["reader"]] if "reader" in rule else near.at(route_of(inverse), "GET")
    if getter and inverse.http_method == "DELETE":
        found.append(paired_create(spec, inverse, getter, near))
    for recipe in filter(None, found):
        if recipe.inverse == inverse.name and rule.get("reader", recipe.reader) == recipe.reader:
            return replace(recipe, inferred=False)
    return None


def restore_recipe(spec: ToolSpec, reader: ToolSpec, inverse: ToolSpec, rule: Json) -> Restore:
    """`rule` holds what is settled already, and at least `read`."""
    schema, own = Shape(inverse.input_schema), Shape(spec.input_schema).properties
    used = [path for _, path in references(rule["read"])]
    identity = [path for path in used if "." not in path or path in own]
    ignore = tuple(rule.get("ignore", options_of(inverse)))
    masks = [name for name in schema.properties if folded(name) in ("updatemask", "fieldmask")]
    kept = [name for name in (*identity, *masks, *(name for name in ignore if name in schema.required)) if name in own]
    arguments = {name: f"$arguments.{name}" for name in kept if name in schema.properties} | rule.get("arguments", {})
    others = [name for name in schema.properties if name not in arguments and name not in ignore]
    within = rule.get("within", "" if rule.get("fields", {}).keys() & set(others) else holder_of(inverse, others))
    skip = [*ignore, *(() if within else arguments)]
    for name in ("branch", "message") if within == "body" and inverse is spec else ():
        if f"body.{name}" in used or (name in ignore and name in schema.child("body").required):
            arguments, skip = put(arguments, f"body.{name}", f"$arguments.body.{name}"), [*skip, name]
    resets = rule.get("replace", inverse.http_method == "PUT" or name_of(inverse).verb in ("put", "replace"))
    takes = fields_of(inverse, within, skip, reader, resets=resets)
    main = [name for name in takes if takes[name].required or len(takes) == 1]
    lister = lister_of(reader, rule["read"], [folded(name).removesuffix("s") for name in takes])
    is_paged = (lister.page or lister.offset or lister.limited) and all(
        "array" in each.types for each in takes.values()
    )
    found = {
        "tool": spec.name,
        "reader": reader.name,
        "inverse": inverse.name,
        "arguments": arguments,
        "ignore": ignore,
        "within": within,
        "replace": resets,
        "entity": tuple(sorted({*entity_keys(spec), folded(within.rpartition(".")[2])} - {"", "body"})),
        "takes": takes,
        "whole": main[0] if len(main) == 1 and not within and is_whole_value(main[0]) else None,
        "pages": lister if is_paged and takes else None,
    }
    return Restore(**rule | found)
