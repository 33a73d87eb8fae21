"""QuickJS notes the line only at calls, operators and expression statements. These edits add such a mark elsewhere."""

from tree_sitter import Node

from toolcrib.sandbox.javascript.syntax import Edits, line_of

_STATEMENTS = frozenset({"lexical_declaration", "variable_declaration", "for_in_statement"})
_ACCESSES = frozenset({"member_expression", "subscript_expression"})


class LineMarks:
    def __init__(self, edits: Edits) -> None:
        self._edits = edits
        self._last = 0

    def statement(self, node: Node) -> None:
        if node.type in _STATEMENTS and node.parent and node.parent.type in ("program", "statement_block"):
            self._edits.wrap(node, "0;")

    def variable(self, node: Node) -> None:
        """Marks the first variable on each line that has a property read from it."""
        user = node.parent
        if line_of(node) == self._last or user is None or user.type not in _ACCESSES:
            return
        while user is not None and user.type in _ACCESSES:
            user = user.parent
        if user is not None and user.type != "new_expression":
            self._last = line_of(node)
            self._edits.wrap(node, "$tc.same(", ")")
