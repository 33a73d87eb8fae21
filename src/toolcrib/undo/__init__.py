"""Recipes: what to save before a write, and how to put it back. All their I/O is handed to them."""

from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Read, Recipe, Reversal, State, Step
from toolcrib.undo.rules import declare_undo
from toolcrib.undo.snapshots import Preview, Saved, Snapshot, take_snapshot
from toolcrib.undo.stored import change_to_json, preview_from_json, preview_to_json, saved_from_json, saved_to_json

__all__ = [
    "Call",
    "Change",
    "Conflict",
    "NotUndoable",
    "Preview",
    "Read",
    "Recipe",
    "Reversal",
    "Saved",
    "Snapshot",
    "State",
    "Step",
    "change_to_json",
    "declare_undo",
    "preview_from_json",
    "preview_to_json",
    "saved_from_json",
    "saved_to_json",
    "take_snapshot",
]
