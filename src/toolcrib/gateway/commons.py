"""What the hubs of one process have in common. A gateway of its own has one hub, and the daemon one for each window."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from toolcrib.config.model import Config
from toolcrib.gateway.upstreams.sharing import Servers
from toolcrib.home import Home
from toolcrib.listing import Language
from toolcrib.sandbox import create_sandbox
from toolcrib.sandbox.base import Sandbox
from toolcrib.store import Store
from toolcrib.store.database import sqlite_file

if TYPE_CHECKING:
    from toolcrib.gateway.hub import Hub
    from toolcrib.semantic import Ranker


class OwnProcessNeeded(BaseException):
    """The daemon cannot do this. Not an `Exception`, so that no handler on the way up reports it as a failure."""


class Commons:
    def __init__(self, *, shared: bool = False) -> None:
        self.servers = Servers() if shared else None
        """None unless the hubs are different clients'."""
        self.hubs: dict[str, Hub] = {}
        """Those that are open, by id, oldest first."""
        self.entity_locks: dict[str, asyncio.Future[None]] = {}
        self._stores: dict[object, Store] = {}
        self._users: Counter[Store] = Counter()
        self._opening: dict[object, asyncio.Lock] = {}
        self._sandboxes: dict[Language, Sandbox] = {}
        self._rankers: dict[Path | None, Ranker] = {}

    @contextlib.asynccontextmanager
    async def store(self, address: str | None, home: Home) -> AsyncIterator[Store]:
        """Open for as long as any hub uses it."""
        key = sqlite_file(address, home) or address
        async with self._opening.setdefault(key, asyncio.Lock()):
            if key not in self._stores:
                self._stores[key] = await Store.open(address, home)
        self._users[store := self._stores[key]] += 1
        try:
            yield store
        finally:
            self._users[store] -= 1
            if not self._users[store]:
                del self._users[store], self._stores[key]
                await store.close()

    def sandbox(self, language: Language) -> Sandbox:
        if language not in self._sandboxes:
            self._sandboxes[language] = create_sandbox(language)
        return self._sandboxes[language]

    def ranker(self, config: Config) -> "Ranker | None":
        from toolcrib.semantic import load_ranker

        ranker = load_ranker(config.semantic, config.environment)
        return ranker and self._rankers.setdefault(ranker.folder, ranker)

    async def close(self) -> None:
        for ranker in self._rankers.values():
            ranker.close()
        await asyncio.gather(*(sandbox.close() for sandbox in self._sandboxes.values()))
