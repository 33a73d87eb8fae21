"""Listing connectors live, and saying what was inferred about their tools."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Sequence

from toolcrib.catalog.names import identifier
from toolcrib.errors import ForbiddenError, NotFoundError
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.rules import names_tool
from toolcrib.gateway.upstreams.views import Entry, Section, View
from toolcrib.listing import SAFETY_CLASSES, Json
from toolcrib.policy import Verdict
from toolcrib.suggest import nearest_names

SCAN_SECONDS = 30


async def list_live(
    links: Sequence[Link], seconds: float | None = None, on_listed: Callable[[Link], None] | None = None
) -> None:
    """List side by side. One that has not answered in time is marked as failed."""

    async def one(link: Link) -> None:
        patience = seconds or link.config.startup_timeout or SCAN_SECONDS
        if not (await asyncio.wait([link.refresh()], timeout=patience))[0]:
            await link.give_up(patience)
        if on_listed:
            on_listed(link)

    await asyncio.gather(*map(one, links))


def report(session: Session, view: View, *, check_schemas: bool = True) -> Json:
    """The shape of `scan --json`. Checking compiles every input schema, which takes a moment in a large catalog."""
    connectors, verdicts, tools = [], {}, []
    for section in view.sections.values():
        entries = [section.entry(tool.method) for tool in section.members.values()]
        broken = {each.tool.method: each.checker.fault for each in entries if check_schemas and each.checker.fault}
        connectors.append(_connector(section, broken))
        for entry in entries:
            verdict = verdicts[entry.tool.path] = (entry.in_force if check_schemas else entry.tool).verdict
            tools.append(_tool(entry, verdict))
    return {
        "connectors": connectors,
        "tools": tools,
        "demoted": [path for path, verdict in verdicts.items() if verdict.demoted],
        "unreadable": [path for path, verdict in verdicts.items() if verdict.unreadable],
        "notices": [*session.config.notices, *_idle_rules(session, view), *filter(None, [session.hub.config_error])],
    }


def _connector(section: Section, broken: dict[str, str]) -> Json:
    link, inventory = section.link, section.inventory
    problems = [
        {"name": each.name, "reason": each.reason} for each in (inventory.listing.problems if inventory else ())
    ]
    problems += [
        {"name": name, "reason": f"its schema is broken, so it is gated: {why}"} for name, why in broken.items()
    ]
    optional = {
        "error": link.error and link.error.message,
        "problems": problems,
        "changes": changes_of(link),
        "packs": _packs(section),
    }
    kept = {key: value for key, value in optional.items() if value}
    return {"name": link.name, "status": link.status, "toolCount": len(section.members), **kept}


def _packs(section: Section) -> list[Json]:
    counts = Counter(tool.verdict.pack for tool in section.members.values())
    packs = {pack.name: pack for pack in section.inventory.packs.values()} if section.inventory else {}
    return [
        {"name": name, "proved": bool(pack.proved), "provedAgainst": pack.proved, "toolCount": counts[name]}
        for name, pack in packs.items()
        if counts[name]
    ]


def _tool(entry: Entry, verdict: Verdict) -> Json:
    tool = entry.tool
    optional = {
        "reader": verdict.reader if verdict.safety == "undoable" else None,
        "reviewerRole": entry.policy.role if verdict.safety != "read" else None,
        "gatedArguments": list(verdict.gated_arguments),
        "byArgument": verdict.by_argument,
        "pack": verdict.pack,
        "approval": "never" if entry.policy.unasked else None,
        "changed": entry.policy.changed,
    }
    return {
        "path": tool.path,
        "connector": tool.connector,
        "method": tool.method,
        "safety": verdict.safety,
        "class": SAFETY_CLASSES[verdict.safety],
        "note": verdict.note,
        **{key: value for key, value in optional.items() if value},
    }


def _idle_rules(session: Session, view: View) -> list[str]:
    """A rule with a slip in its path would otherwise restrict nothing, in silence."""
    listed = [section for section in view.sections.values() if section.inventory]
    unseen = {each.name for each in session.config.connectors} - {section.link.name for section in listed}
    notices = []
    for pattern in dict.fromkeys(rule.pattern for section in listed[:1] for rule in section.rules):
        if any(_may_reach(pattern, name) for name in unseen):
            continue
        parts = view.split(pattern)
        tools = [tool for section in (parts[:1] if parts else listed) for tool, _ in section.ruled.values()]
        if not any(names_tool(pattern, tool) for tool in tools):
            near = [tool.path for tool in tools if tool.method == pattern]
            near = near or nearest_names(pattern, (tool.path for tool in tools))
            notices.append(f"The rule for {pattern!r} matches no tool." + (f" Did you mean {near[0]}?" if near else ""))
    return notices


def _may_reach(pattern: str, connector: str) -> bool:
    """For a connector whose tools are not known: it is off, outside the profile, or not listed yet."""
    start = re.split(r"[*?\[]", pattern)[0]
    prefixes = (f"{connector}.", f"{identifier(connector, connector=True)}.")
    return any(start.startswith(prefix) or prefix.startswith(start) for prefix in prefixes)


def changes_of(link: Link) -> list[Json]:
    """Each definition that differs from its pin, with the diff. The server's instructions have no `method`."""
    if link.inventory is None:
        return []
    changes = link.inventory.changes
    listed: list[Json] = [{"method": name, "diff": change.diff} for name, change in changes.tools.items()]
    return [{"diff": changes.instructions}, *listed] if changes.instructions else listed


def link_named(view: View, connector: str) -> Link:
    if section := view.section(connector):
        return section.link
    near = nearest_names(connector, view.sections) or list(view.sections)[:10]
    advice = f"Try {' or '.join(near)}." if near else "None is configured; name the file with --config."
    raise NotFoundError(f"There is no connector {connector!r}. {advice}")


async def accept(session: Session, link: Link) -> list[Json]:
    """Pin a connector's definitions as `changes_of` now shows them, and give those changes."""
    if not session.caller.operator:
        raise ForbiddenError(f"Only the operator can accept changed definitions, with `toolcrib accept {link.name}`.")
    if (accepted := changes_of(link)) and link.inventory:
        await session.store.write(link.shelf.accept, link.inventory, session.caller.name)
        await link.reread_pins()
    return accepted
