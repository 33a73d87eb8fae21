"""A verdict for each tool of one connector."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from toolcrib.errors import ConfigError
from toolcrib.listing import Json, ToolSpec
from toolcrib.policy.effects import Effect, effect_of
from toolcrib.policy.pairing import Pairing
from toolcrib.policy.shipped import shipped_recipe
from toolcrib.policy.verdict import Verdict
from toolcrib.undo import Recipe, declare_undo

_DECLARED = "Declared in the connector's own code."


def classify(specs: Sequence[ToolSpec], *, connector: str = "", trust_hints: bool = True) -> dict[str, Verdict]:
    """Verdicts by original name. The connector's name is never evidence: it only appears in notes."""
    tools = {spec.name: spec for spec in specs}
    effects = {name: _effect(spec, trust_hints) for name, spec in tools.items()}
    pairing = Pairing(tools, effects)
    verdicts = {}
    for name, spec in tools.items():
        effect = effects[name]
        if effect.kind == "read":
            verdict = Verdict("read", effect.why, gated_arguments=effect.gated_arguments)
        elif spec.undo is not None:
            verdict = _declared(spec, spec.undo, tools, effects, connector)
        elif (recipe := shipped_recipe(spec, tools)) and effects[str(recipe.reader)].kind == "read":
            verdict = _shipped(recipe, effect)
        elif effect.kind == "unknown":
            verdict = Verdict("gated", effect.why, unreadable=True)
        else:
            verdict = pairing.verdict(spec)
        verdicts[name] = verdict if spec.safety in (None, verdict.safety) else _as_declared(spec, verdict)
    return verdicts


def _effect(spec: ToolSpec, trust_hints: bool) -> Effect:
    effect = effect_of(spec, trust_hints)
    if spec.safety == "read":
        return replace(effect, kind="read", why=_DECLARED, gated_arguments=())
    if spec.safety == "gated" or ((spec.safety or spec.undo is not None) and effect.kind != "write"):
        return replace(effect, kind="write", why=_DECLARED)
    return effect


def _declared(
    spec: ToolSpec, rule: Json, tools: Mapping[str, ToolSpec], effects: Mapping[str, Effect], connector: str
) -> Verdict:
    try:
        recipe = declare_undo(spec, rule, tools)
    except ConfigError as error:
        return Verdict("gated", error.message, demoted=True)
    reader = recipe.reader
    if reader is not None and effects[reader].kind != "read":
        path = f"{connector}.{reader}".lstrip(".")
        return Verdict("gated", f"Its declared reader `{path}` is not known to only read.", demoted=True)
    return Verdict("undoable", "Its undo is declared in the connector's own code.", reader=reader, undo=recipe)


def _shipped(recipe: Recipe[Any], effect: Effect) -> Verdict:
    if not recipe.can_undo:
        return Verdict("gated", effect.why, undo=recipe)
    note = f"A shipped rule, not inference: `{recipe.reader}` reads first, and `{recipe.inverse}` takes the call back."
    if recipe.kind == "restore":
        note += " A call waits for approval where there is nothing to put back, as for a new file."
    return Verdict("undoable", note, reader=recipe.reader, undo=recipe)


def _as_declared(spec: ToolSpec, verdict: Verdict) -> Verdict:
    if spec.safety == "gated":
        return Verdict("gated", _DECLARED, undo=verdict.undo)
    if verdict.undo is not None and verdict.undo.can_undo:
        recipe = replace(verdict.undo, inferred=False)
        return Verdict("undoable", _DECLARED, reader=recipe.reader, undo=recipe)
    note = verdict.note if spec.undo is not None else "It is declared undoable, but needs an `undo` that says how."
    return replace(verdict, note=note, demoted=True)
