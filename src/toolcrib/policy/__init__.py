"""Classify tools, pair each write with its reader, and work out how to undo a call. No I/O of its own."""

from toolcrib.policy.classifier import classify
from toolcrib.policy.definitions import changed_definition, definition_digest
from toolcrib.policy.verdict import Verdict
from toolcrib.undo import can_undo, capture, changes, confirm, preview, tools_of, undo_steps, verify
from toolcrib.undo.answers import NotUndoable, Read
from toolcrib.undo.rules import declare_undo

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
