"""Tools to declarations: which types there are, and what is said of each function."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from toolcrib.catalog.descriptions import coerce_descriptor
from toolcrib.catalog.fields import is_deprecated
from toolcrib.catalog.model import Service, Tool
from toolcrib.catalog.names import sanitize_tool_name
from toolcrib.catalog.python import PythonWriter
from toolcrib.catalog.schemas import UNKNOWN, Array, Detail, Named, Node, Object, Scalar, Types, Union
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
    """The types and functions of some tools of one connector."""

    def __init__(
        self, namespace: str, tools: Sequence[Tool], writer: type[Writer], detail: Detail, observed: Observed | None
    ) -> None:
        methods = [tool.path.partition(".")[2] for tool in tools]
        self._types = Types(detail, (namespace, *methods))
        self._observed = observed
        self.writer = writer(self._types, namespace)
        names = [_claim_names(self._types, method) for method in methods]
        self.functions = [self._function(*each) for each in zip(tools, methods, names, strict=True)]

    def blocks(self, fits: Callable[[Block], bool] = lambda block: True) -> Iterator[Block]:
        return _reachable(self.writer, self.functions, fits)

    def _function(self, tool: Tool, method: str, names: tuple[str, str]) -> Function:
        takes, gives = names
        schema, text = tool.spec.input_schema, self._types.detail.text
        self._types.declare(takes, schema, schema)
        description = tool.description if text is None else shorten(tool.description, max(text * 12, 400))
        notes = [line for line in description.splitlines() if line.strip()]
        if is_deprecated(tool):
            notes.append("@deprecated")
        # Why a plain read is one changes nothing about how to call it.
        is_plain = tool.safety == "read" and not tool.verdict.gated_arguments
        notes.append(f"Safety: {tool.safety}. {'' if is_plain else shorten(tool.verdict.note, 600)}")
        notes += self._declare_output(gives, tool)
        node = self._types.nodes[takes]
        optional = isinstance(node, Object) and not schema.get("required")
        return Function(method, takes, gives, tuple(notes), needs_input=not optional)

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
    found = Declarations(service.namespace, service.tools, writer_for(language), Detail(), None)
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
        functions.append(Function(method, takes, gives, (tool.description.strip() or name, *parameters)))
    writer = TypeScriptWriter(types, "codemode")
    return writer.module(list(_reachable(writer, functions, lambda block: True)), functions)


def _claim_names(types: Types, method: str) -> tuple[str, str]:
    stem = _WORD_START.sub(lambda start: start[1].upper(), method)
    return types.claim(f"{stem}Input"), types.claim(f"{stem}Output")


def _reachable(writer: Writer, functions: Sequence[Function], fits: Callable[[Block], bool]) -> Iterator[Block]:
    """The functions' types, then those that they use, nearest first. One that does not fit gets a placeholder."""
    waiting = deque(name for function in functions for name in (function.input, function.output))
    seen = set(waiting)
    while waiting:
        block = writer.block(waiting.popleft())
        if not fits(block):
            block = writer.placeholder(block.name)
        yield block
        waiting += [name for name in block.uses if name not in seen]
        seen.update(block.uses)
