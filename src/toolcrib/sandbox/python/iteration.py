"""Monty runs generator expressions at once, and hands views and iterators to its host as labels."""

import ast

from toolcrib.sandbox.python.nodes import call, callee, linked_name, statements


def lazy(node: ast.expr) -> ast.expr:
    """A generator expression that stops when its reader does, unless it cannot move into a lambda."""
    if not isinstance(node, ast.GeneratorExp):
        return node
    first, *rest = node.generators
    inner = [part for root in (node.elt, *first.ifs, *rest) for part in ast.walk(root)]
    if any(isinstance(part, ast.Await | ast.NamedExpr) for part in inner):
        return node
    items, first.iter = first.iter, statements("[_tc_item]", node)[0].value
    values = ast.copy_location(ast.ListComp(node.elt, node.generators), node)
    return call("runtime.Lazy", items, statements("lambda _tc_item: VALUES", node, VALUES=values)[0].value, at=node)


def is_endless(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name(module), name), args, words) if module == linked_name("native.itertools"):
            return name in ("count", "cycle") or (name == "repeat" and len(args) + len(words) == 1)
    return False


def listed(node: ast.expr) -> ast.expr:
    """For a value on its way out of the sandbox: each part that may be a view or an iterator becomes a list."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Dict(values=items):
            items[:] = map(listed, items)
        case ast.ListComp():
            node.elt = listed(node.elt)
        case ast.DictComp():
            node.value = listed(node.value)
        case ast.Await(ast.Call(args=args) as ending) if callee(ending) == linked_name("runtime.finish"):
            args[:] = map(listed, args)
        case ast.Name() | ast.Call() | ast.GeneratorExp():
            return call("runtime.listed", node, at=node)
    return node


def list_results(node: ast.AST) -> None:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) and child.value is not None:
            child.value = listed(child.value)
        elif not isinstance(child, ast.expr | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            list_results(child)
