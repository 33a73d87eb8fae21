"""Noticing that what a write replaces is no longer what its run read, as after an edit made during a pause.

A read counts if it fetched the very thing that the write names, or listed an object that the write's reader now
shows differently. It is then made again, so that like is compared with like.
"""

import contextlib
import hashlib
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from toolcrib.errors import ToolcribError
from toolcrib.gateway.calls import dispatch
from toolcrib.gateway.calls.snapshots import Look, StateReader
from toolcrib.gateway.payloads import CallPayload
from toolcrib.gateway.runs.run import Run, canonical
from toolcrib.gateway.sizes import fits
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.introspection import lexicon
from toolcrib.introspection.fields import is_volatile
from toolcrib.introspection.words import folded, is_identifier, singular, vocabulary, words_of
from toolcrib.listing import Json
from toolcrib.results import script_value
from toolcrib.store.records import CallRecord
from toolcrib.text import shorten
from toolcrib.undo.answers import layers

_CONTENT = vocabulary("content contents text body data value values edits newstring newtext markdown source patch")
_ABOUT_A_THING = vocabulary("info stat stats status metadata")
_FILE = vocabulary("path paths file filepath filename")
_WHOLE = ""
_LONGEST_NAME = 4_096
_UNCUT_CHARS = 16_000
_DEPTH = 3


@dataclass(frozen=True, slots=True)
class Edit:
    thing: str
    digest: str
    """Of the thing as it is now, so that an approval covers this edit and no later one."""


@dataclass(eq=False, slots=True)
class _Reading:
    """A read of one thing."""

    position: int
    entry: Entry
    arguments: Json
    names: dict[str, str]
    """The arguments that say which thing."""
    value: Any = None
    among_others: bool = False
    """`value` is that of a read of several, which `arguments` narrows to this one."""
    digests: dict[str, str] | None = None
    overwritten: bool = False


@dataclass(slots=True)
class _Index:
    """What a run has read. It is built when the run first writes, so reads pay nothing for it."""

    position: int = 0
    readings: dict[str, list[_Reading]] = field(default_factory=lambda: defaultdict(list))
    objects: dict[tuple[str, str, str], list[tuple[Json, _Reading]]] = field(default_factory=lambda: defaultdict(list))
    """By connector and each identifier's key and value, with the read that gave it."""


_INDEXES: WeakKeyDictionary[Run, _Index] = WeakKeyDictionary()


async def edit_under(run: Run, entry: Entry, arguments: Json, reader: StateReader) -> Edit | None:
    """Someone else's change that this write would overwrite."""
    index, fields = _caught_up(run), {folded(key) for key, _ in _leaves(arguments)}
    replaces_content = bool(fields & _CONTENT) or entry.tool.verdict.undo is not None
    for reading in _naming(index, entry, arguments):
        if compared := _compared(reading, fields, replaces_content):
            if not reading.overwritten and (edit := await _edit_since(run, reading, compared, reader.first)):
                return edit
            break
    return await _edit_of_listed(run, index, fields, reader.first) if reader.first else None


async def take_baselines(run: Run) -> None:
    """Before a pause, read again what the run has itself written, so that an edit during the pause shows."""
    for readings in list(_caught_up(run).readings.values()):
        latest = {(each.entry.tool.path, canonical(each.names)): each for each in readings}
        for reading in (each for each in latest.values() if each.overwritten):
            entry, payload = reading.entry, CallPayload(arguments=reading.arguments, purpose="baseline")
            timeout = dispatch.timeout_for(entry.link, run.hub.limits)
            with (
                contextlib.suppress(ToolcribError),
                dispatch.recorded_read(run, entry.section, entry.tool.path, payload),
            ):
                result = await dispatch.call(run, entry, reading.arguments, timeout, is_read=True)
                payload.digests = _digests(entry, script_value(entry.tool.spec, result))


def _compared(reading: _Reading, fields: set[str], replaces_content: bool) -> set[str]:
    """Which of a reading's digests the write has to do with."""
    if reading.digests is None:
        reading.digests = _digests(reading.entry, None if reading.among_others else reading.value)
    if shared := (reading.digests.keys() & fields) - {folded(name) for name in reading.names}:
        return shared
    is_file = any(_FILE.intersection(words_of(name)) for name in reading.names)
    return set(reading.digests) if replaces_content and (is_file or _WHOLE in reading.digests) else set()


async def _edit_since(run: Run, reading: _Reading, compared: set[str], look: Look | None) -> Edit | None:
    now = await _read_again(run, reading, look)
    fresh = _digests(reading.entry, now)
    if reading.among_others:
        same = _holds(reading.value, now)
    else:
        same = all((reading.digests or {})[key] == fresh.get(key) for key in compared)
    return None if same else Edit(_named(reading.names), _digest([fresh.get(key) for key in sorted(compared)]))


async def _edit_of_listed(run: Run, index: _Index, fields: set[str], look: Look) -> Edit | None:
    now = _unwrapped(look.reader, script_value(look.reader.tool.spec, look.result))
    if not isinstance(now, dict):
        return None
    asked_for = {str(value) for _, value in _leaves(look.arguments)}
    identity = {key: value for key, value in _identifiers(now).items() if key == "id" or value in asked_for}

    def is_it(item: Json) -> bool:
        shared = identity.keys() & item.keys()
        return bool(shared) and all(str(item[key]) == identity[key] for key in shared) and _alike(item, now)

    listed = [found for each in identity.items() if (found := index.objects.get((look.reader.link.name, *each)))]
    for then, reading in reversed(min(listed, key=len, default=[])):
        if not is_it(then):
            continue
        keys = [key for key in then.keys() & now.keys() if folded(key) in fields and then[key] != now[key]]
        if keys := sorted(key for key in keys if not _own_change(run, reading.position, key, look)):
            # A list may abridge its items, so only the same list can tell.
            again = filter(is_it, _objects(await _read_again(run, reading, look)))
            if not any(all(each.get(key) == then[key] for key in keys) for each in again):
                return Edit(_named(look.arguments), _digest([now[key] for key in keys]))
        break
    return None


async def _read_again(run: Run, reading: _Reading, look: Look | None) -> Any:
    """None if it can no longer be read, which is a change too."""
    entry = reading.entry
    if look and (look.reader.tool.path, look.arguments) == (entry.tool.path, reading.arguments):
        return script_value(entry.tool.spec, look.result)
    with contextlib.suppress(ToolcribError):
        await dispatch.connected(entry.link, run.hub.limits)
        timeout = dispatch.timeout_for(entry.link, run.hub.limits)
        return script_value(
            entry.tool.spec, await dispatch.own_read(run, entry, reading.arguments, timeout, "snapshot")
        )
    return None


def _own_change(run: Run, since: int, key: str, look: Look) -> bool:
    names = {_name(value) for _, value in _leaves(look.arguments)}
    for call in run.sent[since:]:
        if call.safety != "read":
            leaves = list(_leaves(run.payload_of(call).arguments))
            if folded(key) in {folded(each) for each, _ in leaves} and names <= {_name(each) for _, each in leaves}:
                return True
    return False


def _caught_up(run: Run) -> _Index:
    index = _INDEXES.setdefault(run, _Index())
    for position, call in enumerate(run.sent[index.position :], index.position):
        with contextlib.suppress(ToolcribError):  # Its tool is hidden, or has gone.
            if call.safety != "read" and call.state != "failed":
                for reading in _naming(index, run.view.entry(call.path), run.payload_of(call).arguments or {}):
                    reading.overwritten = True
            elif call.state == "done" and run.payload_of(call).purpose in (None, "baseline"):
                _add(index, run, call, position)
    index.position = len(run.sent)
    return index


def _add(index: _Index, run: Run, call: CallRecord, position: int) -> None:
    entry, payload = run.view.entry(call.path), run.payload_of(call)
    arguments = payload.arguments or {}
    value = payload.result
    if not (payload.purpose or fits(value, _UNCUT_CHARS)):
        value = run.values.get(call.key)
        value = script_value(entry.tool.spec, value) if payload.given_whole and value else value
    if payload.purpose is None:
        whole = _Reading(position, entry, arguments, {})
        for each in _objects(value):
            for key, name in _identifiers(each).items():
                index.objects[entry.link.name, key, name].append((each, whole))
    words = set(words_of(entry.tool.method))
    if not words & lexicon.GETS or words & _ABOUT_A_THING or (value is None and not payload.purpose):
        return
    required = entry.tool.spec.input_schema.get("required") or ()
    given = {name: each for name, each in arguments.items() if name in required or is_identifier(name)}
    several = next((name for name, each in given.items() if isinstance(each, list)), None)
    for one in [{several: [each]} for each in given[several]] if several else [{}]:
        if names := {key: name for key, each in _leaves(given | one) if (name := _name(each))}:
            reading = _Reading(
                position, entry, arguments | one, names, value, bool(one) and not payload.purpose, payload.digests
            )
            # Under its rarest name, so that a thousand issues of one repository are not searched one by one.
            min((index.readings[_last_part(name)] for name in names.values()), key=len).append(reading)


def _naming(index: _Index, entry: Entry, arguments: Json) -> list[_Reading]:
    """The readings of what a write names, newest first. Two local servers may well reach the same file."""
    given = {name for _, value in _leaves(arguments) if (name := _name(value))}
    found = [
        reading
        for part in {_last_part(name) for name in given}
        for reading in index.readings.get(part, ())
        if reading.entry.link is entry.link or (reading.entry.link.config.command and entry.link.config.command)
        if all(name in given or any(_same_path(name, other) for other in given) for name in reading.names.values())
    ]
    return sorted(found, key=lambda reading: -reading.position)


def _leaves(value: Any, key: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each value near the top of some arguments, with the key that it is under."""
    if key and not isinstance(value, list):
        yield key, value
    if depth <= _DEPTH and isinstance(value, dict):
        for name, child in value.items():
            yield from _leaves(child, name, depth + 1)
    elif depth <= _DEPTH and isinstance(value, list):
        for child in value or [None]:
            yield from _leaves(child, key, depth + 1)


def _name(value: Any) -> str:
    """Empty for a value that cannot name a thing."""
    if type(value) not in (str, int) or not 0 < len(text := str(value)) <= _LONGEST_NAME:
        return ""
    return posixpath.normpath(text.replace("\\", "/")).removeprefix("~/")


def _last_part(name: str) -> str:
    return name.rpartition("/")[2].casefold()


def _same_path(one: str, other: str) -> bool:
    short, long = sorted((one.casefold(), other.casefold()), key=len)
    return long == short or long.endswith(f"/{short}")


def _named(names: Json) -> str:
    if len(names) == 1 and _FILE.intersection(words_of(*names)):
        return shorten(str(*names.values()), 200)
    return shorten("The record with " + ", ".join(f"{key} {value}" for key, value in names.items()), 200)


def _unwrapped(reader: Entry, value: Any) -> Any:
    """A record's fields, with any that stand beside its envelope, as those may be its own too."""
    if not isinstance(value, dict):
        return value
    *envelopes, record = layers(value, {singular(word) for word in words_of(reader.tool.method)})
    return {key: each for outer in envelopes if len(outer) > 1 for key, each in outer.items()} | record


def _digests(reader: Entry, value: Any) -> dict[str, str]:
    if isinstance(value := _unwrapped(reader, value), dict):
        return {folded(key): _digest(each) for key, each in value.items() if not is_volatile(key)}
    return {} if isinstance(value, list) else {_WHOLE: _digest(value)}


def _digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:16]


def _holds(whole: Any, part: Any) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _holds(whole[key], each) for key, each in part.items() if not is_volatile(key))
    if isinstance(whole, list) and isinstance(part, list):
        return all(each in whole for each in part)
    return part in whole if isinstance(whole, str) and isinstance(part, str) else type(whole) is type(part)


def _objects(value: Any, depth: int = 0) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    if depth < _DEPTH and (isinstance(value, list) or (isinstance(value, dict) and "id" not in value)):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _objects(child, depth + 1)


def _identifiers(record: Json) -> dict[str, str]:
    """Its `id`, or else each field by which it may be found."""
    if "id" in record:
        return {"id": str(record["id"])}
    plain = ((key, value) for key, value in record.items() if type(value) in (str, int))
    return {key: str(value) for key, value in plain if key == "name" or is_identifier(key)}


def _alike(one: Json, other: Json) -> bool:
    """Things of different kinds may have the same id."""
    return len(one.keys() & other.keys()) >= 0.8 * min(len(one), len(other))
