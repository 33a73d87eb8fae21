"""The access token for each request. Calls wait for each other only while a refresh is under way."""

import asyncio
import time
from dataclasses import replace

import httpx2

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors import issuer
from toolcrib.connectors.issuer import Login
from toolcrib.connectors.mcp.oauth.discovery import challenge_of
from toolcrib.connectors.mcp.oauth.vault import LoginNeededError, Vault
from toolcrib.errors import ConnectorError
from toolcrib.home import Home
from toolcrib.text import printable, shorten

_RETRY_SECONDS = 10


class Bearer:
    def __init__(self, config: ConnectorConfig, home: Home) -> None:
        self._name = config.name
        self._environment = config.environment
        self._vault = Vault(config, home)
        self._login: Login | None = None
        self._stamp: tuple[int, int] | None = None
        self._renewing = asyncio.Lock()
        self._retry_at = 0.0

    async def token(self) -> str | None:
        """Follows logins, logouts and refreshes by other processes."""
        if (stamp := self._vault.stamp()) != self._stamp:
            self._login, self._stamp = await asyncio.to_thread(self._vault.load), stamp
        if (login := self._login) is None:
            return None
        if login.refresh_at is not None and time.time() >= max(login.refresh_at, self._retry_at):
            try:
                return await self.replace(login.access_token)
            except ConnectorError:
                # The old token may have a minute left. If it has not, the server's 401 brings this error out.
                self._retry_at = time.time() + _RETRY_SECONDS
        return login.access_token

    async def replace(self, stale: str) -> str:
        async with self._renewing:
            login = self._login
            if login is None or login.access_token == stale:
                login = self._login = await asyncio.to_thread(self._renew, stale)
            return login.access_token

    async def lacking_scope(self, response: httpx2.Response) -> ConnectorError | None:
        """If a 403 asks for more scopes, note them for the next login and give the error to raise."""
        challenge = challenge_of(response)
        if challenge.get("error") != "insufficient_scope":
            return None
        wanted = challenge.get("scope", "")
        await asyncio.to_thread(self._note_scopes, wanted.split())
        return self.login_needed(f"needs a login with more access ({shorten(printable(wanted), 200) or 'unnamed'})")

    def login_needed(self, why: str) -> ConnectorError:
        return LoginNeededError(self._name, why)

    def _renew(self, stale: str) -> Login:
        """Runs in a thread, where no cancelling can lose a refresh token that works only once."""
        with self._vault.locked():
            login = self._vault.load()
            if login is None:
                raise self.login_needed("needs a login")
            if login.access_token != stale and (login.refresh_at is None or time.time() < login.refresh_at):
                return login  # Another process got there first.
            try:
                login = asyncio.run(issuer.refresh(self._environment, login))
            except issuer.GrantRefusedError as error:
                raise self.login_needed(f"needs a new login: {error.message.removesuffix('.')}") from None
            except ConnectorError as error:
                why = f"could not refresh its login, and will try again: {error.message.removesuffix('.')}"
                raise self.login_needed(why) from None
            self._vault.save(login)
            return login

    def _note_scopes(self, wanted: list[str]) -> None:
        with self._vault.locked():
            if (login := self._vault.load()) and not set(wanted) <= set(login.scopes):
                self._vault.save(replace(login, scopes=list(dict.fromkeys([*login.scopes, *wanted]))))
