"""Reading `[tools."PATTERN"]` tables, in a config or in a pack."""

from dataclasses import fields
from typing import Literal

from toolcrib.config.documents import dotted
from toolcrib.config.tables import Table, suggestion
from toolcrib.errors import InputError
from toolcrib.listing import Json, Safety
from toolcrib.rules import SQL_DIALECTS, Rule, Sql

_KEYS = [field.name for field in fields(Rule) if field.name not in ("pattern", "where")]
_CASE_KEYS = ("where", "safety", "undo", "remote_undo", "note")
_SAFETIES: dict[str, Safety] = {"read": "read", "undoable": "undoable", "gated": "gated"}
_APPROVALS: dict[str, Literal["never", "always"]] = {"never": "never", "always": "always"}


def read_rules(owner: Table) -> tuple[Rule, ...]:
    tools = owner.table("tools")
    return tuple(_tool_rule(pattern, tools.table(pattern)) for pattern in tools)


def _tool_rule(pattern: str, table: Table) -> Rule:
    for key in table:
        if key not in _KEYS and isinstance(table.get(key), dict):
            header = dotted((*table.keys[:-1], f"{pattern}.{key}"))
            raise table.error(key, f"is not a known key. For a tool's path, write [{header}]. {suggestion(key, _KEYS)}")
    table.allow_only(_KEYS)
    return _rule(pattern.strip(), table)


def _rule(pattern: str, table: Table) -> Rule:
    return Rule(
        pattern=pattern,
        safety=table.choice("safety", _SAFETIES),
        approval=table.choice("approval", _APPROVALS),
        undo=_undo(table, "undo"),
        hidden=table.flag("hidden"),
        reviewer_role=table.text("reviewer_role"),
        check_arguments=table.flag("check_arguments"),
        remote_undo=_undo(table, "remote_undo"),
        sql=_sql(table.table("sql")) if "sql" in table else None,
        note=table.text("note"),
        phrases=table.names("phrases"),
        when=_cases(table) if "when" in table else None,
        where=table.texts("where"),
    )


def _undo(table: Table, key: str) -> Json | None:
    undo = {"reader": table.required(key)} if isinstance(table.get(key), str) else table.get(key)
    if undo is not None and not isinstance(undo, dict):
        raise table.error(key, "must be a table, or the name of the tool that reads the earlier state.")
    return undo


def _sql(table: Table) -> Sql:
    table.allow_only([field.name for field in fields(Sql)])
    return Sql(table.required("argument"), table.choice("dialect", SQL_DIALECTS), table.text("reader"))


def _cases(owner: Table) -> tuple[Rule, ...]:
    from toolcrib.policy import conditions  # Only here, as it brings the classifier with it.

    listed = owner.get("when")
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise owner.error("when", 'must be a list of tables, such as [{ where = ["action=list"], safety = "read" }].')
    cases = []
    for data in listed:
        table = Table(owner.document, (*owner.keys, "when"), data)
        table.allow_only(_CASE_KEYS)
        cases.append(case := _rule("", table))
        if not case.where or not (case.safety or case.undo):
            raise table.error(None, "needs `where`, and `safety` or `undo`, in each of its tables.")
        for condition in case.where:
            try:
                conditions.parse(condition)
            except InputError as error:
                raise table.error("where", f"cannot be read: {error.message}") from None
    return tuple(cases)
