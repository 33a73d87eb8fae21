"""Tools to declarations: which types there are, and what is said of each function."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from toolcrib.catalog.descriptions import coerce_descriptor
from toolcrib.catalog.fields import is_deprecated
from toolcrib.catalog.folding import fold_description, fold_types, prepare_result
from toolcrib.catalog.model import Service, Tool
from toolcrib.catalog.names import sanitize_tool_name
from toolcrib.catalog.python import PythonWriter
from toolcrib.catalog.schemas import UNKNOWN, Array, Detail, Named, Node, Object, Scalar, Types, Union
from toolcrib.catalog.sharing import share
from toolcrib.catalog.source import Block, Function, Writer
from toolcrib.catalog.typescript import TypeScriptWriter
from toolcrib.errors import CatalogError, InputError
from toolcrib.listing import LANGUAGES, Json
from toolcrib.results import wrapper_key
from toolcrib.text import shorten

Observed = Callable[[Tool], Json | None]

_WRITERS: Mapping[str, type[Writer]] = {
    "javascript": TypeScriptWriter,
    "python": PythonWriter,
}
_WORD_START = re.compile(r"(?:^|_)([a-z])")
_PARSED_TEXT = Union((Scalar("string"), Object(), Array(UNKNOWN)))


def writer_for(language: str) -> type[Writer]:
    if not isinstance(language, str) or language.lower() not in LANGUAGES:
        raise InputError(f'There are no declarations in {language!r}. Ask for "typescript" or "python".')
    return _WRITERS[LANGUAGES[language.lower()]]


class Declarations:
    """The types and functions of some tools, as they are declared. `arrange` and `fold` make them shorter."""

    def __init__(
        self,
        tools: Sequence[Tool],
        writer: type[Writer],
        detail: Detail,
        observed: Observed | None,
        namespace: str | None = None,
    ) -> None:
        """`namespace` is declared even if there is no tool."""
        halves = [tool.path.partition(".")[::2] for tool in tools]
        namespaces = [namespace] if namespace else list(dict.fromkeys(first for first, _ in halves))
        self._tools = tools
        self._types = Types(detail, (*namespaces, *(method for _, method in halves)))
        self._observed = observed
        self._large: list[str] = []
        self._merged: dict[str, str] = {}
        self._folded: set[str] = set()
        self.writer = writer(self._types, namespaces)
        names = []
        for tool, (_, method) in zip(tools, halves, strict=True):
            self._types.owner = tool.path
            names.append(_claim_names(self._types, method))
        self.functions = [self._function(*each) for each in zip(tools, names, strict=True)]

    def arrange(self) -> Self:
        """Declare each type once, and name the parts of large results."""
        for tool, function in zip(self._tools, self.functions, strict=True):
            self._types.owner = tool.path
            if prepare_result(self._types, function.output):
                self._large.append(function.output)
        inputs, outputs = {each.input for each in self.functions}, {each.output for each in self.functions}
        self._merged = share(self._types, inputs, outputs)
        return self

    def fold(self) -> bool:
        """After `arrange`, leave out deep result types and long prose. Whether there were any."""
        whole = [name for each in self.functions for name in (each.input, each.output) if name not in self._large]
        self._folded, lost = fold_types(self._types, whole, self._large)
        for position, (tool, function) in enumerate(zip(self._tools, self.functions, strict=True)):
            node = self._types.nodes[function.input]
            bare = [each.name for each in node.members if not each.description] if isinstance(node, Object) else []
            if (text := fold_description(tool.description, bare)) != tool.description:
                notes = self._notes(tool, f"{text}\nMore: {tool.path}#2")
                self.functions[position], lost = replace(function, notes=notes), True
        return lost

    def blocks(self, fits: Callable[[Block], bool] = lambda block: True) -> Iterator[Block]:
        return _reachable(self.writer, self.functions, fits, self._folded)

    def called(self, name: str) -> list[str]:
        """The types that a name may mean: where two wished for it, a list of tools may show either under it."""
        meant = [each for each, origin in self._types.origins.items() if name in (each, origin.wish)]
        return list(dict.fromkeys(self._merged.get(each, each) for each in meant))

    def _function(self, tool: Tool, names: tuple[str, str]) -> Function:
        takes, gives = names
        namespace, _, method = tool.path.partition(".")
        schema, self._types.owner = tool.spec.input_schema, tool.path
        self._types.declare(takes, schema, schema, fill=True)
        remarks = tuple(self._declare_output(gives, tool))
        node = self._types.nodes[takes]
        optional = isinstance(node, Object) and not (
            any(each.required for each in node.members) if node.members else schema.get("required")
        )
        return Function(namespace, method, takes, gives, self._notes(tool, tool.description), not optional, remarks)

    def _notes(self, tool: Tool, description: str) -> tuple[str, ...]:
        if (text := self._types.detail.text) is not None:
            description = shorten(description, max(text * 12, 400))
        notes = [line for line in description.splitlines() if line.strip()]
        if is_deprecated(tool):
            notes.append("@deprecated")
        # Why a plain read is one changes nothing about how to call it.
        return (
            *notes,
            f"Safety: {tool.safety}. {'' if tool.verdict.always_reads else shorten(tool.verdict.note, 600)}",
        )

    def _declare_output(self, name: str, tool: Tool) -> list[str]:
        """Declare the value that a script gets, and say how far that can be trusted."""
        root, key = tool.spec.output_schema or {}, wrapper_key(tool.spec)
        self._types.declare(name, root["properties"][key] if key else root, root)
        node = self._types.nodes[name]
        parsed = key == "result" and Scalar("string") in (node.options if isinstance(node, Union) else (node,))
        if (parsed or self._says_little(node)) and self._observed and (seen := self._observed(tool)):
            self._types.declare(name, seen, seen)
            return [f"{name} is observed from earlier results, not declared, and may be incomplete."]
        if parsed:
            self._types.nodes[name] = Union((node, _PARSED_TEXT)) if isinstance(node, Union) else _PARSED_TEXT
        if parsed or not (root or tool.spec.exact_output):
            return ["Result: a JSON object or array arrives parsed, other text as a string."]
        return []

    def _says_little(self, node: Node) -> bool:
        node = node.item if isinstance(node, Array) else node
        node = self._types.nodes[node.name] if isinstance(node, Named) else node
        return node in (UNKNOWN, Object(), Object(others=UNKNOWN))


def declarations(service: Service, language: str = "typescript") -> str:
    """A file that declares all of a connector's tools, uncut."""
    found = Declarations(service.tools, writer_for(language), Detail(), None, service.namespace)
    return found.writer.module(list(found.blocks()), found.functions, standalone=True) + "\n"


def generate_types_from_json_schema(descriptors: Mapping[str, Any]) -> str:
    """TypeScript for tools given as `{name: {"description", "inputSchema", "outputSchema"}}`, under `codemode`."""
    if not isinstance(descriptors, Mapping):
        raise CatalogError("The descriptors must be an object from tool names to tools.")
    types, methods, functions = Types(Detail()), Types(Detail()), []
    for name, source in descriptors.items():
        tool = coerce_descriptor(name, source)
        method = methods.claim(sanitize_tool_name(name))
        takes, gives = _claim_names(types, method)
        types.declare(takes, tool.input_schema, tool.input_schema)
        types.declare(gives, tool.output_schema, tool.output_schema or {})
        node = types.nodes[takes]
        members = node.members if isinstance(node, Object) else ()
        parameters = [f"@param input.{each.name} - {each.description}" for each in members if each.description]
        functions.append(Function("codemode", method, takes, gives, (tool.description.strip() or name, *parameters)))
    writer = TypeScriptWriter(types, ["codemode"])
    return writer.module(list(_reachable(writer, functions, lambda block: True, ())), functions)


def _claim_names(types: Types, method: str) -> tuple[str, str]:
    stem = _WORD_START.sub(lambda start: start[1].upper(), method)
    return types.claim(f"{stem}Input"), types.claim(f"{stem}Output")


def _reachable(
    writer: Writer, functions: Sequence[Function], fits: Callable[[Block], bool], folded: Collection[str]
) -> Iterator[Block]:
    """The functions' types, then those that they use, nearest first. One that does not fit gets a placeholder."""
    waiting = deque(name for function in functions for name in (function.input, function.output))
    seen = set(waiting)
    while waiting:
        name = waiting.popleft()
        if name in folded:
            block = writer.placeholder(name, "#".join(writer.types.origins[name]))
            block = block if fits(block) else writer.placeholder(name, "cut")
        elif not fits(block := writer.block(name)):
            block = writer.placeholder(name, "cut")
        yield block
        waiting += [name for name in block.uses if name not in seen]
        seen.update(block.uses)
