"""A running gateway's parts, opened together and kept up to date."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from toolcrib.config.model import Config, ConnectorConfig, Limits
from toolcrib.config.resolution import files_read
from toolcrib.connectors import build_connector
from toolcrib.connectors.base import Connector
from toolcrib.environment import Root
from toolcrib.errors import ConflictError, ConnectorError, StoreError, ToolcribError
from toolcrib.gateway.callers import Caller, Capabilities, Source
from toolcrib.gateway.commands import with_options
from toolcrib.gateway.commons import Commons, OwnProcessNeeded
from toolcrib.gateway.observing import Observer
from toolcrib.gateway.runs.recorder import Recorder
from toolcrib.gateway.stores import store_address
from toolcrib.gateway.upstreams.cache import Cache
from toolcrib.gateway.upstreams.deferred import Deferred
from toolcrib.gateway.upstreams.fleet import Fleet, Member
from toolcrib.gateway.upstreams.links import Surroundings
from toolcrib.gateway.upstreams.recorded import RecordedConnector, recordings
from toolcrib.gateway.upstreams.shapes import Shapes
from toolcrib.gateway.usage import Usage
from toolcrib.home import Home
from toolcrib.listing import Json, Language, Listing
from toolcrib.sandbox.base import Sandbox
from toolcrib.store import Store, distrust, settings, snippets
from toolcrib.store.vault import Vault
from toolcrib.tasks import Tasks

log = logging.getLogger(__name__)

_TICK_SECONDS = 1
_TICKS_BETWEEN_RECOVERIES = 5
_FRESH_SECONDS = 0.25


class Hub:
    def __init__(
        self, source: Source, home: Home, config: Config, store: Store, embedded: Sequence[Member], commons: Commons
    ) -> None:
        self.id = os.urandom(6).hex()
        self.commons = commons
        self.source = source
        self.home = home
        self.config = config
        self.store = store
        self.embedded = embedded
        self.vault = Vault(store.key, home)
        self.fleet = Fleet(source.profile, home)
        self.recorder = Recorder(store)
        self.shapes = Shapes(store)
        self.usage = Usage(store, self.vault)
        self.cache = Cache(self.vault)
        self.runs = Tasks()
        self.observer = Observer()
        self.entity_locks = commons.entity_locks
        self.config_error: str | None = None
        """Why the last edit of the config was not taken up."""
        self.capabilities = Capabilities()
        self.console_url: str | None = None
        self.on_pause: list[Callable[[Caller, Json], None]] = []
        """Called with each paused outcome, once it is stored."""
        self.lasting = False
        self.is_window = False
        """It serves an agent in the daemon."""
        self.resumed_for_others: set[str] = set()
        """The ids of other windows' runs that its agent has resumed."""
        self._guests: set[asyncio.Timeout] = set()
        self._tasks = Tasks()
        self._stamps = _stamps(config)
        self._revision = ""
        self._fresh_until = 0.0
        self._reloading = asyncio.Lock()
        self._following = asyncio.Lock()

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls,
        source: Source,
        home: Home,
        *,
        embedded: Sequence[Member] = (),
        lasting: bool = False,
        store_of: Config | None = None,
        commons: Commons | None = None,
    ) -> AsyncIterator["Hub"]:
        """Starts no server. A `lasting` hub follows its config and revives servers. `store_of` names another store."""
        config = source.load(home)
        opened = contextlib.AsyncExitStack()
        try:
            if commons is None:
                commons = Commons()
                opened.push_async_callback(commons.close)
            store = await opened.enter_async_context(commons.store(store_address(store_of or config), home))
            hub = cls(source, home, config, store, embedded, commons)
            hub.lasting = lasting
            opened.push_async_callback(hub._close)
            await hub._configure(config)
            await hub._follow_store()
            hub._tasks.start(hub._keep_up())
            hub._tasks.start(hub.recorder.stay_present())
            commons.hubs[hub.id] = hub
            yield hub
        finally:
            await asyncio.shield(opened.aclose())

    @property
    def limits(self) -> Limits:
        return self.config.limits

    @cached_property
    def ranker(self) -> Any:
        return self.commons.ranker(self.config)

    def sandbox(self, language: Language) -> Sandbox:
        return self.commons.sandbox(language)

    def require_no_foreign_code(self) -> None:
        """A Python connector has the whole process: its imports, its variables and every other window's secrets."""
        if self.commons.servers is not None:
            for link in self.fleet.links.values():
                if link.declared.python:
                    raise OwnProcessNeeded(f"the connector {link.name} runs Python code in the gateway's process")

    @contextlib.asynccontextmanager
    async def hosting(self) -> AsyncIterator[None]:
        """For work that another client does on this hub. It is stopped if the hub closes first."""
        stay = asyncio.timeout(None)
        try:
            async with stay:
                self._guests.add(stay)
                yield
        except TimeoutError:
            if not stay.expired():
                raise
            raise ConflictError(
                "The window that owns this run closed meanwhile. `toolcrib log` shows how far it got; then try again.",
                code="session_ended",
            ) from None
        finally:
            self._guests.discard(stay)

    async def recover(self) -> None:
        """Bring the journal up to date before it is read: our own reads, dead processes and expired runs."""
        await self.recorder.commit()
        await self.recorder.recover(self.limits.approval_seconds)

    async def freshen(self, *, now: bool = False) -> None:
        """Take up what other processes changed: the config, snippets, accepted definitions."""
        if now or time.monotonic() >= self._fresh_until:
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
            await self.follow_config()
            with contextlib.suppress(StoreError):
                async with self._following:  # Else a slow, older read could overwrite a newer one for good.
                    await self._follow_store()

    async def follow_config(self) -> None:
        if not self.lasting or (_stamps(self.config) == self._stamps and not self._reloading.locked()):
            return
        async with self._reloading:
            stamps = _stamps(self.config)
            if stamps == self._stamps:
                return
            edited = {path for path, stamp in stamps.items() if self._stamps.get(path, stamp) != stamp}
            afresh = [each.name for each in self.config.connectors if edited.intersection(files_read(each))]
            try:
                await self._configure(self.source.load(self.home), afresh)
            except StoreError:
                return
            except ToolcribError as error:
                self.config_error = error.message
                log.warning("The last good config stays in use. %s", error.message)
            else:
                self.config_error = None
                self.fleet.list_unlisted()
            self._stamps = stamps

    async def renew(self, names: Collection[str]) -> None:
        """Stop these connectors, and take them up again from the config and the store."""
        async with self._reloading:
            await self._configure(self.config, names)

    def with_options(self, message: str) -> str:
        """The person's terminal may lack the `TOOLCRIB_CONFIG` that this process has."""
        source, file = self.source, self.config.path
        if not (source.config or source.catalog) and file != self.home.config_file:
            source = replace(source, config=file)
        return with_options(message, source, self.config)

    async def take_roots(self, roots: tuple[Root, ...]) -> None:
        """Servers are told of them. One whose launch uses the workspace is started afresh if that has moved."""
        async with self._reloading:
            if roots != self.source.roots:
                source = replace(self.source, roots=roots)
                connectors = tuple(replace(each, environment=source.environment) for each in self.config.connectors)
                await self._configure(replace(self.config, connectors=connectors, environment=source.environment))
                self.source = source

    async def _configure(self, config: Config, afresh: Collection[str] = ()) -> None:
        if self.source.catalog:
            listings = recordings(self.source.catalog, self.cache)
            members = [_recorded(name, listing, config) for name, listing in listings.items()]
        else:
            members = [Member(each, self._build, saved=each.python is None) for each in config.connectors]
        around = Surroundings(
            self.store,
            self.vault,
            self.cache,
            self.source.directory,
            config.path,
            self.lasting,
            self.fleet.changed,
            self.commons.servers,
            lambda: self.capabilities,
            self.with_options,
        )
        await self.fleet.configure(config, [*members, *self.embedded], around, afresh)
        self.config = config

    def _build(self, config: ConnectorConfig) -> Connector:
        if config.python and self.commons.servers is not None:
            raise ConnectorError(
                f"{config.name} is Python code, which the daemon does not load. Restart toolcrib in this window, and "
                "it serves in a process of its own. From a shell, `toolcrib resume` and `undo` do the same."
            )
        return build_connector(config, self.home, elicitation=self.capabilities.forms)

    async def _follow_store(self) -> None:
        if (revision := await self.store.read(settings.revision)) != self._revision:
            self.fleet.set_snippets(await self.store.read(snippets.load))
            self.fleet.set_distrusted(await self.store.read(distrust.reasons))
            if self._revision:
                await asyncio.gather(*(link.reread_pins() for link in self.fleet.links.values()))
            self._revision = revision

    async def _keep_up(self) -> None:
        ticks = 0
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            ticks += 1
            for link in self.fleet.links.values():
                link.tend()
            try:
                await self.shapes.save()
                await self.usage.save()
                if self.lasting:
                    await self.freshen()
                    if ticks % _TICKS_BETWEEN_RECOVERIES == 0:
                        await self.recorder.recover(self.limits.approval_seconds)
            except StoreError as error:
                log.debug("Upkeep waits for the store: %s", error.message)
            except Exception:
                log.exception("Upkeep failed")

    async def _close(self) -> None:
        self.commons.hubs.pop(self.id, None)
        for stay in self._guests:
            stay.reschedule(0)
        await asyncio.sleep(0)  # Guests hear of it before their runs are cancelled.
        await self.runs.cancel()
        await self._tasks.cancel()
        await self.recorder.close()
        with contextlib.suppress(StoreError):
            await self.shapes.save()
            await self.usage.save()
        await self.fleet.close()


def _recorded(name: str, listing: Deferred[Listing], config: Config) -> Member:
    return Member(ConnectorConfig(name, packs=config.packs), lambda _: RecordedConnector(listing), False, listing)


def _stamps(config: Config) -> dict[Path, tuple[int, int] | None]:
    stamps: dict[Path, tuple[int, int] | None] = {}
    for path in (*config.sources, *(file for each in config.connectors for file in files_read(each))):
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            stamps[path] = None
        else:
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps
