"""Logging in. A session is kept in the store, so that it holds on every replica and across restarts."""

import secrets
import time
from dataclasses import dataclass

from toolcrib.errors import ToolcribError
from toolcrib.gateway import Caller, Front
from toolcrib.serve.http.auth import Authenticator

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


@dataclass(frozen=True, slots=True)
class Cookie:
    secret: str
    browser: str
    """Outlasts a login. CSRF tokens come from it, so that the forms in open tabs work after the next one."""

    @classmethod
    def parse(cls, text: str) -> "Cookie":
        secret, _, browser = text.partition(".")
        return cls(secret, browser if browser.isascii() and browser.isalnum() else "")

    def holding(self, secret: str) -> str:
        return f"{secret}.{self.browser or secrets.token_hex(16)}"


async def login_link(front: Front, base_url: str) -> str:
    """A link that makes whoever opens it first the operator, on any console of this store."""
    name, expires = Caller.local(operator=True).name, time.time() + LINK_SECONDS
    _, secret = await front.tokens.mint("login", name, expires=expires)
    return f"{base_url.rstrip('/')}/login?token={secret}"


async def from_link(front: Front, secret: str) -> str:
    """The secret of a new session."""
    if login := await front.tokens.spend(secret):
        return (await front.tokens.mint("session", login.name, expires=time.time() + OPERATOR_SECONDS))[1]
    raise LoginError("That link has been used, or has expired. Get a new one.")


async def from_token(front: Front, authenticator: Authenticator, bearer: str) -> str:
    """The secret of a new session, which ends no later than the token."""
    credential = await authenticator.credential(bearer)
    if credential is None:
        raise LoginError("That token is unknown, expired or revoked. Ask the operator for a new one.")
    caller = credential.caller
    if not caller.roles:
        raise LoginError("That is an agent's token, which cannot open the console. Use one that holds a role.")
    _, secret = await front.tokens.mint(
        "session",
        caller.name,
        caller.roles,
        profile=caller.profile,
        expires=min(time.time() + REVIEWER_SECONDS, credential.expires or float("inf")),
        parent=credential.token_id,
    )
    return secret


async def find(front: Front, cookie: Cookie) -> Session | None:
    record = await front.tokens.find(cookie.secret) if cookie.secret else None
    if record is None or record.kind != "session":
        return None
    caller = Caller(record.name, record.roles, record.profile, operator=record.name.startswith(_OPERATOR_PREFIX))
    return Session(record.id, caller, front.keyed_hash(f"csrf {cookie.browser or cookie.secret} {record.name}"))


async def end(front: Front, session: Session) -> None:
    await front.tokens.revoke(session.id)
