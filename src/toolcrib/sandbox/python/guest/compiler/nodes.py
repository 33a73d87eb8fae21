"""Building and reading syntax trees."""

import ast
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

N = TypeVar("N", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Refusal(Exception):
    def __init__(self, kind: str, detail: str, line: int | None) -> None:
        self.kind, self.detail, self.line = kind, detail, line


def unsupported(what: str, instead: str, at: ast.AST) -> Refusal:
    return Refusal("unsupported", f"The sandbox has no {what}. {instead}", getattr(at, "lineno", None))


def helper_name(name: str) -> str:
    """What a helper of the runtime is called in a script, where no variable may hide it."""
    return f"_tc_{name}"


RESULT = helper_name("result")


def helper(name: str) -> ast.Name:
    return ast.Name(helper_name(name), ast.Load())


def placed(node: N, at: Any) -> N:
    """Put a new node, and the new nodes inside it, where `at` is."""
    vars(node).update(
        lineno=at.lineno, col_offset=at.col_offset, end_lineno=at.end_lineno, end_col_offset=at.end_col_offset
    )
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr) and not hasattr(child, "lineno"):
            placed(child, at)
    return node


def call(name: str, *args: ast.expr | str | int, at: ast.AST) -> ast.Call:
    values = [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args]
    return placed(ast.Call(helper(name), values, []), at)


def callee(node: ast.AST) -> str:
    """The plain name that `node` calls, or nothing."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def statements(code: str, at: ast.AST) -> list[Any]:
    """Parse generated code, and put it on the line of `at`."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    return tree.body


class Rewriter:
    """Leaves alone what is not run as it is written: patterns, and annotations, which may name anything."""

    _visitors: ClassVar[dict[type, Callable[..., Any]]]

    def __init_subclass__(cls) -> None:
        cls._visitors = {
            kind: getattr(cls, f"visit_{name}", cls.generic_visit)
            for name, kind in vars(ast).items()
            if isinstance(kind, type) and issubclass(kind, ast.AST) and not issubclass(kind, _INERT)
        }

    def visit(self, node: ast.AST) -> Any:
        visitor = self._visitors.get(type(node))
        return visitor(self, node) if visitor else node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Quicker than `ast.NodeTransformer`'s, since a node is only ever replaced by one other."""
        for field in node._fields:
            if type(value := getattr(node, field)) is list:
                value[:] = [self.visit(item) for item in value]
            elif type(value) in self._visitors:
                setattr(node, field, self.visit(value))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.target, node.value = self.visit(node.target), node.value and self.visit(node.value)
        return node

    def visit_FunctionDef(self, node: Function) -> ast.AST:
        returns, node.returns = node.returns, None
        self.generic_visit(node)
        node.returns = returns
        return node

    visit_AsyncFunctionDef = visit_FunctionDef


_INERT = (ast.Constant, ast.expr_context, ast.arg, ast.pattern, ast.operator, ast.cmpop)
