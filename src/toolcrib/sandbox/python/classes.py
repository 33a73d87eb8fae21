"""Rewriting class definitions into the kind that Monty has."""

import ast
import builtins
from typing import Any

from toolcrib.sandbox.python import surface
from toolcrib.sandbox.python.nodes import Function, Rewriter, callee, helper, linked_name, statements, unsupported
from toolcrib.sandbox.python.scopes import Survey

_ONLY_FOR_TYPES = frozenset({"object", "ABC", "Protocol", "Generic"})
_SPECIAL_METHODS = frozenset(
    f"__{name}__"
    for name in (
        *("init", "post_init", "repr", "str", "eq", "hash", "call", "len", "bool", "contains", "iter", "next"),
        *("getitem", "setitem", "enter", "exit", "aenter", "aexit"),
    )
)


def is_builtin_exception(name: str) -> bool:
    value = getattr(builtins, name, None)
    return isinstance(value, type) and issubclass(value, BaseException)


class Classes(Rewriter):
    """An exception class becomes a plain one, whose instances ride beside a built-in exception."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._fields: dict[str, list[str]] = {}

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        self.generic_visit(node)
        node.bases = [base for base in node.bases if _last_name(base) not in _ONLY_FOR_TYPES]
        names = [_last_name(base) for base in node.bases]
        if "TypedDict" in names:
            return statements(f"{node.name} = {linked_name('native.dict')}", node)
        if names == ["NamedTuple"] and not any(isinstance(member, Function) for member in node.body):
            return _named_tuple(node)
        if len(names) > 1 or node.keywords:
            raise unsupported("multiple inheritance or metaclasses", "Inherit from one class.", node)
        if names:
            self._inherit(node, names[0])
        for member in node.body:
            if isinstance(member, Function):
                self._rewrite_method(member, node)
        # Monty cannot list an instance's attributes, which `vars` and `__dict__` need.
        self._fields[node.name] = [*(self._fields.get(names[0], []) if names else []), *_assigned_to_self(node)]
        node.body += statements(f"_tc_fields = {self._fields[node.name]}", node)
        return node

    def _inherit(self, node: ast.ClassDef, base: str) -> None:
        if base in self._survey.exception_classes:
            self._survey.exception_classes.add(node.name)
        elif is_builtin_exception(base):
            self._survey.exception_classes.add(node.name)
            node.body += statements("carrier = BASE", node, BASE=node.bases[0])
            node.bases = [helper("exceptions.Custom")]
        elif base in surface.NATIVE["builtins"] or base in ("NamedTuple", "Enum"):
            raise unsupported(f"subclasses of `{base}`", "Use a dict, or a `@dataclass` that holds the value.", node)

    def _rewrite_method(self, method: Function, owner: ast.ClassDef) -> None:
        if method.name.startswith("__") and method.name.endswith("__") and method.name not in _SPECIAL_METHODS:
            raise unsupported(f"`{method.name}`", "Use an ordinary method, or `key=` for sorting.", method)
        if method.decorator_list:
            raise unsupported("decorators on methods", "Use an ordinary method or a top-level function.", method)
        for node in ast.walk(method):
            if (
                isinstance(node, ast.Call)
                and isinstance(node.func, ast.Attribute)
                and callee(node.func.value) == "super"
            ):
                node.func.value = owner.bases[0] if owner.bases else helper("exceptions.Custom")
                node.args[:0] = [ast.Name(first.arg, ast.Load()) for first in method.args.args[:1]]


def _named_tuple(node: ast.ClassDef) -> Any:
    fields = [member for member in node.body if isinstance(member, ast.AnnAssign)]
    names = [_last_name(field.target) for field in fields]
    defaults = ast.List([field.value for field in fields if field.value], ast.Load())
    factory = f"{linked_name('native.collections')}.namedtuple"
    return statements(f"{node.name} = {factory}({node.name!r}, {names}, defaults=VALUES)", node, VALUES=defaults)


def _assigned_to_self(node: ast.ClassDef) -> list[str]:
    return [
        part.attr
        for part in ast.walk(node)
        if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store) and _last_name(part.value) == "self"
    ]


def _last_name(node: ast.expr) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(value):
            return _last_name(value)
    return ""
