"""Parsing a script the same way on every Python that the gateway runs on."""

import ast
import re
import sys
import warnings

from toolcrib.sandbox.limits import failure
from toolcrib.sandbox.python.nodes import fill

_JAVASCRIPT = re.compile(r"^[ \t]*(const|let|var|function) \w|\) => |console\.log\(", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r"""#.*|(?<!\w)([A-Za-z]{0,2})('''|\"\"\"|'|")|('|")""")


def parse(code: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parse_indented(code)
    except SyntaxError as error:
        hint = ' This looks like JavaScript: set `language` to "javascript".' if _JAVASCRIPT.search(code) else ""
        raise failure("syntax_error", f"SyntaxError: {error.msg.rstrip('.')}.{hint}", error.lineno or 1) from None


def _parse_indented(code: str) -> ast.Module:
    first = next((line for line in code.split("\n") if line.strip() and not line.lstrip().startswith("#")), "")
    if margin := first[: len(first) - len(first.lstrip())]:
        code = re.sub(f"^{margin}", "", code, flags=re.MULTILINE)
    try:
        return ast.parse(code)
    except SyntaxError:
        if sys.version_info >= (3, 12):
            raise
        return _parse_with_nested_quotes(code)


def _parse_with_nested_quotes(code: str) -> ast.Module:
    """Python 3.11 cannot read `f"{row["id"]}"`, so each such field is parsed apart and put back."""
    fields: list[tuple[int, int]] = []
    position = 0
    while match := _STRING_OR_COMMENT.search(code, position):
        position = _skip_string(code, match, fields)
    holes: dict[str, ast.expr] = {}
    pieces, position, line = [], 0, 0
    for start, end in fields:
        text = code[start:end]
        if re.search(r"""['"\\]""", text) and "\n" not in text:
            name = f"_tc_field{len(holes)}"
            line += code.count("\n", position, start)
            try:
                statement = _parse_indented(f"({text})").body[0]
            except SyntaxError as error:
                error.lineno = line + 1
                raise
            assert isinstance(statement, ast.Expr)
            holes[name] = ast.increment_lineno(statement.value, line)
            pieces += [code[position:start], name]
            position = end
    tree = ast.parse("".join(pieces) + code[position:])
    fill(tree, holes)
    return tree


def _skip_string(code: str, opening: re.Match[str], fields: list[tuple[int, int]]) -> int:
    """The end of the string or comment that starts at `opening`. The spans of its expressions go into `fields`."""
    quote, position = opening[2] or opening[3], opening.end()
    if not quote:
        return position
    formatted = "f" in (opening[1] or "").lower()
    while position < len(code) and not code.startswith(quote, position):
        if code.startswith(("\\\\", "\\" + quote[0]), position) or (formatted and code.startswith("{{", position)):
            position += 2
        elif formatted and code[position] == "{":
            fields.append((position + 1, position := _skip_expression(code, position + 1)))
        else:
            position += 1
    return position + len(quote)


def _skip_expression(code: str, position: int) -> int:
    depth = 0
    while position < len(code):
        character = code[position]
        if depth == 0 and character in "}:!" and not code.startswith("!=", position):
            break
        if character != "#" and (string := _STRING_OR_COMMENT.match(code, position)):
            position = _skip_string(code, string, [])
        else:
            depth += (character in "([{") - (character in ")]}")
            position += 1
    return position
