"""Recorded catalogs as `scan --save` writes them, and as `scan --diff` compares them."""

import json
from dataclasses import replace
from pathlib import Path

from toolcrib.catalog.model import Tool
from toolcrib.catalog.names import identifier
from toolcrib.config.model import ConnectorConfig
from toolcrib.errors import InputError
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.inventory import Inventory
from toolcrib.gateway.upstreams.recorded import catalog_to_json, listing_from_json, listing_to_json, read_catalog
from toolcrib.gateway.upstreams.rules import apply_rules
from toolcrib.gateway.upstreams.views import Section, View
from toolcrib.home import write_atomically
from toolcrib.listing import Json, Listing
from toolcrib.policy import changed_definition
from toolcrib.store.vault import redacted

_DIFFERENCES = ("added", "removed", "changed", "reclassified", "connectors")


def save(session: Session, view: View, path: Path) -> Json:
    """A connector that failed keeps the entry that the file already has for it."""
    listings = _live(session, view)
    failed = [section.link.name for section in view.sections.values() if section.link.name not in listings]
    earlier = _earlier(path) if failed and path.exists() else {}
    kept = {name: earlier[name] for name in failed if name in earlier}
    text = json.dumps(catalog_to_json(dict(sorted((listings | kept).items()))), indent=2)
    write_atomically(path, f"{text}\n".encode())
    return {"file": str(path), "kept": list(kept), "missing": [name for name in failed if name not in kept]}


def compare(session: Session, view: View, saved: dict[str, Listing]) -> Json:
    """Both sides are classified under today's rules, so a class changes only through a definition."""
    live = _live(session, view)
    sections = {section.link.name: section for section in view.sections.values()}
    found: Json = {key: [] for key in _DIFFERENCES}
    found["unchecked"] = [name for name in sections if name not in live]
    for name in sorted({*saved, *live}.difference(found["unchecked"])):
        old, new = saved.get(name), live.get(name)
        if old is None or new is None:
            found["connectors"].append({"name": name, "change": "added" if old is None else "removed", "diff": []})
        elif old.instructions != new.instructions:
            diff = [f"- {old.instructions}", f"+ {new.instructions}"]
            found["connectors"].append({"name": name, "change": "instructions", "diff": diff})
        _compare_tools(_tools(name, sections.get(name), old), _tools(name, sections.get(name), new), found)
    return found


def differs(found: Json) -> bool:
    return any(found[key] for key in _DIFFERENCES)


def _live(session: Session, view: View) -> dict[str, Listing]:
    """The tools that are switched on, in a fixed order and with no secret."""
    listings = {}
    for section in view.sections.values():
        if section.inventory and not section.link.error:
            tools = tuple(spec for _, spec in sorted(section.inventory.specs.items()))
            plain = listing_to_json(replace(section.inventory.listing, tools=tools))
            listings[section.link.name] = listing_from_json(redacted(session.vault.seal(plain)))
    return listings


def _earlier(path: Path) -> dict[str, Listing]:
    try:
        return read_catalog(path)
    except InputError:
        return {}


def _tools(name: str, section: Section | None, listing: Listing | None) -> dict[str, Tool]:
    if listing is None:
        return {}
    if section is None:
        ruled = apply_rules(Inventory(ConnectorConfig(name), listing), identifier(name), (), {})
    else:
        given = section.inventory.identifiers if section.inventory else {}
        ruled = apply_rules(
            Inventory(section.link.config, listing, given=given), section.namespace, section.rules, section.distrusted
        )
    return {method: tool for method, (tool, _) in ruled.items()}


def _compare_tools(old: dict[str, Tool], new: dict[str, Tool], found: Json) -> None:
    found["added"] += [{"path": tool.path, "safety": tool.safety} for name, tool in new.items() if name not in old]
    found["removed"] += [{"path": tool.path, "safety": tool.safety} for name, tool in old.items() if name not in new]
    for before, after in ((old[name], tool) for name, tool in new.items() if name in old):
        definitions = before.spec.definition, after.spec.definition
        if definitions[0] != definitions[1] and (diff := changed_definition(*definitions)):
            found["changed"].append({"path": after.path, "diff": diff})
        if before.safety != after.safety:
            change = {"from": before.safety, "to": after.safety, "note": after.verdict.note}
            found["reclassified"].append({"path": after.path, **change})
