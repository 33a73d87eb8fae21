"""Browsing and searching the catalog, and one tool with the form that calls it."""

import asyncio
import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from toolcrib.catalog import Catalog, Tool
from toolcrib.catalog.discovery import UNCATEGORIZED, identity_requirements
from toolcrib.catalog.search import MAX_RESULTS
from toolcrib.catalog.segment import MAX_SUMMARY
from toolcrib.catalog.words import first_sentence
from toolcrib.config import identity_advice
from toolcrib.errors import InvalidArgumentsError, ToolcribError
from toolcrib.gateway import unavailable
from toolcrib.listing import SAFETY_CLASSES
from toolcrib.serve.console import forms
from toolcrib.serve.console.pages.runs import to_run
from toolcrib.serve.console.visits import Visit
from toolcrib.text import printable, shorten

PAGE_TOOLS = 50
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

    def __init__(self, catalog: Catalog) -> None:
        self.rows: dict[str, Row] = {}
        for service in catalog.services:
            for tool in service.tools:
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
    view = await visit.front.settled_view()
    await visit.front.warm(view)
    if (shelf := _shelves.get(view.catalog)) is None:
        shelf = _shelves[view.catalog] = await asyncio.to_thread(Shelf, view.catalog)
    chosen = {name: value for name in FACETS if (value := visit.asked(name))}
    query = visit.asked("q").strip()
    rows = await _search(visit, shelf, query, chosen) if query else list(shelf.rows.values())
    for name, value in chosen.items():
        rows = [row for row in rows if value in row.facets[name]]
    start = 0 if query else visit.offset
    return await visit.page(
        "tools.html",
        shelf=shelf,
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


async def show(visit: Visit, problem: ToolcribError | None = None) -> Response:
    front = visit.front
    entry = (await front.settled_view()).entry(visit.asked("path"))
    tool = entry.in_force
    return await visit.page(
        "tool.html",
        problem=problem,
        tool=tool,
        entry=entry,
        letter=SAFETY_CLASSES[tool.safety],
        fields=forms.fields_of(tool.spec.input_schema),
        outline=forms.outline(tool.spec.input_schema),
        needs=identity_requirements(entry.section.service, tool),
        advice={name: identity_advice(entry.link.declared, name) for name in entry.missing_identities},
        declarations={label: await front.describe(tool.path, label.lower()) for label in ("Python", "TypeScript")},
    )


async def call(visit: Visit) -> Response:
    tool = (await visit.front.settled_view()).entry(visit.asked("path")).tool
    try:
        if "json" in visit.form:
            arguments = forms.parse_json(visit.sent("json").strip() or "{}", "The text")
        else:
            arguments = forms.arguments_from(forms.fields_of(tool.spec.input_schema) or (), visit.form)
    except InvalidArgumentsError as error:
        return await show(visit, error)
    ending = await visit.front.invoke(tool.path, arguments)
    # A failure is shown beside the form, which keeps what was typed, unless the call may have taken effect.
    if ending.failure and not ending.whole["writes"]:
        return await show(visit, ending.failure)
    return to_run(visit, ending)
