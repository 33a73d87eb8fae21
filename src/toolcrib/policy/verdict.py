"""What the classifier says about one tool."""

from dataclasses import dataclass

from toolcrib.listing import Json, Safety


@dataclass(frozen=True, slots=True)
class Verdict:
    safety: Safety
    note: str
    """Why, in one or two sentences for a person."""
    reader: str | None = None
    """The original name of the tool that reads what this one changes."""
    undo: Json | None = None
    """How to save and restore the earlier state, in the syntax of a rule's `undo`.

    Every undoable tool has one. A gated tool may too: it then gives the before-and-after of an approval.
    """
    gated_arguments: tuple[str, ...] = ()
    """Optional arguments that turn this read into a write, for the calls that give them."""
    demoted: bool = False
    unreadable: bool = False
    suggestions: tuple[Json, ...] = ()
    """Likely `undo` rules that were not sure enough to apply."""
