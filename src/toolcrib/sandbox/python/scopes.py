"""What a script defines, and where."""

import ast
from dataclasses import dataclass, field

from toolcrib.sandbox.limits import failure
from toolcrib.sandbox.python.nodes import Comprehension, Function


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
    """One walk over a script. It also drops annotations, which may name anything, and refuses a misplaced `await`."""

    def __init__(self, tree: ast.Module) -> None:
        self.top = Scope(None, tree)
        self.scopes: dict[ast.AST, Scope] = {tree: self.top}
        self.attributes: set[str] = set()
        """Those that the script's own objects may have."""
        self.async_functions: set[str] = set()
        self.plain_functions: set[str] = set()
        self.exception_classes = {"ToolError"}
        self.has_classes = False
        self.may_cancel = False
        for statement in tree.body:
            self._visit(statement, self.top)

    def _visit(self, node: ast.AST, scope: Scope) -> None:
        match node:
            case ast.Constant() | ast.expr_context():
                return
            case ast.Name(name, context):
                self.may_cancel |= name == "wait_for"
                if not isinstance(context, ast.Load):
                    self._bind(name, scope)
                return
            case ast.Attribute(attr=name, ctx=context):
                self.may_cancel |= name in ("cancel", "wait_for")
                if isinstance(context, ast.Store):
                    self.attributes.add(name)
            case ast.Await() | ast.AsyncWith() | ast.AsyncFor():
                if not isinstance(scope.statement_scope.node, ast.AsyncFunctionDef | ast.Module):
                    message = "SyntaxError: `await` is only allowed at the top level and in an `async def`."
                    raise failure("syntax_error", message, node.lineno)
            case ast.NamedExpr(target):
                self._bind(target.id, scope.statement_scope)
            case ast.stmt():
                self._note_statement(node, scope)
            case ast.arg(name):
                node.annotation = None
                self._bind(name, scope)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                self._bind(name, scope)
            case ast.MatchMapping(rest=str(name)):
                self._bind(name, scope)
        if isinstance(node, _OPENS_SCOPE):
            scope = self.scopes[node] = Scope(scope, node)
        for child in ast.iter_child_nodes(node):
            self._visit(child, scope)

    def _note_statement(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                node.returns = None
                (self.plain_functions if isinstance(node, ast.FunctionDef) else self.async_functions).add(name)
                self._bind(name, scope)
            case ast.ClassDef(name):
                self.has_classes = True
                self._bind(name, scope)
            case ast.AnnAssign():
                node.annotation = ast.Constant(None)
            case ast.Global(names):
                self.top.variables.update(names)
            case ast.Import(aliases):
                for alias in aliases:
                    root = alias.name.partition(".")[0]
                    scope.imports[alias.asname or root] = alias.name if alias.asname else root
            case ast.ImportFrom(module, aliases):
                for alias in aliases:
                    scope.imports[alias.asname or alias.name] = f"{module}.{alias.name}"

    def _bind(self, name: str, scope: Scope) -> None:
        scope.variables.add(name)
        if isinstance(scope.node, ast.ClassDef):
            self.attributes.add(name)


_OPENS_SCOPE = Function | Comprehension | ast.Lambda | ast.ClassDef
