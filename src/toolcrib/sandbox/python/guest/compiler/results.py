"""Making a script's last value its result, and allowing `return` at the top level."""

import __future__

import ast
import inspect
from collections.abc import Collection
from types import CodeType
from typing import Any

from ..host import SCRIPT
from ..library import WITHOUT_IMPORT
from .nodes import RESULT, Function, Rewriter, helper_name, placed, statements
from .scopes import Survey


def return_last_value(tree: ast.Module) -> set[ast.Return]:
    """Gives the `return` statements that end the script, after which nothing but clean-up would run anyway."""
    if tree.body and isinstance(last := tree.body[-1], Function) and _is_entry_point(last):
        tree.body += statements(f"{last.name}()", last)
    endings: set[ast.Return] = set()
    _return_last(tree.body, endings)
    return endings


def _is_entry_point(function: Function) -> bool:
    """A script that ends by defining a function of no arguments means to have it called."""
    return len(function.args.posonlyargs + function.args.args) == len(function.args.defaults)


def _return_last(body: list[ast.stmt], endings: set[ast.Return]) -> None:
    match body[-1] if body else None:
        case ast.Expr(value) as last:
            body[-1] = placed(ast.Return(value), last)
        case (ast.Assign([ast.Name("result")]) | ast.AnnAssign(ast.Name("result"), value=ast.expr())) as last:
            body += statements("return result", last)
        case ast.If(body=then, orelse=otherwise):
            _return_last(then, endings)
            _return_last(otherwise, endings)
        case ast.Try(body=attempt, handlers=handlers, orelse=otherwise):
            for block in (otherwise or attempt, *(handler.body for handler in handlers)):
                _return_last(block, endings)
        case ast.With(body=inner) | ast.AsyncWith(body=inner):
            _return_last(inner, endings)
        case ast.Match(cases=cases):
            for case in cases:
                _return_last(case.body, endings)
    if body and isinstance(body[-1], ast.Return):
        endings.add(body[-1])


def to_code(tree: ast.Module, survey: Survey, endings: set[ast.Return], imports: Collection[str]) -> CodeType:
    """A module's code. Only a script that can return early becomes a function, whose variables are all global."""
    start = ast.Pass(lineno=1, col_offset=0, end_lineno=1, end_col_offset=0)
    returns_early = not survey.top_returns <= endings
    _TopLevel(returns_early).visit(tree)
    if imports:
        tree.body[:0] = statements("\n".join(imports), start)
    if returns_early:
        names = ", ".join(sorted({RESULT, *survey.top.variables, *survey.top.imports, *(survey.read & WITHOUT_IMPORT)}))
        [function] = statements(f"async def script(): global {names}", start)
        function.body += tree.body
        tree.body = [function]
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | (__future__.annotations.compiler_flag if survey.text_annotations else 0)
    code: CodeType = compile(tree, SCRIPT, "exec", flags, dont_inherit=True)
    if not returns_early:
        return code
    body = next(each for each in code.co_consts if isinstance(each, CodeType))
    # Without these flags, `locals()` and `exec` use the globals, as at the top level of a module.
    return body.replace(co_flags=body.co_flags & ~(inspect.CO_OPTIMIZED | inspect.CO_NEWLOCALS))


class _TopLevel(Rewriter):
    def __init__(self, in_function: bool) -> None:
        self._in_function = in_function

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.expr() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return node
            case ast.Return(value) if not self._in_function:
                return _assign(RESULT, value or ast.Constant(None), node)
            case ast.AnnAssign(ast.Name(name), value=value) if self._in_function:
                return _assign(name, value, node) if value else placed(ast.Pass(), node)
            case ast.ImportFrom(module, [ast.alias("*")]) if self._in_function:
                code = f"{helper_name('exec')}('from {module} import *', {helper_name('globals')}())"
                return statements(code, node)[0]
        return self.generic_visit(node) if type(node) in self._visitors else node


def _assign(name: str, value: ast.expr, at: ast.AST) -> ast.Assign:
    return placed(ast.Assign([ast.Name(name, ast.Store())], value), at)
