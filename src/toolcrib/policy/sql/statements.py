"""Reading one piece of SQL. The text, its tokens and its tree are each checked, as each hides what the others show."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from toolcrib.policy.sql import MAX_NESTING, SAMPLE_ROWS, Matching, Statement, words
from toolcrib.text import shorten

_AMBIGUOUS = {
    r"\\['\"`]": "a backslash before a quote",
    r"/\*M?!": "a comment that MySQL runs",
    r"/\*(?:(?!\*/|/\*).)*+/\*": "a comment inside a comment",
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x85\u2028\u2029]|\r(?!\n)": "a control character",
    r"\{[#%{]": "a template",
}
# Servers split a text at semicolons by rules of their own, which agree only on plain strings and comments.
_ODD_QUOTING = re.compile(r"[\\$#\[`]|'''|\"\"\"|\bn?q'|--[^\n]*['\"]|--\S|//|/\*(?:(?!\*/).)*['\"]", re.I | re.S)
_LEADING_COMMENTS = re.compile(r"(?:\s+|--(?=\s)[^\n]*|/\*.*?\*/)*+", re.S)
_EXPLAIN = re.compile(
    r"explain\b\s*(?:\((?!\s*(?:select|with)\b)[\w\s,]*\)\s*|(?:analy[sz]e|verbose|query\s+plan|format\s*=\s*\w+)\s+)*",
    re.I,
)
_NAME = r"(?:[\w.*]++|'[\w% .-]*'|\"[\w .-]*\"|`[\w .-]*`)"
_SHOW = re.compile(rf"(?:show|describe|desc)\s+(?:{_NAME}\s*){{1,12}}", re.I)
_PRAGMA = re.compile(rf"pragma\s+(?:\w+\.)?(\w+)\s*(\(\s*{_NAME}\s*\))?", re.I)
_RUN_ON_NUMBER = re.compile(
    rf"(?<![a-z_])\d[\da-fx.]*(?:{'|'.join(sorted(words.TSQL_STATEMENTS | words.WRITES))})", re.I
)
_QUOTED = (TokenType.IDENTIFIER, TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.RAW_STRING)
_FILE_ENDING = re.compile(r"[./\\:*]|^(csv|tsv|parquet|json|jsonl|ndjson|xlsx|gz|zst|db|duckdb|txt)$", re.I)
_A_FILE = "reads a file or an address in place of a table"
_NEVER_IN_A_READ = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.NextValueFor, exp.PropertyEQ)


def read_statement(text: str, dialect: str) -> Statement:
    text = text.removeprefix("\ufeff").strip().rstrip("; \t\r\n")
    for pattern, what in _AMBIGUOUS.items():
        if re.search(pattern, text, re.S):
            return Statement(f"holds {what}, which databases read in different ways")
    if ";" in text and _ODD_QUOTING.search(text):
        return Statement("may hold more than one statement")
    if comments := _LEADING_COMMENTS.match(text):
        text = text[comments.end() :]
    if dialect == "tsql" and _RUN_ON_NUMBER.search(text):
        return Statement("has a word that is joined to a number")
    if dialect != "tsql":  # There a bare name calls the procedure of that name.
        if explain := _EXPLAIN.match(text):
            text = text[explain.end() :]  # EXPLAIN ANALYZE runs its statement, so that statement decides.
        if _only_shows(text, dialect):
            return Statement(single=True)
    try:
        return _parsed(text, dialect)
    except (SqlglotError, RecursionError, ValueError, LookupError, TypeError, AttributeError, AssertionError):
        return Statement(f"cannot be parsed as {dialect}")


def _only_shows(text: str, dialect: str) -> bool:
    if dialect == "duckdb" and re.search(r"[.'\"]", text):
        return False  # It may name a file.
    if dialect != "sqlite":
        runs = words.WRITES - {"create"} | {"analyze", "select"}
        return _SHOW.fullmatch(text) is not None and runs.isdisjoint(re.findall(r"\w+", text.lower()))
    pragma = _PRAGMA.fullmatch(text)
    return pragma is not None and pragma[1].lower() in (words.PRAGMAS_OF_A_NAME if pragma[2] else words.PRAGMAS_ALONE)


def _parsed(text: str, dialect: str) -> Statement:
    grammar = Dialect.get_or_raise(dialect)
    tokens = grammar.tokenize(text)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        return Statement("is empty")
    if any(token.token_type == TokenType.SEMICOLON for token in tokens):
        return Statement("holds more than one statement")
    steps = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
    if max(accumulate(steps.get(token.token_type, 0) for token in tokens)) > MAX_NESTING:
        return Statement(f"is nested deeper than the {MAX_NESTING} levels that are checked")
    first, single = tokens[0].text.upper(), dialect != "tsql"
    if tokens[0].token_type in _QUOTED or first not in ("SELECT", "WITH", "(", "VALUES", "FROM", "UPDATE", "DELETE"):
        return Statement(f"begins with {shorten(first, 30)}", single)
    [tree] = grammar.parser().parse(tokens, text)
    if isinstance(tree, exp.Update | exp.Delete):
        return Statement(f"is {'a DELETE' if tree.key == 'delete' else 'an UPDATE'}", single, _matching(tree, dialect))
    if not isinstance(tree, exp.Query | exp.Values):
        return Statement("is not a plain query", single)
    objection = next(_word_objections(tokens, tree, dialect), None) or next(_tree_objections(tree, dialect), None)
    return Statement(objection, single)


def _word_objections(tokens: Sequence[Token], tree: exp.Expr, dialect: str) -> Iterator[str]:
    """The parser knows hundreds of functions, some of which write, so a call is judged by its name as written."""
    banned = words.WRITES | words.TSQL_STATEMENTS if dialect == "tsql" else words.WRITES
    aliases = Counter(alias.name.lower() for alias in tree.find_all(exp.TableAlias) if alias.columns)
    tables = {table.name for table in tree.find_all(exp.Table)}
    for position, token in enumerate(tokens):
        name, quoted = token.text.lower(), token.token_type in _QUOTED
        if not quoted and not banned.isdisjoint(name.split()):
            yield f"holds {name.upper()}"
        if dialect == "duckdb" and token.token_type == TokenType.STRING and token.text in tables:
            yield _A_FILE
        opens = position + 1 < len(tokens) and tokens[position + 1].token_type == TokenType.L_PAREN
        if not opens or not (quoted or re.search(r"\w", name)):
            continue
        owner = tokens[position - 2].text.lower() if position > 1 and tokens[position - 1].text == "." else None
        last = name if quoted else name.split()[-1]
        if not quoted and owner in (None, "pg_catalog") and (last in words.FUNCTIONS or last in words.BEFORE_BRACKETS):
            continue
        aliases[name] -= 1
        if aliases[name] < 0:
            yield _unknown(f"{owner}.{name}" if owner else name)


def _tree_objections(tree: exp.Expr, dialect: str) -> Iterator[str]:
    for node in tree.walk():
        if isinstance(node, _NEVER_IN_A_READ):
            yield "takes a lock" if isinstance(node, exp.Lock) else "writes or assigns as well as reads"
        elif isinstance(node, exp.Anonymous) and node.name.lower() not in words.FUNCTIONS:
            yield _unknown(node.name)
        elif isinstance(node, exp.Column) and node.name.lower() == "nextval":
            yield "advances a sequence"
        elif isinstance(node, exp.Table) and _is_file(node, dialect):
            yield _A_FILE


def _is_file(table: exp.Table, dialect: str) -> bool:
    if dialect == "duckdb":
        return any(_FILE_ENDING.search(part.name) for part in table.parts)
    return isinstance(table.this, exp.Literal) or any(re.search(r"[/\\]", part.name) for part in table.parts)


def _unknown(function: str) -> str:
    return f"calls {shorten(function, 60)}(), which is not known to only read"


def _matching(tree: exp.Update | exp.Delete, dialect: str) -> Matching | None:
    """Only for one table and a plain condition."""
    table, where = tree.this, tree.args.get("where")
    parts = {key for key, value in tree.args.items() if value}
    if parts - {"this", "expressions", "where", "returning"} or not isinstance(table, exp.Table):
        return None
    if table.args.get("joins") or (where and where.find(exp.Rand)):
        return None

    def read(query: exp.Select) -> str | None:
        query.set("from_", exp.From(this=table.copy()))
        query.set("where", where.copy() if where else None)
        text = query.sql(dialect, comments=False, unsupported_level=ErrorLevel.IGNORE)
        return None if read_statement(text, dialect).objection else text

    settings = [each for each in tree.expressions if isinstance(each, exp.EQ) and isinstance(each.this, exp.Column)]
    values = [
        exp.alias_(each.expression.copy(), f"new_{number}_")
        for number, each in enumerate(settings)
        if each.expression.sql().upper() != "DEFAULT"
    ]
    # Oracle takes a bare `*` only by itself.
    samples = (exp.select("*", *more).limit(SAMPLE_ROWS) for more in ([] if dialect == "oracle" else values, []))
    count, sample = read(exp.select("COUNT(*) AS matching")), next(filter(None, map(read, samples)), None)
    columns = tuple(each.this.name for each in settings) if isinstance(tree, exp.Update) else None
    return Matching(table.name, count, sample, columns) if count and sample else None
