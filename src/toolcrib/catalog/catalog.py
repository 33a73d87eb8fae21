"""The catalog: an immutable set of connectors and snippets."""

import hashlib
import json
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, Self

from toolcrib.catalog.describe import MAX_TARGETS, DescribeOutput, Describer
from toolcrib.catalog.fields import Entry, path_of
from toolcrib.catalog.loading import recorded_services
from toolcrib.catalog.model import Service, Snippet, Tool
from toolcrib.catalog.names import identifier
from toolcrib.catalog.query import checked
from toolcrib.catalog.search import Nearest, Part, Searcher, SearchOutput, part_of
from toolcrib.catalog.signatures import Observed, writer_for
from toolcrib.errors import CatalogError, InputError, UnknownTargetError
from toolcrib.listing import Problem, Safety
from toolcrib.suggest import nearest_names
from toolcrib.text import shorten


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
        self._building = threading.Lock()
        self._searcher: Searcher | None = None

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        """From `{"servers": [...]}` or one server's `{"name", "tools"}`, where tools are MCP tool objects."""
        return cls(recorded_services(data))

    @property
    def services(self) -> tuple[Service, ...]:
        return self._services

    @property
    def snippets(self) -> tuple[Snippet, ...]:
        return self._snippets

    @property
    def problems(self) -> Mapping[str, tuple[Problem, ...]]:
        """By connector, the malformed tools that were left out."""
        return {service.name: service.problems for service in self._services if service.problems}

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(tool for service in self._services for tool in service.tools)

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """All that search can find, sorted by path: the tools, then the snippets."""
        return (*sorted(self.tools, key=path_of), *sorted(self._snippets, key=path_of))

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
        target = checked(target, "target", strip=False)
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
        nearest = semantic.nearest(self) if semantic else None
        return self._search_index().search(query, limit, connector=connector, safety=safety, nearest=nearest)

    def describe(
        self, target: str | Sequence[str], language: str = "typescript", *, observed: Observed | None = None
    ) -> DescribeOutput:
        """Declarations for a tool, connector or snippet, or for a list of them with each type once.

        An answer that is cut or folded names the target that gives more. A list fails only if all of it is unknown.
        """
        describer = Describer(writer_for(language), observed, self._in_force)
        if not isinstance(target, list | tuple):
            return describer.any(*self._target(target))
        if not 0 < len(target) <= MAX_TARGETS:
            raise InputError(f"Describe takes 1 to {MAX_TARGETS} paths at once, not {len(target):,}.")
        return describer.several(target, self._target)

    def _in_force(self, tool: Tool) -> Tool:
        """With the class that its calls get. A gateway knows more of that than a listing says."""
        return tool

    def _target(self, target: object) -> tuple[Tool | Snippet | Service, str]:
        """What is named, and the part of it after `#`."""
        name, part = checked(target, "target", strip=False), ""
        if not self._exactly(name):
            name = name.strip()
            if "#" in name and self._exactly(name.rpartition("#")[0]):
                name, _, part = name.rpartition("#")
        return self._exactly(name) or self.service(name.removesuffix(".")) or self.get(name), part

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
        name = target.partition(".")[2] if service else target
        for each in [service] if service else self._services:
            for problem in each.problems:
                if name and name in (problem.name, identifier(problem.name)):
                    why = f"{each.name} lists it, but it was left out: {shorten(problem.reason, 400).rstrip('.')}"
                    return UnknownTargetError(f"There is no tool {shorten(target, 200)!r}. {why}.", suggestions=[])
        near = nearest_names(target, (tool.path for tool in service.tools)) if service else []
        near = near or nearest_names(
            target, [*self._by_path, *self._by_namespace, *(each.name for each in self._snippets)]
        )
        advice = f"Did you mean {' or '.join(near)}?" if near else "Search for it by what it does."
        if not self.tools:
            advice = "The catalog has no tools yet."
        return UnknownTargetError(f"There is no tool {shorten(target, 200)!r}. {advice}", suggestions=near)

    def _search_index(self) -> Searcher:
        with self._building:
            if self._searcher is None:
                self._searcher = Searcher(self._parts(), self._snippets)
            return self._searcher

    def _parts(self) -> Iterable[Part]:
        return map(part_of, self._services)

    def _contents(self) -> Iterator[object]:
        for service in sorted(self._services, key=lambda each: each.name):
            yield [service.name, service.namespace, service.instructions, service.description, service.display_name]
            yield [service.plugin, service.category, service.builtin, service.identities]
            yield [sorted(service.met_identities), service.problems]
        for entry in self.entries:
            if isinstance(entry, Tool):
                spec = entry.spec
                yield [entry.path, spec.definition, spec.category, spec.identities, entry.safety, entry.verdict.note]
            else:
                yield entry
