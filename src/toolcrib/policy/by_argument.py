"""Tools whose class depends on their arguments: finding them, and giving one call its own verdict."""

import re
from collections.abc import Sequence
from dataclasses import replace

from toolcrib.introspection import lexicon
from toolcrib.introspection.names import read_name
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, quoted, singular, vocabulary
from toolcrib.listing import Json, ToolSpec
from toolcrib.policy import conditions
from toolcrib.policy.arguments import Risk, is_given, risks_in
from toolcrib.policy.effects import Effect
from toolcrib.policy.sql import Matching, examine
from toolcrib.policy.verdict import DEPENDS, Case, Verdict
from toolcrib.rules import SQL_DIALECTS, Sql
from toolcrib.undo.kinds.rows import Rows

_CHOOSERS = vocabulary("action method httpmethod operation op verb")
_DISPATCHES = vocabulary("manage call invoke execute exec run perform handle use control interact")
_PLAIN_READS = ("get", "list", "read", "search", "describe", "show", "view")
_HTTP_CLIENTS = vocabulary("http https request requests fetch api rest curl")
_HTTP_METHODS = vocabulary("post put patch")
_ACCESS = vocabulary("permission access acl privilege role policy grant share sharing scope")
_SQL_ARGUMENTS = vocabulary("sql sqlquery rawsql query statement")
_SQL_OPENING = re.compile(r"\s*(?:(select|with|explain|show)|insert|update|delete)\b", re.IGNORECASE)
_RUNS_SQL = vocabulary("run execute exec query read select")


def for_call(verdict: Verdict, arguments: Json) -> Verdict:
    """The verdict on one call. It no longer depends on the arguments."""
    if not verdict.by_argument:
        return verdict
    chosen = next((case.verdict for case in verdict.cases if conditions.hold(case.where, arguments)), None)
    if chosen is None and verdict.sql is not None:
        chosen = _for_statement(verdict, verdict.sql, arguments)
    chosen = replace(chosen or verdict, cases=(), sql=None, pack=verdict.pack)
    if given := [name for name in chosen.gated_arguments if is_given(name, arguments)]:
        return Verdict("gated", f"Given {', '.join(given)}, it writes as well as reads.", pack=verdict.pack)
    return replace(chosen, gated_arguments=())


def hides_sql(where: Sequence[str], verdict: Verdict, arguments: Json) -> bool:
    """Whether SQL does more than the glob that it matches suggests, as `SELECT 1; DELETE …` does for `SELECT *`."""
    sql = verdict.sql
    for name, test, glob in map(conditions.parse, where):
        text, opening = arguments.get(name), _SQL_OPENING.match(glob)
        if (
            test == "~"
            and isinstance(text, str)
            and opening
            and (name in _SQL_ARGUMENTS or (sql and name == sql.argument))
        ):
            statement = examine(text, (sql and sql.dialect) or "postgres")
            if statement.objection if opening[1] else not statement.single:
                return True
    return False


def _for_statement(verdict: Verdict, sql: Sql, arguments: Json) -> Verdict:
    text = arguments.get(sql.argument)
    if not isinstance(text, str):
        return Verdict("gated", f"Its argument `{sql.argument}` is not one text of SQL.")
    statement = examine(text, str(sql.dialect))
    if statement.objection is None:
        others = tuple(name for name in verdict.gated_arguments if name != sql.argument)
        return Verdict("read", "Its one SQL statement only reads.", gated_arguments=others)
    recipe = verdict.undo or (_rows(statement.matching, sql, arguments) if statement.matching else None)
    return Verdict("gated", f"The SQL {statement.objection}.", undo=recipe)


def _rows(matching: Matching, sql: Sql, arguments: Json) -> Rows:
    count, sample = ({**arguments, sql.argument: query} for query in (matching.count, matching.sample))
    return Rows(
        tool=str(sql.reader),
        reader=sql.reader,
        table=matching.table,
        count=count,
        sample=sample,
        columns=matching.columns,
    )


def with_inferred_cases(verdict: Verdict, spec: ToolSpec, effect: Effect, dialect: str | None) -> Verdict:
    """Let the calls that only read run, for a tool that is told what to do by an action or by SQL."""
    name = effect.name
    if name.sense == "change" or spec.http_method in ("PUT", "PATCH", "DELETE") or verdict.safety == "undoable":
        return verdict
    schema = Shape(spec.input_schema)
    argument = _sql_argument(schema, effect)
    if argument and verdict.safety == "read" and argument not in verdict.gated_arguments:
        # Servers that promise to only read often look at no more than the first word. Here a guess can only ask more.
        dialect = dialect or dialect_named_in(spec.description) or "postgres"
    if dialect and argument:
        others = [risk for risk in risks_in(schema, name, effect.prose) if risk.argument != argument]
        if not any(risk.always for risk in others):
            gated = tuple(risk.argument for risk in others)
            return with_sql(replace(verdict, gated_arguments=gated), Sql(argument, dialect, spec.name))
    if verdict.safety == "read" or (name.sense == "act" and name.verb not in _DISPATCHES):
        return verdict
    choosers = [argument for argument in schema.properties if folded(argument) in _CHOOSERS]
    if all(schema.child(each).choices for each in choosers):  # An optional one is then a setting of some action.
        choosers = [each for each in choosers if each in schema.required] or choosers
    if len(choosers) != 1 or not (values := _reading_values(choosers[0], schema, effect)):
        return verdict
    others = [risk for risk in risks_in(schema, name, effect.prose) if risk.argument != choosers[0]]
    if not (cases := _action_cases(choosers[0], schema, values, others)):
        return verdict
    note = f"{verdict.note} {DEPENDS}: it only reads when `{choosers[0]}` is one of {quoted(values[:12])}."
    return replace(verdict, note=note, cases=cases)


def with_sql(verdict: Verdict, sql: Sql) -> Verdict:
    note = f"{DEPENDS}: one {sql.dialect} statement that only reads runs, and any other SQL waits."
    return replace(verdict, note=note, sql=sql, unreadable=False, demoted=False)


def dialect_named_in(description: str) -> str | None:
    opening = re.findall(r"\w+", description[:200].partition(". ")[0].lower())
    found = {SQL_DIALECTS[word] for word in opening if word in SQL_DIALECTS}
    return found.pop() if len(found) == 1 else None


def _sql_argument(schema: Shape, effect: Effect) -> str | None:
    name = effect.name
    if name.verb not in _RUNS_SQL and (name.verb or "sql" not in name.words):
        return None
    found = [each for each in schema.properties if folded(each) in _SQL_ARGUMENTS]
    if len(found) != 1 or not {*name.words[-1:]} <= {"sql", "query", "statement", "database", "db", *_RUNS_SQL}:
        return None
    about = f"{found[0]} {' '.join(name.words)} {schema.child(found[0]).description} {effect.prose.first_sentence}"
    return found[0] if "sql" in about.lower() or "select" in about else None


def _reading_values(argument: str, schema: Shape, effect: Effect) -> list[str]:
    shape, words = schema.child(argument), effect.name.words
    choices = [choice for choice in shape.choices if isinstance(choice, str)]
    if "array" in shape.types:
        return []
    if folded(argument).endswith("method") and (not choices or _HTTP_METHODS.intersection(map(str.lower, choices))):
        # Elsewhere an HTTP method is a setting, such as that of a monitor which the call sets up.
        is_client = not _HTTP_CLIENTS.isdisjoint(words) and effect.prose.lead not in lexicon.CREATES - {"make"}
        return [each for each in choices or ("GET", "HEAD", "get") if is_client and each.upper() in ("GET", "HEAD")]
    levels = () if _ACCESS.isdisjoint(map(singular, words)) else ("read", "view")
    if not choices:
        is_listed = [each for each in _PLAIN_READS if each in shape.description and each not in levels]
        return is_listed if argument in schema.required else []
    reads = [each for each in choices if _reads(each) and each.lower() not in levels]
    # Where every value reads and the tool still writes, the argument is not what chooses.
    return reads if len(reads) < len(choices) else []


def _reads(value: str) -> bool:
    name = read_name(value)
    return name.sense in ("read", "fact") and not name.doubt and name.words != ("log",) and name.verb != "query"


def _action_cases(argument: str, schema: Shape, values: list[str], others: list[Risk]) -> tuple[Case, ...]:
    defaulted = (risk for risk in others if schema.child(risk.argument).get("default") not in (None, False, ""))
    if any(defaulted) or any(risk.argument in schema.required for risk in others):
        return ()
    reads = Verdict("read", f"This `{argument}` only reads.", gated_arguments=tuple(risk.argument for risk in others))
    cases = [Case(tuple(f"{argument}={value}" for value in values), reads)]
    if schema.child(argument).get("default") in values:
        cases.append(Case((f"{argument}!~*",), reads))
    return tuple(cases)
