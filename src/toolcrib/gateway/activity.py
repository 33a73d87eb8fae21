"""The journal as a history: each run by the things that it touched, and a search for them by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from toolcrib.config.credentials import looks_secret
from toolcrib.gateway.masking import mask_text
from toolcrib.gateway.payloads import CallPayload, RunPayload
from toolcrib.gateway.session import Session
from toolcrib.listing import Json
from toolcrib.store import queries
from toolcrib.store.records import CallRecord, RunRecord
from toolcrib.text import shorten

SEARCHED_RUNS = 2_000
_READ_AT_ONCE = 100
_NAMED_CALLS = 12
_LONGEST_NAME = 1_000
_NAMING = ("path", "file", "filename", "filepath", "file_path", "title", "name", "source", "url", "to", "query", "id")


@dataclass(frozen=True, slots=True)
class Touch:
    path: str
    subject: str | None


@dataclass(frozen=True, slots=True)
class Activity:
    run: RunRecord
    calls: Sequence[CallRecord]
    """Without payloads."""
    touches: Sequence[Touch]
    """Of its first writes, or else of its first reads. In a search, those that match come first."""
    report: Json | None
    """Of an undo."""

    @property
    def writes(self) -> list[CallRecord]:
        return _writes(self.calls)


def _writes(calls: Sequence[CallRecord]) -> list[CallRecord]:
    return [call for call in calls if call.safety != "read" and call.state in ("done", "unknown")]


async def activity(
    session: Session, wanted: queries.Filter, *, text: str = "", only_writes: bool = False
) -> list[Activity]:
    """Newest first. `text` is sought in the calls' paths, subjects and one-line arguments, within `SEARCHED_RUNS`."""
    await session.hub.recover()
    wanted = wanted if session.caller.operator else replace(wanted, caller=session.caller.name)
    found: list[Activity] = []
    for _ in range(SEARCHED_RUNS // _READ_AT_ONCE):
        runs = await session.store.read(queries.recent_runs, replace(wanted, limit=_READ_AT_ONCE))
        calls: dict[str, list[CallRecord]] = {run.id: [] for run in runs}
        for call in await session.store.read(queries.calls_of, list(calls), payload=False):
            if call.safety != "read" or call.key or "/" in call.path:  # The gateway's own reads have no key.
                calls[call.run_id].append(call)
        if only_writes:
            calls = {run_id: own for run_id, own in calls.items() if _writes(own)}
        matching = await _matching(session, [call for own in calls.values() for call in own], text) if text else set()
        for run in runs:
            if run.id not in calls or (text and not any(call.id in matching for call in calls[run.id])):
                continue
            if (each := await _activity(session, run, calls[run.id], matching)) is not None:
                found.append(each)
            if len(found) == wanted.limit:
                return found
        if len(runs) < _READ_AT_ONCE:
            break
        wanted = replace(wanted, before=runs[-1].created)
    return found


async def _activity(session: Session, run: RunRecord, calls: list[CallRecord], matching: set[str]) -> Activity | None:
    report = None
    if run.kind == "undo" and (whole := await session.store.read(queries.run, run.id)):
        result = RunPayload.redacted(whole).result
        report = result if isinstance(result, dict) else None
        if report and "wouldUndo" in report:
            return None
    first = [call for call in calls if call.id in matching]
    first += [call for call in calls if call.safety != "read"] or calls
    named = list({call.id: call for call in first}.values())[:_NAMED_CALLS]
    found = await subjects(session, [call.id for call in named])
    return Activity(run, calls, [Touch(call.path, found[call.id]) for call in named], report)


async def subjects(session: Session, call_ids: Sequence[str]) -> dict[str, str | None]:
    """What each of these calls touched. They must be ones that the caller may see."""
    read = await session.store.read(queries.calls_by_id, call_ids)
    return {call.id: _subject(session, CallPayload.redacted(call)) for call in read}


async def _matching(session: Session, calls: Sequence[CallRecord], text: str) -> set[str]:
    found, sought = set(), text.casefold()
    for start in range(0, len(calls), _READ_AT_ONCE):
        ids = [call.id for call in calls[start : start + _READ_AT_ONCE]]
        for call in await session.store.read(queries.calls_by_id, ids):
            payload = CallPayload.redacted(call)
            names = (call.path, _subject(session, payload) or "", *_names(payload.arguments))
            if any(sought in name.casefold() for name in names):
                found.add(call.id)
    return found


def _subject(session: Session, payload: CallPayload) -> str | None:
    known = payload.saved.state.subject if payload.saved else payload.shown.subject if payload.shown else None
    if known and (session.caller.operator or session.caller.roles or not payload.hidden_reader):
        return mask_text(shorten(known, _LONGEST_NAME))
    arguments = payload.arguments or {}
    names = (name for key in _NAMING if key in arguments for name in _names(arguments[key]))
    return next(map(mask_text, names), None)


def _names(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            waiting += [inner for key, inner in each.items() if not looks_secret(key)]
        elif isinstance(each, list):
            waiting += reversed(each)
        elif type(each) in (str, int) and 0 < len(name := str(each)) <= _LONGEST_NAME and "\n" not in name:
            yield name
