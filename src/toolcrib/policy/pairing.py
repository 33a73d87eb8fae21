"""What undoes a write, and whether that lets it run unasked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from toolcrib.introspection import fields, lexicon
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, is_identifier, quoted, singular, vocabulary, words_of
from toolcrib.listing import Json, ToolSpec
from toolcrib.policy.effects import Effect
from toolcrib.policy.objections import harm_of, why_final
from toolcrib.policy.verdict import Verdict
from toolcrib.undo import Recipe
from toolcrib.undo.answers import BAGS
from toolcrib.undo.completion import restore_recipe
from toolcrib.undo.inference.calls import entity_keys, is_callable, output_fields, read_arguments
from toolcrib.undo.inference.lifecycle import create_recipe, paired_create, recreate_recipe
from toolcrib.undo.inference.neighbours import Neighbours, route_of
from toolcrib.undo.inference.opposites import members_recipe, toggle_recipe
from toolcrib.undo.kinds.look import Look
from toolcrib.undo.kinds.members import Members
from toolcrib.undo.kinds.restore import Restore
from toolcrib.undo.kinds.upsert import Upsert
from toolcrib.undo.templates import references

Key = tuple[str, ...]

_MAX_CANDIDATES = 8
_ABOUT = vocabulary("details detail info")
_CONTENTS = vocabulary("content contents value")
_MARKS = vocabulary("label tag topic category keyword")
"""Adding one of these to something is an edit of it."""
_UPSERTS = vocabulary("set put write save")


class Pairing:
    """The tools of one connector, indexed by entity so that each write looks at only a few."""

    def __init__(self, specs: Mapping[str, ToolSpec], effects: Mapping[str, Effect]) -> None:
        self._effects = effects
        names = {name: effect.name for name, effect in effects.items()}
        self._near = Neighbours(specs, lambda name: effects[name].kind == "read", names)
        self._readers: defaultdict[Key, list[ToolSpec]] = defaultdict(list)
        for spec in specs.values():
            effect = effects[spec.name]
            if effect.kind == "read" and spec.http_method == "GET" and spec.http_path:
                self._readers[("", *route_of(spec))].append(spec)
            elif effect.kind == "read" and effect.name.verb in lexicon.GETS:
                self._readers[_entity(effect.name.nouns)].append(spec)

    def verdict(self, spec: ToolSpec) -> Verdict:
        effect, near = self._effects[spec.name], self._near
        name = effect.name
        if name.removes or spec.http_method == "DELETE":
            return Verdict("gated", effect.why, undo=self._after_removal(spec, effect))
        sets = name.restores or (spec.http_method in ("PUT", "PATCH") and name.sense not in ("change", "act"))
        final = why_final(spec, effect)
        opposite = None if final else members_recipe(spec, near) or toggle_recipe(spec, near)
        if sets and (opposite is None or (name.restores and name.verb not in ("put", "assign"))):
            return self._restoring(spec, effect)
        if (recipe := opposite or (None if final else create_recipe(spec, near))) is None:
            blind = () if final else self._unchecked_rules(spec, effect)
            return Verdict("gated", effect.why, unreadable=effect.kind == "unknown", suggestions=blind)
        harm = harm_of(spec, effect, None)
        if isinstance(recipe, Members) and not harm and _marks(recipe):
            note = f"`{recipe.reader}` shows what is new, and `{recipe.inverse}` takes that off again."
            return Verdict("undoable", note, reader=recipe.reader, undo=recipe)
        note = f"{harm or 'Others may see what it does, so it asks.'} `{recipe.inverse}` can undo it."
        rule = {"inverse": recipe.inverse, "reader": recipe.reader}
        is_sure = not harm and not getattr(recipe, "may_reuse", False)
        return Verdict("gated", note, undo=recipe, unreadable=effect.kind == "unknown", suggestions=(rule,) * is_sure)

    def _unchecked_rules(self, spec: ToolSpec, effect: Effect) -> tuple[Json, ...]:
        """With no reader, a delete is suggested only where the create's own arguments are sure to name the thing."""
        removers = self._near.named(self._near.nouns(spec), ("delete",)) if effect.name.verb == "create" else []
        if len(removers) != 1 or spec.http_path or harm_of(spec, effect, None):
            return ()
        arguments = read_arguments(spec, removers[0])
        named = {path for _, path in references(arguments)}
        is_sure = named and named <= {*Shape(spec.input_schema).required} and is_callable(removers[0], arguments)
        return ({"inverse": removers[0].name},) if is_sure else ()

    def _after_removal(self, spec: ToolSpec, effect: Effect) -> Recipe[Any] | None:
        if recipe := members_recipe(spec, self._near) or toggle_recipe(spec, self._near):
            return recipe
        sure = [reader for reader in self._candidates(spec) if self._shares_identity(spec, reader)]
        if len(sure) != 1:
            return None
        read = read_arguments(spec, sure[0], guess=True)
        used = {path for _, path in references(read)}
        # With a further required argument, the call may remove only a part of what the reader shows.
        if not all(
            name in used or name == "body" or fields.is_option(name) for name in Shape(spec.input_schema).required
        ):
            return None
        again = recreate_recipe(spec, sure[0], self._near)
        if again and not why_final(self._near.specs[str(again.inverse)], self._effects[str(again.inverse)]):
            return again
        return Look(tool=spec.name, reader=sure[0].name, read=read, entity=entity_keys(spec))

    def _restoring(self, spec: ToolSpec, effect: Effect) -> Verdict:
        candidates = self._candidates(spec)
        sure = [reader for reader in candidates if self._shares_identity(spec, reader)]
        readers = sure or [each for each in candidates if is_callable(each, read_arguments(spec, each, guess=True))]
        recipes = [self._restore(spec, reader) for reader in readers]
        faults = [_cannot_restore(spec, reader, recipe) for reader, recipe in zip(readers, recipes, strict=True)]
        recipe = recipes[0] if len(sure) == 1 and not faults[0] else None
        if final := why_final(spec, effect, sets=True):
            return Verdict("gated", final, undo=recipe and replace(recipe, final=final[0].lower() + final[1:-1]))
        if harm := harm_of(spec, effect, recipe):
            return Verdict("gated", harm, undo=recipe and self._or_created(spec, sure[0], recipe))
        if recipe:
            note = f"`{recipe.reader}` reads the same entity first, so a second call can put the earlier values back."
            return Verdict("undoable", note, reader=recipe.reader, undo=self._or_created(spec, sure[0], recipe))
        if len(sure) > 1:
            reason = f"more than one tool might read its earlier state: {quoted(each.name for each in sure)}"
        else:
            near = f" ({quoted(each.name for each in candidates)} may not mean the same one)" if candidates else ""
            reason = str(faults[0]) if sure else f"no tool is sure to read its earlier state{near}"
        sound = (
            each for each, fault in zip(recipes, faults, strict=True) if not fault and not harm_of(spec, effect, each)
        )
        suggestions = tuple({"reader": each.reader} for each in sound)
        return Verdict("gated", f"It changes something, and {reason}.", demoted=True, suggestions=suggestions)

    def _restore(self, spec: ToolSpec, reader: ToolSpec) -> Restore:
        return restore_recipe(spec, reader, spec, {"read": read_arguments(spec, reader, guess=True), "inferred": True})

    def _or_created(self, spec: ToolSpec, reader: ToolSpec, update: Restore) -> Recipe[Any]:
        """A `PUT` or a `set` may also make what it names."""
        near = self._near
        if spec.http_path:
            removers = [each for each in [near.at(route_of(spec), "DELETE")] if each and spec.http_method == "PUT"]
        else:
            removers = near.named(near.nouns(spec), ("delete", "remove")) if near.name(spec).verb in _UPSERTS else []
        create = paired_create(spec, removers[0], reader, near) if len(removers) == 1 else None
        if create is None or create.read != update.read:
            return update
        return Upsert(
            tool=spec.name, reader=reader.name, inverse=spec.name, inferred=True, update=update, create=create
        )

    def _candidates(self, spec: ToolSpec) -> list[ToolSpec]:
        found = next(filter(None, map(self._readers.get, self._keys(spec))), [])
        # So many readers of one name are not readers of one entity.
        return found if len(found) <= _MAX_CANDIDATES else []

    def _keys(self, spec: ToolSpec) -> Iterator[Key]:
        if spec.http_path:
            yield ("", *route_of(spec))
            return
        name = self._effects[spec.name].name
        yield (nouns := _entity(name.nouns))
        if name.removes:
            return
        # `update_issue_title(title)` changes a field of what `get_issue` returns.
        taken = {word for argument in Shape(spec.input_schema).properties for word in _field_words(argument)}
        for length in range(len(nouns) - 1, max(0, len(nouns) - 3), -1):
            if nouns[length] in taken:
                yield nouns[:length]

    def _shares_identity(self, spec: ToolSpec, reader: ToolSpec) -> bool:
        own, template = Shape(spec.input_schema), read_arguments(spec, reader)
        effect = self._effects[reader.name]
        gated = {*effect.gated_arguments, *(each.partition(".")[0] for each in effect.gated_arguments)}
        if not is_callable(reader, template) or not gated.isdisjoint(template):
            return False
        if spec.http_path:
            return True
        used = {path for _, path in references(template)}
        needed = {path for name in Shape(reader.input_schema).required for _, path in references(template[name])}
        if any(name not in own.required and own.child(name).get("default") is None for name in needed):
            return False
        others = [name for name in own.properties if name not in used]
        if _ABOUT.intersection(effect.name.nouns[-1:]) and any(map(fields.is_whole_value, others)):
            return False
        nouns = {singular(noun) for noun in effect.name.nouns}
        return not any(_identifies(name, nouns, own, bool(used)) for name in others)


def _entity(nouns: Key) -> Key:
    return nouns[:-1] if nouns and (nouns[-1] in _ABOUT or nouns[-1] in _CONTENTS) else nouns


def _field_words(argument: str) -> tuple[str, ...]:
    return () if is_identifier(argument) else words_of(argument)


def _identifies(argument: str, nouns: set[str], schema: Shape, has_identity: bool) -> bool:
    """Whether an argument that the reader is not given says which entity is meant."""
    if not is_identifier(argument):
        return False
    return nouns.issuperset(words_of(argument)[:-1]) or (not has_identity and argument in schema.required)


def _marks(recipe: Members) -> bool:
    return recipe.members.nouns[0] in _MARKS and recipe.remover.path is not None and not recipe.adder.extras


def _cannot_restore(spec: ToolSpec, reader: ToolSpec, recipe: Restore) -> str | None:
    schema, takes = Shape(spec.input_schema), recipe.takes
    if spec.http_method and not recipe.within and "body" in takes:
        return "its body is not an object of fields"
    renames = [
        name
        for name in takes
        if words_of(name)[:1] == ("new",) and not any("old" in words_of(other) for other in takes)
    ]
    settable = [name for name in takes if name in renames or not fields.is_relative(name)]
    if not settable and (takes or not recipe.within):
        return "it takes no field that could carry an earlier value"
    for name in schema.required:
        packed = name in BAGS and not schema.child(name).is_object
        if fields.is_one_time(name) or packed or (name in takes and name not in settable):
            return f"its argument `{name}` cannot be worked out from the earlier state"
    shown = output_fields(reader, recipe.entity, takes)
    is_the_list = len(takes) == 1 and "array" in Shape(reader.output_schema).types & {*takes[settable[0]].types}
    if shown is None or not settable or recipe.whole or is_the_list:
        return None
    lacking = [name for name in settable if shown.isdisjoint(_spellings(name, recipe))]
    if lacking == settable or any(takes[name].required for name in lacking):
        return f"`{reader.name}` does not return {quoted(lacking[:5])}"
    return None


def _spellings(name: str, recipe: Restore) -> set[str]:
    spelling = folded(name)
    found = {
        spelling,
        re.sub("id(s?)$", r"\1", spelling),
        *(spelling.removeprefix(noun) for noun in ("new", *recipe.entity)),
    }
    return found | fields.WHOLE_VALUES if fields.is_whole_value(name) else found
