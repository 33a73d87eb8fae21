"""JSON that every reader takes the same way: no repeated key, and no NaN or Infinity."""

import json
from collections import Counter
from typing import Any, NoReturn

from toolcrib.text import shorten


def loads(text: str | bytes) -> Any:
    """Raises `json.JSONDecodeError` for bad syntax, and another `ValueError` that names any other fault."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_constant=refuse_constant, parse_int=_integer)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def refuse_constant(constant: str) -> NoReturn:
    raise ValueError(f"it holds {constant}, which JSON does not have")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A person or a proxy could read the first of two equal keys where we would read the last."""
    if len(value := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"it has the key {shorten(key, 80)!r} twice")
    return value


def _integer(digits: str) -> int:
    try:
        return int(digits)
    except ValueError:
        raise ValueError("it holds a number with too many digits") from None
