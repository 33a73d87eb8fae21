"""A run as a row of the history: what it did to which things, and how it stands."""

import re
from collections import Counter
from dataclasses import dataclass

from toolcrib.gateway import Activity, Front
from toolcrib.introspection.words import words_of
from toolcrib.listing import Json
from toolcrib.text import counted, shorten

_MOST_DEEDS = 3
_MOST_THINGS = 3
_MOST_UNDONE_NAMED = 20
_LEADING_FOLDERS = re.compile(r"(?:^|(?<=, )|(?<= in ))(?:[A-Za-z]:)?[/\\](?:[^/\\,]+[/\\])+(?=[^/\\,])")


@dataclass(frozen=True, slots=True)
class Deed:
    action: str
    things: list[str]
    more: int


def deeds(activity: Activity) -> list[Deed]:
    things: dict[str, dict[str, None]] = {}
    for touch in activity.touches:
        things.setdefault(touch.path, {}).update({_short(touch.subject): None} if touch.subject else {})
    if activity.run.kind == "undo":
        refused = (activity.report or {}).get("notUndone", ())
        names = [name for own in things.values() for name in own] if activity.writes else []
        names = list(dict.fromkeys(names or (_short(each.get("subject") or each["path"]) for each in refused)))
        return [Deed("Undo", names[:_MOST_THINGS], len(names[_MOST_THINGS:]))]
    calls, named = Counter(call.path for call in activity.calls), Counter(touch.path for touch in activity.touches)
    return [
        Deed(
            " ".join(words_of(method := path.partition(".")[2])).capitalize() or method,
            list(own)[:_MOST_THINGS],
            max(len(own) - _MOST_THINGS, 0) + calls[path] - named[path] if own else 0,
        )
        for path, own in list(things.items())[:_MOST_DEEDS]
    ]


def _short(subject: str) -> str:
    return shorten(_LEADING_FOLDERS.sub("", subject), 60)


async def with_names(front: Front, report: Json | None) -> Json | None:
    """An undo's report, in which what was put back has a name too."""
    if not report:
        return report
    done = {key: report.get(key, []) for key in ("undone", "alreadyUndone")}
    names = await front.subjects([each["id"] for entries in done.values() for each in entries[:_MOST_UNDONE_NAMED]])
    return report | {
        key: [{**each, "name": _short(names.get(each["id"]) or "")} for each in entries]
        for key, entries in done.items()
    }


def standing(status: str, error: str | None, report: Json | None) -> str:
    """An undo's run completes even if it put nothing back, and a person's denial is no fault."""
    if error == "denied":
        return error
    if report and report.get("notUndone"):
        return "partial" if report.get("undone") else "refused"
    return status


def tally(activity: Activity) -> str:
    writes = activity.writes
    connectors = ", ".join(list(dict.fromkeys(call.path.partition(".")[0] for call in activity.calls))[:_MOST_DEEDS])
    if not writes:
        nothing = "changed nothing" if activity.run.ended else "no change yet"
        return " · ".join(filter(None, [connectors, nothing]))
    undone = sum(call.undo == "undone" for call in writes)
    after = ", undone" if undone == len(writes) else f", {undone:,} undone" if undone else ""
    return f"{connectors} · {counted(len(writes), 'change')}{after}"
