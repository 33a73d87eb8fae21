"""Erasing TypeScript's types in place."""

import json

from tree_sitter import Node

from toolcrib.sandbox.javascript.syntax import Edits, line_of, literal, part, parts, text_of
from toolcrib.sandbox.limits import failure

_DECLARATIONS = frozenset(
    {"interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature"}
    | {"method_signature", "abstract_method_signature", "index_signature"}
)
_ANNOTATIONS = frozenset(
    {"type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation", "asserts_annotation"}
    | {"implements_clause", "accessibility_modifier", "override_modifier"}
)
_MAY_HAVE_MARKS = frozenset(
    {"public_field_definition", "optional_parameter", "required_parameter", "method_definition"}
    | {"variable_declarator", "non_null_expression", "abstract_class_declaration"}
)
TYPES = _DECLARATIONS | _ANNOTATIONS | {"enum_declaration"}
"""Nodes with no code inside."""


def erase(node: Node, edits: Edits) -> None:
    kind = node.type
    if kind in _DECLARATIONS:
        edits.replace(node, ";")
    elif kind in _ANNOTATIONS:
        arrow = node.next_sibling
        if arrow is not None and arrow.type == "=>":  # No line break may come before an arrow.
            edits.replace(node, "=>")
            edits.replace(arrow)
        else:
            edits.replace(node)
    elif kind in ("as_expression", "satisfies_expression"):
        for child in node.children[1:]:
            edits.replace(child)
    elif kind == "enum_declaration":
        edits.replace(node, f"const {text_of(part(node, 'name'))} = {json.dumps(_members(node))};")
    elif kind in _MAY_HAVE_MARKS:
        for child in node.children:
            if child.type in ("?", "!", "readonly", "declare", "abstract"):
                edits.replace(child)
        if kind == "method_definition":
            _assign_parameter_properties(node, edits)


def _members(enum: Node) -> dict[str, object]:
    members: dict[str, object] = {}
    value: object = -1
    for member in parts(part(enum, "body")):
        if member.type == "enum_assignment":
            try:
                member, value = part(member, "name"), literal(part(member, "value"))
            except ValueError:
                message = "The sandbox has no computed enum members. Use a plain object."
                raise failure("unsupported", message, line_of(member)) from None
        elif isinstance(value, int):
            value += 1
        members[name := text_of(member).strip("'\"")] = value
        if isinstance(value, int):
            members[str(value)] = name
    return members


def _assign_parameter_properties(method: Node, edits: Edits) -> None:
    names = [
        text_of(part(parameter, "pattern"))
        for parameter in parts(part(method, "parameters"))
        if any(child.type in ("accessibility_modifier", "readonly") for child in parameter.children)
    ]
    if names:
        body = part(method, "body")
        after = next((each for each in parts(body) if text_of(each).startswith("super(")), body.children[0])
        edits.wrap(after, "", "".join(f";this.{name} = {name};" for name in names))
