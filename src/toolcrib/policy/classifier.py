"""A verdict for each tool of one connector."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from toolcrib.errors import ConfigError
from toolcrib.introspection.schemas import Shape
from toolcrib.listing import Json, ToolSpec
from toolcrib.policy.arguments import file_arguments
from toolcrib.policy.by_argument import with_inferred_cases
from toolcrib.policy.effects import Effect, effect_of
from toolcrib.policy.packs import packs_by_tool
from toolcrib.policy.pairing import Pairing
from toolcrib.policy.rules import NOT_OUR_DISK, Ruling, is_glob, merged
from toolcrib.policy.startup import Startup
from toolcrib.policy.verdict import Verdict
from toolcrib.rules import Pack, Rule
from toolcrib.undo import declare_undo

_DECLARED = "Declared in the connector's own code."


def classify(
    specs: Sequence[ToolSpec],
    *,
    connector: str = "",
    trust_hints: bool = True,
    packs: Sequence[Pack] = (),
    startup: Startup | None = None,
) -> dict[str, Verdict]:
    """Verdicts by original name. The connector's name is never evidence: it only appears in notes.

    `packs` are the user's own. `startup` is None for a recorded catalog.
    """
    tools = {spec.name: spec for spec in specs}
    effects = {name: _effect(spec, trust_hints) for name, spec in tools.items()}
    pairing = Pairing(tools, effects)
    known, dialect = packs_by_tool(specs, packs), startup.dialect if startup else None
    verdicts = {}
    for name, spec in tools.items():
        effect = effects[name]
        if effect.kind == "read":
            verdict = Verdict("read", effect.why, gated_arguments=effect.gated_arguments)
        elif spec.undo is not None:
            verdict = _declared(spec, spec.undo, tools, effects, connector)
        else:
            verdict = pairing.verdict(spec)
        if spec.safety is not None or spec.undo is not None:
            verdict = verdict if spec.safety in (None, verdict.safety) else _as_declared(spec, verdict)
        elif pack := known.get(name):
            verdict = _by_pack(verdict, pack, Ruling(spec, tools, startup, f"The {pack.name} pack"), known)
        else:
            verdict = with_inferred_cases(verdict, spec, effect, dialect)
            if verdict.safety == "gated" and not spec.http_method and (startup is None or startup.same_disk):
                files = file_arguments(Shape(spec.input_schema), effect.name, effect.prose)
                verdict = replace(verdict, suggestions=(*verdict.suggestions, {"files": files})) if files else verdict
        verdicts[name] = verdict
    return verdicts


def rule_in(pack: Pack, name: str) -> Rule:
    """All that a pack says of one tool. Its own name beats a glob."""
    matching = [rule for rule in pack.rules if rule.pattern == name or fnmatchcase(name, rule.pattern)]
    return merged(sorted(matching, key=lambda rule: not is_glob(rule.pattern)))


def _by_pack(inferred: Verdict, pack: Pack, ruling: Ruling, known: Mapping[str, Pack]) -> Verdict:
    rule, inferred = rule_in(pack, ruling.spec.name), replace(inferred, pack=pack.name)
    verdict = ruling.apply(inferred, rule)
    helpers = verdict.undo.tools if verdict.undo and rule.undo else ()
    if (rule.undo and verdict.demoted and verdict.note != NOT_OUR_DISK) or any(
        known.get(helper) is not pack for helper in helpers
    ):
        return replace(inferred, pack=None)  # A tool that its undo relies on no longer fits.
    outcomes = (verdict, *(case.verdict for case in verdict.cases))
    loosened = inferred.safety == "gated" and any(each.safety != "gated" for each in outcomes)
    if loosened and not (ruling.startup or Startup()).meets(pack.launch):
        return replace(inferred, note=f"{inferred.note} {pack.launch.note}".strip(), phrases=verdict.phrases)
    if pack.writes == "ask" and verdict.safety == "undoable":
        note = f"It can be undone, but the {pack.name} pack has not proved that on the real service, so it asks."
        return replace(verdict, safety="gated", note=note, reader=None)
    return verdict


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


def _as_declared(spec: ToolSpec, verdict: Verdict) -> Verdict:
    if spec.safety == "gated":
        return Verdict("gated", _DECLARED, undo=verdict.undo)
    if verdict.undo is not None and verdict.undo.can_undo:
        recipe = replace(verdict.undo, inferred=False)
        return Verdict("undoable", _DECLARED, reader=recipe.reader, undo=recipe)
    note = verdict.note if spec.undo is not None else "It is declared undoable, but needs an `undo` that says how."
    return replace(verdict, note=note, demoted=True)
