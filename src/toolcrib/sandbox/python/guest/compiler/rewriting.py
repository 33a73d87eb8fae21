"""Rewrites of expressions: the two liberties that every script may take, and those of the special kinds of run."""

import ast
from collections.abc import Mapping
from typing import Any

from .nodes import Rewriter, call, callee, helper, helper_name, placed
from .scopes import Survey


class Lenient(Rewriter):
    """`row.name` reads a dict's key, and `sum(await f(x) for x in xs)` is not an asynchronous generator."""

    def __init__(self, survey: Survey, paths: Mapping[ast.AST, str]) -> None:
        self._survey = survey
        self._paths = paths
        self._called: set[ast.AST] = set()
        self._arguments: set[ast.AST] = set()

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self._called.add(node.func)
        self._arguments.update(node.args)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) or node in self._called or node.value in self._paths:
            return node
        if node.attr.startswith("__"):
            return node
        if not isinstance(node.value, ast.Name):
            return call("attribute", node.value, node.attr, at=node)
        if node.value.id == "self":
            return node
        is_dict = call("isinstance", node.value, helper("dict"), at=node)  # Far cheaper than calling the helper.
        return placed(ast.IfExp(is_dict, call("attribute", node.value, node.attr, at=node), node), node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        self.generic_visit(node)
        meant = (self._survey.iterates_async and node not in self._arguments) or "anext" in self._survey.read
        if meant or not any(isinstance(part, ast.Await) for part in ast.walk(node)):
            return node
        return call("iter", placed(ast.ListComp(node.elt, node.generators), node), at=node)


class ForMonty(Rewriter):
    """Every set keeps the order of insertion."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    def visit_Set(self, node: ast.Set) -> ast.AST:
        self.generic_visit(node)
        return call("set", ast.List(node.elts, ast.Load()), at=node)

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        self.generic_visit(node)
        return call("set", ast.ListComp(node.elt, node.generators), at=node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_builtin = node.id in ("set", "frozenset") and node.id not in self._survey.bindings
        return placed(helper("set"), node) if is_builtin else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Sub | ast.BitAnd | ast.BitOr | ast.BitXor):
            node.left = call("ordered", node.left, at=node)
        return node


class ForLookAhead(Rewriter):
    """Checks the uses of a stand-in that its special methods cannot see, and those of text that holds one."""

    def visit(self, node: ast.AST) -> Any:
        node = super().visit(node)
        match node:
            case ast.Compare():
                node.left, *node.comparators = map(_known, (node.left, *node.comparators))
            case ast.Match():
                node.subject = _known(node.subject)
            case ast.For() | ast.comprehension():
                node.iter = _known(node.iter)
            case ast.Subscript(slice=ast.Slice()):
                node.value = _known(node.value)
            case ast.Call() if not callee(node).startswith(helper_name("")):
                node.func = call("guarded", node.func, at=node)
        return node


def _known(node: ast.expr) -> ast.expr:
    return call("known", node, at=node)
