"""From inferred classes to the ones in force: the operator's rules, held back where definitions have changed."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from toolcrib.catalog.model import Tool
from toolcrib.config.model import DEFAULT_REVIEWER_ROLE
from toolcrib.gateway.upstreams.inventory import Inventory
from toolcrib.listing import SAFETY_CLASSES, Safety
from toolcrib.policy import Verdict
from toolcrib.policy.classifier import rule_in
from toolcrib.policy.rules import Ruling, demoted, is_glob, merged
from toolcrib.rules import Rule

_RISK = {safety: rank for rank, safety in enumerate(SAFETY_CLASSES)}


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
    checks_arguments: bool = True
    distrusted: bool = False
    """It asks only because an undo of it once failed."""


_PLAIN, _RESTORABLE = Policy(), Policy(restorable=True)


def names_tool(pattern: str, tool: Tool) -> bool:
    """Whether a path or glob names a tool, by its path or its original spellings."""
    spellings = (tool.path, f"{tool.connector}.{tool.method}", f"{tool.path.partition('.')[0]}.{tool.method}")
    return pattern in spellings or any(fnmatchcase(spelling, pattern) for spelling in spellings)


def ordered(rules: Sequence[Rule]) -> list[Rule]:
    """Weakest first: an exact path beats a glob, and otherwise the later rule wins."""
    return sorted(rules, key=lambda rule: not is_glob(rule.pattern))


def apply_rules(
    inventory: Inventory, namespace: str, rules: Sequence[Rule], distrusted: Mapping[str, str]
) -> dict[str, tuple[Tool, Policy]]:
    """Each tool as the gate sees it, by original name. `rules` come weakest first."""
    ruled = {}
    for name, spec in inventory.specs.items():
        tool = Tool(f"{namespace}.{inventory.identifiers[name]}", inventory.config.name, spec, inventory.verdicts[name])
        matching = [rule for rule in rules if names_tool(rule.pattern, tool)]
        if tool.verdict.pack and inventory.config.packs:  # Its class and undo are in the verdict already.
            own = rule_in(inventory.packs[name], name)
            matching.insert(0, Rule("", approval=own.approval, hidden=own.hidden, reviewer_role=own.reviewer_role))
        if matching or inventory.changes or spec.hidden:
            ruled[name] = _rule_on(tool, merged(matching), inventory)
        else:
            ruled[name] = tool, _RESTORABLE if _restorable(tool.verdict) else _PLAIN
    for name, (tool, policy) in ruled.items():
        if policy.restorable and (doubt := _doubt_about_recipe(tool.verdict, ruled)):
            verdict = demoted(doubt) if tool.safety == "undoable" else tool.verdict
            ruled[name] = replace(tool, verdict=verdict), replace(policy, restorable=False)
    for name in distrusted.keys() & ruled.keys():
        tool, policy = ruled[name]
        if policy.restorable and not any(rule.undo and names_tool(rule.pattern, tool) for rule in rules):
            ruled[name] = _distrusting(tool, policy, distrusted[name])
    return ruled


def _distrusting(tool: Tool, policy: Policy, reason: str) -> tuple[Tool, Policy]:
    note = f"{reason}, so it asks. A person can clear that with `toolcrib undo --trust {tool.path}`."
    if tool.safety == "gated":
        return replace(tool, verdict=tool.verdict.gated(f"{tool.verdict.note} {note}")), policy
    return replace(tool, verdict=replace(tool.verdict.gated(note), demoted=True)), replace(policy, distrusted=True)


def _restorable(verdict: Verdict) -> bool:
    recipes = (verdict.undo, *(case.verdict.undo for case in verdict.cases))
    return any(recipe is not None and recipe.can_undo for recipe in recipes)


def _rule_on(tool: Tool, rule: Rule, inventory: Inventory) -> tuple[Tool, Policy]:
    verdict, changed = tool.verdict, inventory.changes.affect(tool.method)
    if changed:
        change = inventory.changes.tools.get(tool.method)
        verdict = _held_back(verdict, [change.was if change else "read", rule.safety or "read"], tool.connector)
    else:
        verdict = Ruling(tool.spec, inventory.specs, inventory.startup).apply(verdict, rule)
    restorable = _restorable(verdict)
    unasked = rule.approval == "never" and not changed
    checks = rule.check_arguments is not False
    if not checks and not verdict.always_reads and (verdict.safety != "gated" or verdict.by_argument):
        verdict = verdict.gated("A rule turns off the check of its arguments, so it waits for a person.")
    if rule.approval == "always":
        verdict = verdict.gated("A rule makes it wait for a person.")
    elif unasked and verdict.safety == "gated":
        verdict = replace(verdict, note=f"{verdict.note} A rule lets it run without approval.")
    hidden = bool(rule.hidden) or tool.spec.hidden
    policy = Policy(unasked, restorable, hidden, changed, rule.reviewer_role or DEFAULT_REVIEWER_ROLE, checks)
    return replace(tool, verdict=verdict), policy


def _held_back(verdict: Verdict, floors: Sequence[Safety], connector: str) -> Verdict:
    notice = f"Its definition changed; review it with `toolcrib accept {shlex.quote(connector)}`."
    if all(_RISK[floor] <= _RISK[verdict.safety] for floor in floors):
        held = verdict.gated(verdict.note) if verdict.cases or verdict.sql else verdict
        return replace(held, note=f"{verdict.note} {notice}")
    return Verdict("gated", f"Its class cannot fall unreviewed. {notice}")


def _doubt_about_recipe(verdict: Verdict, ruled: Mapping[str, tuple[Tool, Policy]]) -> str | None:
    if verdict.reader is not None and verdict.reader in ruled and ruled[verdict.reader][0].safety != "read":
        return f"Its reader {verdict.reader} is not classed as a read, so its earlier state cannot be saved unasked."
    tools = verdict.undo.tools if verdict.undo else ()
    changed = sorted(name for name in tools if name in ruled and ruled[name][1].changed)
    return (
        f"Undoing it relies on {', '.join(changed)}, whose definition changed and is not accepted." if changed else None
    )
