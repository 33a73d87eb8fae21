"""What a script defines, and where."""

import ast
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import modules
from .nodes import Comprehension, Function, Refusal


@dataclass(slots=True)
class Scope:
    parent: "Scope | None"
    node: ast.AST
    variables: set[str] = field(default_factory=set)
    imports: dict[str, str] = field(default_factory=dict)
    """The dotted name that each imported name stands for."""

    def owner(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope is not None and name not in scope.variables and name not in scope.imports:
            scope = scope.parent
            while scope is not None and isinstance(scope.node, ast.ClassDef):
                scope = scope.parent
        return scope

    @property
    def statement_scope(self) -> "Scope":
        return self.parent.statement_scope if self.parent and isinstance(self.node, Comprehension) else self


class Survey:
    """One walk over a script. It also refuses a misplaced `await` or `yield`."""

    def __init__(self, tree: ast.Module) -> None:
        self.top = Scope(None, tree)
        self.scope_of: dict[ast.AST, Scope] = {}
        """For each name that is read."""
        self.read: set[str] = set()
        self.bindings: Counter[str] = Counter()
        """How many places bind each name, in any scope."""
        self.attributes: set[str] = set()
        """Those that the script's own objects may have."""
        self.top_returns: set[ast.Return] = set()
        self.has_calls = False
        self.iterates_async = False
        self.text_annotations = False
        self._values: dict[str, ast.Assign] = {}
        self._coroutines: set[ast.AsyncFunctionDef] = set()
        self._visit_all(tree.body, self.top)
        defined = Counter(function.name for function in self._coroutines)
        self.async_functions = {name for name, count in defined.items() if count == self.bindings[name]}
        """The names that can only be a function which gives a coroutine."""

    def owner(self, node: ast.Name) -> Scope | None:
        return self.scope_of.get(node, self.top).owner(node.id)

    def only_value(self, name: str) -> ast.expr | None:
        """What is assigned to a name that is bound in one place only."""
        return self._values[name].value if self.bindings[name] == 1 and name in self._values else None

    def _visit_all(self, nodes: Iterable[ast.AST | None], scope: Scope) -> None:
        for node in nodes:
            if node is not None:
                self._visit(node, scope)

    def _visit(self, node: ast.AST, scope: Scope) -> None:
        if isinstance(node, _LEAVES):
            return
        if type(node) is ast.Name and type(node.ctx) is ast.Load:
            self.scope_of[node] = scope
            self.read.add(node.id)
        elif isinstance(node, _ONLY_HOLD_OTHERS):
            self.has_calls |= type(node) is ast.Call
            self._visit_all(ast.iter_child_nodes(node), scope)
        else:
            self._note(node, scope)

    def _note(self, node: ast.AST, scope: Scope) -> None:
        match node:
            case ast.Name(name) | ast.arg(name):
                self._bind(name, scope)
                return
            case ast.AnnAssign(target, value=value):
                self._visit_all((target, value), scope)
                return
            case _ if isinstance(node, _OPENS_SCOPE):
                self._open(node, scope)
                return
            case ast.Attribute(attr=name, ctx=ast.Store()):
                self.attributes.add(name)
            case ast.Await() | ast.AsyncWith() | ast.AsyncFor():
                self.iterates_async |= isinstance(node, ast.AsyncFor)
                lazy = isinstance(scope.node, ast.GeneratorExp)
                if not lazy and not isinstance(scope.statement_scope.node, ast.AsyncFunctionDef | ast.Module):
                    message = "SyntaxError: `await` is only allowed at the top level and in an `async def`."
                    raise Refusal("syntax_error", message, node.lineno)
            case ast.Yield() | ast.YieldFrom():
                if scope is self.top:
                    raise Refusal("syntax_error", "SyntaxError: `yield` outside a function. Use `return`.", node.lineno)
                self._coroutines -= {scope.node}
            case ast.NamedExpr(target, value):
                self._bind(target.id, scope.statement_scope)
                self._visit(value, scope)
                return
            case ast.stmt():
                self._note_statement(node, scope)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                self._bind(name, scope)
            case ast.MatchMapping(rest=str(name)):
                self._bind(name, scope)
        self._visit_all(ast.iter_child_nodes(node), scope)

    def _open(self, node: Function | Comprehension | ast.Lambda | ast.ClassDef, outer: Scope) -> None:
        """Decorators, defaults, bases and a comprehension's first iterable belong to the scope around."""
        inner = Scope(outer, node)
        if isinstance(node, Comprehension):
            self._visit(node.generators[0].iter, outer)
            for index, each in enumerate(node.generators):
                self.iterates_async |= bool(each.is_async)
                self._visit_all((each.target, each.iter if index else None, *each.ifs), inner)
            self._visit_all((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,), inner)
            return
        if isinstance(node, ast.AsyncFunctionDef):
            self._coroutines.add(node)
        if not isinstance(node, ast.Lambda):
            self._bind(node.name, outer)
            self._bind_type_parameters(node)
            self._visit_all(node.decorator_list, outer)
        if isinstance(node, ast.ClassDef):
            self._visit_all((*node.bases, *node.keywords), outer)
        else:
            args = node.args
            self._visit_all((*args.defaults, *args.kw_defaults), outer)
            self._visit_all((*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg), inner)
        self._visit_all(node.body if isinstance(node.body, list) else (node.body,), inner)

    def _note_statement(self, node: ast.stmt, scope: Scope) -> None:
        self._bind_type_parameters(node)
        match node:
            case ast.Return() if scope is self.top:
                self.top_returns.add(node)
            case ast.Assign([ast.Name(name)]):
                self._values[name] = node
            case ast.Global(names):
                self.top.variables.update(names)
            case ast.Import(aliases):
                for alias in aliases:
                    root = alias.name.partition(".")[0]
                    self._import(alias.asname or root, alias.name if alias.asname else root, scope)
            case ast.ImportFrom("__future__", aliases):
                self.text_annotations |= any(alias.name == "annotations" for alias in aliases)
            case ast.ImportFrom(str(module), [ast.alias("*")]):
                for name in modules.exported(module):
                    self._import(name, f"{module}.{name}", scope)
            case ast.ImportFrom(module, aliases):
                for alias in aliases:
                    self._import(alias.asname or alias.name, f"{module}.{alias.name}", scope)

    def _import(self, name: str, path: str, scope: Scope) -> None:
        self.bindings[name] += 1
        if scope.imports.setdefault(name, path) != path:
            scope.variables.add(name)

    def _bind_type_parameters(self, node: ast.AST) -> None:
        """Their own scopes are not modelled, so they count as defined everywhere."""
        self.top.variables.update(each.name for each in getattr(node, "type_params", ()))

    def _bind(self, name: str, scope: Scope) -> None:
        scope.variables.add(name)
        self.bindings[name] += 1
        if isinstance(scope.node, ast.ClassDef):
            self.attributes.add(name)


_LEAVES = (ast.Constant, ast.expr_context, ast.operator, ast.cmpop)
_ONLY_HOLD_OTHERS = (ast.Call, ast.keyword, ast.Dict, ast.List, ast.Tuple, ast.Subscript, ast.BinOp, ast.Compare)
_OPENS_SCOPE = Function | Comprehension | ast.Lambda | ast.ClassDef
