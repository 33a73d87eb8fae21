"""Declarations in Python: a TypedDict for each object, and a Protocol for the connector."""

import json
import keyword
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

from toolcrib.catalog.schemas import (
    NEVER,
    UNKNOWN,
    Array,
    Intersection,
    Member,
    Named,
    Node,
    Object,
    Scalar,
    Tuple,
    Types,
    Union,
    Values,
    type_name,
    union,
)
from toolcrib.catalog.source import Block, Function, Writer

_BUILTINS = {"string": "str", "number": "float", "integer": "int", "boolean": "bool"}
_TYPING = ("Any", "Literal", "Never", "NotRequired", "Protocol", "TypeAlias", "TypedDict", "Unpack", "overload")
_MOST_COMBINATIONS = 32
_DEEPEST_MERGE = 12
_MANY_KEYS = 5


class PythonWriter(Writer):
    """Blocks are written users first and laid out in reverse, so only a reference back up needs quotes."""

    marker = "#"
    call_hint = ", or with keyword arguments"

    def __init__(self, types: Types, namespaces: Sequence[str]) -> None:
        super().__init__(types, namespaces)
        self._imports: set[tuple[str, str]] = set()
        self._written: set[str] = set()
        self._uses: list[str] = []
        self._inline: dict[int, Named] = {}
        self._protocols: dict[str, str] = {}
        self._merged: dict[Any, Node] = {}

    def block(self, name: str) -> Block:
        self._written.add(name)
        self._uses = []
        node = self._plain(self.types.nodes[name])
        if isinstance(node, Object) and node.members:
            text = self._typed_dict(name, node)
        else:
            text = f"{name}: {self._use('TypeAlias')} = {self._annotation(node, name)}"
        return Block(name, text, tuple(dict.fromkeys(self._uses)))

    def placeholder(self, name: str, note: str) -> Block:
        return Block(name, f"{name}: {self._use('TypeAlias')} = {self._use('Any')}  {self.comment(note)}")

    def module(self, blocks: Sequence[Block], functions: Sequence[Function], *, standalone: bool = False) -> str:
        keywords = standalone and all(function.name != "overload" for function in functions)
        used = {name for block in blocks for name in block.uses}
        # A result that is plain `str` or `Any` needs no name.
        plain = {each.output for each in functions if isinstance(self.types.nodes[each.output], Scalar)} - used
        texts = [block.text for block in reversed(blocks) if block.name not in plain]
        for namespace in self.namespaces:
            if namespace not in self._protocols:
                self._protocols[namespace] = self.types.claim(f"{type_name(namespace)}Tools")
            protocol, own = self._protocols[namespace], [each for each in functions if each.namespace == namespace]
            methods = "\n\n".join(self._method(each, keywords, each.output in plain) for each in own) or "    ..."
            texts.append(f"class {protocol}({self._use('Protocol')}):\n{methods}\n\n{namespace}: {protocol}")
        body = "\n\n".join(texts)
        imports = [f"import {module}" for module, name in sorted(self._imports) if not name]
        if names := sorted(name for _, name in self._imports if name and name in body):
            imports.append(f"from typing import {', '.join(names)}")
        return "\n".join([*imports, "", body])

    def _use(self, name: str) -> str:
        """A name from `typing` or the built-ins, through its module if a connector has the same name."""
        module = "typing" if name in _TYPING else "builtins"
        if name in self.namespaces:
            self._imports.add((module, ""))
            return f"{module}.{name}"
        if module == "typing":
            self._imports.add((module, name))
        return name

    def _method(self, function: Function, keywords: bool, plain: bool) -> str:
        lines = [self.comment(note) for note in (*function.notes, *function.remarks)]
        output = self._type(self.types.nodes[function.output], "") if plain else function.output
        start, end = f"async def {function.name}(self, ", f") -> {output}: ..."
        signature = f"{start}input: {function.input}{'' if function.needs_input else ' = ...'}, /{end}"
        node = self._plain(self.types.nodes[function.input])
        if keywords and isinstance(node, Object) and node.members:
            overload = f"@{self._use('overload')}"
            lines += [overload, signature, overload, f"{start}/, **input: {self._use('Unpack')}[{function.input}]{end}"]
        else:
            lines.append(signature)
        return "\n".join(f"    {line}" for line in lines)

    def _typed_dict(self, name: str, node: Object) -> str:
        as_class = all(_is_attribute(member.name) for member in node.members)
        # Marking each of many keys would double their length.
        partial = len(node.members) >= _MANY_KEYS and not any(member.required for member in node.members)
        total = ", total=False" if partial else ""
        lines = []
        for member in node.members:
            annotation = self._annotation(member.node, name + type_name(member.name))
            if not member.required and not partial:
                annotation = f"{self._use('NotRequired')}[{annotation}]"
            tags = ", ".join(f"{tag} {text}".rstrip() for tag, text in member.tags)
            if note := f"{member.description} {f'({tags})' if tags else ''}".strip():
                lines.append(self.comment(note))
            lines.append(f"{member.name}: {annotation}" if as_class else f"{_string(member.name)}: {annotation},")
        if node.others not in (None, NEVER):
            lines.append("# Other keys are allowed too.")
        body = "\n".join(f"    {line}" for line in lines)
        base = self._use("TypedDict")
        return (
            f"class {name}({base}{total}):\n{body}" if as_class else f'{name} = {base}("{name}", {{\n{body}\n}}{total})'
        )

    def _annotation(self, node: Node, hint: str) -> str:
        known = len(self._uses)
        text = self._type(node, hint)
        return text if self._written.isdisjoint(self._uses[known:]) else repr(text)

    def _type(self, node: Node, hint: str) -> str:
        match node := self._plain(node):
            case Named(name):
                self._uses.append(name)
                return name
            case Scalar(name):
                return "None" if name == "null" else self._use(_BUILTINS.get(name, "Never" if node == NEVER else "Any"))
            case Values(values):
                return self._values(values)
            case Array(item):
                return f"{self._use('list')}[{self._type(item, f'{hint}Item')}]"
            case Tuple(items):  # JSON has only lists.
                return f"{self._use('list')}[{self._type(union(items), f'{hint}Item')}]"
            case Union(options):
                return " | ".join(dict.fromkeys(self._type(option, f"{hint}Option") for option in options))
            case Object(members) if members:
                return self._type(self._name(node, hint), hint)
            case _:
                others = node.others if isinstance(node, Object) and node.others != NEVER else None
                return f"{self._use('dict')}[{self._use('str')}, {self._type(others or UNKNOWN, f'{hint}Value')}]"

    def _name(self, node: Node, hint: str) -> Named:
        if id(node) not in self._inline:
            named = self._inline[id(node)] = Named(self.types.claim(type_name(hint)))
            self.types.nodes[named.name] = node
        return self._inline[id(node)]

    def _values(self, values: Sequence[Any]) -> str:
        exact = [
            _string(each) if isinstance(each, str) else str(each) for each in values if isinstance(each, str | int)
        ]
        options = [f"{self._use('Literal')}[{', '.join(dict.fromkeys(exact))}]"] if exact else []
        loose: dict[type, Node] = {
            float: Scalar("number"),
            list: Array(UNKNOWN),
            dict: Object(),
            type(None): Scalar("null"),
        }
        options += [
            self._type(loose.get(type(each), UNKNOWN), "") for each in values if not isinstance(each, str | int)
        ]
        return " | ".join(dict.fromkeys(options))

    def _plain(self, node: Node, depth: int = 0) -> Node:
        """Python has no intersections, so their parts are merged, once for each choice among their unions."""
        if not isinstance(node, Intersection):
            return node
        if id(node) not in self._merged:
            choices = [self._options(part, depth + 1) for part in node.parts]
            few = prod(map(len, choices)) <= _MOST_COMBINATIONS
            self._merged[id(node)] = union(map(_merge, product(*choices))) if few else UNKNOWN
        return self._merged[id(node)]

    def _options(self, node: Node, depth: int) -> list[Node]:
        if depth > _DEEPEST_MERGE:
            return [UNKNOWN]
        node = self._plain(node, depth)
        if isinstance(node, Named):
            return self._options(self.types.nodes[node.name], depth + 1)
        if not isinstance(node, Union):
            return [node]
        options: list[Node] = []
        for option in node.options:
            options += self._options(option, depth + 1)
            if len(options) > _MOST_COMBINATIONS:
                return [UNKNOWN]
        return options


def _merge(parts: Sequence[Node]) -> Node:
    known = [part for part in parts if part != UNKNOWN]
    objects = [part for part in known if isinstance(part, Object)]
    if not objects:
        narrowest = next((part for part in known if isinstance(part, Values)), known[0] if known else UNKNOWN)
        # What an array holds may lead back to this very intersection, which has no name to refer to.
        return Array(UNKNOWN) if isinstance(narrowest, Array | Tuple) else narrowest
    if len(objects) < len(known):
        return NEVER
    members: dict[str, Member] = {}
    for member in (member for each in objects for member in each.members):
        earlier = members.get(member.name, member)
        kept = earlier if member.node == UNKNOWN else member
        members[member.name] = replace(kept, required=earlier.required or member.required)
    return Object(tuple(members.values()))


def _is_attribute(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("__")


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)
