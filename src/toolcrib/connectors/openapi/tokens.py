"""OAuth client credentials: tokens fetched when needed, and kept in memory until they expire."""

import asyncio
import time
from dataclasses import replace

import httpx2

from toolcrib.connectors import issuer
from toolcrib.connectors.web import origin
from toolcrib.environment import Environment
from toolcrib.errors import IdentityRequiredError

_DEFAULT_SECONDS = 3_600


class Tokens:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._held: dict[tuple[str, tuple[str, ...]], issuer.Login] = {}
        self._fetching = asyncio.Lock()

    async def get(self, name: str, url: httpx2.URL, client: tuple[str, str], scopes: tuple[str, ...]) -> str:
        async with self._fetching:
            login = self._held.get((name, scopes))
            if login is None or time.time() >= (login.refresh_at or 0):
                known = issuer.Client(origin(url), "", str(url), *client, auth_method="client_secret_basic")
                try:
                    login = await self._grant(known, list(scopes))
                except issuer.GrantRefusedError as error:
                    raise IdentityRequiredError(
                        f"{origin(url)} refused the identity {name} ({error.reason}). Check its id:secret."
                    ) from None
                self._held[name, scopes] = replace(login, refresh_at=login.refresh_at or time.time() + _DEFAULT_SECONDS)
            return login.access_token

    def forget(self, refused: list[str]) -> bool:
        """Drop the tokens that a server refused, and say whether there were any."""
        before = len(self._held)
        self._held = {key: login for key, login in self._held.items() if login.access_token not in refused}
        return len(self._held) < before

    async def _grant(self, client: issuer.Client, scopes: list[str]) -> issuer.Login:
        try:
            return await issuer.grant_unattended(self._environment, client, scopes)
        except issuer.GrantRefusedError:  # A document does not say which issuers take credentials only in the form.
            in_form = replace(client, auth_method="client_secret_post")
            return await issuer.grant_unattended(self._environment, in_form, scopes)
