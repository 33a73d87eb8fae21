"""Classify tools, pair each write with its reader, and work out how to undo a call. No I/O of its own."""

from toolcrib.safety.classifier import classify
from toolcrib.safety.definitions import changed_definition, definition_digest
from toolcrib.safety.undo import can_undo, capture, changes, confirm, preview, tools_of, undo_steps, verify
from toolcrib.safety.undo.answers import NotUndoable, Read
from toolcrib.safety.undo.rules import declare_undo
from toolcrib.safety.verdict import Verdict

__all__ = [
    "NotUndoable",
    "Read",
    "Verdict",
    "can_undo",
    "capture",
    "changed_definition",
    "changes",
    "classify",
    "confirm",
    "declare_undo",
    "definition_digest",
    "preview",
    "tools_of",
    "undo_steps",
    "verify",
]
