"""What a recipe may ask of the disk that it shares with a local server."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol


@dataclass(frozen=True, slots=True)
class Node:
    """What is at one path. Two are equal when putting one in the other's place would change nothing."""

    path: str
    kind: Literal["absent", "file", "folder", "link"] = "absent"
    mode: int | None = None
    digest: str | None = None
    """Of a file's bytes. For a link, where it points."""
    text: str | None = field(default=None, compare=False)
    data: bytes | None = field(default=None, compare=False)
    """A file's bytes, where they are not UTF-8 text."""
    stamp: str | None = field(default=None, compare=False)
    """Differs after any write, even of the same bytes."""


class Disk(Protocol):
    @property
    def machine(self) -> str:
        """Its host's name. Replicas share a store, and need not share a disk."""

    def places(self, spelt: str) -> list[str]:
        """Each real path that the server may take this for."""

    def within_folders(self, path: str) -> bool:
        """Whether the connector may write there unasked."""

    def kind_of(self, path: str) -> str: ...

    def first_missing(self, path: str) -> str:
        """The highest folder that a write to the path would have to make, or else the path."""

    async def look(self, paths: Sequence[str]) -> list[Node]:
        """Everything at and under the paths. Raises NotUndoable for what is too large or cannot be saved."""

    async def put(self, nodes: Sequence[Node]) -> None: ...

    async def git(self, folder: str, *words: str, given: str = "", may_fail: bool = False) -> str:
        """What the command prints. A failure raises NotUndoable, or with `may_fail` gives an empty text."""
