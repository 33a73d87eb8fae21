"""From inferred classes to the ones in force: the operator's rules, held back where definitions have changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from toolcrib.catalog.model import Tool
from toolcrib.config.model import DEFAULT_REVIEWER_ROLE, Rule
from toolcrib.errors import ConfigError
from toolcrib.gateway.upstreams.inventory import Inventory
from toolcrib.listing import SAFETY_CLASSES, Safety, ToolSpec
from toolcrib.policy import Verdict
from toolcrib.undo import declare_undo

_RISK = {safety: rank for rank, safety in enumerate(SAFETY_CLASSES)}
_SETTINGS = ("safety", "approval", "undo", "hidden", "reviewer_role")


@dataclass(frozen=True, slots=True)
class Policy:
    """What the gate needs beyond a tool's class."""

    unasked: bool = False
    """A rule lets it run without approval."""
    restorable: bool = False
    """Its earlier state can be put back, even where it must ask first."""
    hidden: bool = False
    changed: bool = False
    role: str = DEFAULT_REVIEWER_ROLE


_PLAIN, _RESTORABLE = Policy(), Policy(restorable=True)


def names_tool(pattern: str, tool: Tool) -> bool:
    """Whether a path or glob names a tool, by its path or its original spellings."""
    spellings = (tool.path, f"{tool.connector}.{tool.method}", f"{tool.path.partition('.')[0]}.{tool.method}")
    return pattern in spellings or any(fnmatchcase(spelling, pattern) for spelling in spellings)


def ordered(rules: Sequence[Rule]) -> list[Rule]:
    """Weakest first: an exact path beats a glob, and otherwise the later rule wins."""
    return sorted(rules, key=lambda rule: not any(mark in rule.pattern for mark in "*?["))


def apply_rules(inventory: Inventory, namespace: str, rules: Sequence[Rule]) -> dict[str, tuple[Tool, Policy]]:
    """Each tool as the gate sees it, by original name. `rules` come weakest first."""
    ruled = {}
    for name, spec in inventory.specs.items():
        tool = Tool(f"{namespace}.{inventory.identifiers[name]}", inventory.config.name, spec, inventory.verdicts[name])
        matching = [rule for rule in rules if names_tool(rule.pattern, tool)]
        if matching or inventory.changes or spec.hidden:
            ruled[name] = _rule_on(tool, _merged(matching), inventory)
        else:
            ruled[name] = tool, _RESTORABLE if _restorable(tool.verdict) else _PLAIN
    for name, (tool, policy) in ruled.items():
        if policy.restorable and (doubt := _doubt_about_recipe(tool.verdict, ruled)):
            verdict = _demoted(doubt) if tool.safety == "undoable" else tool.verdict
            ruled[name] = replace(tool, verdict=verdict), replace(policy, restorable=False)
    return ruled


def _restorable(verdict: Verdict) -> bool:
    return verdict.undo is not None and verdict.undo.can_undo


def _merged(rules: Sequence[Rule]) -> Rule:
    settings: dict[str, Any] = {
        key: value for rule in rules for key in _SETTINGS if (value := getattr(rule, key)) is not None
    }
    return Rule("", **settings)


def _rule_on(tool: Tool, rule: Rule, inventory: Inventory) -> tuple[Tool, Policy]:
    verdict, changed = tool.verdict, inventory.changes.affect(tool.method)
    if changed:
        change = inventory.changes.tools.get(tool.method)
        verdict = _held_back(verdict, [change.was if change else "read", rule.safety or "read"], tool.connector)
    else:
        verdict = _overruled(verdict, rule, tool.spec, inventory.specs)
    restorable = _restorable(verdict)
    unasked = rule.approval == "never" and not changed
    if rule.approval == "always":
        verdict = replace(verdict, safety="gated", note="A rule makes it wait for a person.", reader=None)
    elif unasked and verdict.safety == "gated":
        verdict = replace(verdict, note=f"{verdict.note} A rule lets it run without approval.")
    hidden = bool(rule.hidden) or tool.spec.hidden
    policy = Policy(unasked, restorable, hidden, changed, rule.reviewer_role or DEFAULT_REVIEWER_ROLE)
    return replace(tool, verdict=verdict), policy


def _held_back(verdict: Verdict, floors: Sequence[Safety], connector: str) -> Verdict:
    notice = f"Its definition changed; review it with `toolcrib accept {connector}`."
    if all(_RISK[floor] <= _RISK[verdict.safety] for floor in floors):
        return replace(verdict, note=f"{verdict.note} {notice}")
    return Verdict("gated", f"Its class cannot fall unreviewed. {notice}")


def _overruled(verdict: Verdict, rule: Rule, spec: ToolSpec, siblings: Mapping[str, ToolSpec]) -> Verdict:
    if rule.safety == "read":
        return Verdict("read", "A rule declares it a read.")
    if rule.safety == "gated":
        return Verdict("gated", "A rule gates it.", undo=verdict.undo)
    if rule.undo is not None:
        try:
            recipe = declare_undo(spec, rule.undo, siblings)
        except ConfigError as error:
            return _demoted(f"The `undo` of its rule cannot be used: {error.message}")
        return Verdict("undoable", "A rule declares how to undo it.", reader=recipe.reader, undo=recipe)
    if rule.safety == "undoable" and verdict.safety != "undoable":
        return _demoted("A rule calls it undoable, but no way to undo it is known. Add `undo` to the rule.")
    return verdict


def _doubt_about_recipe(verdict: Verdict, ruled: Mapping[str, tuple[Tool, Policy]]) -> str | None:
    if verdict.reader is not None and verdict.reader in ruled and ruled[verdict.reader][0].safety != "read":
        return f"Its reader {verdict.reader} is not classed as a read, so its earlier state cannot be saved unasked."
    tools = verdict.undo.tools if verdict.undo else ()
    changed = sorted(name for name in tools if name in ruled and ruled[name][1].changed)
    return (
        f"Undoing it relies on {', '.join(changed)}, whose definition changed and is not accepted." if changed else None
    )


def _demoted(note: str) -> Verdict:
    return Verdict("gated", note, demoted=True)
