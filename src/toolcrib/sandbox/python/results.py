"""Making a script's last value its result."""

import ast

from toolcrib.sandbox.python.nodes import Function, statements


def return_last_value(tree: ast.Module) -> None:
    """Afterwards every way out of the script is a `return`."""
    if tree.body and isinstance(last := tree.body[-1], Function) and _is_entry_point(last):
        tree.body += statements(f"{last.name}()", last)
    _return_last(tree.body)
    if not tree.body or not isinstance(tree.body[-1], ast.Return):
        tree.body.append(ast.Return(None, lineno=tree.body[-1].lineno if tree.body else 1, col_offset=0))


def _is_entry_point(function: Function) -> bool:
    """A script that ends by defining a function of no arguments means to have it called."""
    return len(function.args.posonlyargs + function.args.args) == len(function.args.defaults)


def _return_last(body: list[ast.stmt]) -> None:
    match body[-1] if body else None:
        case ast.Expr(value) as last:
            body[-1] = ast.copy_location(ast.Return(value), last)
        case ast.Assign([ast.Name("result")]) as last:
            body += statements("return result", last)
        case ast.If(body=then, orelse=otherwise):
            _return_last(then)
            _return_last(otherwise)
        case ast.Try(body=attempt, handlers=handlers, orelse=otherwise):
            _return_last(otherwise or attempt)
            for handler in handlers:
                _return_last(handler.body)
        case ast.With(body=inner) | ast.AsyncWith(body=inner):
            _return_last(inner)
        case ast.Match(cases=cases):
            for case in cases:
                _return_last(case.body)
