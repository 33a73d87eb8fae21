"""Finding the one reader that returns what a write changes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from toolcrib.introspection import fields, lexicon
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, is_identifier, quoted, singular, vocabulary, words_of
from toolcrib.listing import Json, ToolSpec
from toolcrib.policy.arguments import action_argument
from toolcrib.policy.effects import Effect
from toolcrib.policy.verdict import Verdict
from toolcrib.undo.answers import BAGS, ENVELOPES
from toolcrib.undo.completion import complete, read_arguments
from toolcrib.undo.kinds.look import Look
from toolcrib.undo.kinds.restore import Restore
from toolcrib.undo.templates import references

Key = tuple[str, ...]

_MAX_CANDIDATES = 8
_DESTINATIONS = vocabulary("target destination dest to new")
_ADDRESSES = vocabulary("url endpoint")
_ABOUT = vocabulary("details detail info")
_CONTENTS = vocabulary("content contents value")
_MORE_THAN_SETTING = re.compile(
    r"\b(append|prepend|increment|send|notif(y|ie)|charge|trigger|deploy|restart|invite)s?\b"
)


class Pairing:
    """The readers and removers of one connector, indexed by entity so that each write looks at only a few."""

    def __init__(self, specs: Mapping[str, ToolSpec], effects: Mapping[str, Effect]) -> None:
        self._specs = specs
        self._effects = effects
        self._readers: defaultdict[Key, list[ToolSpec]] = defaultdict(list)
        self._removers: dict[Key, str] = {}
        for spec in specs.values():
            effect = effects[spec.name]
            if effect.name.removes:
                self._removers[effect.name.nouns] = spec.name
            elif effect.kind == "read" and spec.http_method == "GET" and spec.http_path:
                self._readers[("", spec.http_path)].append(spec)
            elif effect.kind == "read" and effect.name.verb in lexicon.GETS:
                self._readers[_entity(effect.name.nouns)].append(spec)

    def verdict(self, spec: ToolSpec) -> Verdict:
        effect = self._effects[spec.name]
        name = effect.name
        if name.removes or spec.http_method == "DELETE":
            return Verdict("gated", effect.why, undo=self._look(spec))
        if name.restores or (spec.http_method in ("PUT", "PATCH") and name.sense not in ("change", "act")):
            return self._restoring(spec, effect)
        remover = self._removers.get(name.nouns) if name.verb == "create" else None
        return Verdict("gated", effect.why, suggestions=({"inverse": remover},) if remover else ())

    def _restoring(self, spec: ToolSpec, effect: Effect) -> Verdict:
        candidates = self._candidates(spec)
        sure = [reader for reader in candidates if self._shares_identity(spec, reader)]
        verdict = self._paired(spec, sure, candidates)
        if objection := _objection(spec, effect, verdict.undo if isinstance(verdict.undo, Restore) else None):
            suggestions = ({"reader": verdict.reader},) if verdict.reader else verdict.suggestions
            return replace(verdict, safety="gated", note=objection, reader=None, demoted=False, suggestions=suggestions)
        return verdict

    def _paired(self, spec: ToolSpec, sure: list[ToolSpec], candidates: list[ToolSpec]) -> Verdict:
        if len(sure) > 1:
            return _demoted(f"more than one tool might read its earlier state: {quoted(r.name for r in sure)}", sure)
        if not sure:
            guessed = [
                reader for reader in candidates if _is_callable(reader, read_arguments(spec, reader, guess=True))
            ]
            near = f" ({quoted(r.name for r in candidates)} may not mean the same one)" if candidates else ""
            return _demoted(f"no tool is sure to read its earlier state{near}", guessed)
        reader = sure[0]
        recipe = complete(spec, {"reader": reader.name, "inferred": True}, self._specs)
        assert isinstance(recipe, Restore)
        if fault := _cannot_restore(spec, reader, recipe):
            return _demoted(fault, [])
        note = f"`{reader.name}` reads the same entity first, so a second call can put the earlier values back."
        return Verdict("undoable", note, reader=reader.name, undo=recipe)

    def _look(self, spec: ToolSpec) -> Look | None:
        sure = [reader for reader in self._candidates(spec) if self._shares_identity(spec, reader)]
        if len(sure) != 1:
            return None
        recipe = complete(spec, {"kind": "look", "reader": sure[0].name}, self._specs)
        assert isinstance(recipe, Look)
        used = {path for _, path in references(recipe.read)}
        # With a further required argument, the call may remove only a part of what the reader shows.
        whole = all(name in used or fields.is_option(name) for name in Shape(spec.input_schema).required)
        return recipe if whole else None

    def _candidates(self, spec: ToolSpec) -> list[ToolSpec]:
        found = next(filter(None, map(self._readers.get, self._keys(spec))), [])
        # So many readers of one name are not readers of one entity.
        return found if len(found) <= _MAX_CANDIDATES else []

    def _keys(self, spec: ToolSpec) -> Iterator[Key]:
        if spec.http_path:
            yield ("", spec.http_path)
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
        if not _is_callable(reader, template) or not template.keys().isdisjoint(effect.gated_arguments):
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


def _is_callable(reader: ToolSpec, template: Json) -> bool:
    return all(name in template for name in Shape(reader.input_schema).required)


def _demoted(reason: str, readers: list[ToolSpec]) -> Verdict:
    suggestions = tuple({"reader": reader.name} for reader in readers)
    return Verdict("gated", f"It changes something, and {reason}.", demoted=True, suggestions=suggestions)


def _cannot_restore(spec: ToolSpec, reader: ToolSpec, recipe: Restore) -> str | None:
    schema, takes = Shape(spec.input_schema), recipe.takes
    if spec.http_method and not recipe.within and "body" in takes:
        return "its body is not an object of fields"
    settable = [name for name in takes if not fields.is_relative(name)]
    if not settable and (takes or not recipe.within):
        return "it takes no field that could carry an earlier value"
    for name in schema.required:
        packed = name in BAGS and not schema.child(name).is_object
        if fields.is_one_time(name) or packed or (name in takes and fields.is_relative(name)):
            return f"its argument `{name}` cannot be worked out from the earlier state"
    shown = _output_fields(reader, recipe)
    if shown is None or not settable or recipe.whole:
        return None
    lacking = [name for name in settable if shown.isdisjoint(_spellings(name, recipe))]
    if lacking == settable or any(takes[name].required for name in lacking):
        return f"`{reader.name}` does not return {quoted(lacking[:5])}"
    return None


def _spellings(name: str, recipe: Restore) -> set[str]:
    spelling = folded(name)
    return {spelling, spelling.removesuffix("id"), *(spelling.removeprefix(noun) for noun in recipe.entity)}


def _output_fields(reader: ToolSpec, recipe: Restore) -> set[str] | None:
    """The fields that the reader's output schema lists, or None where it leaves them open."""
    found: set[str] = set()
    shapes = [Shape(reader.output_schema)]
    for shape in shapes:
        if not shape.properties or shape.get("additionalProperties") or len(shapes) > 16:
            return set() if shape.types == {"array"} and not found else None
        for name, child in shape.children().items():
            found.add(folded(name))
            wraps = name in ENVELOPES or name in BAGS or folded(name) in recipe.entity
            if (wraps and child.is_object) or (len(shape.properties) == 1 and name not in recipe.takes):
                shapes.append(child)
    return found


def _objection(spec: ToolSpec, effect: Effect, recipe: Restore | None) -> str | None:
    """Why a person must decide even if the earlier state can be put back."""
    route = [word for part in (spec.http_path or "").split("/") if "{" not in part for word in words_of(part)]
    words = [singular(word) for word in (*effect.name.nouns, *route)]
    if sensitive := next((word for word in words if word in lexicon.SENSITIVE), None):
        return f"Its name says `{sensitive}`: changes to money, messages, access or credentials always wait."
    if warning := effect.prose.warning():
        return f"Its description says `{warning}`."
    if more := _MORE_THAN_SETTING.search(effect.prose.first_sentence):
        return f"Its description says `{more.group()}`, which a second call would not take back."
    if effect.prose.lead in lexicon.REMOVES or effect.prose.lead in ("add", "insert", "pay"):
        return f"Its description says `{effect.prose.lead}`, which a second call would not take back."
    schema = Shape(spec.input_schema)
    if action := action_argument(schema):
        return f"Its argument `{action}` chooses among several writes, and no one undo fits them all."
    if not spec.http_method and recipe and not _ADDRESSES.isdisjoint(recipe.read):
        return "It writes to any address that it is given, where nothing is known of the effect."
    if effect.name.verb == "move" and any(_DESTINATIONS.intersection(words_of(name)) for name in schema.properties):
        return "It moves something to another place, where it may no longer have the same identity."
    if recipe and (risky := [name for name in recipe.takes if fields.is_sensitive(name)]):
        return f"It can change {quoted(risky[:5])}: changes to money, access or credentials always wait."
    if (
        recipe
        and spec.annotations.get("destructiveHint") is True
        and spec.annotations.get("idempotentHint") is not True
    ):
        return "Its server marks it destructive and not idempotent, so it may do more than overwrite."
    return None
