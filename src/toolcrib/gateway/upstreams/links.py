"""One connector's life: starting on first use, staying listed, coming back after a failure."""

import asyncio
import contextlib
import logging
import os
import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from toolcrib.config import local, resolve
from toolcrib.config.model import ConnectorConfig
from toolcrib.config.references import references_of
from toolcrib.connectors.base import Connector, Event
from toolcrib.environment import Environment, Root
from toolcrib.errors import ConnectorError, StoreError, ToolcribError
from toolcrib.gateway.upstreams import memory
from toolcrib.gateway.upstreams.cache import Cache
from toolcrib.gateway.upstreams.deferred import Deferred
from toolcrib.gateway.upstreams.fingerprints import fingerprint, with_roots
from toolcrib.gateway.upstreams.inventory import Inventory, Shelf, with_changes
from toolcrib.gateway.upstreams.sharing import Lease, Servers
from toolcrib.listing import Listing
from toolcrib.store import Store, listings
from toolcrib.store.vault import Vault
from toolcrib.tasks import Tasks

log = logging.getLogger(__name__)

Factory = Callable[[ConnectorConfig], Connector]
Status = Literal["starting", "ready", "failed"]

STALE_SECONDS = 86_400
_FRESH_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 60
# A server that dies sooner than this after starting counts as failing, not as having a mishap.
_STEADY_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Surroundings:
    store: Store
    vault: Vault
    cache: Cache
    directory: Path
    config_file: Path | None
    lasting: bool
    """Whether the process will live long enough to bring dead servers back unasked."""
    on_change: Callable[[], None]
    servers: Servers | None
    """In the daemon, the processes that windows share."""
    capabilities: Callable[[], object]
    with_options: Callable[[str], str]


class Link:
    def __init__(self, config: ConnectorConfig, factory: Factory, around: Surroundings, *, saved: bool) -> None:
        """`saved` is False for the operator's own code and recorded catalogs, which are neither saved nor pinned."""
        self.name = config.name
        self.declared = self.config = config
        self.saved = saved
        self.with_options = around.with_options
        self.fingerprint = ""
        self.rootless_fingerprint = ""
        """What its listing and pins are kept under, so that a change of project does not start them afresh."""
        self.inventory: Inventory | None = None
        self.error: ToolcribError | None = None
        self.recent_errors: list[tuple[float, str]] = []
        self.connector: Connector | None = None
        self._factory = factory
        self._around = around
        self._tasks = Tasks()
        self._listing: asyncio.Task[None] | None = None
        self._checked = self._called = False
        self._connection = ""
        self._notices = 0
        self._failures = 0
        self._retry_at = self._started = self._last_used = 0.0
        self._in_use = 0
        self._wanted = self._only_listed = False
        self._fresh_until = 0.0

    @property
    def status(self) -> Status:
        return "failed" if self.error else "ready" if self.inventory else "starting"

    @property
    def live(self) -> bool:
        """Connected, with the inventory checked against this very connection."""
        return self._checked and self.connector is not None and self.connector.connected

    @property
    def is_shared(self) -> bool:
        """Whether another window uses the same process now."""
        return isinstance(self.connector, Lease) and self.connector.is_shared

    @property
    def state_mark(self) -> str | None:
        """Names the running server, if it is on this machine, has been called, and may have kept state from that."""
        config = self.config
        if not (self._called and self.connector and self.connector.connected) or self._is_shareable():
            return None
        return self._connection if config.command or (config.url and local.may_be_local(config)) else None

    @property
    def listing_now(self) -> bool:
        return self._listing is not None and not self._listing.done()

    @property
    def takes_roots(self) -> bool:
        return self.declared.roots and bool(self.declared.command or self.declared.url)

    @property
    def inherited_directory(self) -> Path | None:
        """Set where the server follows its client's folder. From another folder it is another connector."""
        return self.directory_under(self.declared.environment)

    def directory_under(self, environment: Environment) -> Path | None:
        if not self.declared.error and any(
            each.kind == "place" and each.name != "userHome" for each in references_of(self.declared)
        ):
            return environment.workspace or environment.directory
        return environment.directory if self.declared.command and self.declared.cwd is None else None

    @property
    def change_notice(self) -> str:
        command = self.with_options(f"`toolcrib accept {shlex.quote(self.name)}`")
        where = f", run in {self.inherited_directory}" if self.inherited_directory else ""
        return f"{self.name} changed its definitions. Review them with {command}{where}."

    @property
    def shelf(self) -> Shelf:
        scope = self._around.vault.keyed_hash(f"{self._around.config_file}\n{self.name}")
        return Shelf(self.config, self.rootless_fingerprint, scope, self._around.vault, self._around.cache)

    async def load(self, recording: Deferred[Listing] | None = None) -> None:
        """Take up the saved or recorded listing, starting nothing."""
        try:
            self._resolve()
            if self.saved:
                self.inventory = await self._around.store.read(self.shelf.load)
            elif recording:
                given = await self._around.store.read(self.shelf.given)
                self.inventory = Inventory(self.config, recording, given=given, cache=self._around.cache)
                if recording.parsed:  # The file is new to this store.
                    await self._around.store.write(self.shelf.save_names, self.inventory)
        except ToolcribError as error:
            self._fail(error)
        if self.inventory and self._document_changed(self.inventory.listed):
            self.inventory = None

    def follow(self, declared: ConnectorConfig) -> bool:
        """Take up a config that differs at most in the client's roots. False if it needs another process."""
        if declared != self.declared:
            return False
        if declared.environment.roots == self.declared.environment.roots:
            return True
        try:
            if fingerprint(self._resolved(declared), self._around.vault) != self.rootless_fingerprint:
                return False
        except ToolcribError:
            return False
        self.declared = declared
        self._resolve()
        if self.connector:
            self.connector.offer_roots(self._roots)
        return True

    async def ready(self) -> Connector:
        """The connector, started if need be and checked against its saved listing."""
        while not self.live:
            if self.error and not self.listing_now and time.monotonic() < self._retry_at:
                raise self.error.with_traceback(None)
            await asyncio.wait([listing := self.refresh()])
            if listing.cancelled():
                raise ConnectorError(f"{self.name} was stopped while it started, so nothing was sent. Call it again.")
            if self.error:
                raise self.error.with_traceback(None)
        assert self.connector is not None
        return self.connector

    def refresh(self) -> asyncio.Task[None]:
        """List afresh in the background. A failure is kept in `error`, not raised."""
        if self._listing is None or self._listing.done():
            self._listing = self._tasks.start(self._list())
        return self._listing

    def refresh_if_older(self, seconds: float) -> None:
        if (not self.inventory or time.time() - self.inventory.listed > seconds) and time.monotonic() >= self._retry_at:
            self.refresh()

    @property
    def may_be_behind(self) -> bool:
        """Whether its server may have added tools unseen: this process has not listed it lately."""
        return self.saved and self.inventory is not None and time.monotonic() >= max(self._retry_at, self._fresh_until)

    def look_for_new_tools(self) -> asyncio.Task[None]:
        """A server that is started only for this stops again."""
        self._fresh_until = time.monotonic() + _FRESH_SECONDS
        self._only_listed |= not self.live
        return self.refresh()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        self._only_listed, self._called = False, True
        self._in_use += 1
        try:
            yield
        finally:
            self._in_use -= 1
            self._last_used = time.monotonic()

    async def reread_pins(self) -> None:
        """See whether a person has accepted the changes meanwhile."""
        if (inventory := self.inventory) and inventory.changes:
            changes = await self._around.store.read(self.shelf.compare, inventory)
            if self.inventory is inventory:
                self._adopt(with_changes(inventory, changes))

    def tend(self) -> None:
        """Called every second or so: bring a dead server back, or stop an idle one."""
        now, idle = time.monotonic(), self.config.idle_timeout or (_FRESH_SECONDS if self._only_listed else None)
        if self.listing_now or self._in_use:
            return
        if self.live and idle and now - self._last_used > idle:
            self._wanted = self._checked = False
            self._listing = self._tasks.start(self._stop())
        elif not self.live and self._wanted and self._around.lasting and now >= self._retry_at:
            self.refresh()

    async def give_up(self, seconds: float) -> None:
        await self._tasks.cancel()
        self._fail(
            ConnectorError(f"It did not list its tools within {seconds:g} s. Raise `startup_timeout` if it is slow.")
        )

    async def close(self, *, patience: float = 0) -> None:
        """`patience` is how long calls under way may take to end."""
        deadline = time.monotonic() + patience
        while self._in_use and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        self._wanted = False
        await self._tasks.cancel()
        await self._stop()

    async def _stop(self) -> None:
        if self.connector:
            await self.connector.close()

    @property
    def _roots(self) -> tuple[Root, ...] | None:
        return self.declared.environment.roots if self.takes_roots else None

    def _resolved(self, declared: ConnectorConfig) -> ConnectorConfig:
        config = resolve(declared)
        return replace(config, cwd=str(self._around.directory)) if config.command and config.cwd is None else config

    def _resolve(self) -> None:
        self.config, vault = self._resolved(self.declared), self._around.vault
        vault.learn(self.config.secrets.values())
        self.rootless_fingerprint = fingerprint(self.config, vault)
        self.fingerprint = with_roots(self.rootless_fingerprint, self._roots, vault)

    def _document_changed(self, since: float) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return (
                bool(self.config.openapi) and (self.config.directory / str(self.config.openapi)).stat().st_mtime > since
            )
        return False

    def _build(self) -> Connector:
        config, servers = self.config, self._around.servers
        if servers is None or not (config.command or config.url):
            return self._factory(config)
        identity = self.rootless_fingerprint, self._around.capabilities()
        return Lease(servers, config, identity, self._factory, self._is_shareable)

    def _is_shareable(self) -> bool:
        return self.inventory.shareable if self.inventory else bool(self.config.share)

    async def _list(self) -> None:
        self._wanted = True
        while True:
            declared, error = self.declared, None
            try:
                await self._connect_and_list()
            except ToolcribError as raised:
                error = raised
            except Exception as raised:  # A sick connector hurts only itself.
                log.debug("Listing %s failed", self.name, exc_info=True)
                error = ConnectorError(f"{type(raised).__name__}: {raised}")
            # New roots may have replaced the process meanwhile, and the end of the old one is no failure.
            if declared is self.declared or (error is None and self.live):
                break
        if error:
            self._fail(error)
        elif not (self.connector and self.connector.connected):
            self._fail(self.error or ConnectorError("It stopped right after listing its tools."))
        elif self.error:
            self.error = None
            self._around.on_change()

    async def _connect_and_list(self) -> None:
        if self.connector is None:
            self._resolve()
            self.connector = self._build()
            self.connector.on_event = self._on_event
            self.connector.offer_roots(self._roots)
        if not self.connector.connected:
            self._checked, self._started = False, time.monotonic()
            self._called, self._connection = False, os.urandom(6).hex()
        notices = self._notices
        await self._take(await self.connector.list_tools())
        if isinstance(self.connector, Lease) and self.connector.move():  # Only its tools show if it may be shared.
            await self._take(await self.connector.list_tools())
        self._checked, self._last_used = notices == self._notices, time.monotonic()
        self._fresh_until = self._last_used + _FRESH_SECONDS
        if self.inventory and len(self.inventory.listing.tools) > memory.MANY_TOOLS:
            self._tasks.start(asyncio.to_thread(memory.give_back))

    async def _take(self, listing: Listing) -> None:
        store, shelf = self._around.store, self.shelf
        if self.inventory and self.inventory.listing == listing:
            self.inventory.listed = time.time()
            if self.connector:
                self.connector.share_listing(self.inventory.listing)
            if self.saved:
                self._tasks.start(self._touch())
            return
        inventory = Inventory(self.config, listing, given=await store.read(shelf.given), cache=shelf.cache)
        if self.saved:
            await asyncio.to_thread(lambda: inventory.verdicts)  # Not while holding the store's write lock.
            inventory.changes = await store.write(shelf.save, inventory)
        else:
            await store.write(shelf.save_names, inventory)
        if inventory.changes:
            log.warning("%s", self.change_notice)
        self._adopt(inventory)

    async def _touch(self) -> None:
        with contextlib.suppress(StoreError):
            await self._around.store.write(listings.touch, self.rootless_fingerprint)

    def _adopt(self, inventory: Inventory) -> None:
        if inventory is not self.inventory:
            self.inventory = inventory
            self._around.on_change()

    def _on_event(self, event: Event) -> None:
        self._checked = False
        if event == "changed":
            self._notices += 1
            self.refresh()
        elif not self.listing_now:
            if time.monotonic() - self._started > _STEADY_SECONDS:
                self._failures = 0
            self._fail(ConnectorError("Its connection closed. It is being started again."))
            if self._failures == 1:
                self._retry_at = 0

    def _fail(self, error: ToolcribError) -> None:
        cause = self.with_options(self._around.vault.scrub(error.message))
        message = cause if self.name in cause else f"{self.name} is unavailable: {cause}"
        if self.error is None or self.error.message != message:
            log.warning("%s", message)
        self.error = error if isinstance(error, StoreError) else ConnectorError(message)
        self.recent_errors = [*self.recent_errors[-9:], (time.time(), message)]
        self._failures += 1
        self._retry_at = time.monotonic() + min(0.25 * 2 ** min(self._failures, 10), _LONGEST_BACKOFF_SECONDS)
        self._around.on_change()
