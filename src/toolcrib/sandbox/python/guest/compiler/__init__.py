"""Checking a script and compiling it. This runs in the sandbox, so that the gateway's own Python does not matter."""

import binascii
import marshal
import sys
from collections.abc import Collection, Mapping
from typing import Any, NoReturn

from .. import host
from . import awaiting, results
from .names import Resolver
from .nodes import Refusal
from .parsing import parse, syntax_error
from .rewriting import ForLookAhead, ForMonty, Lenient
from .scopes import Survey


def serve(message: dict[str, Any]) -> NoReturn:
    """No script runs here, so one instance can check many."""
    sys.setrecursionlimit(5_000)  # A chain of `elif` or `+` nests one level for each link.
    while True:
        try:
            report = compile_script(message["check"], message["bindings"], message["lookAhead"], message["monty"])
        except Refusal as refusal:
            report = {"failure": {"kind": refusal.kind, "detail": refusal.detail, "line": refusal.line}}
        except (RecursionError, MemoryError):
            report = {"failure": {"kind": "nesting"}}
        except Exception as error:
            report = {"failure": {"kind": f"its check of the script raised {error!r}"}}
        message = host.exchange(report)


def compile_script(
    source: str, bindings: Mapping[str, Collection[str]], look_ahead: bool = False, monty: bool = False
) -> dict[str, Any]:
    tree = parse(source)
    endings = results.return_last_value(tree)
    survey = Survey(tree)
    resolver = Resolver(survey, bindings)
    resolver.visit(tree)
    awaiting.settle(tree, survey, resolver.paths)
    Lenient(survey, resolver.paths).visit(tree)
    if monty:
        ForMonty(survey).visit(tree)
    if look_ahead:
        ForLookAhead().visit(tree)
    try:
        code = results.to_code(tree, survey, endings, resolver.needed_imports)
    except SyntaxError as error:
        raise syntax_error(error, source) from None
    return {"code": binascii.b2a_base64(marshal.dumps(code)).decode(), "calls": resolver.calls}
