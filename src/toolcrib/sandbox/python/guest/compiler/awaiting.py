"""Adding the `await` that a script plainly means, and watching the calls whose fate cannot be seen."""

import ast
from collections import defaultdict
from collections.abc import Mapping

from . import advice
from .nodes import Function, Refusal, call, callee, helper_name, placed, unsupported
from .scopes import Survey

_CALL = helper_name("call")
_COROUTINES = frozenset(f"asyncio.{name}" for name in ("sleep", "gather", "wait", "wait_for"))
_NEED_VALUES = frozenset(
    {"print", "len", "str", "repr", "int", "float", "bool", "list", "dict", "set", "sorted", "sum", "enumerate"}
    | {"json.dumps", "json.loads", _CALL}
)
_OF_AWAITABLES = frozenset({"send", "throw", "close", "__await__", "cancel", "cancelled", "done", "add_done_callback"})
_OF_RESULTS = frozenset(name for kind in (dict, list, str, int, float) for name in dir(kind))


def settle(tree: ast.Module, survey: Survey, paths: Mapping[ast.AST, str]) -> None:
    if survey.has_calls:
        _Awaits(tree, survey, paths).rewrite()


class _Awaits:
    def __init__(self, tree: ast.Module, survey: Survey, paths: Mapping[ast.AST, str]) -> None:
        self._tree = tree
        self._survey = survey
        self._paths = paths
        self._parents: dict[ast.AST, ast.AST] = {}
        self._uses: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self._calls: list[ast.Call] = []
        self._variables: dict[str, bool] = {}  # Whether every use of each needs a value.
        self._index(tree)

    def _index(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            self._parents[child] = node
            if isinstance(child, ast.Name):
                if isinstance(child.ctx, ast.Load):
                    self._uses[child.id].append(child)
            elif not isinstance(child, ast.Constant):
                self._index(child)
                if isinstance(child, ast.Call):
                    self._calls.append(child)

    def rewrite(self) -> None:
        for node in self._calls:
            self._check_method(node)
            name, awaited = self._label(node), isinstance(self._parents[node], ast.Await)
            if self._callee(node) == "asyncio.run" and node.args and self._can_await(node):
                self._replace(node, node.args[0] if awaited else ast.Await(node.args[0]))
            elif name is None or awaited:
                pass
            elif not self._needs_value(node):
                self._replace(node, call("watch", node, name, node.lineno, at=node))
            elif self._can_await(node):
                self._replace(node, ast.Await(node))
            else:
                raise Refusal("never_awaited", name, node.lineno)

    def _check_method(self, node: ast.Call) -> None:
        """A tool's result is plain data, so it has no `.json()` or the like."""
        if not isinstance(method := node.func, ast.Attribute) or method.attr in _OF_RESULTS:
            return
        owner = self._survey.only_value(method.value.id) if isinstance(method.value, ast.Name) else method.value
        if isinstance(owner, ast.Await) and callee(owner.value) == _CALL and method.attr not in _OF_AWAITABLES:
            hint = advice.for_method(method.attr, _OF_RESULTS)
            raise unsupported(f"method `{method.attr}`", hint or "A tool's result is plain JSON data.", node)

    def _callee(self, node: ast.Call) -> str:
        return self._paths.get(node.func) or callee(node)

    def _label(self, node: ast.Call) -> str | None:
        """The name of what is called, if it certainly gives something to await."""
        name = self._callee(node)
        if name == _CALL and isinstance(tool := node.args[0], ast.Constant):
            return str(tool.value)
        is_own = name in self._survey.async_functions and name not in self._survey.attributes
        return name if is_own or name in _COROUTINES else None

    def _needs_value(self, node: ast.expr) -> bool:
        match parent := self._parents[node]:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if isinstance(node, ast.Call):
                if name not in self._variables:
                    self._variables[name] = all(map(self._needs_value, self._uses[name]))
                return self._variables[name]
            case ast.Assign([ast.Tuple() | ast.List()]):
                return True
            case ast.Return():
                return isinstance(self._function(parent), ast.Module | ast.AsyncFunctionDef)
            case ast.Call():
                return self._callee(parent) in _NEED_VALUES
            case ast.Attribute(attr=name):
                return name not in _OF_AWAITABLES
            case ast.Tuple() | ast.List() | ast.Dict():
                return self._holds_values(parent)
            case ast.IfExp(test) | ast.If(test) | ast.While(test) | ast.Assert(test):
                return node is test
            case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
                return False
        return isinstance(parent, _READERS)

    def _holds_values(self, container: ast.expr) -> bool:
        """Whether a literal goes straight to a tool or out of the script."""
        parent = self._parents[container]
        if isinstance(parent, ast.Tuple | ast.List | ast.Dict):
            return self._holds_values(parent)
        return callee(parent) == _CALL or (isinstance(parent, ast.Return) and self._function(parent) is self._tree)

    def _function(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, Function | ast.Lambda | ast.ClassDef | ast.Module):
            node = self._parents[node]
        return node

    def _can_await(self, node: ast.AST) -> bool:
        return isinstance(self._function(node), ast.Module | ast.AsyncFunctionDef)

    def _replace(self, old: ast.expr, new: ast.expr) -> None:
        parent = self._parents[new if hasattr(new, "lineno") else placed(new, old)] = self._parents[old]
        for field, value in ast.iter_fields(parent):
            if value is old:
                setattr(parent, field, new)
            elif isinstance(value, list) and old in value:
                value[value.index(old)] = new


_READERS = (
    ast.Expr
    | ast.Subscript
    | ast.FormattedValue
    | ast.BinOp
    | ast.UnaryOp
    | ast.Compare
    | ast.For
    | ast.comprehension
    | ast.AugAssign
    | ast.Starred
)
