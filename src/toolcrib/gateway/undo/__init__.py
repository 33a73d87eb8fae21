"""Putting back what calls changed. An undo is a run of its own, so it is journalled, and can be undone."""

from toolcrib.gateway.undo.attempt import Force
from toolcrib.gateway.undo.targets import trust, undo, undo_recent

__all__ = ["Force", "trust", "undo", "undo_recent"]
