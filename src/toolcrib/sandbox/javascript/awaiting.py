"""Adding the `await` that a script plainly means. The runtime reports the cases that cannot be seen here."""

from collections.abc import Mapping

from tree_sitter import Node

from toolcrib.sandbox.javascript.syntax import Edits, line_of, part, text_of
from toolcrib.sandbox.limits import never_awaited

_FUNCTIONS = frozenset(
    {"arrow_function", "function_declaration", "function_expression", "method_definition"}
    | {"generator_function", "generator_function_declaration", "public_field_definition"}
)
_READERS = frozenset(
    {"subscript_expression", "template_substitution", "spread_element", "for_in_statement", "binary_expression"}
    | {"unary_expression"}
)
_NEED_VALUES = ("console.", "JSON.", "Object.keys", "Object.values", "Object.entries", "Array.isArray", "String")


def call_of(function: Node) -> Node | None:
    parent = function.parent
    if parent is not None and parent.type == "await_expression":  # How the grammar reads `await f<T>()`.
        return call_of(parent)
    return parent if parent and parent.type == "call_expression" and part(parent, "function") == function else None


def is_awaited(function: Node, call: Node) -> bool:
    return any(node.parent is not None and node.parent.type == "await_expression" for node in (function, call))


def add_await(call: Node, uses: Mapping[str, list[Node]], edits: Edits) -> None:
    parent = call.parent
    assert parent is not None
    if parent.type == "variable_declarator":
        name = part(parent, "name")
        places = uses.get(text_of(name), [])
        needed = name.type != "identifier" or (bool(places) and all(map(_is_read, places)))
    else:
        needed = _is_read(call)
    if can_await(call):
        if needed or parent.type == "expression_statement":
            edits.wrap(call, "$tc.same(await ", ")")
    elif needed:
        raise never_awaited(text_of(part(call, "function")), line_of(call))


def _is_read(node: Node) -> bool:
    parent = node.parent
    assert parent is not None
    match parent.type:
        case "member_expression":
            return text_of(part(parent, "property")) not in ("then", "catch", "finally")
        case "arguments":
            return parent.parent is not None and text_of(parent.parent.named_child(0)).startswith(_NEED_VALUES)
        case "parenthesized_expression":
            return parent.parent is not None and (parent.parent.type == "if_statement" or _is_read(parent))
        case "binary_expression" if text_of(part(parent, "operator")) in ("&&", "||", "??"):
            return False
    return parent.type in _READERS and not text_of(parent).startswith("void")


def can_await(node: Node) -> bool:
    while node.parent is not None:
        node = node.parent
        if node.type in _FUNCTIONS:
            return any(child.type == "async" for child in node.children)
    return True
