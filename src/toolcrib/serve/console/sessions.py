"""Logging in. A session is kept in the store, so that it holds on every replica and across restarts."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from toolcrib.errors import ToolcribError
from toolcrib.gateway.callers import Caller
from toolcrib.gateway.hub import Hub
from toolcrib.serve.http.auth import Authenticator
from toolcrib.store import tokens

LINK_SECONDS = 15 * 60
OPERATOR_SECONDS = 7 * 86_400
REVIEWER_SECONDS = 12 * 3_600
# Whoever comes with a bearer token is named `token:…` or `jwt:…`, so only a login link gives such a name.
_OPERATOR_PREFIX = "local:"


class LoginError(ToolcribError):
    code = "unauthorized"


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    caller: Caller
    csrf: str


async def login_link(hub: Hub, base_url: str) -> str:
    """A link that makes whoever opens it first the operator, on any console of this store."""
    name, expires = Caller.local(operator=True).name, time.time() + LINK_SECONDS
    _, secret = await hub.store.write(tokens.mint, kind="login", name=name, roles=(), expires=expires)
    return f"{base_url.rstrip('/')}/login?token={secret}"


async def from_link(hub: Hub, secret: str) -> str:
    """The secret of a new session."""

    def exchange(connection: Connection) -> str | None:
        if (login := tokens.spend(connection, secret)) is None:
            return None
        expires = time.time() + OPERATOR_SECONDS
        return tokens.mint(connection, kind="session", name=login.name, roles=(), expires=expires)[1]

    # Read first, so that a stranger's guesses never queue behind, or ahead of, the journal's writes.
    if await hub.store.read(tokens.find, secret) and (session := await hub.store.write(exchange)):
        return session
    raise LoginError("That link has been used, or has expired. Get a new one.")


async def from_token(hub: Hub, authenticator: Authenticator, bearer: str) -> str:
    """The secret of a new session, which ends no later than the token."""
    credential = await authenticator.credential(bearer)
    if credential is None:
        raise LoginError("That token is unknown, expired or revoked. Ask the operator for a new one.")
    caller = credential.caller
    if not caller.roles:
        raise LoginError("That is an agent's token, which cannot open the console. Use one that holds a role.")
    _, secret = await hub.store.write(
        tokens.mint,
        kind="session",
        name=caller.name,
        roles=caller.roles,
        profile=caller.profile,
        expires=min(time.time() + REVIEWER_SECONDS, credential.expires or float("inf")),
        parent=credential.token_id,
    )
    return secret


async def find(hub: Hub, secret: str | None) -> Session | None:
    record = await hub.store.read(tokens.find, secret) if secret else None
    if record is None or record.kind != "session":
        return None
    caller = Caller(record.name, record.roles, record.profile, operator=record.name.startswith(_OPERATOR_PREFIX))
    return Session(record.id, caller, hub.vault.keyed_hash(f"csrf {secret}"))


async def end(hub: Hub, session: Session) -> None:
    await hub.store.write(tokens.revoke, session.id)
