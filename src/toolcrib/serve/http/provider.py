"""Checking the JWTs of a team's identity provider against its published keys."""

import asyncio
import contextlib
import json
import logging
import math
import time
from dataclasses import dataclass
from typing import Any

import httpx2
import jwt

from toolcrib.config.model import JwtConfig
from toolcrib.connectors.web import new_client
from toolcrib.environment import Environment
from toolcrib.errors import ToolcribError
from toolcrib.listing import Json

log = logging.getLogger(__name__)

# Public-key algorithms only: with a shared-secret one, anyone who can read the keys could sign.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_FRESH_SECONDS = 300
_STALE_SECONDS = 3_600
_BETWEEN_FETCHES_SECONDS = 2
_FETCH_SECONDS = 5
_CLOCK_SKEW_SECONDS = 5
_MAX_KEY_SET_BYTES = 1024 * 1024
_MAX_NAME_CHARS = 256


@dataclass(frozen=True, slots=True)
class Claims:
    name: str
    roles: list[str]
    profile: str | None
    expires: float


class Provider:
    def __init__(self, settings: JwtConfig, environment: Environment) -> None:
        self._environment = environment
        self.settings = settings
        self._keys: list[Json] = []
        self._fetched = self._tried = -math.inf
        self._fetching: asyncio.Task[None] | None = None

    async def check(self, token: str) -> Claims | None:
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.PyJWTError, ValueError):
            return None
        if (algorithm := header.get("alg")) not in _ALGORITHMS:
            return None
        for key in await self._keys_named(header.get("kid")):
            if key.get("alg", algorithm) == algorithm:
                with contextlib.suppress(jwt.PyJWTError, ValueError, TypeError, OverflowError):
                    return self._claims(self._decode(token, jwt.PyJWK(key, algorithm)))
        return None

    def _decode(self, token: str, key: jwt.PyJWK) -> Json:
        return jwt.decode(
            token,
            key,
            algorithms=_ALGORITHMS,
            audience=self.settings.audience,
            issuer=self.settings.issuer,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "iss", "aud"]},
        )

    def _claims(self, payload: Json) -> Claims | None:
        settings = self.settings
        name, roles, profile = (
            _claim(payload, each) for each in (settings.name_claim, settings.roles_claim, settings.profile_claim)
        )
        if not (isinstance(name, str) and 0 < len(name) <= _MAX_NAME_CHARS and name.isprintable()):
            return None
        if not isinstance(profile, str | None):
            return None  # Reading it as "no profile" would widen what the caller may do.
        held = roles.split() if isinstance(roles, str) else roles if isinstance(roles, list) else []
        return Claims(name, [role for role in held if isinstance(role, str)], profile, float(payload["exp"]))

    async def _keys_named(self, key_id: str | None) -> list[Json]:
        age = time.monotonic() - self._fetched
        if age > _STALE_SECONDS or not self._matching(key_id):
            await asyncio.shield(self._refresh())
        elif age > _FRESH_SECONDS:
            self._refresh()
        if time.monotonic() - self._fetched > _STALE_SECONDS:
            raise ToolcribError(
                "The identity provider's keys cannot be fetched, so the token cannot be checked. Try again shortly.",
                code="keys_unavailable",
            )
        return self._matching(key_id)

    def _matching(self, key_id: str | None) -> list[Json]:
        return [key for key in self._keys if key_id in (None, key.get("kid"))]

    def _refresh(self) -> asyncio.Task[None]:
        """One fetch at a time, and spaced, so that made-up key ids cannot flood the provider."""
        if self._fetching is None or time.monotonic() - self._tried > _BETWEEN_FETCHES_SECONDS:
            self._tried = math.inf
            self._fetching = asyncio.create_task(self._fetch())
        return self._fetching

    async def _fetch(self) -> None:
        try:
            keys = json.loads(await _download(self.settings.jwks_url, self._environment))["keys"]
            self._keys = [key for key in keys if isinstance(key, dict) and key.get("use", "sig") == "sig"]
            self._fetched = time.monotonic()
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError, KeyError, TypeError) as error:
            log.warning("No key set came from `team.jwt.jwks_url`: %r", error)
        finally:
            self._tried = time.monotonic()


async def _download(url: str, environment: Environment) -> bytes:
    body = bytearray()
    async with (
        asyncio.timeout(_FETCH_SECONDS),
        new_client(environment) as client,
        client.stream("GET", url) as reply,
    ):
        if reply.status_code != 200:
            raise ValueError(f"it answered {reply.status_code}")
        async for chunk in reply.aiter_bytes():
            body += chunk
            if len(body) > _MAX_KEY_SET_BYTES:
                raise ValueError(f"it is larger than {_MAX_KEY_SET_BYTES:,} bytes")
    return bytes(body)


def _claim(payload: Json, name: str) -> Any:
    """By its name or, as in Keycloak's `realm_access.roles`, by a dotted path."""
    if name in payload:
        return payload[name]
    first, _, rest = name.partition(".")
    return _claim(inner, rest) if rest and isinstance(inner := payload.get(first), dict) else None
