"""What the writers of TypeScript and Python have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from toolcrib.catalog.schemas import Types
from toolcrib.text import printable

# Comments that a compiler or checker would obey.
_DIRECTIVE = re.compile(r"(?<=@ts)(?=-)|(?<=@)(?=jsx)|(?:(?<=^type)|(?<=^mypy)|(?<=^pyright)|(?<=coding))(?=[:=])")


@dataclass(frozen=True, slots=True)
class Block:
    """The declaration of one named type."""

    name: str
    text: str
    uses: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Function:
    namespace: str
    name: str
    input: str
    output: str
    notes: tuple[str, ...]
    needs_input: bool = True
    remarks: tuple[str, ...] = ()
    """Notes that other functions may have word for word."""


def inert(text: str) -> str:
    """Text for one line of a comment, which it can neither end nor turn into an instruction."""
    return _DIRECTIVE.sub(" ", printable(" ".join(text.split()))).replace("*/", "*\\/")


class Writer(ABC):
    marker: ClassVar[str]
    call_hint: ClassVar[str] = ""

    def __init__(self, types: Types, namespaces: Sequence[str]) -> None:
        self.types = types
        self.namespaces = namespaces

    @classmethod
    def comment(cls, text: str) -> str:
        return f"{cls.marker} {inert(text)}".rstrip()

    @abstractmethod
    def block(self, name: str) -> Block: ...

    @abstractmethod
    def placeholder(self, name: str, note: str) -> Block:
        """Stands in for a type that is left out, so that the rest still compiles."""

    @abstractmethod
    def module(self, blocks: Sequence[Block], functions: Sequence[Function], *, standalone: bool = False) -> str:
        """The blocks, given users first, and the connectors. A `standalone` module is a file of its own."""
