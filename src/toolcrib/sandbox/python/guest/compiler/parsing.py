"""From text to a syntax tree."""

import ast
import re

from ..host import SCRIPT
from .nodes import Refusal

_JAVASCRIPT = re.compile(r"^[ \t]*(const|let|var|function) \w|\) => |console\.log\(", re.MULTILINE)


def parse(code: str) -> ast.Module:
    first = next((line for line in code.split("\n") if line.strip() and not line.lstrip().startswith("#")), "")
    if margin := first[: len(first) - len(first.lstrip())]:
        code = re.sub(f"^{margin}", "", code, flags=re.MULTILINE)
    try:
        return ast.parse(code, SCRIPT)
    except SyntaxError as error:
        raise syntax_error(error, code) from None


def syntax_error(error: SyntaxError, code: str) -> Refusal:
    hint = ' This looks like JavaScript: set `language` to "javascript".' if _JAVASCRIPT.search(code) else ""
    return Refusal("syntax_error", f"SyntaxError: {error.msg.rstrip('.')}.{hint}", error.lineno or 1)
