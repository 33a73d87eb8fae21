"""The tools as one profile sees them."""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from toolcrib.catalog import Catalog
from toolcrib.catalog.model import Service, Snippet, Tool
from toolcrib.catalog.search import Part, Searcher, part_of
from toolcrib.config import local
from toolcrib.config.model import ConnectorConfig, Rule
from toolcrib.gateway.calls.arguments import Checker
from toolcrib.gateway.local.calls import objection
from toolcrib.gateway.local.folders import Folders
from toolcrib.gateway.local.protection import Protection
from toolcrib.gateway.upstreams.inventory import Inventory, matches
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.rules import Policy, apply_rules
from toolcrib.listing import Identity, Json, ToolSpec
from toolcrib.policy import definition_digest
from toolcrib.policy.by_argument import for_call
from toolcrib.policy.decision import Decision, Facts, decide
from toolcrib.undo import Recipe


@dataclass(eq=False)
class Entry:
    """A tool, ready to be called."""

    tool: Tool
    policy: Policy
    section: "Section"

    @property
    def link(self) -> Link:
        return self.section.link

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.tool.path, self.tool.spec.input_schema if self.policy.checks_arguments else {})

    @cached_property
    def definition(self) -> str:
        return definition_digest(self.tool.spec.definition)

    @cached_property
    def facts(self) -> Facts:
        """What the gate knows before any call."""
        return Facts(self.policy.unasked, self.policy.changed, self.checker.fault)

    def decide(self, arguments: Json, facts: Facts | None = None) -> Decision:
        """It looks at the paths that the call names, and sends nothing."""
        facts = facts or self.facts
        if not facts.protected and (protected := objection(self, arguments)):
            facts = replace(facts, protected=protected)
        return decide(self.tool.verdict, arguments, facts)

    def recipe(self, arguments: Json) -> Recipe[Any] | None:
        """How this call is previewed and undone."""
        return for_call(self.tool.verdict, arguments).undo

    @cached_property
    def in_force(self) -> Tool:
        """The tool with the class that the gate gives a call with no arguments, which is what people are shown."""
        if not self.checker.fault:
            return self.tool
        decision, verdict = self.decide({}), self.tool.verdict
        verdict = replace(verdict, safety=decision.safety, note=decision.reason, reader=None, unreadable=True)
        return replace(self.tool, verdict=verdict)

    @cached_property
    def has_hidden_reader(self) -> bool:
        """Whether its earlier state comes from a tool that this view hides."""
        recipe, ruled = self.tool.verdict.undo, self.section.ruled
        return recipe is not None and recipe.reader in ruled and ruled[recipe.reader][1].hidden

    @cached_property
    def missing_identities(self) -> list[str]:
        service = self.section.service
        needs = (*service.identities, *self.tool.spec.identities)
        return [each.name for each in needs if each.required and each.name not in service.met_identities]


class Section:
    """One connector's part of a view. It outlives the view while its inventory and rules stay the same."""

    def __init__(
        self, link: Link, namespace: str, rules: Sequence[Rule], protection: Protection, distrusted: Mapping[str, str]
    ) -> None:
        self.distrusted = distrusted
        self.link = link
        self.protection = protection
        self.namespace = namespace
        self.rules = rules
        self.inventory = link.inventory
        self._entries: dict[str, Entry] = {}
        self._located: ConnectorConfig | None = None
        self._folders: Folders | None = None

    @cached_property
    def ruled(self) -> dict[str, tuple[Tool, Policy]]:
        """Every tool that is switched on, hidden ones too, by original name."""
        ruled = apply_rules(self.inventory or Inventory(self.link.config), self.namespace, self.rules, self.distrusted)
        for name, (tool, policy) in ruled.items():
            if policy.changed:  # Its note names the command that accepts it.
                where = f" Run that in {folder}." if (folder := self.link.inherited_directory) else ""
                verdict = replace(tool.verdict, note=self.link.with_options(tool.verdict.note) + where)
                ruled[name] = replace(tool, verdict=verdict), policy
        if self.link.config.identities:
            for name, (tool, policy) in ruled.items():
                ruled[name] = replace(tool, spec=self._with_identities(tool.spec)), policy
        return ruled

    @property
    def folders(self) -> Folders | None:
        """None for a server on another machine. They follow the link's config, which follows the client's roots."""
        if (config := self.link.config) is not self._located:
            self._folders = Folders.of(config, self._folders) if local.may_be_local(config) else None
            self._located = config
        return self._folders

    @cached_property
    def members(self) -> dict[str, Tool]:
        """The visible tools, by the second half of their paths."""
        return {tool.path.partition(".")[2]: tool for tool, policy in self.ruled.values() if not policy.hidden}

    @cached_property
    def service(self) -> Service:
        config = self.link.config
        named = {each.name for spec in self._specs for each in spec.identities}
        return Service(
            name=config.name,
            namespace=self.namespace,
            tools=tuple(self.members.values()),
            instructions=self.inventory.listing.instructions if self.inventory else "",
            description=config.description,
            display_name=config.display_name,
            plugin=config.plugin,
            category=config.category,
            builtin=config.builtin,
            identities=tuple(
                Identity(each.name, each.required, each.description)
                for each in config.identities
                if not each.tools and each.name not in named
            ),
            met_identities=frozenset(config.identity_secrets),
            problems=self.inventory.listing.problems if self.inventory else (),
        )

    @cached_property
    def part(self) -> Part:
        """Its part of the search index. Where that is cached, no tool is classified for it."""
        inventory = self.inventory
        if not (inventory and inventory.cache and inventory.cache_key):
            return part_of(self.service)
        given = sorted(inventory.given.items())
        key = inventory.cache_key, inventory.changes, given, self.link.config, self.namespace, self.rules
        return Part(inventory.cache.segment(key, lambda: part_of(self.service).segment), lambda: inventory.specs)

    @property
    def tool_count(self) -> int:
        """Without classifying anything, unless a rule may hide tools and the cache does not know how many."""
        if any(rule.hidden for rule in self.rules):
            return len(self.part.segment.paths)
        return self.inventory.overview.tool_count if self.inventory else 0

    def entry(self, method: str) -> Entry:
        if method not in self._entries:
            self._entries[method] = Entry(*self.ruled[method], self)
        return self._entries[method]

    def find(self, name: str) -> Entry | None:
        """A visible tool, by its identifier or its original name."""
        if name in self.members:
            return self.entry(self.members[name].method)
        return self.entry(name) if name in self.ruled and not self.ruled[name][1].hidden else None

    @property
    def _specs(self) -> Collection[ToolSpec]:
        return self.inventory.specs.values() if self.inventory else ()

    def _with_identities(self, spec: ToolSpec) -> ToolSpec:
        needs = {each.name: each for each in spec.identities}
        for each in self.link.config.identities:
            if matches(spec.name, each.tools):
                needs[each.name] = Identity(each.name, each.required, each.description)
        return replace(spec, identities=tuple(needs.values()))


class _SectionCatalog(Catalog):
    """It shares its sections' parts of the search index."""

    def __init__(self, by_name: Mapping[str, Section], snippets: Sequence[Snippet]) -> None:
        super().__init__([section.service for section in by_name.values()], snippets)
        self._sections = by_name

    def _parts(self) -> list[Part]:
        return [section.part for section in self._sections.values()]

    def _in_force(self, tool: Tool) -> Tool:
        return self._sections[tool.connector].entry(tool.method).in_force


class View(Mapping[str, Collection[str]]):
    """Immutable. As a mapping it gives each namespace's members, which is what a sandbox binds."""

    def __init__(self, sections: Sequence[Section], snippets: Sequence[Snippet]) -> None:
        self.sections = {section.namespace: section for section in sections}
        self.snippets = {snippet.name: snippet for snippet in snippets}
        self._by_name = {section.link.name: section for section in sections}
        self.warm = False
        """Whether its search index has been asked for."""
        self._index: Searcher | None = None
        self._indexing = threading.Lock()

    def __getitem__(self, namespace: str) -> Collection[str]:
        return self.sections[namespace].members

    def __iter__(self) -> Iterator[str]:
        return iter(self.sections)

    def __len__(self) -> int:
        return len(self.sections)

    @cached_property
    def catalog(self) -> Catalog:
        return _SectionCatalog(self._by_name, list(self.snippets.values()))

    def index(self) -> Searcher:
        """Safe to call from any thread."""
        with self._indexing:
            if self._index is None:
                self._index = Searcher([each.part for each in self.sections.values()], list(self.snippets.values()))
            return self._index

    def section(self, connector: str) -> Section | None:
        return self.sections.get(connector) or self._by_name.get(connector)

    def split(self, target: str) -> tuple[Section, str] | None:
        """The connector that a path begins with, and the rest. An original name may hold dots itself."""
        dot = target.find(".")
        while dot != -1:
            if section := self.section(target[:dot]):
                return section, target[dot + 1 :]
            dot = target.find(".", dot + 1)
        return None

    def entry(self, target: str) -> Entry:
        """By path, original spellings or a bare name. Raises `UnknownTargetError` with near names."""
        if (parts := self.split(target)) and (entry := parts[0].find(parts[1])):
            return entry
        tool = self.catalog.get(target)
        return self._by_name[tool.connector].entry(tool.method)
