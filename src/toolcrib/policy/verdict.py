"""What the classifier says about one tool."""

from dataclasses import dataclass
from typing import Any

from toolcrib.listing import Json, Safety
from toolcrib.undo import Recipe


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
