"""Classify tools, and pair each write with the tools that undo it. No I/O of its own."""

from toolcrib.policy.classifier import classify
from toolcrib.policy.definitions import changed_definition, definition_digest
from toolcrib.policy.verdict import Verdict

__all__ = ["Verdict", "changed_definition", "classify", "definition_digest"]
