"""Checking a person's `undo` rule against the live tools."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolcrib.errors import ConfigError
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import quoted
from toolcrib.listing import Json, ToolSpec
from toolcrib.suggest import nearest_names
from toolcrib.undo.completion import as_inferred, complete, kind_of
from toolcrib.undo.kinds.inverse import Inverse
from toolcrib.undo.kinds.items import Items
from toolcrib.undo.kinds.removal import Removal
from toolcrib.undo.kinds.restore import Restore
from toolcrib.undo.local_rules import declare_local_undo
from toolcrib.undo.recipe import Recipe
from toolcrib.undo.templates import references

_TEXT, _FLAG, _TABLE, _LIST, _PATHS = "a string", "true or false", "a table", "a list of strings", "a table of strings"
_COMMON = {"reader": _TEXT, "read": _TABLE, "inverse": _TEXT, "arguments": _TABLE}
_KEYS = {
    "restore": {
        "fields": _PATHS,
        "within": _TEXT,
        "ignore": _LIST,
        "replace": _FLAG,
        "verbatim": _FLAG,
        "empty": _TABLE,
        "restorable": _PATHS,
    },
    "inverse": {"vacates": _TABLE},
    "items": {"adds": _PATHS, "found": _PATHS, "reported": _PATHS, "cascade": _LIST},
    "removal": {"removes": _PATHS, "found": _PATHS, "cascade": _LIST, "restores": _TABLE},
}
_ALL_KEYS = _COMMON | {key: form for keys in _KEYS.values() for key, form in keys.items()}
_NEEDS = {
    "restore": ("reader",),
    "inverse": ("inverse",),
    "items": ("reader", "inverse", "arguments", "found"),
    "removal": ("reader", "found"),
}
_SOURCES = {
    "restore": ("arguments",),
    "inverse": ("arguments", "result"),
    "items": ("arguments", "item"),
    "removal": ("arguments", "item"),
}


def declare_undo(spec: ToolSpec, rule: Json | str, siblings: Mapping[str, ToolSpec]) -> Recipe[Any]:
    """The recipe for a rule. `siblings` holds the connector's tools by their original names."""
    rule = {"reader": rule} if isinstance(rule, str) else rule
    tools = siblings if spec.name in siblings else {**siblings, spec.name: spec}
    if isinstance(rule, dict) and rule.keys() & {"files", "git"}:
        return declare_local_undo(spec, rule, tools)
    fault = next(_rule_faults(spec, rule, tools), None)
    if fault is None:
        if inferred := as_inferred(spec, rule, tools):
            return inferred
        recipe = complete(spec, rule, tools)
        fault = next(_recipe_faults(spec, rule, recipe, tools), None)
        if fault is None:
            return recipe
    raise ConfigError(f"The undo rule of {spec.name} {fault}.")


def _rule_faults(spec: ToolSpec, rule: object, tools: Mapping[str, ToolSpec]) -> Iterator[str]:
    if not isinstance(rule, dict):
        yield "must be a reader's name or a table"
        return
    for key, value in rule.items():
        if key not in _ALL_KEYS:
            yield f"has the unknown key `{key}`{_nearest(key, _ALL_KEYS)}"
        elif not _has_form(value, _ALL_KEYS[key]):
            yield f"needs {_ALL_KEYS[key]} for `{key}`"
        elif key in ("reader", "inverse") and value not in tools:
            yield f"names the {key} `{value}`, which this connector does not have{_nearest(value, tools)}"
    if rule.get("reader") == spec.name:
        yield "names the tool itself as its reader; name a tool that only reads"
    if "reader" not in rule and ("inverse" not in rule or rule.keys() - {"inverse", "arguments"}):
        yield "needs a `reader`" + ("" if "inverse" in rule else " or an `inverse`")
    kind = kind_of(rule, spec, tools[rule.get("inverse", spec.name)])
    if lacking := [key for key in _NEEDS[kind] if key not in rule]:
        yield f"also needs {quoted(lacking)}"
    if stray := sorted(rule.keys() - _COMMON.keys() - _KEYS[kind].keys()):
        yield f"has {quoted(stray)}, which cannot be combined with its other keys"


def _recipe_faults(spec: ToolSpec, rule: Json, recipe: Recipe[Any], tools: Mapping[str, ToolSpec]) -> Iterator[str]:
    if isinstance(recipe, Removal):
        yield from _removal_faults(spec, recipe, tools)
        return
    assert isinstance(recipe, Restore | Inverse | Items)
    inverse = tools[str(recipe.inverse)]
    reads = {"read": recipe.read} | ({"vacates": rule["vacates"]} if "vacates" in rule else {})
    yield from _reference_faults(spec, [*reads.values(), recipe.arguments], rule.get("adds", {}), recipe.kind)
    for key, template in reads.items() if recipe.reader else ():
        yield from _call_faults(tools[str(recipe.reader)], key, list(template))
    given = list(recipe.arguments)
    if isinstance(recipe, Restore):
        yield from _argument_faults(rule, spec, inverse)
        given += [recipe.within.partition(".")[0]] if recipe.within else list(recipe.takes)
        if recipe.takes and (unknown := sorted(recipe.fields.keys() - recipe.takes.keys())):
            yield f"maps {quoted(unknown)}, but the fields of {inverse.name} are {quoted(recipe.takes)}"
        if recipe.takes and (unknown := sorted({*recipe.empty, *recipe.restorable} - recipe.takes.keys())):
            yield f"names {quoted(unknown)}, but the fields of {inverse.name} are {quoted(recipe.takes)}"
        if not recipe.takes and not recipe.within:
            yield f"has nothing to put back, as {inverse.name} takes no fields; name an `inverse` that does"
    elif isinstance(recipe, Inverse) and inverse.name == spec.name and "arguments" not in rule:
        yield "would only repeat the call; give `arguments`, or a `reader`"
    elif any(set(rule[key]) != set(rule["adds"]) for key in rule.keys() & {"found", "reported"}):
        yield "needs the same keys in `adds`, `found` and `reported`"
    yield from _call_faults(inverse, "arguments", given)


def _removal_faults(spec: ToolSpec, recipe: Removal, tools: Mapping[str, ToolSpec]) -> Iterator[str]:
    if recipe.found.keys() != recipe.removes.keys():
        yield "needs the same keys in `removes` and `found`"
    if recipe.restores.keys() != {path.partition("[]")[0] for path in recipe.cascade}:
        yield "needs a table in `restores` for each list that `cascade` names"
    yield from _call_faults(tools[str(recipe.reader)], "read", list(recipe.read))
    yield from _reference_faults(spec, [recipe.read, recipe.arguments], recipe.removes, recipe.kind)
    for way in recipe.restores.values() or [{"inverse": recipe.inverse, "arguments": recipe.arguments}]:
        match way:
            case {"inverse": str(name), "arguments": dict(arguments)} if name in tools:
                yield from _call_faults(tools[name], "arguments", list(arguments))
            case _:
                yield "needs an `inverse` that this connector has, and its `arguments`, to add back what is removed"


def _argument_faults(rule: Json, spec: ToolSpec, inverse: ToolSpec) -> Iterator[str]:
    holder = Shape(inverse.input_schema)
    known = Shape(spec.input_schema).properties | holder.properties
    for step in rule["within"].split(".") if rule.get("within") else ():
        holder = holder.child(step)
        known |= holder.properties
        if holder.types and "object" not in holder.types:
            yield f"looks for its fields within `{step}`, which is not an object"
    for name in rule.get("ignore", ()):
        if known and name not in known:
            yield f"ignores `{name}`, which the tool does not take{_nearest(name, known)}"


def _reference_faults(spec: ToolSpec, templates: list[Json], adds: Json, kind: str) -> Iterator[str]:
    own = Shape(spec.input_schema).properties
    sources = _SOURCES[kind]
    used = list(references(templates))
    used += [("arguments", path.replace("[]", "")) for path in adds.values()]
    for source, path in used:
        if source not in sources:
            yield f"refers to `${source}`; use {quoted(f'${name}' for name in sources)}, or `$$` for a plain `$`"
        elif source == "arguments" and own and path and path not in own and path.partition(".")[0] not in own:
            yield f"refers to the argument `{path}`, which the tool does not take{_nearest(path, own)}"
        elif source == "item" and path and path not in adds:
            yield f"refers to `$item.{path}`, which is not a key of `{'adds' if kind == 'items' else 'removes'}`"


def _call_faults(tool: ToolSpec, key: str, given: list[str]) -> Iterator[str]:
    schema = Shape(tool.input_schema)
    for name in given:
        if schema.properties and name not in schema.properties:
            yield f"gives `{name}` to {tool.name}, which does not take it{_nearest(name, schema.properties)}"
    for name in schema.required:
        if name not in given:
            yield f'has no value for `{name}` of {tool.name}; add {key} = {{ {name} = "$arguments.NAME" }}'


def _has_form(value: object, form: str) -> bool:
    if form == _LIST:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if form == _PATHS:
        return isinstance(value, dict) and bool(value) and all(isinstance(item, str) for item in value.values())
    return isinstance(value, {_TEXT: str, _FLAG: bool, _TABLE: dict}[form])


def _nearest(name: str, known: Iterable[str]) -> str:
    close = nearest_names(name, known, 1)
    return f" (did you mean `{close[0]}`?)" if close else ""
