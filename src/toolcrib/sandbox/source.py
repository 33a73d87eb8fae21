"""From code as a model sends it to code that parses, with every line where it was."""

import re

from toolcrib.sandbox.limits import MAX_CODE, exceeded, failure

_FENCE = re.compile(r"\A(\s*)(`{3,}+|~{3,}+)(?:[ \t]*+[\w+-]*+[ \t]*+(?=\n))?")


def clean(code: str) -> str:
    if len(code) > MAX_CODE:
        raise exceeded(f"The script is longer than the limit of {MAX_CODE:,} characters. Split it up.")
    code = _unfence(code.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    if not code.strip():
        raise failure("syntax_error", "The script is empty. Send code whose last expression is the result.", 1)
    if odd := re.search("[\0\ud800-\udfff]", code):
        line = code.count("\n", 0, odd.start()) + 1
        raise failure("syntax_error", f"The script holds the character {odd.group()!a}. Write it as an escape.", line)
    return code


def _unfence(code: str) -> str:
    opening = _FENCE.match(code)
    if opening is None:
        return code
    blank, fence = opening.groups()
    body = code[opening.end() :].rstrip()
    return "\n" * blank.count("\n") + body.removesuffix(fence)
