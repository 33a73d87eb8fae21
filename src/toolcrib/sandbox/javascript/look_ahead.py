"""For a look-ahead: edits that show the runtime each use of a value that a stand-in's proxy cannot see."""

from tree_sitter import Node

from toolcrib.sandbox.javascript.syntax import Edits, part, parts, text_of

_SHORT_CIRCUITS = ("&&", "||", "??")


def guard(node: Node, edits: Edits) -> None:
    def known(*values: Node) -> None:
        for value in values:
            if value.type != "private_property_identifier":
                edits.wrap(value, " $tc.known(", ")")

    operator = text_of(node.child_by_field_name("operator"))
    match node.type:
        case "if_statement" | "while_statement" | "do_statement" | "switch_statement":
            edits.wrap(part(node, "value" if node.type == "switch_statement" else "condition"), "($tc.known(", "))")
        case "ternary_expression":
            known(part(node, "condition"))
        case "for_statement" if (condition := part(node, "condition")).type != "empty_statement":
            edits.wrap(
                parts(condition)[0] if condition.type == "expression_statement" else condition, "$tc.known((", "))"
            )
        case "switch_case":
            known(part(node, "value"))
        case "unary_expression" if operator == "typeof" and part(node, "argument").type == "identifier":
            name = text_of(part(node, "argument"))  # It may be undeclared.
            edits.wrap(node, f' $tc.same((typeof {name} === "function" && $tc.known({name}), ', "))")
        case "unary_expression" if operator not in ("delete", "void"):
            known(part(node, "argument"))
        case "binary_expression" if operator == "+":
            edits.wrap(node, " $tc.add(", ")")
            edits.replace(part(node, "operator"), ",")
        case "binary_expression":
            known(part(node, "left"), *(() if operator in _SHORT_CIRCUITS else [part(node, "right")]))
        case "augmented_assignment_expression" if _is_plain(left := part(node, "left")):
            if operator == "+=":
                edits.wrap(part(node, "right"), f" $tc.addend({text_of(left)}, ", ")")
            else:
                edits.wrap(node, f" $tc.same(($tc.known({text_of(left)}), ", "))")
        case "augmented_assignment_expression":
            known(part(node, "right"))
        case "member_expression" if text_of(part(node, "property")) == "length" and _is_whole(part(node, "object")):
            known(part(node, "object"))
        case "variable_declarator" if part(node, "name").type == "array_pattern":
            if (value := node.child_by_field_name("value")) and "..." not in text_of(part(node, "name")):
                edits.wrap(value, " $tc.indexed(", ")")


def _is_plain(node: Node) -> bool:
    """Whether it can be written, and read, a second time."""
    return all(name.replace("$", "_").isidentifier() for name in text_of(node).split("."))


def _is_whole(node: Node) -> bool:
    """Whether it means the same in parentheses, which would cut an optional chain short."""
    return node.type != "super" and "?." not in text_of(node)
