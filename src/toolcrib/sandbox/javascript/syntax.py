"""Reading a script's syntax tree, and editing its text without moving any line."""

import json
import re
from collections.abc import Iterator
from typing import Any

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from toolcrib.sandbox.limits import failure
from toolcrib.text import shorten

_TYPESCRIPT = Language(tree_sitter_typescript.language_typescript())
_PYTHON = re.compile(r"^\s*(def |async def |from \w+ import |import \w+$|for \w+ in |# )", re.MULTILINE)


def parse(code: str) -> Node:
    root = Parser(_TYPESCRIPT).parse(code.encode()).root_node
    if not root.has_error:
        return root
    node = root
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    if node.is_missing:
        problem = f"`{node.type}` is missing"
    else:
        problem = f"cannot read `{shorten(text_of(node).partition(chr(10))[0], 60)}`"
    if _PYTHON.search(code):
        problem += '. This looks like Python: set `language` to "python"'
    elif re.search(r"[(,]\s*\w+=[^=>]", code):
        problem += ". A tool takes one object: `tool({name: value})`"
    raise failure("syntax_error", f"SyntaxError: {problem}.", line_of(node))


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def text_of(node: Node | None) -> str:
    return node.text.decode() if node is not None and node.text else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def part(node: Node, field: str) -> Node:
    """A child that the grammar requires."""
    child = node.child_by_field_name(field)
    assert child is not None
    return child


def walk(node: Node, skipping: frozenset[str]) -> Iterator[Node]:
    """The named nodes in source order, without what is inside those of the kinds in `skipping`."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        if node.type not in skipping:
            stack += reversed(node.named_children)


def literal(node: Node) -> Any:
    """The JSON value that `node` spells out. Raises ValueError where that is not certain."""
    text = text_of(node) if node.type not in ("array", "object") else ""
    match node.type:
        case "number" | "true" | "false" | "null" | "unary_expression":
            value = json.loads(text)
            return int(value) if isinstance(value, float) and value.is_integer() else value
        case "string" | "template_string" if all(child.type != "template_substitution" for child in parts(node)):
            requoted = re.sub(r'\\.|"', lambda m: {'"': '\\"', "\\'": "'"}.get(m[0], m[0]), text[1:-1])
            return json.loads(f'"{requoted}"', strict=False)
        case "array":
            return [literal(item) for item in parts(node)]
        case "object" if all(pair.type == "pair" for pair in parts(node)):
            return {_key(part(pair, "key")): literal(part(pair, "value")) for pair in parts(node)}
    raise ValueError(node.type)


def _key(node: Node) -> str:
    return text_of(node) if node.type == "property_identifier" else str(literal(node))


class Edits:
    def __init__(self, code: str) -> None:
        self._source = code.encode()
        self._edits: list[tuple[int, int, int, int, str]] = []

    def replace(self, node: Node, text: str = " ") -> None:
        self._edits.append((node.start_byte, 2, 0, node.end_byte, text))

    def wrap(self, node: Node, before: str, after: str = "") -> None:
        """Of two wrappers that start or end at one place, the one added first is the outer."""
        order = len(self._edits)
        self._edits.append((node.start_byte, 1, order, node.start_byte, before))
        self._edits.append((node.end_byte, 0, -order, node.end_byte, after))

    def apply(self) -> str:
        pieces, position = [], 0
        for start, _, _, end, text in sorted(self._edits):
            if start >= position:
                breaks = self._source.count(b"\n", start, end)
                pieces += [self._source[position:start], text.encode(), b"\n" * breaks]
                position = end
        return b"".join([*pieces, self._source[position:]]).decode()
