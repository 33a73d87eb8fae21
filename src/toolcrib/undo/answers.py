"""Asking a reader, finding the entity in its answer, and noticing when that answer cannot be trusted."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import fields as dataclass_fields
from dataclasses import is_dataclass
from itertools import takewhile
from typing import Any

from toolcrib.errors import ToolError
from toolcrib.introspection.fields import is_volatile
from toolcrib.introspection.words import folded, vocabulary, words_of
from toolcrib.listing import Json, ToolSpec
from toolcrib.results import content_blocks, error_text, http_of, only_text, parse_container, script_value
from toolcrib.text import shorten
from toolcrib.undo.recipe import Call, Change, NotUndoable
from toolcrib.undo.templates import MISSING, fill, member

_SHOWN_CHARS = 80
_SUBJECT_CHARS = 200
_TITLES = ("title", "subject", "full_name", "display_name", "name", "summary", "login", "username", "path")

ENVELOPES = vocabulary("result data item record response")
BAGS = ("fields", "attributes", "properties", "metadata")
"""Keys under which an entity keeps some of its own fields."""

_ABSENT = re.compile(r"not[ _]?found|no such|(does not|doesn't) exist|\bENOENT\b|\b404\b|\bno \w+ found", re.I)
_CUT = re.compile(
    r"(\.\.\.|…)[\])]?\s*\Z|[\[(<][^\n\])>]{0,40}\b(truncated|omitted|more (char|line|byte))|\btruncated\W*\Z", re.I
)
_MASKED = re.compile(r"\A\S{0,24}?[*•●]{3,}[\w@.-]{0,40}\Z|\A[xX]{6,}\Z|[\[<(*](redacted|masked|hidden)[\]>)*]", re.I)
_GARBLED = re.compile("[\ufffd\x00\ud800-\udfff]")
_LOSS_FLAGS = vocabulary("truncated redacted masked partial incomplete")


class Unreadable(NotUndoable):
    """The reader answered with an error."""

    @property
    def absent(self) -> bool:
        """Whether the error says that the thing does not exist."""
        status = self.details.get("status")
        return status in (404, 410) or (status not in (401, 403, 429) and _ABSENT.search(self.message) is not None)


async def ask(call: Call, reader: str | None, template: Json, **sources: Any) -> Any:
    """The reader's answer to the arguments that `template` gives for this call."""
    try:
        result = await call.read(str(reader), fill(template, {"arguments": call.arguments, **sources}))
    except ToolError as error:
        raise Unreadable(f"{reader} failed: {shorten(error.message, 300)}", **error.details) from error
    if result.get("isError"):
        raise Unreadable(f"{reader} failed: {shorten(error_text(result), 300)}", status=http_of(result).get("status"))
    return value_of(result)


async def find(call: Call, reader: str | None, template: Json, *, deleted: bool = False, **sources: Any) -> Any:
    """The reader's answer, or None where it says that there is no such thing.

    Some servers say 403 for what does not exist. That is believed only of what we know to have been `deleted`.
    """
    try:
        answer = await ask(call, reader, template, **sources)
    except Unreadable as error:
        if error.absent or (deleted and error.details.get("status") == 403):
            return None
        raise
    return None if says_absent(answer) else answer


def value_of(result: Json) -> Any:
    """A result's value without its wrapper. Text stays text, even where it looks like JSON."""
    structured = result.get("structuredContent")
    if structured is None:
        if len(blocks := content_blocks(result)) > 1 and (items := script_value(ToolSpec({}), result)) != blocks:
            return items if isinstance(items, list) else only_text(result)
        return only_text(result) if blocks else None
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        return structured["result"]
    return structured


def parsed(answer: Any) -> Any:
    return parse_container(answer) if isinstance(answer, str) else answer


def says_absent(answer: Any) -> bool:
    """Many servers report a missing thing as an ordinary answer."""
    value = parsed(answer)
    if isinstance(value, dict):
        value = value.get("error")
    return isinstance(value, str) and len(value) < 300 and _ABSENT.search(value) is not None


def layers(answer: Any, nouns: Collection[str] = (), fields: Collection[str] = ()) -> list[Any]:
    """The answer, then what is inside each envelope around the entity. The entity comes last."""
    found = [parsed(answer)]
    own = set(map(folded, fields))
    while isinstance(outer := found[-1], dict) and "id" not in outer:
        inner = [
            value
            for key, value in outer.items()
            if isinstance(value, dict)
            and folded(key) not in own
            and (len(outer) == 1 or key in ENVELOPES or folded(key) in nouns)
        ]
        if len(inner) != 1:
            break
        found.append(inner[0])
    return found


def field_of(entity: Any, name: str) -> Any:
    for holder in (entity, *(member(entity, bag) for bag in BAGS)):
        if isinstance(holder, dict) and (value := member(holder, name)) is not MISSING:
            return value
    return MISSING


def loss_in(value: Any, *, verbatim: bool) -> str | None:
    """Why writing this value back might not give what was there."""
    for text in _strings(value):
        if _GARBLED.search(text):
            return "holds U+FFFD or NUL, so it is binary or not UTF-8"
        if not verbatim and _CUT.search(text):
            return "looks cut short"
        if not verbatim and _MASKED.search(text):
            return "looks masked"
    return None


def loss_flag(holder: Any) -> str | None:
    flags = (key for key, value in holder.items() if value is True) if isinstance(holder, dict) else ()
    return next((key for key in flags if not _LOSS_FLAGS.isdisjoint(words_of(key))), None)


def steady(answer: Any) -> Any:
    """An answer without the fields, or `name: value` lines, that change by themselves."""
    value = parsed(answer)
    if isinstance(value, str):
        return "\n".join(line for line in value.split("\n") if not is_volatile(line[:40].partition(": ")[0]))
    if isinstance(value, dict):
        kept = {key: child for key, child in value.items() if not is_volatile(key)}
        # A lone field only wraps the answer. Beside others, a text is the entity's own, and every line of it counts.
        return {
            key: steady(child) if len(value) == 1 or isinstance(child, dict) else child for key, child in kept.items()
        }
    return value


def same(one: Any, other: Any) -> bool:
    """Equality as JSON has it, where true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def shown(value: Any) -> str:
    return "absent" if value is MISSING else shorten(json.dumps(value, ensure_ascii=False), _SHOWN_CHARS)


def contrasted(one: Any, other: Any) -> tuple[str, str]:
    """Both values, from just before their first difference where a cut would hide it."""
    # Sorted, so that the order of keys is never taken for the difference.
    first, second = (
        shown(value) if value is MISSING else json.dumps(value, ensure_ascii=False, sort_keys=True)
        for value in (one, other)
    )
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, first, second)))
    if shared > _SHOWN_CHARS // 2 and max(len(first), len(second)) > _SHOWN_CHARS:
        start = shared - _SHOWN_CHARS // 4
        first, second = f"…{first[start:]}", f"…{second[start:]}"
    return shorten(first, _SHOWN_CHARS), shorten(second, _SHOWN_CHARS)


def change(field: str, before: Any, after: Any) -> Change:
    return Change(field, None if before is MISSING else before, None if after is MISSING else after)


def subject_of(entity: Any, identity: Any = None) -> str | None:
    """What a person calls it: its title or name, or else the last text among the arguments that identify it."""
    names = [field_of(entity, key) for key in _TITLES]
    names += reversed(identity.values()) if isinstance(identity, dict) else ()
    name = next((name for name in names if isinstance(name, str) and name.strip()), None)
    return name and shorten(name, _SUBJECT_CHARS)


def size_of(value: Any) -> int:
    """Roughly how many characters it takes to store."""
    size, pending = 0, [value]
    while pending:
        item = pending.pop()
        size += len(item) if isinstance(item, str | bytes) else 4
        if isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            pending += item
        elif is_dataclass(item):
            pending += (getattr(item, field.name) for field in dataclass_fields(item))
    return size


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item
