"""What a script can use: Monty's own names, listed in `native.txt`, and the library that fills its gaps.

The files in `library/` are Python that runs inside the sandbox. Each adds to the module that it is named after,
or overrides it, with `__` standing for a dot. A script's prelude holds only the definitions that it reaches.
"""

import ast
import re
from functools import cache, lru_cache
from importlib.resources import files

from toolcrib.sandbox.python.nodes import callee, linked_name
from toolcrib.sandbox.python.scopes import Scope, Survey

_FOLDER = files("toolcrib.sandbox.python")
_LINKED = re.compile(r"\b_tc_\w+")
_INTERNAL = frozenset({"runtime", "methods", "properties", "exceptions", "builtins"})

NATIVE = {
    owner: frozenset(names.split())
    for line in re.split(r"\n(?! )", (_FOLDER / "native.txt").read_text("utf-8").strip())
    for owner, _, names in [line.partition(":")]
}
_LIBRARY = frozenset(file.name.removesuffix(".monty") for file in (_FOLDER / "library").iterdir())
_CLASSES = frozenset({"datetime.datetime", "datetime.date"})
MODULES = (NATIVE.keys() | _LIBRARY | {"urllib"}) - _INTERNAL - _CLASSES


def is_namespace(path: str) -> bool:
    """Whether all the members of `path` are known."""
    return path in MODULES or path in _CLASSES


def members(path: str) -> set[str]:
    added = _definitions(path) if path in _LIBRARY else ()
    prefix = linked_name(f"{path}.")
    names = {name.removeprefix(prefix) for name in added if name.startswith(prefix)}
    return {name for name in names if name[0] != "_" and "__" not in name} | NATIVE.get(path, frozenset())


def in_library(path: str) -> bool:
    return _definition(linked_name(path)) is not None and "._" not in path


def find(path: str) -> ast.expr | None:
    """The expression for a module's member, such as `json.dumps`, or for a module of Monty's own."""
    if in_library(path):
        return ast.Name(linked_name(path), ast.Load())
    if path in NATIVE and path in MODULES:
        return ast.Name(linked_name(f"native.{path}"), ast.Load())
    owner, _, name = path.rpartition(".")
    if name in NATIVE.get(owner, ()) and (value := find(owner)):
        return ast.Attribute(value, name, ast.Load())
    return None


@lru_cache(256)
def keywords(path: str) -> tuple[str, ...] | None:
    """The keyword arguments of one of the library's functions. None where any may do, or where it is not known."""
    return _keywords(linked_name(path))


def _keywords(name: str) -> tuple[str, ...] | None:
    match ast.parse(_definition(name) or "").body:
        case [ast.FunctionDef(args=args) | ast.AsyncFunctionDef(args=args) as function]:
            own = tuple(arg.arg for arg in (*args.args, *args.kwonlyargs))
            if args.kwarg is None:
                return own
            for node in ast.walk(function):  # `**options` is as good as the function that it is passed on to.
                passes_on = isinstance(node, ast.Call) and any(word.arg is None for word in node.keywords)
                if passes_on and callee(node) != name and (others := _keywords(callee(node))):
                    return tuple(dict.fromkeys(own + others))
    return None


def prelude(code: str) -> str:
    return _link(frozenset(name for name in _LINKED.findall(code) if _definition(name)))


@lru_cache(256)
def _link(roots: frozenset[str]) -> str:
    seen: set[str] = set()
    pieces: list[str] = []

    def include(name: str) -> None:
        if name not in seen and (source := _definition(name)):
            seen.add(name)
            for used in _LINKED.findall(source):
                include(used)
            pieces.append(source + "\n")

    for root in sorted(roots):
        include(root)
    return "".join(pieces)


def _definition(name: str) -> str | None:
    path = name.removeprefix("_tc_").replace("__", ".")
    owner, _, rest = path.partition(".")
    if owner == "native":
        if rest in NATIVE["builtins"]:
            return f"{name} = {rest}"
        return f"import {rest} as {name}" if rest in NATIVE else None
    module = owner if owner in _LIBRARY else path.rpartition(".")[0]
    return _definitions(module).get(name) if module in _LIBRARY else None


@cache
def _definitions(module: str) -> dict[str, str]:
    """A library file's definitions, with every global renamed so that no variable of a script can hide it."""
    tree = ast.parse((_FOLDER / "library" / f"{module}.monty").read_text("utf-8"))
    survey = Survey(tree)
    renamed = {name: linked_name(f"{module}.{name}") for name in survey.top.variables}
    for name, path in survey.top.imports.items():  # `import x` is Monty's module, and `from x import y` is ours.
        renamed[name] = linked_name(path if "." in path else f"native.{path}")

    def rename(node: ast.AST, scope: Scope) -> None:
        if isinstance(node, ast.Name):
            owner = scope.owner(node.id)
            if owner is survey.top:
                node.id = renamed[node.id]
            elif owner is None and node.id in NATIVE["builtins"]:
                node.id = linked_name(f"native.{node.id}")
        for child in ast.iter_child_nodes(node):
            rename(child, survey.scopes.get(node, scope))

    rename(tree, survey.top)
    definitions = {}
    for statement in tree.body:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                statement.name = renamed[statement.name]
                if ast.get_docstring(statement):
                    statement.body = statement.body[1:] or [ast.Pass()]
                definitions[statement.name] = ast.unparse(statement)
            case ast.Assign([ast.Name(name)]):
                definitions[name] = ast.unparse(statement)
    return definitions
