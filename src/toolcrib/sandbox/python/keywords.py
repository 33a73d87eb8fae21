"""The forms of a call that Monty or the library lacks, which a check of names alone would let through."""

import ast

from toolcrib.sandbox.python import surface
from toolcrib.sandbox.python.nodes import unsupported

_CONVERT = "Convert the values after parsing."
_REFUSED = {
    "json.loads": dict.fromkeys(
        ("cls", "object_hook", "object_pairs_hook", "parse_constant", "parse_float", "parse_int"), _CONVERT
    )
    | {"strict": "Escape the control characters first."},
    "json.dumps": {"cls": "Use `default=`."},
    "tomllib.loads": {"parse_float": _CONVERT},
    "dataclasses.dataclass": {
        "order": "Sort with `key=`.",
        "init": "Use a plain class.",
        "unsafe_hash": "Use `frozen`.",
    },
    "dataclasses.field": {"init": "Give it a default.", "compare": "Compare the fields that matter."},
}
# Leaving these out changes at most how a value prints, or lets through a call that CPython would refuse.
_DROPPED = {
    "json.dumps": {"check_circular"},
    "dataclasses.dataclass": {"slots", "weakref_slot", "repr", "match_args", "kw_only"},
    "dataclasses.field": {"repr", "hash", "metadata", "kw_only"},
}

# How many plain arguments Monty's own method takes. The library has the other forms.
_NATIVE_ARITY = {"union": 1, "intersection": 1, "difference": 1, "update": 1, "groups": 0, "popitem": 0, "decode": 0}
_WITH_POSITIONS = frozenset({"search", "match", "fullmatch", "findall", "finditer"})


def check_function(path: str, node: ast.Call) -> None:
    """For a call of a module's member, or of `methods.NAME`."""
    node.keywords = [word for word in node.keywords if word.arg not in _DROPPED.get(path, ())]
    accepted = surface.keywords(path)
    name = path.removeprefix("methods.").removeprefix("builtins.")
    for word in node.keywords:
        if word.arg is None:
            continue
        instead = _REFUSED.get(path, {}).get(word.arg)
        if accepted is not None and word.arg not in accepted:
            instead = f"It takes {', '.join(accepted) or 'no keywords'}."
        if instead:
            raise unsupported(f"`{word.arg}=` in `{name}`", instead, node)


def is_native_form(method: str, node: ast.Call) -> bool:
    plain = not node.keywords and not any(isinstance(arg, ast.Starred) for arg in node.args)
    return plain and _NATIVE_ARITY.get(method) == len(node.args)


def check_native_method(method: str, node: ast.Call) -> None:
    if method in _WITH_POSITIONS and (len(node.args) > 1 or node.keywords):
        raise unsupported(f"start or end position in a pattern's `{method}`", "Slice the string.", node)
    match node.args:
        case [ast.Constant(str())] if method in ("start", "end", "span"):
            raise unsupported(f"`{method}` of a group by name", "Give the group's number.", node)
