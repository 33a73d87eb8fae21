"""Declarations in TypeScript."""

import json
import math
import re
from collections.abc import Sequence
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
    Union,
    Values,
)
from toolcrib.catalog.source import Block, Function, Writer, inert

_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_INDENT = "    "
_GLOBALS = frozenset(
    """alert blur caches close closed confirm console crypto document escape event external fetch focus frames history
    indexedDB length localStorage location name navigation navigator open origin parent performance print process prompt
    scheduler screen scroll self sessionStorage status stop toolbar top window""".split()  # noqa: SIM905
)


class TypeScriptWriter(Writer):
    marker = "//"

    def block(self, name: str) -> Block:
        uses: list[str] = []
        return Block(name, f"type {name} = {_type(self.types.nodes[name], '', uses)}", tuple(dict.fromkeys(uses)))

    def placeholder(self, name: str, note: str) -> Block:
        return Block(name, f"type {name} = unknown {self.comment(note)}")

    def module(self, blocks: Sequence[Block], functions: Sequence[Function], *, standalone: bool = False) -> str:
        text = "\n".join(block.text for block in blocks)
        for namespace in self.namespaces:
            members = "\n\n".join(_function(each) for each in functions if each.namespace == namespace)
            text += f"\n\ndeclare const {namespace}: {{\n{members}\n}}"
        if standalone:
            return f"{text}\nexport {{ {', '.join(self.namespaces)} }};"
        # Only inside a module may a name hide one of the standard library's.
        may_clash = any(each in _GLOBALS or not each.islower() for each in self.namespaces)
        return f"{text}\nexport {{}};" if may_clash or len(blocks) > 2 * len(functions) else text


def _function(function: Function) -> str:
    notes = "".join(f"\t * {inert(note)}\n" for note in (*function.notes, *function.remarks))
    parameter = f"input{'' if function.needs_input else '?'}: {function.input}"
    return f"\t/**\n{notes}\t */\n\t{function.name}: ({parameter}) => Promise<{function.output}>;"


def _type(node: Node, indent: str, uses: list[str]) -> str:
    match node:
        case Scalar(name):
            return "number" if name == "integer" else name
        case Named(name):
            uses.append(name)
            return name
        case Values(values):
            return " | ".join(dict.fromkeys(map(_literal, values)))
        case Array(item):
            return f"{_operand(item, indent, uses)}[]"
        case Tuple(items):
            return f"[{', '.join(_type(item, indent, uses) for item in items)}]"
        case Union(options):
            return " | ".join(dict.fromkeys(_type(option, indent, uses) for option in options))
        case Intersection(parts):
            return " & ".join(_operand(part, indent, uses) for part in parts)
        case Object():
            return _object(node, indent, uses)


def _operand(node: Node, indent: str, uses: list[str]) -> str:
    compound = isinstance(node, Union | Intersection) or (isinstance(node, Values) and len(node.values) > 1)
    text = _type(node, indent, uses)
    return f"({text})" if compound else text


def _object(node: Object, indent: str, uses: list[str]) -> str:
    if not node.members and node.others in (None, UNKNOWN, NEVER):
        return "{}" if node.others == NEVER else "Record<string, unknown>"
    inner = indent + _INDENT
    lines = [line for member in node.members for line in _member(member, inner, uses)]
    if node.others is not None and node.others != NEVER:
        lines.append(f"[key: string]: {_type(_any_value(node.members, node.others), inner, uses)};")
    return "{\n" + "".join(f"{inner}{line}\n" for line in lines) + indent + "}"


def _any_value(members: Sequence[Member], others: Node) -> Node:
    """An index signature must admit the declared members too."""
    if others == UNKNOWN or not all(isinstance(member.node, Scalar) for member in members):
        return UNKNOWN
    absent = [Scalar("undefined") for member in members if not member.required]
    return Union((others, *(member.node for member in members), *absent))


def _member(member: Member, indent: str, uses: list[str]) -> list[str]:
    tags = " ".join(f"@{tag} {text}".rstrip() for tag, text in member.tags)
    notes = [note for note in (inert(member.description), inert(tags)) if note]
    comment = (
        ["/**", *(f" * {note}" for note in notes), " */"] if len(notes) > 1 else [f"/** {note} */" for note in notes]
    )
    key = member.name if _IDENTIFIER.fullmatch(member.name) else _literal(member.name)
    return [*comment, f"{key}{'' if member.required else '?'}: {_type(member.node, indent, uses)};"]


def _literal(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return "number"
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError):
        return "unknown"
    return text if text.isprintable() else json.dumps(value, separators=(",", ":"))
