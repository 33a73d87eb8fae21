"""Building and reading syntax trees."""

import ast
from typing import Any

from toolcrib.sandbox.base import ScriptError
from toolcrib.sandbox.limits import failure

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def linked_name(path: str) -> str:
    """What a dotted name of the library, such as `runtime.call`, is called in the generated code."""
    return "_tc_" + path.replace(".", "__")


def helper(path: str) -> ast.Name:
    return ast.Name(linked_name(path), ast.Load())


def call(path: str, *args: ast.expr | str | int, at: ast.AST) -> ast.Call:
    values = [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args]
    return ast.copy_location(ast.Call(helper(path), values, []), at)


def callee(node: ast.AST) -> str:
    """The plain name that `node` calls, or nothing."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def statements(template: str, at: ast.AST, **holes: ast.expr) -> list[Any]:
    """Parse generated code, put it on the line of `at`, and fill the names in `holes`."""
    tree = ast.parse(template)
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    fill(tree, holes)
    return tree.body


def fill(tree: ast.AST, holes: dict[str, ast.expr]) -> None:
    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return holes.get(node.id, node)

    Filler().visit(tree)


def unsupported(what: str, instead: str, at: ast.AST) -> ScriptError:
    return failure("unsupported", f"The sandbox has no {what}. {instead}", getattr(at, "lineno", None))


class Rewriter(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        """Skips the slow search for deprecated visitors."""
        return node
