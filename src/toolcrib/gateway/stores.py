"""The store apart from any run: where it is, its access tokens and its backups."""

import contextlib
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from pathlib import Path

from toolcrib.config import expand
from toolcrib.config.model import Config
from toolcrib.errors import InputError
from toolcrib.home import Home
from toolcrib.store import Store, backup, tokens
from toolcrib.store.chain import Verification
from toolcrib.store.database import sqlite_file
from toolcrib.store.tokens import TokenKind, TokenRecord


def store_address(config: Config) -> str | None:
    if config.store is None:
        return None
    folder = config.sources[-1].parent  # A client's file takes `store` from the user's own, which comes last.
    address = expand(config.store, folder, config.environment)
    scheme, _, rest = address.partition("://")
    if rest and scheme.lower() == "sqlite":
        return str(config.environment.directory / config.environment.expand_user(rest.removeprefix("/")))
    return address if "://" in address else str(folder / config.environment.expand_user(address))


@dataclass(frozen=True, slots=True)
class Tokens:
    _store: Store

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, config: Config, home: Home) -> AsyncIterator["Tokens"]:
        """With no connector loaded."""
        async with _opened(config, home) as store:
            yield cls(store)

    async def mint(
        self,
        kind: TokenKind,
        name: str | None,
        roles: Iterable[str] = (),
        *,
        profile: str | None = None,
        expires: float | None = None,
        parent: str | None = None,
    ) -> tuple[TokenRecord, str]:
        return await self._store.write(
            tokens.mint, kind=kind, name=name, roles=roles, profile=profile, expires=expires, parent=parent
        )

    async def find(self, secret: str) -> TokenRecord | None:
        return await self._store.read(tokens.find, secret)

    async def spend(self, secret: str) -> TokenRecord | None:
        # Read first, so that a stranger's guesses never queue behind, or ahead of, the journal's writes.
        return await self.find(secret) and await self._store.write(tokens.spend, secret)

    async def revoke(self, target: str, by: str | None = None) -> list[TokenRecord]:
        return await self._store.write(tokens.revoke, target, by)

    async def listed(self) -> list[TokenRecord]:
        return await self._store.read(tokens.listed)


def back_up(config: Config, home: Home, file: Path) -> Verification:
    return backup.back_up(_file(config, home), file)


async def restore(config: Config, home: Home, file: Path | None, by: str) -> backup.Restored:
    """With no `file`, a dump has been loaded by other means."""
    if file is not None:
        return backup.restore(file, _file(config, home), by)
    async with _opened(config, home) as store:
        return await store.write(backup.end_open, by)


@contextlib.asynccontextmanager
async def _opened(config: Config, home: Home) -> AsyncIterator[Store]:
    store = await Store.open(store_address(config), home)
    try:
        yield store
    finally:
        await store.close()


def _file(config: Config, home: Home) -> Path:
    if (file := sqlite_file(store_address(config), home)) is None:
        raise InputError(
            "This store is PostgreSQL. Use pg_dump, and run `toolcrib store restore --loaded` after loading a dump."
        )
    return file
