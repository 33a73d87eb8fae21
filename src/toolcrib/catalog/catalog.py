"""The catalog: an immutable set of connectors and snippets."""

import hashlib
import json
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, Self

from toolcrib.catalog.describe import DescribeOutput, Describer
from toolcrib.catalog.fields import Entry, Fields, fields_of, path_of
from toolcrib.catalog.loading import recorded_services
from toolcrib.catalog.model import Service, Snippet, Tool
from toolcrib.catalog.search import Nearest, Searcher, SearchOutput
from toolcrib.catalog.signatures import Observed, writer_for
from toolcrib.errors import CatalogError, EmptyQueryError, InputError, UnknownTargetError
from toolcrib.listing import SAFETY_CLASSES, Problem, Safety
from toolcrib.suggest import nearest_names
from toolcrib.text import shorten

MAX_QUERY = 10_000
MAX_RESULTS = 1_000


class SemanticRanker(Protocol):
    def nearest(self, catalog: "Catalog") -> Nearest | None:
        """A way to compare texts with `catalog.entries`, known by position, or None while there is none."""


class Catalog:
    """Cheap to make: what search needs is built on first use, or by `warm`."""

    def __init__(self, services: Sequence[Service] = (), snippets: Sequence[Snippet] = ()) -> None:
        self._services = tuple(services)
        self._snippets = tuple(snippets)
        self._by_name = {service.name: service for service in self._services}
        self._by_namespace = {service.namespace: service for service in self._services}
        if not len(self._services) == len(self._by_name) == len(self._by_namespace):
            raise CatalogError("Two connectors have the same name or namespace. Rename one of them.")
        self._problems: dict[str, tuple[Problem, ...]] = {}
        self._building = threading.Lock()
        self._searcher: Searcher | None = None

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        """From `{"servers": [...]}` or one server's `{"name", "tools"}`, where tools are MCP tool objects."""
        services, problems = recorded_services(data)
        catalog = cls(services)
        catalog._problems = problems
        return catalog

    @property
    def services(self) -> tuple[Service, ...]:
        return self._services

    @property
    def snippets(self) -> tuple[Snippet, ...]:
        return self._snippets

    @property
    def problems(self) -> Mapping[str, tuple[Problem, ...]]:
        """By connector, the malformed tools that `from_dict` left out."""
        return dict(self._problems)

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(tool for service in self._services for tool in service.tools)

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """All that search can find, sorted by path."""
        found: list[Entry] = [*self.tools, *self._snippets]
        return tuple(sorted(found, key=path_of))

    @cached_property
    def stamp(self) -> str:
        """Changes when anything does that search, describe or discovery shows."""
        digest = hashlib.sha256()
        for part in self._contents():
            digest.update(json.dumps(part, sort_keys=True, default=repr).encode())
        return digest.hexdigest()[:16]

    def warm(self) -> None:
        """Build the search index now. Safe to call from any thread."""
        self._search_index()

    def service(self, name: str) -> Service | None:
        """By namespace or original name."""
        return self._by_namespace.get(name) or self._by_name.get(name)

    def find(self, target: str) -> Tool | None:
        """By path, or with the original spelling of either half."""
        if tool := self._by_path.get(target):
            return tool
        found = self._by_spelling(target)
        return found[0] if len(found) == 1 else None

    def get(self, target: str) -> Tool:
        """As `find`, or by a tool's name alone if no other has it. A near miss is an error, never another tool."""
        target = _checked(target, "target", strip=False)
        if tool := self._by_path.get(target):
            return tool
        found = self._by_spelling(target) or [
            tool for tool in self.tools if tool.method == target or tool.path.partition(".")[2] == target
        ]
        if len(found) == 1:
            return found[0]
        if not found:
            raise self._unknown(target)
        paths = sorted(tool.path for tool in found)[:20]
        message = f"{len(found)} tools are called {shorten(target, 200)!r}. Use a full path: {', '.join(paths)}."
        raise UnknownTargetError(message, code="ambiguous_function", candidates=paths)

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        connector: str | None = None,
        safety: Safety | None = None,
        semantic: SemanticRanker | None = None,
    ) -> SearchOutput:
        query = _checked(query, "query")
        if isinstance(limit, bool) or not isinstance(limit, int) or limit < 1:
            raise InputError(f"The limit must be a whole number, 1 or more, not {shorten(repr(limit), 80)}.")
        among = self._filtered(connector, safety)
        nearest = semantic.nearest(self) if semantic else None
        return self._search_index().search(query, min(limit, MAX_RESULTS), among, nearest)

    def describe(
        self, target: str, language: str = "typescript", *, observed: Observed | None = None
    ) -> DescribeOutput:
        """Declarations for a tool, connector or snippet. A cut answer names the target that gives more."""
        describer = Describer(writer_for(language), observed)
        name, part = _checked(target, "target", strip=False), ""
        if not self._exactly(name):
            name = name.strip()
            if "#" in name and self._exactly(name.rpartition("#")[0]):
                name, _, part = name.rpartition("#")
        found = self._exactly(name) or self.service(name.removesuffix(".")) or self.get(name)
        if isinstance(found, Tool):
            return describer.tool(found, part)
        return describer.connector(found, part) if isinstance(found, Service) else describer.snippet(found, part)

    def _exactly(self, name: str) -> Tool | Snippet | Service | None:
        snippet = next((each for each in self._snippets if each.name == name), None)
        return self._by_path.get(name) or snippet or self.service(name) or self.find(name)

    @cached_property
    def _by_path(self) -> dict[str, Tool]:
        return {tool.path: tool for tool in self.tools}

    @cached_property
    def _renamed(self) -> dict[tuple[str, str], Tool]:
        return {
            (tool.connector, tool.method): tool for tool in self.tools if tool.path.partition(".")[2] != tool.method
        }

    def _by_spelling(self, target: str) -> list[Tool]:
        """Either half of an original spelling may hold dots, so each dot is tried."""
        found: dict[str, Tool] = {}
        parts = target.split(".", 32)
        for count in range(1, len(parts)):
            first, method = ".".join(parts[:count]), ".".join(parts[count:])
            for service in filter(None, (self._by_namespace.get(first), self._by_name.get(first))):
                tool = self._by_path.get(f"{service.namespace}.{method}") or self._renamed.get((service.name, method))
                if tool:
                    found[tool.path] = tool
        return list(found.values())

    def _unknown(self, target: str) -> UnknownTargetError:
        service = self.service(target.partition(".")[0])
        near = nearest_names(target, (tool.path for tool in service.tools)) if service else []
        near = near or nearest_names(
            target, [*self._by_path, *self._by_namespace, *(each.name for each in self._snippets)]
        )
        advice = f"Did you mean {' or '.join(near)}?" if near else "Search for it by what it does."
        if not self.tools:
            advice = "The catalog has no tools yet."
        return UnknownTargetError(f"There is no tool {shorten(target, 200)!r}. {advice}", suggestions=near)

    def _filtered(self, connector: str | None, safety: str | None) -> Collection[int] | None:
        if connector is None and safety is None:
            return None
        if safety not in (None, *SAFETY_CLASSES):
            raise InputError(f"The safety must be read, undoable or gated, not {shorten(repr(safety), 80)}.")
        service = None if connector is None else self.service(str(connector))
        if connector is not None and service is None:
            near = nearest_names(str(connector), self._by_namespace) or list(self._by_namespace)[:10]
            advice = f"Try {' or '.join(near)}." if near else "The catalog has none yet."
            raise UnknownTargetError(
                f"There is no connector {shorten(str(connector), 200)!r}. {advice}", suggestions=near
            )
        return {
            doc
            for doc, entry in enumerate(self.entries)
            if isinstance(entry, Tool)
            and (service is None or entry.connector == service.name)
            and (safety is None or entry.verdict.safety == safety)
        }

    def _search_index(self) -> Searcher:
        with self._building:
            if self._searcher is None:
                by_name = self._by_name

                def fields(entry: Entry) -> Fields:
                    return fields_of(entry, by_name.get(entry.connector) if isinstance(entry, Tool) else None)

                self._searcher = Searcher(self.entries, fields)
            return self._searcher

    def _contents(self) -> Iterator[object]:
        for service in sorted(self._services, key=lambda each: each.name):
            yield [service.name, service.namespace, service.instructions, service.description, service.display_name]
            yield [service.plugin, service.category, service.builtin, service.identities]
            yield sorted(service.met_identities)
        for entry in self.entries:
            if isinstance(entry, Tool):
                spec = entry.spec
                yield [entry.path, spec.definition, spec.category, spec.identities, entry.safety, entry.verdict.note]
            else:
                yield entry


def _checked(text: object, what: str, *, strip: bool = True) -> str:
    if not isinstance(text, str):
        raise InputError(f"The {what} must be a string, not {type(text).__name__}.")
    if not text.strip():
        raise EmptyQueryError(f"The {what} is empty. Give a tool's name, or search for what you want to do.")
    if len(text) > MAX_QUERY:
        raise InputError(f"The {what} is longer than the limit of {MAX_QUERY:,} characters. Give a few words.")
    return text.strip() if strip else text
