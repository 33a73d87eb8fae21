"""From a bearer token to the caller that it stands for."""

import asyncio
import time
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from toolcrib.errors import StoreError
from toolcrib.gateway import PLAIN_ROLE, TOKEN_PREFIX, Caller, Front, TokenRecord

if TYPE_CHECKING:
    from toolcrib.serve.http.provider import Provider

T = TypeVar("T")

MAX_BEARER_CHARS = 16_384
OUTAGE_SECONDS = 300
"""How long after its last check a token is still believed while the store is away, so that reads go on."""
_STORE_SECONDS = 4


@dataclass(frozen=True, slots=True)
class Credential:
    caller: Caller
    expires: float | None
    token_id: str | None = None
    """Of a minted token. A session made from it takes this as its `parent`."""


class Authenticator:
    def __init__(self, front: Front) -> None:
        self._front = front
        self._provider: Provider | None = None
        self._checked: dict[str, tuple[float, TokenRecord]] = {}

    async def caller(self, bearer: str) -> Caller | None:
        credential = await self.credential(bearer)
        return credential.caller if credential else None

    async def credential(self, bearer: str) -> Credential | None:
        """None for a token that is not good. Raises a `ToolcribError` when it cannot be checked just now."""
        if not bearer or len(bearer) > MAX_BEARER_CHARS:
            return None
        return await (self._minted(bearer) if bearer.startswith(TOKEN_PREFIX) else self._issued(bearer))

    async def _minted(self, secret: str) -> Credential | None:
        key = self._front.keyed_hash(secret)
        try:
            token = await promptly(self._front.tokens.find(secret))
        except StoreError:
            if key not in self._checked or time.monotonic() > self._checked[key][0] + OUTAGE_SECONDS:
                raise
            token = self._checked[key][1]
        else:
            self._checked.pop(key, None)
            if token is not None:
                self._checked[key] = time.monotonic(), token
        if token is None or token.kind != "agent" or token.state != "live":
            return None
        return Credential(_caller(f"token:{token.name}", token.roles, token.profile), token.expires, token.id)

    async def _issued(self, bearer: str) -> Credential | None:
        if (settings := self._front.config.team.jwt) is None:
            return None
        if self._provider is None or self._provider.settings != settings:
            from toolcrib.serve.http.provider import Provider

            self._provider = Provider(settings, self._front.config.environment)
        if (claims := await self._provider.check(bearer)) is None:
            return None
        return Credential(_caller(f"jwt:{claims.name}", claims.roles, claims.profile), claims.expires)


async def promptly(reading: Awaitable[T]) -> T:
    """For reads on behalf of strangers, who are not told the database's own words. One that hangs counts as away."""
    try:
        async with asyncio.timeout(_STORE_SECONDS):
            return await reading
    except (StoreError, TimeoutError):
        raise StoreError("The database is unavailable. No write is sent until it is back; try again shortly.") from None


def _caller(name: str, roles: Iterable[str], profile: str | None) -> Caller:
    return Caller(name, frozenset(roles) - {PLAIN_ROLE}, profile)
