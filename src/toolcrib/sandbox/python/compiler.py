"""From a script to the code that Monty runs, and from Monty's positions back to the script's lines."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_monty import Frame

from toolcrib.sandbox.base import StaticCall
from toolcrib.sandbox.checking import Namespaces
from toolcrib.sandbox.python import awaiting, iteration, results, surface
from toolcrib.sandbox.python.classes import Classes
from toolcrib.sandbox.python.lowering import Lowering
from toolcrib.sandbox.python.names import Resolver
from toolcrib.sandbox.python.parsing import parse
from toolcrib.sandbox.python.scopes import Survey


@dataclass(frozen=True, slots=True)
class Script:
    code: str
    calls: tuple[StaticCall, ...]
    tree: ast.Module
    """The rewritten script, whose nodes keep the lines that they came from."""
    prelude_lines: int

    @property
    def has_tasks(self) -> bool:
        """Whether two of its calls could be under way at once."""
        return "asyncio" in self.code

    def lines_of(self, frames: Sequence[Frame]) -> list[int]:
        """The script's own line for each frame that is not in the prelude."""
        lines = []
        spots = [(frame.line - self.prelude_lines, frame.column - 1, frame.end_column - 1) for frame in frames[-20:]]
        if spots := [spot for spot in spots if spot[0] > 0]:
            known: dict[tuple[int, ...], int] = {}
            for node, line in _origins(self.tree, ast.parse(self.code.split("\n", self.prelude_lines)[-1]), 1):
                known.setdefault((node.lineno,), line)
                known[node.lineno, node.col_offset, node.end_col_offset] = line
            lines = [known.get(spot) or known.get(spot[:1]) for spot in spots]
        return [line for line in lines if line is not None]


def compile_script(code: str, namespaces: Namespaces) -> Script:
    tree = parse(code)
    results.return_last_value(tree)
    survey = Survey(tree)
    if survey.has_classes:
        Classes(survey).visit(tree)
    resolver = Resolver(survey, namespaces)
    resolver.visit(tree)
    awaiting.settle(tree, survey)
    iteration.list_results(tree)
    Lowering(survey).visit(tree)
    body = ast.unparse(tree)
    prelude = surface.prelude(body)
    return Script(prelude + body, tuple(resolver.calls), tree, prelude.count("\n"))


def _origins(written: ast.AST, reread: ast.AST, line: int) -> Iterator[tuple[Any, int]]:
    """Each node of the generated code, with the line of the script that it stands for."""
    line = getattr(written, "lineno", line)
    if hasattr(reread, "lineno"):
        yield reread, line
    if type(written) is type(reread):
        for ours, theirs in zip(_children(written), _children(reread), strict=False):
            yield from _origins(ours, theirs, line)


def _children(node: ast.AST) -> list[ast.AST]:
    return [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr_context)]
