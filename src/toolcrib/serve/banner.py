"""What a gateway says when it starts: what it inferred, and how a person decides."""

from collections import Counter
from collections.abc import Sequence

from toolcrib import __version__
from toolcrib.config.model import DEFAULT_REVIEWER_ROLE
from toolcrib.gateway import Front, View, spelled
from toolcrib.listing import SAFETY_CLASSES, Json
from toolcrib.text import counted, printable, shorten

_MOST_NAMED = 30
_NO_CONNECTORS = "  Add connectors with `toolcrib init`, or name a client's file with --config."
_FATES = {"read": "run at once", "undoable": "run with their earlier state saved", "gated": "wait for a person"}


def banner(front: Front, view: View) -> list[str]:
    """Lines that are safe for a terminal."""
    found = front.scan(view, check_schemas=False)
    connectors, tools = found["connectors"], found["tools"]
    counts = Counter(tool["safety"] for tool in tools)
    roles = sorted({tool["reviewerRole"] for tool in tools if "reviewerRole" in tool}) or [DEFAULT_REVIEWER_ROLE]
    unasked = [tool["path"] for tool in tools if tool["safety"] == "gated" and tool.get("approval") == "never"]
    lines = [
        f"toolcrib {__version__}: {counted(len(tools), 'tool')} from {counted(len(connectors), 'connector')}",
        *(
            f"  {counts[safety]:,} {safety} (class {letter}): {_FATES[safety]}"
            for safety, letter in SAFETY_CLASSES.items()
        ),
        f"  Demoted to gated: {_some(found['demoted'])}",
        f"  Unreadable, so gated: {_some(found['unreadable'])}",
        *([f"  Gated, but run unasked by a rule: {_some(unasked)}"] if unasked else []),
        *(f"  {line}" for connector in connectors for line in _troubles(front, connector)),
        *(f"  {notice}" for notice in found["notices"]),
        *([] if connectors else [front.with_options(_NO_CONNECTORS)]),
        f"  Reviewer role: {_some(roles)}",
        *_ways_to_decide(front, roles),
        front.with_options("  `toolcrib scan` gives the reason for each class."),
    ]
    return [printable(line) for line in lines]


def _ways_to_decide(front: Front, roles: Sequence[str]) -> list[str]:
    def command(*words: str) -> str:
        return f"`{spelled(front.store_source(), *words)}`"

    return [
        f"  To decide: {command('approvals')}, then {command('approve', 'ID')} or {command('deny', 'ID')};"
        f" or {command('console')}.",
        f"  A reviewer's token for HTTP: {_some([command('token', 'mint', '--role', role) for role in roles])}",
    ]


def _troubles(front: Front, connector: Json) -> list[str]:
    name = connector["name"]
    lines = [f"{name}.{each['name']}: {each['reason']}" for each in connector.get("problems", ())[:_MOST_NAMED]]
    if connector["status"] == "failed":
        lines.append(f"{name} failed: {' '.join(connector['error'].split())}")
    elif connector["status"] == "starting":
        lines.append(f"{name} has not answered yet. It joins when it does.")
    if "changes" in connector:
        lines.append(front.links[name].change_notice)
    return [shorten(line, 500) for line in lines]


def _some(names: Sequence[str]) -> str:
    more = f", and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more or "none"
