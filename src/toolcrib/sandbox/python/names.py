"""Deciding what each name in a script means: a variable, a connector, a module or a built-in."""

import ast
import builtins
import json
from typing import Any

from toolcrib.sandbox.base import StaticCall
from toolcrib.sandbox.checking import Namespaces
from toolcrib.sandbox.limits import failure
from toolcrib.sandbox.python import advice, keywords, surface
from toolcrib.sandbox.python.nodes import Rewriter, call, helper, statements, unsupported
from toolcrib.sandbox.python.scopes import Survey

_ONLY_FOR_ANNOTATIONS = frozenset({"__future__", "typing", "typing_extensions", "collections.abc", "abc"})
_JSON_CONSTANTS = {"true": True, "false": False, "null": None}
_GIVEN = frozenset({"input", "__name__"})
_TYPES_WITH_METHODS = frozenset({"str", "bytes", "list", "dict", "set", "frozenset", "tuple", "int", "float"})


class Resolver(Rewriter):
    """Rewrites calls of tools into requests, and the members of modules into what provides them. Imports go."""

    def __init__(self, survey: Survey, namespaces: Namespaces) -> None:
        self.calls: list[StaticCall] = []
        self._survey = survey
        self._namespaces = namespaces
        self._scope = survey.top
        self._guarded = False
        self._awaited: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> Any:
        if node not in self._survey.scopes:
            return super().visit(node)
        outer, self._scope = self._scope, self._survey.scopes[node]
        super().visit(node)
        self._scope = outer
        return node

    def visit_Try(self, node: ast.Try) -> ast.AST:
        outer, self._guarded = self._guarded, self._guarded or bool(node.handlers)
        node.body = [self.visit(statement) for statement in node.body]
        self._guarded = outer
        for block in (node.handlers, node.orelse, node.finalbody):
            block[:] = [self.visit(statement) for statement in block]
        return node

    def visit_Await(self, node: ast.Await) -> ast.AST:
        if isinstance(node.value, ast.Call):
            self._awaited.add(node.value.func)
        return self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> ast.AST:
        for alias in node.names:
            self._check_module(alias.name, node)
        return ast.copy_location(ast.Pass(), node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        module = node.module or "."
        self._check_module(module, node)
        # An imported name that the script also assigns to has to be a real variable.
        assigned = []
        for alias in node.names:
            if alias.name == "*":
                self._scope.imports.update({name: f"{module}.{name}" for name in surface.members(module)})
            elif (name := alias.asname or alias.name) in self._scope.variables:
                value = self._member(f"{module}.{alias.name}", node)
                assigned += statements(f"{name} = VALUE", node, VALUE=value)
        return ast.copy_location(ast.If(ast.Constant(True), assigned, []) if assigned else ast.Pass(), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if tool := self._tool(node.func, called=True):
            self.calls.append(_static_call(tool, node, self._guarded))
            args = ast.Tuple([self.visit(arg) for arg in node.args], ast.Load())
            keys: list[ast.expr | None] = [ast.Constant(word.arg) if word.arg else None for word in node.keywords]
            kwargs = ast.Dict(keys, [self.visit(word.value) for word in node.keywords])
            return call("runtime.call", tool, node.lineno, args, kwargs, at=node)
        match node:
            case ast.Call(ast.Name("getattr"), [ast.Name(name), member, *_]) if self._is_only_connector(name):
                path = ast.BinOp(ast.Constant(f"{name}."), ast.Add(), self.visit(member))
                return call("runtime.tool", path, node.lineno, at=node)
        if node.keywords and (function := self._function(node.func)):
            keywords.check_function(function, node)
        outer = self._guarded
        self._guarded |= any(word.arg == "return_exceptions" for word in node.keywords)
        self.generic_visit(node)
        self._guarded = outer
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        if tool := self._tool(node, called=False):
            return call("runtime.tool", tool, node.lineno, at=node)
        if path := self._path(node):
            return self._member(path, node)
        match node.value:
            case ast.Name(name) if name in _TYPES_WITH_METHODS and not self._scope.owner(name):
                return self._method_of_type(name, node)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = node.id
        owner = self._scope.owner(name)
        if not isinstance(node.ctx, ast.Load) or (owner and name in owner.variables):
            return node
        if name in _GIVEN or name.startswith("_tc_"):
            return node
        if tool := self._tool(node, called=False):
            return call("runtime.tool", tool, node.lineno, at=node)
        if owner is None:
            if surface.in_library(f"builtins.{name}"):
                return helper(f"builtins.{name}")
            if name in surface.NATIVE["builtins"]:
                return node
            if name in _JSON_CONSTANTS:
                return ast.Constant(_JSON_CONSTANTS[name])
        if self._namespaces.has(name) and name not in surface.MODULES:
            raise unsupported(f"value `{name}`, as it is a connector", f"Call a tool: `await {name}.TOOL(...)`.", node)
        if owner is not None:
            return self._member(owner.imports[name], node)
        if hasattr(builtins, name):
            raise unsupported(f"`{name}`", advice.instead(name, (), "Write it another way."), node)
        hint = advice.near(name, self._scope.variables | self._survey.top.variables | surface.NATIVE["builtins"])
        hint = hint or "Nothing carries over from earlier scripts, and a tool is called as `connector.tool(...)`."
        raise failure("script_error", f"NameError: name {name!r} is not defined. {hint}", node.lineno)

    def _check_module(self, module: str, node: ast.AST) -> None:
        if module not in surface.MODULES and module not in _ONLY_FOR_ANNOTATIONS and not self._namespaces.has(module):
            raise unsupported(f"module `{module}`", advice.for_module(module, surface.MODULES), node)

    def _function(self, node: ast.expr) -> str | None:
        """The dotted name of a module's function, unless a variable may stand in its place."""
        if isinstance(node, ast.Name) and (owner := self._scope.owner(node.id)) and node.id in owner.variables:
            return None
        return self._path(node)

    def _is_only_connector(self, name: str) -> bool:
        return self._namespaces.has(name) and not self._scope.owner(name)

    def _tool(self, node: ast.expr, *, called: bool) -> str | None:
        """The tool that `node` names. A call on a name that nothing defines counts, for the gateway to explain."""
        match node:
            case ast.Name(name) if (owner := self._scope.owner(name)) and name not in owner.variables:
                namespace, _, member = owner.imports[name].partition(".")
                is_tool = member and self._namespaces.has(namespace) and not surface.find(owner.imports[name])
                return owner.imports[name] if is_tool else None
            case ast.Attribute(ast.Name(name), member):
                owner = self._scope.owner(name)
                imported = owner.imports.get(name, name) if owner else name
                namespace = name if "." in imported else imported
                if self._namespaces.has(namespace):
                    return f"{namespace}.{member}" if self._prefers_tool(node, name, namespace, called) else None
                if called and not owner and not _is_predefined(name) and not name.startswith("_tc_"):
                    return f"{name}.{member}"
        return None

    def _prefers_tool(self, node: ast.Attribute, name: str, namespace: str, called: bool) -> bool:
        """Between a connector's tool and the member of whatever else has the connector's name."""
        member, owner = node.attr, self._scope.owner(name)
        listed, awaited = self._namespaces.has(namespace, member), node in self._awaited
        if name in _GIVEN or (owner and name in owner.variables):
            if member in self._survey.attributes:
                return False
            if member in surface.NATIVE["methods"] or surface.in_library(f"methods.{member}"):
                return listed and awaited
            return listed or called
        if path := self._path(node):
            taken = surface.find(path) is not None or path in surface.MODULES
        else:
            taken = hasattr(builtins, name) and hasattr(getattr(builtins, name), member)
        return not taken or (listed and awaited)

    def _path(self, node: ast.expr) -> str | None:
        """The dotted name of a module or of its member. A module that the sandbox has needs no import."""
        match node:
            case ast.Name(name):
                owner = self._scope.owner(name)
                if owner is None:
                    return name if name in surface.MODULES else None
                return owner.imports.get(name)
            case ast.Attribute(value, member) if (parent := self._path(value)) and (
                surface.is_namespace(parent) or parent in _ONLY_FOR_ANNOTATIONS
            ):
                path = f"{parent}.{member}"
                if surface.find(path) or path in surface.MODULES:
                    return path
                if parent == "datetime" and surface.find(f"datetime.{path}"):
                    return f"datetime.{path}"
                owner = self._scope.owner(value.id) if isinstance(value, ast.Name) else None
                return None if owner and isinstance(value, ast.Name) and value.id in owner.variables else path
            case ast.Attribute(value, member) if parent := self._path(value):
                return f"{parent}.{member}" if surface.in_library(f"{parent}.{member}") else None
        return None

    def _member(self, path: str, node: ast.AST) -> ast.expr:
        if found := surface.find(path):
            return ast.copy_location(found, node)
        owner, _, name = path.rpartition(".")
        if not owner:
            raise unsupported(f"value for the module `{path}`", "Use its members by name.", node)
        names = surface.members(owner)
        listing = f"`{owner}` has {', '.join(sorted(names))}." if names else "Write it another way."
        hint = advice.for_member(path)
        raise unsupported(f"`{path}`", hint or advice.near(name, names) or listing, node)

    def _method_of_type(self, name: str, node: ast.Attribute) -> ast.AST:
        if surface.in_library(f"builtins.{name}.{node.attr}"):
            return helper(f"builtins.{name}.{node.attr}")
        if node.attr in ("fromkeys", "fromhex", "__name__"):
            return node
        return statements(f"lambda it, *a, **k: it.{node.attr}(*a, **k)", node)[0].value  # type: ignore[no-any-return]


def _is_predefined(name: str) -> bool:
    return name in surface.MODULES or name in _GIVEN or hasattr(builtins, name)


def _static_call(name: str, node: ast.Call, guarded: bool) -> StaticCall:
    try:
        args = [ast.literal_eval(arg) for arg in node.args]
        kwargs = {word.arg: ast.literal_eval(word.value) for word in node.keywords}
        if None not in kwargs:
            args, kwargs = json.loads(json.dumps([args, kwargs], allow_nan=False))
            return StaticCall(name, node.lineno, tuple(args), kwargs, guarded)
    except (ValueError, TypeError):
        pass
    return StaticCall(name, node.lineno, guarded=guarded)
