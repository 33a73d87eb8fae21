"""From a short rule to a complete recipe."""

from collections.abc import Mapping
from typing import Any

from toolcrib.introspection.fields import is_option, is_whole_value
from toolcrib.introspection.names import name_of
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, is_identifier, singular, vocabulary, words_of
from toolcrib.listing import Json, ToolSpec
from toolcrib.undo.kinds.fields import Takes
from toolcrib.undo.kinds.inverse import Inverse
from toolcrib.undo.kinds.items import Items
from toolcrib.undo.kinds.look import Look
from toolcrib.undo.kinds.restore import Restore
from toolcrib.undo.recipe import Recipe
from toolcrib.undo.templates import references

_HOLDERS = vocabulary("body data fields updates update changes patch payload input model request attributes values")
_SCOPES = vocabulary("""
    namespace branch ref region zone database db schema table collection bucket workspace project org organization owner
    repo tenant site cluster context locale language environment env field section profile sheet range
    subscription resourcegroup
""")
_KEYS_PER_FIELD = 200
"""Nested keys that a recipe lists for one field. A schema may be recursive, and each call stores its recipe."""
_PLAIN_READS = ("get", "read", "view", "show", "retrieve", "describe", "details")


def complete(spec: ToolSpec, rule: Json, siblings: Mapping[str, ToolSpec]) -> Recipe[Any]:
    """The recipe for a rule that is known to be sound."""
    inverse = siblings[rule["inverse"]] if rule.get("inverse", spec.name) != spec.name else spec
    kind = kind_of(rule, spec, inverse)
    given: Json = {"tool": spec.name, "entity": tuple(entity_keys(spec))}
    given |= {key: tuple(value) if isinstance(value, list) else value for key, value in rule.items() if key != "kind"}
    if "reader" in rule and "read" not in rule:
        given["read"] = read_arguments(spec, siblings[rule["reader"]], guess=True, created=kind == "inverse")
    if kind == "restore":
        return _restore(spec, given, inverse)
    if kind == "inverse":
        given.setdefault("arguments", read_arguments(spec, inverse, guess=True, created=True))
        return Inverse(**given)
    return Items(**given) if kind == "items" else Look(**given)


def entity_keys(spec: ToolSpec) -> list[str]:
    """The keys under which a reader may wrap the entity."""
    nouns = [singular(word) for word in name_of(spec).nouns[:8]]
    return sorted({*nouns, *("".join(nouns[start:]) for start in range(len(nouns)))})


def read_arguments(spec: ToolSpec, reader: ToolSpec, *, guess: bool = False, created: bool = False) -> Json:
    """The reader's arguments that a call of `spec` can supply. Guessing takes `id` and `ticket_id` for the same."""
    own, wanted = Shape(spec.input_schema), Shape(reader.input_schema)
    offered = {folded(name): name for name in own.properties}
    required = wanted.required
    # In `hub_get(hub=...)`, the argument that is called after the entity names it.
    named = {*entity_keys(reader), *(f"{key}name" for key in entity_keys(reader))}
    template: Json = {}
    for name, shape in wanted.children().items():
        source = offered.get(folded(name))
        if name not in required:
            if source and (folded(name) in named or _narrows(name, source in own.required, bool(required))):
                template[name] = f"$arguments.{source}"
        elif constant := _constant(shape):
            template[name] = constant
        elif source := source or (_other_spelling(spec, name, offered) if guess else None):
            template[name] = f"$arguments.{source}"
        elif created:
            template[name] = f"$result.{name}"
    return template


def kind_of(rule: Json, spec: ToolSpec, inverse: ToolSpec) -> str:
    if "kind" in rule:
        return str(rule["kind"])
    if "adds" in rule:
        return "items"
    if "inverse" not in rule or "fields" in rule:
        return "restore"
    takes_state = inverse is spec or name_of(inverse).restores or name_of(spec).removes
    return "restore" if "reader" in rule and "vacates" not in rule and takes_state else "inverse"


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


def _restore(spec: ToolSpec, rule: Json, inverse: ToolSpec) -> Restore:
    schema = Shape(inverse.input_schema)
    own = Shape(spec.input_schema).properties
    identity = [path for _, path in references(rule["read"]) if "." not in path or path in own]
    options = [name for name in schema.properties if is_option(name) or _shapes_reply(inverse, name)]
    ignore = rule.setdefault("ignore", tuple(options))
    kept = [name for name in (*identity, *(name for name in ignore if name in schema.required)) if name in own]
    arguments = {name: f"$arguments.{name}" for name in kept if name in schema.properties} | rule.get("arguments", {})
    others = [name for name in schema.properties if name not in arguments and name not in ignore]
    within = rule.get("within", "" if rule.get("fields", {}).keys() & set(others) else _holder(spec, schema, others))
    holder = schema
    for step in within.split(".") if within else ():
        holder = holder.child(step)
    replace = rule.get("replace", inverse.http_method == "PUT" or name_of(inverse).verb in ("put", "replace"))
    takes = {
        name: _takes(shape, name in holder.required, replace)
        for name, shape in holder.children().items()
        if (within or name in others) and shape.get("readOnly") is not True
    }
    main = [name for name in takes if takes[name].required or len(takes) == 1]
    whole = main[0] if len(main) == 1 and not within and is_whole_value(main[0]) else None
    wrapped = tuple(sorted({*rule["entity"], folded(within.rpartition(".")[2])} - {"", "body"}))
    found = {"inverse": inverse.name, "arguments": arguments, "within": within, "replace": replace, "entity": wrapped}
    return Restore(**rule | found, whole=whole, takes=takes)


def _shapes_reply(spec: ToolSpec, name: str) -> bool:
    return spec.http_method is not None and name in ("fields", "expand", "include")


def _holder(spec: ToolSpec, schema: Shape, names: list[str]) -> str:
    """The path of the object argument whose keys are the fields, or "" where they are at the top level."""
    nouns = {singular(word) for word in name_of(spec).nouns}
    if spec.http_method and "body" in names:
        names = ["body"]
    path: list[str] = []
    while len(names) == 1 and len(path) < 3 and schema.child(names[0]).is_object:
        words = {singular(word) for word in words_of(names[0])}
        if not (words & nouns or _HOLDERS.intersection(words_of(names[0]))) or "." in names[0]:
            break
        path.append(names[0])
        schema = schema.child(names[0])
        names = list(schema.properties)
    return ".".join(path)


def _takes(shape: Shape, required: bool, replace: bool) -> Takes:
    default = shape.get("default", ...)
    types = {"number" if kind == "integer" else kind for kind in shape.types}
    if default is None and not replace:
        # Null is then the same as leaving the field out, which leaves it as it is.
        types = (types or {"string", "number", "boolean", "array", "object"}) - {"null"}
    always = required or default not in (None, ...)
    return Takes(tuple(sorted(types)), tuple(shape.choices), required, always, _keys(shape, _KEYS_PER_FIELD))


def _keys(shape: Shape, room: int) -> Json:
    """The keys that an object, or each object of a list, takes, each with its own. Empty if unknown or too many."""
    shape = shape if shape.properties else shape.item()
    if not 0 < (count := len(shape.properties)) <= room:
        return {}
    share = (room - count) // max(count, 2)  # At least halved, so that the depth is small too.
    return {name: _keys(child, share) for name, child in shape.children().items() if child.get("readOnly") is not True}
