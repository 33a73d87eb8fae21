"""One connector's tools as last listed: their inferred classes and names, and what changed since they were pinned."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Any, NamedTuple

from sqlalchemy import Connection

from toolcrib.catalog.names import assign_names
from toolcrib.config import local
from toolcrib.config.model import ConnectorConfig
from toolcrib.errors import ConflictError
from toolcrib.gateway.upstreams.cache import LEAST_CACHED_CHARS, Cache, quotes_secret
from toolcrib.gateway.upstreams.deferred import Deferred, digest_of
from toolcrib.gateway.upstreams.pins import Changes, Pins
from toolcrib.gateway.upstreams.recorded import listing_from_json, listing_to_json, pooled, unpooled
from toolcrib.listing import Json, Listing, ToolSpec
from toolcrib.policy import Verdict, classify
from toolcrib.policy.packs import packs_by_tool
from toolcrib.policy.startup import Startup
from toolcrib.rules import Pack
from toolcrib.store import listings
from toolcrib.store.vault import Vault


class Overview(NamedTuple):
    """What `execute` says of a connector, which must not wait for its listing to be parsed."""

    instructions: str
    tool_count: int


@dataclass(eq=False)
class Inventory:
    config: ConnectorConfig
    source: Listing | Deferred[Listing] = field(default_factory=Listing)
    listed: float = field(default_factory=time.time)
    given: Mapping[str, str] = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)
    cache: Cache | None = None

    @property
    def listing(self) -> Listing:
        return self.source.get() if isinstance(self.source, Deferred) else self.source

    @cached_property
    def overview(self) -> Overview:
        def work_out() -> Overview:
            return Overview(self.listing.instructions, sum(not spec.hidden for spec in self.specs.values()))

        return self.cache.value("overview", self.cache_key, work_out) if self.cache and self.cache_key else work_out()

    @cached_property
    def specs(self) -> dict[str, ToolSpec]:
        """The tools that the config leaves switched on, by original name."""
        include, exclude = self.config.include_tools, self.config.exclude_tools
        return {
            spec.name: spec
            for spec in self.listing.tools
            if (include is None or matches(spec.name, include)) and not matches(spec.name, exclude)
        }

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        work_out = partial(classify, list(self.specs.values()), **self._settings)
        return self.cache.verdicts(self.cache_key, work_out) if self.cache and self.cache_key else work_out()

    @cached_property
    def cache_key(self) -> tuple[object, ...]:
        """All that the verdicts are worked out from, or nothing if they are not to be kept."""
        config = self.config
        if not self.cache or quotes_secret(
            self.cache.vault.seal([config.name, config.description, config.display_name])
        ):
            return ()
        if isinstance(self.source, Deferred):
            return self.source.digest, config, self._settings
        sealed = _sealed(self.source, self.cache.vault)
        return (digest_of(sealed), config, self._settings) if _is_cached(sealed) else ()

    @property
    def _settings(self) -> dict[str, Any]:
        config = self.config
        return {
            "connector": config.name,
            "trust_hints": config.trust_hints,
            "packs": config.packs,
            "startup": self.startup,
        }

    @cached_property
    def startup(self) -> Startup | None:
        config = self.config
        if not local.is_started(config):
            return None
        words = (config.command or "", *config.args)
        return Startup(words, tuple(config.env.items()), local.shares_our_disk(config))

    @cached_property
    def packs(self) -> dict[str, Pack]:
        """The pack of each tool that fits one."""
        return packs_by_tool(self.specs.values(), self.config.packs)

    @property
    def shareable(self) -> bool:
        """Whether one process may serve several clients: the config says so, or a pack of every tool does."""
        if self.config.share is not None:
            return self.config.share
        return bool(self.specs) and all(name in self.packs and self.packs[name].share for name in self.specs)

    @cached_property
    def identifiers(self) -> dict[str, str]:
        return assign_names((spec.name for spec in self.listing.tools), self.given)

    @property
    def pins(self) -> Pins:
        return Pins.of(self.listing, self.verdicts)


def matches(name: str, globs: tuple[str, ...]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)


@dataclass(frozen=True, slots=True)
class Shelf:
    """Where one connector's inventory is kept in the store. Its methods are store work."""

    config: ConnectorConfig
    fingerprint: str
    scope: str
    """What its tools' names are kept under. It outlasts the fingerprint, so an upgrade renames nothing."""
    vault: Vault
    cache: Cache

    def load(self, connection: Connection) -> Inventory | None:
        if (saved := listings.load(connection, self.fingerprint)) is None:
            return None
        stored = Deferred(partial(self._unsealed, saved.listing), digest_of(saved.listing))
        with contextlib.suppress(ConflictError):  # It quotes a secret that we no longer have: list again.
            source = stored if _is_cached(saved.listing) else stored.get()
            changes = self._pins(saved.pins).compare(stored.get()) if saved.pins else Changes()
            return Inventory(self.config, source, saved.listed, self.given(connection), changes, self.cache)
        return None

    def given(self, connection: Connection) -> dict[str, str]:
        return listings.given_names(connection, self.scope)

    def save(self, connection: Connection, inventory: Inventory) -> Changes:
        stored, seen = listings.pins(connection, self.fingerprint), inventory.pins
        pins = self._pins(stored).including(seen) if stored else seen
        changes = pins.compare(inventory.listing)
        pinned = self.vault.seal(pins.to_json())
        listings.save(
            connection, self.fingerprint, _sealed(inventory.listing, self.vault), pinned, differs=bool(changes)
        )
        self.save_names(connection, inventory)
        return changes

    def save_names(self, connection: Connection, inventory: Inventory) -> None:
        if renamed := {name: each for name, each in inventory.identifiers.items() if each != name}:
            listings.give_names(connection, self.scope, renamed)
            inventory.given = self.given(connection)  # As the next start will load it, since the cache is keyed by it.

    def compare(self, connection: Connection, inventory: Inventory) -> Changes:
        stored = listings.pins(connection, self.fingerprint)
        return self._pins(stored).compare(inventory.listing) if stored else Changes()

    def accept(self, connection: Connection, inventory: Inventory, by: str) -> None:
        """Pin exactly the listing that the person was shown."""
        stored, seen = listings.pins(connection, self.fingerprint), inventory.pins
        pinned = self.vault.seal((seen.including(self._pins(stored)) if stored else seen).to_json())
        listing = _sealed(inventory.listing, self.vault)
        listings.accept(connection, self.fingerprint, listing, pinned, connector=self.config.name, by=by)

    def _unsealed(self, sealed: str) -> Listing:
        stored = self.vault.unseal(sealed)
        return listing_from_json({**stored, "tools": unpooled(stored)})

    def _pins(self, sealed: str) -> Pins:
        return Pins.from_json(self.vault.unseal(sealed))


def _sealed(listing: Listing, vault: Vault) -> str:
    plain: Json = listing_to_json(listing)
    return vault.seal({**plain, **pooled(plain["tools"])})


def _is_cached(sealed: str) -> bool:
    return len(sealed) >= LEAST_CACHED_CHARS and not quotes_secret(sealed)


def with_changes(inventory: Inventory, changes: Changes) -> Inventory:
    return inventory if changes == inventory.changes else replace(inventory, changes=changes)
