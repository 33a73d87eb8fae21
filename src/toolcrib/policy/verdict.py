"""What the classifier says about one tool."""

from dataclasses import dataclass, replace
from typing import Any

from toolcrib.listing import Json, Safety
from toolcrib.rules import Sql
from toolcrib.undo import Recipe

DEPENDS = "Its class depends on its arguments"


@dataclass(frozen=True, slots=True)
class Verdict:
    safety: Safety
    note: str
    """Why, in one or two sentences for a person."""
    reader: str | None = None
    """The original name of the tool that reads what this one changes."""
    undo: Recipe[Any] | None = None
    """How to save and restore the earlier state.

    Every undoable tool has one. A gated tool may too: its question then shows a before-and-after, and an approved call
    can be undone if the recipe `can_undo`.
    """
    gated_arguments: tuple[str, ...] = ()
    """Optional arguments that turn this read into a write, for the calls that give them."""
    demoted: bool = False
    unreadable: bool = False
    suggestions: tuple[Json, ...] = ()
    """Likely `undo` rules that were not sure enough to apply."""
    cases: "tuple[Case, ...]" = ()
    """Verdicts for some calls only. The first that holds takes this one's place."""
    sql: Sql | None = None
    """A call whose SQL provably reads is a read, and any other is gated."""
    pack: str | None = None
    """The name of the pack that knows this tool."""
    phrases: tuple[str, ...] = ()
    """More words to find it by."""

    @property
    def by_argument(self) -> bool:
        return bool(self.cases or self.sql or self.gated_arguments)

    def gated(self, note: str) -> "Verdict":
        """Every call waits, whatever its arguments."""
        return replace(self, safety="gated", note=note, reader=None, cases=(), sql=None, gated_arguments=())

    @property
    def always_reads(self) -> bool:
        return self.safety == "read" and not self.by_argument


@dataclass(frozen=True, slots=True)
class Case:
    where: tuple[str, ...]
    verdict: Verdict
