"""Adding the `await` that a script plainly means, and watching the calls whose fate cannot be seen."""

import ast
from collections import defaultdict

from toolcrib.sandbox.limits import never_awaited
from toolcrib.sandbox.python.nodes import Function, call, callee, helper, linked_name
from toolcrib.sandbox.python.scopes import Survey

_CALL = linked_name("runtime.call")
_RUN = linked_name("asyncio.run")
_SLEEPS = frozenset(map(linked_name, ("asyncio.sleep", "time.sleep")))
_COROUTINES = frozenset(linked_name(f"asyncio.{name}") for name in ("sleep", "gather", "wait", "wait_for"))
_NEED_VALUES = frozenset(
    {
        linked_name("builtins.print"),
        "len",
        "str",
        "repr",
        "int",
        "float",
        "bool",
        "list",
        "dict",
        "set",
        "sorted",
        "sum",
        "enumerate",
    }
)


def settle(tree: ast.Module, survey: Survey) -> None:
    _Awaits(tree, survey).rewrite()


class _Awaits:
    def __init__(self, tree: ast.Module, survey: Survey) -> None:
        self._tree = tree
        self._survey = survey
        self._async = survey.async_functions - survey.plain_functions
        self._parents: dict[ast.AST, ast.AST] = {}
        self._uses: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self._nodes: list[ast.Call | ast.Await | ast.Return] = []
        self._index(tree)

    def _index(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            self._parents[child] = node
            if isinstance(child, ast.Name):
                if isinstance(child.ctx, ast.Load):
                    self._uses[child.id].append(child)
            elif not isinstance(child, ast.Constant):
                self._index(child)
                if isinstance(child, ast.Call | ast.Await | ast.Return):
                    self._nodes.append(child)

    def rewrite(self) -> None:
        needs_ending = any(
            name.startswith((linked_name("asyncio."), linked_name("runtime.tool"))) for name in self._uses
        )
        for node in self._nodes:
            if isinstance(node, ast.Call):
                needs_ending |= self._rewrite_call(node)
            elif isinstance(node, ast.Await) and self._survey.may_cancel:
                node.value = call("asyncio._cancellable", node.value, at=node)
        if needs_ending or self._async:
            for node in self._nodes:
                if isinstance(node, ast.Return) and self._function(node) is self._tree:
                    node.value = ast.Await(call("runtime.finish", node.value or ast.Constant(None), at=node))

    def _rewrite_call(self, node: ast.Call) -> bool:
        """Whether the call is left to be watched while the script runs."""
        name = self._label(node)
        if callee(node) in _SLEEPS:
            node.keywords.append(ast.keyword("line", ast.Constant(node.lineno)))
        parent = self._parents[node]
        if callee(node) == _RUN and self._can_await(node):
            node.func = helper("asyncio._result")
            if not isinstance(parent, ast.Await):
                self._replace(node, ast.Await(node))
        elif name is None or isinstance(parent, ast.Await):
            pass
        elif not self._needs_value(node):
            self._replace(node, call("runtime.watch", node, name, node.lineno, at=node))
            return True
        elif self._can_await(node):
            self._replace(node, ast.Await(node))
        else:
            raise never_awaited(name, node.lineno)
        return False

    def _label(self, node: ast.Call) -> str | None:
        """The name of what is called, if it certainly gives something to await."""
        name = callee(node)
        if name == _CALL and isinstance(tool := node.args[0], ast.Constant):
            return str(tool.value)
        if name in _COROUTINES:
            return "asyncio." + name.rpartition("__")[2]
        if name in self._async and name not in self._survey.attributes:
            return name
        return None

    def _needs_value(self, node: ast.expr) -> bool:
        match parent := self._parents[node]:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if isinstance(node, ast.Call):
                return all(map(self._needs_value, self._uses[name]))
            case ast.Assign([ast.Tuple() | ast.List()]):
                return True
            case ast.Return():
                return isinstance(self._function(parent), ast.Module | ast.AsyncFunctionDef)
            case ast.Call():
                return callee(parent) in _NEED_VALUES or callee(parent) == _CALL or _is_native_call(parent)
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
        if isinstance(new, ast.Await) and self._survey.may_cancel:
            new.value = call("asyncio._cancellable", new.value, at=old)
        parent = self._parents[new] = self._parents[old]
        for field, value in ast.iter_fields(parent):
            if value is old:
                setattr(parent, field, new)
            elif isinstance(value, list) and old in value:
                value[value.index(old)] = new


def _is_native_call(node: ast.Call) -> bool:
    match node.func:
        case ast.Attribute(ast.Name(module)):
            return module == linked_name("native.json")
    return False


_READERS = (
    ast.Expr
    | ast.Subscript
    | ast.Attribute
    | ast.FormattedValue
    | ast.BinOp
    | ast.UnaryOp
    | ast.Compare
    | ast.For
    | ast.comprehension
    | ast.AugAssign
    | ast.Starred
)
