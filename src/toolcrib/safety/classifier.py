"""A verdict for each tool of one connector."""

import re
from collections.abc import Sequence

from toolcrib.listing import ToolSpec
from toolcrib.safety.verdict import Verdict

_READS = re.compile(r"(get|list|read|search|find|fetch|describe|show|open)(?![a-z])")


def classify(specs: Sequence[ToolSpec], *, connector: str = "", trust_hints: bool = True) -> dict[str, Verdict]:
    return {spec.name: _verdict(spec, trust_hints) for spec in specs}


def _verdict(spec: ToolSpec, trust_hints: bool) -> Verdict:
    if spec.safety in ("read", "gated"):
        return Verdict(spec.safety, "Declared in the connector's code.")
    hint = spec.annotations.get("readOnlyHint")
    if (hint is True and trust_hints) or (hint is None and _READS.match(spec.name)):
        return Verdict("read", "Its name or its hints say that it only reads.")
    return Verdict("gated", "Nothing shows that it only reads.")
