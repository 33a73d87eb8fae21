"""Deciding what each name in a script means: a variable, a connector, a module or a built-in."""

import ast
import builtins
import collections
import datetime
import io
import json
import pathlib
import re
import sqlite3
import zipfile
from collections.abc import Collection, Mapping
from types import ModuleType
from typing import Any

from ..library import WITHOUT_IMPORT
from . import advice, modules
from .modules import MISSING
from .nodes import Refusal, Rewriter, call, helper, placed, statements, unsupported
from .scopes import Survey

_CONSTANTS = {"true": True, "false": False, "null": None}
_REFUSED_BUILTINS = frozenset({"open", "help", "breakpoint"})
_DEFINE_NAMES = frozenset({"exec", "globals", "builtins"})
_HANDLES_GAPS = frozenset({"ImportError", "ModuleNotFoundError", "NameError", "AttributeError"})
_FILE_METHODS = frozenset(dir(pathlib.Path)) - frozenset(dir(pathlib.PurePath)) - {"resolve", "absolute"}
_DATA_METHODS = frozenset(name for kind in (str, list, dict, set, tuple) for name in dir(kind))
_LIBRARY_METHODS = frozenset(
    name
    for kind in (
        *(collections.Counter, collections.deque, datetime.datetime, io.StringIO, pathlib.PurePath, re.Match),
        *(re.Pattern, sqlite3.Connection, sqlite3.Cursor, zipfile.ZipFile),
    )
    for name in dir(kind)
)


class Resolver(Rewriter):
    """Rewrites calls of tools into requests, and refuses the names and members that cannot work."""

    def __init__(self, survey: Survey, bindings: Mapping[str, Collection[str]]) -> None:
        self.calls: list[list[Any]] = []
        self.paths: dict[ast.AST, str] = {}
        """The dotted name of each expression that is a module or its member."""
        self.needed_imports: dict[str, None] = {}
        self._survey = survey
        self._bindings = bindings
        self._guarded = False
        self._gaps_handled = False
        self._awaited: set[ast.AST] = set()

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        outer = self._guarded, self._gaps_handled
        caught = [part for handler in node.handlers if handler.type for part in ast.walk(handler.type)]
        self._guarded |= bool(node.handlers)
        self._gaps_handled |= any(isinstance(part, ast.Name) and part.id in _HANDLES_GAPS for part in caught)
        node.body = [self.visit(statement) for statement in node.body]
        self._guarded, self._gaps_handled = outer
        for block in (node.handlers, node.orelse, node.finalbody):
            block[:] = [self.visit(statement) for statement in block]
        return node

    visit_TryStar = visit_Try

    def visit_Await(self, node: ast.Await) -> ast.AST:
        if isinstance(node.value, ast.Call):
            self._awaited.add(node.value.func)
        return self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> ast.AST:
        node.names = [alias for alias in node.names if self._is_real(alias.name, node)]
        return node if node.names else placed(ast.Pass(), node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        module = node.module or "."
        kept = module != "__future__" and self._is_real(module, node)
        node.names = [
            alias
            for alias in node.names
            if kept and (alias.name == "*" or self._is_real(f"{module}.{alias.name}", node))
        ]
        return node if node.names else placed(ast.Pass(), node)

    def _is_real(self, path: str, node: ast.AST) -> bool:
        """Whether an import has to be run. That of a connector or a tool does not."""
        if modules.find(path) is not MISSING:
            return True
        if path.partition(".")[0] in self._bindings:
            return False
        self._refuse(f"`{path}`" if "." in path else f"module `{path}`", advice.for_path(path), node)
        return True

    def _refuse(self, what: str, instead: str, node: ast.AST) -> None:
        if not self._gaps_handled:
            raise unsupported(what, instead, node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (tool := self._tool(node.func, called=True)) and not self._is_ambiguous(node.func):
            self.calls.append(_static_call(tool, node, self._guarded))
            args = ast.Tuple([self.visit(arg) for arg in node.args], ast.Load())
            keys: list[ast.expr | None] = [ast.Constant(word.arg) if word.arg else None for word in node.keywords]
            kwargs = ast.Dict(keys, [self.visit(word.value) for word in node.keywords])
            return call("call", tool, node.lineno, args, kwargs, at=node)
        match node:
            case ast.Call(ast.Name("getattr") as function, [owner, member, *_]) if not self._survey.owner(function):
                if isinstance(owner, ast.Name) and owner.id in self._bindings and not self._survey.owner(owner):
                    path = ast.BinOp(ast.Constant(f"{owner.id}."), ast.Add(), self.visit(member))
                    return call("tool", path, node.lineno, at=node)
                node.func = placed(helper("attribute"), node)
            case ast.Call(ast.Attribute(owner, method)) if method in _FILE_METHODS and self._is_path(owner):
                self._refuse(f"method `{method}`", advice.USE_TOOLS, node)
        outer = self._guarded
        self._guarded |= any(word.arg == "return_exceptions" for word in node.keywords)
        self.generic_visit(node)
        self._guarded = outer
        return node

    def _is_path(self, node: ast.expr, hops: int = 5) -> bool:
        match node:
            case ast.Call(function) if self._path(function) == "pathlib.Path":
                return True
            case ast.BinOp(inner, ast.Div()) | ast.Attribute(inner, "parent"):
                return self._is_path(inner, hops)
            case ast.Name(name) if hops and (value := self._survey.only_value(name)):
                return self._is_path(value, hops - 1)
        return self._path(node) == "pathlib.Path"

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        if tool := self._tool(node, called=False):
            if not self._is_ambiguous(node):
                return call("tool", tool, node.lineno, at=node)
            [variable] = statements(f"lambda: {ast.unparse(node.value)}", node)
            return call("either", variable.value, tool, node.lineno, at=node)
        path = self._path(node)
        self.generic_visit(node)
        if path is None or node.attr in self._survey.attributes:
            return node
        if (found := modules.find(path)) is not MISSING:
            if isinstance(found, ModuleType) and found.__name__ == path:
                self.needed_imports[f"__import__({path!r})"] = None
        elif path == f"datetime.{node.attr}" and hasattr(datetime.datetime, node.attr):
            node.value = placed(ast.Attribute(node.value, "datetime", ast.Load()), node)
        else:
            self._refuse(f"`{path}`", advice.for_path(path), node)
        return self._member(node, path)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name, owner = node.id, self._survey.owner(node)
        if node not in self._survey.scope_of or (owner and name in owner.variables) or _is_given(name):
            return node
        if tool := self._tool(node, called=False):
            return call("tool", tool, node.lineno, at=node)
        if (path := self._path(node)) and modules.find(path) is not MISSING:
            if owner is None:
                self.needed_imports[f"import {name}"] = None
            return self._member(node, path)
        if owner is None and name in _CONSTANTS:
            return placed(ast.Constant(_CONSTANTS[name]), node)
        if owner is None and name in _REFUSED_BUILTINS:
            self._refuse(f"`{name}`", advice.for_path(name), node)
        elif owner is None and hasattr(builtins, name):
            pass
        elif name in self._bindings:
            raise unsupported(f"value `{name}`, as it is a connector", f"Call a tool: `await {name}.TOOL(...)`.", node)
        elif owner is None and not self._gaps_handled and not self._survey.read & _DEFINE_NAMES:
            scope = self._survey.scope_of[node]
            public = {each for each in dir(builtins) if not each.startswith("_")}
            hint = advice.near(name, scope.variables | self._survey.top.variables | public)
            hint = hint or "Nothing carries over from earlier scripts, and a tool is called as `connector.tool(...)`."
            raise Refusal("script_error", f"NameError: name {name!r} is not defined. {hint}", node.lineno)
        return node

    def _member(self, node: ast.expr, path: str) -> ast.expr:
        if path == "sys.maxsize":  # Scripts use it as a number larger than any other, and this machine has 32 bits.
            return placed(ast.Constant(2**63 - 1), node)
        self.paths[node] = path
        return node

    def _path(self, node: ast.expr) -> str | None:
        """The dotted name of a module or of its member. The common modules need no import."""
        match node:
            case ast.Name(name) if node in self._survey.scope_of:
                if (owner := self._survey.owner(node)) is None:
                    return name if name in WITHOUT_IMPORT else None
                return None if name in owner.variables else owner.imports[name]
            case ast.Attribute(value, member) if (parent := self._path(value)) and isinstance(
                modules.find(parent), ModuleType
            ):
                return f"{parent}.{member}"
        return None

    def _tool(self, node: ast.expr, *, called: bool) -> str | None:
        """The tool that `node` names. A call on a name that nothing defines counts, for the gateway to explain."""
        match node:
            case ast.Name() if path := self._path(node):
                namespace, _, member = path.partition(".")
                return path if member and namespace in self._bindings and modules.find(path) is MISSING else None
            case ast.Attribute(ast.Name(name) as root, member) if root in self._survey.scope_of:
                owner = self._survey.owner(root)
                imported = owner.imports.get(name, name) if owner else name
                namespace = name if "." in imported else imported
                if namespace in self._bindings:
                    return f"{namespace}.{member}" if self._prefers_tool(node, root, namespace, called) else None
                if called and not owner and not _is_given(name) and not hasattr(builtins, name):
                    is_module = name in WITHOUT_IMPORT and (node not in self._awaited or self._has_member(node, root))
                    return None if is_module or self._survey.read & _DEFINE_NAMES else f"{name}.{member}"
        return None

    def _prefers_tool(self, node: ast.Attribute, root: ast.Name, namespace: str, called: bool) -> bool:
        """Between a connector's tool and the member of whatever else has the connector's name."""
        listed, awaited = node.attr in self._bindings[namespace], node in self._awaited
        if not self._is_variable(root):
            return not self._has_member(node, root) or (listed and awaited)
        if node.attr in self._survey.attributes:
            return False
        return listed and awaited if node.attr in _DATA_METHODS else listed or (called and awaited)

    def _is_ambiguous(self, node: ast.expr) -> bool:
        """Whether only the variable's value can tell, as for `db.execute(...)` beside a connector `db`."""
        match node:
            case ast.Attribute(ast.Name() as root, member) if self._is_variable(root):
                return member in _LIBRARY_METHODS and node not in self._awaited
        return False

    def _is_variable(self, node: ast.Name) -> bool:
        owner = self._survey.owner(node)
        return _is_given(node.id) or (owner is not None and node.id in owner.variables)

    def _has_member(self, node: ast.Attribute, root: ast.Name) -> bool:
        if path := self._path(root):
            return modules.find(f"{path}.{node.attr}") is not MISSING or (
                path == "datetime" and hasattr(datetime.datetime, node.attr)
            )
        return hasattr(builtins, root.id) and hasattr(getattr(builtins, root.id), node.attr)


def _is_given(name: str) -> bool:
    return name == "input" or (name.startswith("__") and name.endswith("__") and name != "__file__")


def _static_call(name: str, node: ast.Call, guarded: bool) -> list[Any]:
    """The fields of a `StaticCall`."""
    try:
        args = [ast.literal_eval(arg) for arg in node.args]
        kwargs = {word.arg: ast.literal_eval(word.value) for word in node.keywords}
        if None not in kwargs:
            return [name, node.lineno, *json.loads(json.dumps([args, kwargs], allow_nan=False)), guarded]
    except (ValueError, TypeError):
        pass
    return [name, node.lineno, None, {}, guarded]
