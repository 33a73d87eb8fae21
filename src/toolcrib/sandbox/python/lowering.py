"""Rewriting the syntax and the methods that Monty lacks, or refusing them."""

import ast
from typing import Any

from toolcrib.sandbox.limits import failure
from toolcrib.sandbox.python import advice, iteration, keywords, surface
from toolcrib.sandbox.python.classes import is_builtin_exception
from toolcrib.sandbox.python.nodes import Function, Rewriter, call, callee, helper, linked_name, statements, unsupported
from toolcrib.sandbox.python.scopes import Survey

_METHODS = surface.NATIVE["methods"]
_TOOL_ERROR = linked_name("builtins.ToolError")
_NEXT = linked_name("builtins.next")
_MISSING_ATTRIBUTES = frozenset({"lastgroup", "lastindex", "groupindex"})
_STOP_EARLY = frozenset({_NEXT, "any", "all"})


class Lowering(Rewriter):
    def __init__(self, survey: Survey) -> None:
        self._attributes = survey.attributes
        self._exceptions = survey.exception_classes | {_TOOL_ERROR}
        self._has_own_exceptions = len(survey.exception_classes) > 1
        self._yields = False
        self._temporaries = 0

    def visit_Call(self, node: ast.Call) -> ast.AST:
        for word in node.keywords:
            if word.arg == "tzinfo" and _makes_datetime(node):
                zone, word.value = self.visit(word.value), ast.Constant(None)
                return call("datetime._localized", self._call(node), zone, at=node)
        return self._call(node)

    def _call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Attribute):
            return self._method_call(node, node.func)
        name = callee(node)
        if name in _STOP_EARLY and node.args:
            node.args[0] = iteration.lazy(node.args[0])
        elif name == linked_name("runtime.call"):
            node.args[2:] = map(iteration.listed, node.args[2:])
        if name != _NEXT:
            self._keep_eager(node)
        self.generic_visit(node)
        if name in self._exceptions:
            node.func, node.args = helper("exceptions.create"), [node.func, *node.args]
        elif is_builtin_exception(name) and node.args:
            node.args = [call("exceptions.text", *node.args, at=node)]
        elif name == "isinstance" and len(node.args) == 2 and self._names_exception(node.args[1]):
            node.func = helper("exceptions.is_instance")
        return node

    def _method_call(self, node: ast.Call, method: ast.Attribute) -> ast.expr:
        self._keep_eager(node)
        node.func = method.value
        self.generic_visit(node)
        method.value, node.func = node.func, method
        name = method.attr
        if _is_linked(method.value):
            return node
        if name in self._attributes:
            if self._has_own_exceptions:
                method.value = call("exceptions.unwrap", method.value, at=node)
        elif surface.in_library(f"methods.{name}") and not keywords.is_native_form(name, node):
            keywords.check_function(f"methods.{name}", node)
            node.func, node.args = helper(f"methods.{name}"), [method.value, *node.args]
        elif name not in _METHODS:
            hint = advice.instead(name, _METHODS, "A tool's result is made of dicts, lists, strings and numbers.")
            raise unsupported(f"method `{name}`", hint, method)
        else:
            keywords.check_native_method(name, node)
        return node

    def _keep_eager(self, node: ast.Call) -> None:
        for index, arg in enumerate(node.args):
            if isinstance(arg, ast.GeneratorExp) and not iteration.is_endless(arg.generators[0].iter):
                node.args[index] = ast.copy_location(ast.ListComp(arg.elt, arg.generators), arg)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        """Monty makes a list, which `next` would not consume."""
        if iteration.is_endless(node.generators[0].iter) and (lazy := iteration.lazy(node)) is not node:
            return self.generic_visit(lazy)
        return call(
            "native.iter", self.visit(ast.copy_location(ast.ListComp(node.elt, node.generators), node)), at=node
        )

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "__name__" and isinstance(node.value, ast.Attribute) and node.value.attr == "__class__":
            return call("exceptions.type_name", self.visit(node.value.value), at=node)
        if node.attr == "__name__" and isinstance(node.value, ast.Call) and callee(node.value) == "type":
            return call("exceptions.type_name", *map(self.visit, node.value.args), at=node)
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load) or _is_linked(node.value):
            return node
        if node.attr in _MISSING_ATTRIBUTES and node.attr not in self._attributes:
            raise unsupported(f"attribute `{node.attr}`", advice.instead(node.attr, (), ""), node)
        if surface.in_library(f"properties.{node.attr}"):
            return call("runtime.attribute", node.value, node.attr, helper(f"properties.{node.attr}"), at=node)
        if node.attr in _METHODS or surface.in_library(f"methods.{node.attr}"):
            [method] = statements(f"lambda it: lambda *a, **k: it.{node.attr}(*a, **k)", node)
            return call("runtime.attribute", node.value, node.attr, self.visit(method.value), at=node)
        return call("runtime.attribute", node.value, node.attr, at=node)

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node

    def visit_MatchClass(self, node: ast.MatchClass) -> ast.AST:
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        """Python 3.11 cannot write every f-string back out, so they become calls of `format`."""
        values: list[ast.expr] = []
        template = ast.Constant(self._template(node, values))
        return ast.copy_location(ast.Call(ast.Attribute(template, "format", ast.Load()), values, []), node)

    def _template(self, node: ast.JoinedStr, values: list[ast.expr]) -> str:
        text = ""
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                values.append(self.visit(part.value))
                conversion = f"!{chr(part.conversion)}" if part.conversion != -1 else ""
                spec = self._template(part.format_spec, values) if isinstance(part.format_spec, ast.JoinedStr) else ""
                text += f"{{{conversion}:{spec}}}"
            elif isinstance(part, ast.Constant):
                text += str(part.value).replace("{", "{{").replace("}", "}}")
        return text

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Name) and node.exc.id in self._exceptions:
            node.exc = ast.copy_location(ast.Call(node.exc, [], []), node)
        return self.generic_visit(node)

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        if node.type is not None and self._names_exception(node.type):
            node.type = call("exceptions.catching", node.type, at=node)
        return node

    def _names_exception(self, node: ast.expr) -> bool:
        return any(isinstance(part, ast.Name) and part.id in self._exceptions for part in ast.walk(node))

    def visit_Delete(self, node: ast.Delete) -> list[Any]:
        return [statement for target in node.targets for statement in self._delete(target)]

    def _delete(self, target: ast.expr) -> list[Any]:
        match target:
            case ast.Tuple(parts) | ast.List(parts):
                return [statement for part in parts for statement in self._delete(part)]
            case ast.Subscript(slice=ast.Slice(step=None)):
                return statements("TARGET = []", target, TARGET=self.visit(target))
            case ast.Subscript(value, key) if not isinstance(key, ast.Slice):
                return statements("VALUE.pop(KEY)", target, VALUE=self.visit(value), KEY=self.visit(key))
            case ast.Name(name):
                return statements(f"{name} = None", target)
        raise unsupported("`del` of this kind", "Build a new value without that part.", target)

    def visit_AsyncWith(self, node: ast.AsyncWith) -> list[Any]:
        self.generic_visit(node)
        body = node.body
        for item in reversed(node.items):
            self._temporaries += 1
            *entry, attempt = statements(
                _ASYNC_WITH.format(manager=f"_tc_manager{self._temporaries}"),
                node,
                MANAGER=item.context_expr,
                TARGET=item.optional_vars or ast.Name("_tc_entered", ast.Store()),
            )
            attempt.body = body
            body = [*entry, attempt]
        return body

    def visit_FunctionDef(self, node: Function) -> ast.AST:
        """A generator runs to its end when it is called, and gives an iterator over what it yielded."""
        outer, self._yields = self._yields, False
        self.generic_visit(node)
        if self._yields:
            if isinstance(node, ast.AsyncFunctionDef):
                raise unsupported("async generators", "Collect the items in a list and return it.", node)
            [inner] = statements("def _tc_generate(): pass", node)
            inner.body, inner.args = node.body, node.args
            [node.args] = [function.args for function in statements("def f(*a, **k): pass", node)]
            ending = f"_tc_items = []\n_tc_generate(*a, **k)\nreturn {linked_name('native.iter')}(_tc_items)"
            node.body = [inner, *statements(ending, node)]
        self._yields = outer
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Expr(self, node: ast.Expr) -> Any:
        if not isinstance(node.value, ast.Yield | ast.YieldFrom):
            return self.generic_visit(node)
        self._yields = True
        method = "append" if isinstance(node.value, ast.Yield) else "extend"
        return statements(f"_tc_items.{method}(VALUE)", node, VALUE=self.visit(node.value.value or ast.Constant(None)))

    def visit_While(self, node: ast.While | ast.For) -> ast.AST:
        endless = (
            isinstance(node.test, ast.Constant) if isinstance(node, ast.While) else iteration.is_endless(node.iter)
        )
        kinds = {type(part) for part in ast.walk(node)} if endless else set()
        if ast.Yield in kinds and not kinds & {ast.Break, ast.Return}:
            raise unsupported("endless generators", "Use a generator expression, or a loop that ends.", node)
        return self.generic_visit(node)

    visit_For = visit_While

    def visit_Yield(self, node: ast.Yield | ast.YieldFrom) -> ast.AST:
        raise unsupported("`yield` as an expression", "Collect the items in a list and return it.", node)

    visit_YieldFrom = visit_Yield

    def visit_AsyncFor(self, node: ast.AST) -> ast.AST:
        raise unsupported("`async for`", "Await the call, then use `for` on its result.", node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        return self.visit_AsyncFor(node.target) if node.is_async else self.generic_visit(node)

    def visit_TryStar(self, node: ast.AST) -> ast.AST:
        raise unsupported("`except*`", "Use `except`, or `asyncio.gather(..., return_exceptions=True)`.", node)

    def visit_Module(self, node: ast.Module) -> ast.AST:
        self.generic_visit(node)
        if self._yields:
            raise failure("syntax_error", "SyntaxError: `yield` outside a function. Use `return`.")
        return node


_ASYNC_WITH = """
{manager} = MANAGER
TARGET = await {manager}.__aenter__()
try:
    pass
finally:
    await {manager}.__aexit__(None, None, None)
"""


def _makes_datetime(node: ast.Call) -> bool:
    return isinstance(node.func, ast.Attribute) and node.func.attr in ("datetime", "combine", "replace")


def _is_linked(node: ast.expr) -> bool:
    """Whether `node` is a module or a part of the library, whose members were checked when it was resolved."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and node.id.startswith("_tc_")
