"""Browsing and searching the catalog, and one tool with the form that calls it."""

import asyncio
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from starlette.responses import Response

from toolcrib.catalog import Catalog, Tool
from toolcrib.catalog.discovery import UNCATEGORIZED, identity_requirements
from toolcrib.catalog.search import MAX_RESULTS
from toolcrib.catalog.segment import MAX_SUMMARY
from toolcrib.catalog.words import first_sentence
from toolcrib.config import identity_advice
from toolcrib.config.editing import set_rule
from toolcrib.errors import InputError, InvalidArgumentsError, ToolcribError
from toolcrib.gateway import View, unavailable
from toolcrib.listing import SAFETY_CLASSES
from toolcrib.serve.console import forms
from toolcrib.serve.console.layout import json_text
from toolcrib.serve.console.pages.runs import IN_CONSOLE, to_run
from toolcrib.serve.console.visits import Visit, redirect
from toolcrib.text import printable, shorten

PAGE_TOOLS = 50
CHECKED_TOOLS = 2_000
"""Up to so many, counts and filters take broken schemas into account. That means compiling every one."""
RULE_CHOICES = {"safety": tuple(SAFETY_CLASSES), "approval": ("always", "never")}
FACETS = ("connector", "category", "identity", "safety")


@dataclass(frozen=True, slots=True)
class Row:
    tool: Tool
    facets: dict[str, Sequence[str]]
    lacks_identity: bool

    @property
    def summary(self) -> str:
        return shorten(first_sentence(self.tool.description), MAX_SUMMARY)


class Shelf:
    """A catalog's tools by path, with what each is filtered by and the count of each value."""

    def __init__(self, view: View) -> None:
        self.rows: dict[str, Row] = {}
        checked = len(view.catalog.tools) <= CHECKED_TOOLS
        for service in view.catalog.services:
            for listed in service.tools:
                tool = view.entry(listed.path).in_force if checked else listed
                needs = identity_requirements(service, tool)
                facets: dict[str, Sequence[str]] = {
                    "connector": (service.namespace,),
                    "category": (printable(tool.spec.category or service.category or UNCATEGORIZED),),
                    "identity": [printable(need["identityType"]) for need in needs],
                    "safety": (tool.safety,),
                }
                self.rows[tool.path] = Row(tool, facets, any(need["required"] and "met" not in need for need in needs))
        self.counts = {
            name: Counter(each for row in self.rows.values() for each in row.facets[name]) for name in FACETS
        }


_shelves: weakref.WeakKeyDictionary[Catalog, Shelf] = weakref.WeakKeyDictionary()


async def browse(visit: Visit) -> Response:
    view = await visit.current_view()
    await visit.front.warm(view)
    if (shelf := _shelves.get(view.catalog)) is None:
        shelf = _shelves[view.catalog] = await asyncio.to_thread(Shelf, view)
    chosen = {name: value for name in FACETS if (value := visit.asked(name))}
    query = visit.asked("q").strip()
    rows = await _search(visit, shelf, query, chosen) if query else list(shelf.rows.values())
    for name, value in chosen.items():
        rows = [row for row in rows if value in row.facets[name]]
    start = 0 if query else visit.offset
    return await visit.page(
        "tools.html",
        shelf=shelf,
        view=view,
        rows=rows[start : start + PAGE_TOOLS],
        total=len(rows),
        start=start,
        size=PAGE_TOOLS,
        query=query,
        chosen=chosen,
        unavailable=unavailable(view),
    )


async def _search(visit: Visit, shelf: Shelf, query: str, chosen: dict[str, str]) -> list[Row]:
    if any(value not in shelf.counts[name] for name, value in chosen.items()):
        return []
    # The ranker knows nothing of categories and identities, so those are picked from as many hits as it gives.
    limit = MAX_RESULTS if chosen.keys() & {"category", "identity"} else PAGE_TOOLS
    safety = next((each for each in SAFETY_CLASSES if each == chosen.get("safety")), None)
    found = await visit.front.search(query, limit, connector=chosen.get("connector"), safety=safety)
    return [shelf.rows[hit.path] for hit in found.results if hit.path in shelf.rows]


async def show(visit: Visit, problem: ToolcribError | None = None, typed: Mapping[str, str] | None = None) -> Response:
    """`typed` fills the form, and holds `json` where that is to be raw."""
    front = visit.front
    entry = (await visit.current_view()).entry(visit.asked("path"))
    tool = entry.in_force
    own_rule = next((rule for rule in reversed(front.config.rules) if rule.pattern == tool.path), None)
    return await visit.page(
        "tool.html",
        problem=problem,
        tool=tool,
        entry=entry,
        letter=SAFETY_CLASSES[tool.safety],
        fields=forms.fields_of(tool.spec.input_schema),
        outline=forms.outline(tool.spec.input_schema),
        typed=visit.form if typed is None else typed,
        rule=own_rule,
        rules_file=_rules_file(visit),
        needs=identity_requirements(entry.section.service, tool),
        advice={name: identity_advice(entry.link.declared, name) for name in entry.missing_identities},
        declarations={label: await front.describe(tool.path, label.lower()) for label in ("Python", "TypeScript")},
    )


async def call(visit: Visit) -> Response:
    tool = (await visit.front.settled_view()).entry(visit.asked("path")).tool
    fields, switching = forms.fields_of(tool.spec.input_schema) or (), "switch" in visit.form
    try:
        if "json" in visit.form:
            arguments = forms.parse_json(visit.sent("json").strip() or "{}", "The text")
        else:
            arguments = forms.arguments_from(fields, visit.form, lenient=switching)
    except InvalidArgumentsError as error:
        return await show(visit, error)
    if switching:
        return await _switch(visit, fields, arguments, forms.outline(tool.spec.input_schema))
    ending = await visit.front.invoke(tool.path, arguments, channel=IN_CONSOLE)
    # A failure is shown beside the form, which keeps what was typed, unless the call may have taken effect.
    if ending.failure and not ending.whole["writes"]:
        # That is advice for a model. Here the types stand beside the fields.
        ending.failure.message = ending.failure.message.replace(f"; describe {tool.path} for the types", "")
        return await show(visit, ending.failure)
    return to_run(ending)


async def _switch(visit: Visit, fields: Sequence[forms.Field], arguments: object, outline: str) -> Response:
    """Between the form and raw JSON, with what was typed."""
    if "json" not in visit.form:
        return await show(visit, typed={"json": json_text(arguments) if arguments else outline})
    if (typed := {} if visit.sent("json") == outline else forms.form_from(fields, arguments)) is None:
        return await show(visit, InputError("The form cannot hold all of these arguments, so they stay as JSON."))
    return await show(visit, typed=typed)


def _rules_file(visit: Visit) -> Path | None:
    """Our own TOML comes last among a config's files, also where a client's file names the servers."""
    sources = visit.front.config.sources
    return sources[-1] if sources and visit.caller.operator else None


async def change_rule(visit: Visit) -> Response:
    visit.require_operator("change a tool's rule")
    tool = (await visit.front.settled_view()).entry(visit.asked("path")).tool
    settings = {key: visit.sent(key) or None for key in RULE_CHOICES}
    try:
        if any(value and value not in RULE_CHOICES[key] for key, value in settings.items()):
            raise InputError("The form names a choice that there is not. Reload the page, and try again.")
        if (file := _rules_file(visit)) is None:
            raise InputError("This gateway was made in code, and has no config file to edit.")
        await asyncio.to_thread(set_rule, file, tool.path, settings)
    except ToolcribError as error:
        return await show(visit, error)
    await visit.front.freshen(now=True)
    return redirect(f"/tools/{tool.path}", did="rule")
