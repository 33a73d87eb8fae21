"""OAuth client credentials: tokens fetched when needed, and kept in memory until they expire."""

import asyncio
import base64
import time
from urllib.parse import quote_plus, urlencode

import httpx2

from toolcrib.connectors.openapi.model import FORM
from toolcrib.connectors.openapi.replies import value_of
from toolcrib.connectors.openapi.transport import Reply, Transport, origin
from toolcrib.errors import ConnectorError, IdentityRequiredError, OutcomeUnknownError
from toolcrib.text import shorten

_DEFAULT_SECONDS = 3_600
_MAX_REPLY_BYTES = 1024 * 1024


def basic(pair: str) -> str:
    return base64.b64encode(pair.encode()).decode()


class Tokens:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._held: dict[tuple[str, tuple[str, ...]], tuple[str, float]] = {}
        self._fetching = asyncio.Lock()

    async def get(self, name: str, url: httpx2.URL, client: tuple[str, str], scopes: tuple[str, ...]) -> str:
        async with self._fetching:
            token, expiry = self._held.get((name, scopes), ("", 0))
            if time.monotonic() >= expiry:
                token, seconds = await self._fetch(name, url, client, scopes)
                self._held[name, scopes] = token, time.monotonic() + seconds * 0.9
            return token

    def forget(self, refused: list[str]) -> bool:
        """Drop the tokens that a server refused, and say whether there were any."""
        before = len(self._held)
        self._held = {key: held for key, held in self._held.items() if held[0] not in refused}
        return len(self._held) < before

    async def _fetch(
        self, name: str, url: httpx2.URL, client: tuple[str, str], scopes: tuple[str, ...]
    ) -> tuple[str, float]:
        form = {"grant_type": "client_credentials"} | ({"scope": " ".join(scopes)} if scopes else {})
        reply = await self._post(url, form, {"authorization": f"Basic {basic(':'.join(map(quote_plus, client)))}"})
        if reply.status in (400, 401, 422):  # Some issuers take credentials only in the form.
            reply = await self._post(url, form | {"client_id": client[0], "client_secret": client[1]}, {})
        value = value_of(reply)
        answer = value if isinstance(value, dict) else {}
        token, seconds = answer.get("access_token"), str(answer.get("expires_in"))
        if reply.status == 200 and isinstance(token, str) and token:
            return token, float(seconds) if seconds.replace(".", "", 1).isdecimal() else _DEFAULT_SECONDS
        reason = shorten(f"HTTP {reply.status} {answer.get('error', '')}".strip().replace(client[1], "[secret]"), 200)
        if reply.status in (400, 401, 403):
            raise IdentityRequiredError(f"{origin(url)} refused the identity {name} ({reason}). Check its id:secret.")
        raise ConnectorError(f"{origin(url)} gave no token for the identity {name} ({reason}).")

    async def _post(self, url: httpx2.URL, form: dict[str, str], headers: dict[str, str]) -> Reply:
        headers = {"content-type": FORM, "accept": "application/json", **headers}
        try:
            return await self._transport.send("POST", url, headers, urlencode(form).encode(), limit=_MAX_REPLY_BYTES)
        except OutcomeUnknownError as error:  # It is the token that was lost; the call itself was never sent.
            raise ConnectorError(f"No token was issued. {error.message}") from None
