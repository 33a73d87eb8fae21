"""JSON with comments and trailing commas: reading it, and editing it in place.

A JSON5 parser will not do: it reads "C:\\Users" with one backslash as "C:Users", and gives no positions.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

# An unclosed string or comment is taken to its end, so that no text is scanned twice.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*+,|(,)(?=\s*+[\]}}])")
_SPACE = re.compile(r"[ \t\r\n]*")
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\r\n]*)?(?=\r?\n)")
_DECODER = json.JSONDecoder()


class Member(NamedTuple):
    """A member of an object, with the offsets of its key, its value and its end."""

    key: str
    start: int
    value: int
    end: int


def loads(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError:
        bare = _blank(_COMMENT, text)
        return json.loads(_blank(_TRAILING_COMMA, bare), **options) if bare.strip() else {}


def has_value(text: str) -> bool:
    """False for a file that is empty, or all comments."""
    return bool(_blank(_COMMENT, text).strip())


def source_of(text: str, keys: Sequence[str]) -> str:
    """A member's value as it is written, comments included."""
    member = Outline(text).trail(keys)[-1]
    return text[member.value : member.end]


def remove(text: str, keys: Sequence[str]) -> str:
    """Take out a member, and its repeats. Comments around it stay."""
    while len(trail := (outline := Outline(text)).trail(keys)) == len(keys):
        member = trail[-1]
        after, before = outline.skip(member.end), len(outline.bare[: member.start].rstrip()) - 1
        if text[after] == ",":
            text = _cut(text[:after] + text[after + 1 :], member.start, member.end)
        else:
            text = _cut(text, member.start, member.end)
            if text[before] == ",":
                text = text[:before] + text[before + 1 :]
    return text


def put(text: str, keys: Sequence[str], value: Any, *, source: str | None = None) -> str:
    """Set a member, creating its parents, in the file's own indentation. `source` is the value already written."""
    outline = Outline(text)
    trail = outline.trail(keys)
    if trail and (len(trail) == len(keys) or text[trail[-1].value] != "{"):
        return put(remove(text, keys[: len(trail)]), keys, value, source=source)
    if len(trail) < len(keys) - 1:
        return put(put(text, keys[: len(trail) + 1], {}), keys, value, source=source)

    newline = "\r\n" if "\r\n" in text else "\n"
    step = found.group(1) if (found := re.search(r'^([ \t]+)"', outline.bare, re.MULTILINE)) else "  "
    indent = newline + step * len(keys)
    source = source or json.dumps(value, indent=step, ensure_ascii=False).replace("\n", indent)
    written = f"{indent}{json.dumps(keys[-1], ensure_ascii=False)}: {source}"
    opening = trail[-1].value if trail else outline.skip(0)
    members = list(outline.members(opening))
    end = members[-1].end if members else opening + 1
    if text[outline.skip(end)] == ",":
        end, written = outline.skip(end) + 1, written + ","
    elif members:
        text, end = f"{text[:end]},{text[end:]}", end + 1
    if rest := _REST_OF_LINE.match(text, end):
        return text[: rest.end()] + written + text[rest.end() :]
    return text[:end] + written + indent.removesuffix(step) + text[end:]


class Outline:
    """The positions in a text that is known to parse."""

    def __init__(self, text: str) -> None:
        self.bare = _blank(_COMMENT, text)
        self._strict = _blank(_TRAILING_COMMA, self.bare)
        self._objects: dict[int, dict[str, Member]] = {}

    def skip(self, offset: int) -> int:
        space = _SPACE.match(self.bare, offset)
        return space.end() if space else offset

    def members(self, opening: int) -> Iterator[Member]:
        if self.bare[opening : opening + 1] != "{":
            return
        start = self.skip(opening + 1)
        while self.bare[start : start + 1] == '"':
            key, colon = _DECODER.raw_decode(self._strict, start)
            value = self.skip(self.skip(colon) + 1)
            _, end = _DECODER.raw_decode(self._strict, value)
            yield Member(key, start, value, end)
            if self.bare[self.skip(end)] != ",":
                return
            start = self.skip(self.skip(end) + 1)

    def trail(self, keys: Sequence[str]) -> list[Member]:
        """The members on the way to a key, as far as they exist."""
        trail: list[Member] = []
        for key in keys:
            opening = trail[-1].value if trail else self.skip(0)
            if opening not in self._objects:
                self._objects[opening] = {member.key: member for member in self.members(opening)}
            if key not in self._objects[opening]:
                break
            trail.append(self._objects[opening][key])
        return trail


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Overwrite the pattern's group with spaces, so that every offset and line number holds."""
    return pattern.sub(lambda match: re.sub(r"[^\r\n]", " ", match[1]) if match[1] else match[0], text)


def _cut(text: str, start: int, end: int) -> str:
    before, after = text[:start].rstrip(" \t"), text[end:].lstrip(" \t")
    if before.endswith("\n") and after.startswith(("\n", "\r\n")):
        return before + after.partition("\n")[2]
    return text[:start] + text[end:]
