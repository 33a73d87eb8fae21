"""Classify tools, pair each write with its reader, and work out how to undo a call. No I/O of its own."""

from toolcrib.safety.classifier import classify
from toolcrib.safety.definitions import changed_definition, definition_digest
from toolcrib.safety.verdict import Verdict

__all__ = ["Verdict", "changed_definition", "classify", "definition_digest"]
