"""What one rule, a user's or a pack's, makes of a tool's verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from toolcrib.errors import ConfigError
from toolcrib.introspection.schemas import Shape
from toolcrib.listing import Json, ToolSpec
from toolcrib.policy.by_argument import dialect_named_in, with_sql
from toolcrib.policy.startup import Startup
from toolcrib.policy.verdict import DEPENDS, Case, Verdict
from toolcrib.rules import Rule, Sql
from toolcrib.undo import Recipe, declare_undo

_SETTINGS = tuple(field.name for field in fields(Rule) if field.name != "pattern")
NOT_OUR_DISK = "Its server may not see the files that toolcrib sees, so they cannot be saved."


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def merged(rules: Iterable[Rule]) -> Rule:
    """Key by key, the last that speaks."""
    settings: dict[str, Any] = {
        key: value for rule in rules for key in _SETTINGS if (value := getattr(rule, key)) is not None
    }
    return Rule("", **settings)


def demoted(note: str) -> Verdict:
    return Verdict("gated", note, demoted=True)


@dataclass(frozen=True, slots=True)
class Ruling:
    spec: ToolSpec
    siblings: Mapping[str, ToolSpec]
    startup: Startup | None
    """None for a recorded catalog, whose servers are never started."""
    author: str = "A rule"

    def apply(self, verdict: Verdict, rule: Rule) -> Verdict:
        """A rule that gives a class or an undo replaces all that was known by argument."""
        ruled = replace(self._classed(verdict, rule), pack=verdict.pack, phrases=verdict.phrases + (rule.phrases or ()))
        if rule.sql is not None:
            ruled = self._by_statement(ruled, rule.sql)
        if rule.when:
            plain = replace(ruled, cases=())
            cases = tuple(Case(case.where or (), self._case(plain, case)) for case in rule.when)
            note = ruled.note if DEPENDS in ruled.note else f"{ruled.note} {DEPENDS}."
            ruled = replace(ruled, note=note, cases=cases + ruled.cases)
        return ruled

    def _case(self, plain: Verdict, rule: Rule) -> Verdict:
        where = " and ".join(f"`{condition}`" for condition in rule.where or ())
        return replace(self, author=f"{self.author}, for {where},")._classed(plain, rule)

    def _classed(self, verdict: Verdict, rule: Rule) -> Verdict:
        if rule.safety == "read":
            return Verdict("read", rule.note or f"{self.author} declares it a read.")
        if rule.undo is not None:
            return self._with_undo(verdict, rule, rule.undo)
        if rule.safety == "gated":
            suggestions = verdict.suggestions if self.author != "A rule" else ()
            return Verdict("gated", rule.note or f"{self.author} gates it.", undo=verdict.undo, suggestions=suggestions)
        if rule.safety != "undoable" or verdict.safety == "undoable":
            return replace(verdict, note=rule.note) if rule.note else verdict
        if (recipe := verdict.undo) is None or not recipe.can_undo:
            return demoted(f"{self.author} calls it undoable, but no way to undo it is known. Add `undo` to the rule.")
        return Verdict("undoable", rule.note or f"{self.author} lets it run unasked.", recipe.reader, recipe)

    def _with_undo(self, verdict: Verdict, rule: Rule, undo: Json) -> Verdict:
        try:
            recipe, note = declare_undo(self.spec, undo, self.siblings), rule.note
            if recipe.needs_disk and rule.remote_undo and not (self.startup and self.startup.same_disk):
                recipe = declare_undo(self.spec, rule.remote_undo, self.siblings)
                note = f"`{recipe.reader}` reads first, and `{recipe.inverse}` takes the call back. A new file asks."
        except ConfigError as error:
            return demoted(f"The `undo` of its rule cannot be used: {error.message}")
        if recipe.needs_disk and self.startup and not self.startup.same_disk:
            return demoted(NOT_OUR_DISK)
        if rule.safety == "gated" or not recipe.can_undo:
            own = verdict.note if verdict.safety == "gated" else f"{self.author} gates it."
            return Verdict("gated", note or own, undo=recipe)
        return Verdict("undoable", note or self._how(recipe), recipe.reader, recipe)

    def _how(self, recipe: Recipe[Any]) -> str:
        if recipe.kind == "files":
            return "The files that it names are saved first. It asks outside its folders, and for a protected path."
        return f"{self.author} declares how to undo it."

    def _by_statement(self, verdict: Verdict, sql: Sql) -> Verdict:
        own = Shape(self.spec.input_schema).properties
        if own and sql.argument not in own:
            return demoted(f"Its `sql` rule names the argument `{sql.argument}`, but it takes {', '.join(own)}.")
        dialect = sql.dialect or dialect_named_in(self.spec.description) or (self.startup and self.startup.dialect)
        if not dialect:
            return Verdict("gated", "It takes SQL in an unknown dialect. Name that in a `sql` rule.", pack=verdict.pack)
        return with_sql(verdict, Sql(sql.argument, dialect, sql.reader or self.spec.name))
