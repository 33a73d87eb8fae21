"""Stand-ins for results that a look-ahead does not have, as they appear in a script's requests, logs and result.

A stand-in crosses as a marker: an opening character, the JSON of `[number, key, key, ...]`, and `END`. The engines
write these in `python/guest/stand_ins.py` and `javascript/stand_ins.js`.
"""

import json
import re
from dataclasses import dataclass

WHOLE = "\ue000"
"""Opens the marker of a stand-in that is passed as it is. The marker is then the whole string."""
AS_TEXT = "\ue002"
"""Opens the marker of one that was put into a string, by formatting or as JSON. The marker does not say which."""
END = "\ue001"

_MARKER = re.compile(f"([{WHOLE}{AS_TEXT}])(\\[[^{WHOLE}{AS_TEXT}{END}]*)" + END)


@dataclass(frozen=True, slots=True)
class StandIn:
    number: int
    """As in `Reply.stand_in`."""
    keys: tuple[str | int, ...]
    """The way from that result to the part that is meant. A negative index counts from the end."""
    as_text: bool


def parse(text: str) -> list[str | StandIn]:
    """A string's literal pieces and stand-ins, in order. What only looks like a marker is literal."""
    pieces: list[str | StandIn] = []
    position = 0
    for found in _MARKER.finditer(text):
        if stand_in := _stand_in(found):
            pieces += [text[position : found.start()], stand_in]
            position = found.end()
    return [piece for piece in (*pieces, text[position:]) if piece != ""]


def _stand_in(found: re.Match[str]) -> StandIn | None:
    try:
        number, *keys = json.loads(found[2])
    except (ValueError, RecursionError):
        return None
    as_text = found[1] == AS_TEXT
    if type(number) is int and all(type(key) in (str, int) for key in keys) and (as_text or found[0] == found.string):
        return StandIn(number, tuple(keys), as_text)
    return None
