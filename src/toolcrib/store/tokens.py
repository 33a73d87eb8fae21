"""Bearer tokens, and the console's one-time logins and sessions. Only the hash of a secret is stored."""

import hashlib
import json
import secrets
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, insert, or_, select, update

from toolcrib.store import chain
from toolcrib.store.records import new_id
from toolcrib.store.tables import tokens

TokenKind = Literal["agent", "login", "session"]

PREFIX = "tcrib_"
PLAIN_ROLE = "agent"
"""What a caller that decides nothing is minted with. It is not a role that a rule can ask for."""


@dataclass(frozen=True, slots=True)
class TokenRecord:
    id: str
    kind: TokenKind
    name: str
    roles: frozenset[str]
    profile: str | None
    parent: str | None
    """The id of the token that this one lives no longer than."""
    created: float
    expires: float | None
    """A moment, in seconds since the epoch."""
    revoked: float | None = None

    @property
    def state(self) -> Literal["live", "expired", "revoked"]:
        if self.revoked is not None:
            return "revoked"
        return "expired" if self.expires is not None and self.expires <= time.time() else "live"


def mint(
    connection: Connection,
    *,
    kind: TokenKind,
    name: str | None,
    roles: Iterable[str],
    profile: str | None = None,
    expires: float | None = None,
    parent: str | None = None,
) -> tuple[TokenRecord, str]:
    """The record and its secret. A token with no name is named by its id, so it is a caller of its own."""
    token_id, secret, now = new_id("token"), PREFIX + secrets.token_urlsafe(32), time.time()
    token = TokenRecord(token_id, kind, name or token_id, frozenset(roles), profile, parent, now, expires)
    held = sorted(token.roles)
    connection.execute(delete(tokens).where(tokens.c.kind != "agent", tokens.c.expires < now))
    connection.execute(insert(tokens), {**asdict(token), "roles": json.dumps(held), "hash": digest(secret)})
    if kind == "agent":
        chain.note(connection, "mint", token=token.id, name=token.name, roles=held, profile=profile, expires=expires)
    return token, secret


def find(connection: Connection, secret: str) -> TokenRecord | None:
    """Of any kind, so check `kind`. None unless it and every token above it is live."""
    token = each = _record(connection.execute(select(tokens).where(tokens.c.hash == digest(secret))).first())
    while each is not None and each.state == "live":
        if each.parent is None:
            return token
        each = _record(connection.execute(select(tokens).where(tokens.c.id == each.parent)).first())
    return None


def spend(connection: Connection, secret: str) -> TokenRecord | None:
    """Use up a login. Of all who try, one gets it."""
    token = find(connection, secret)
    if token is None or token.kind != "login":
        return None
    revoke(connection, token.id)
    return token


def revoke(connection: Connection, target: str, by: str | None = None) -> list[TokenRecord]:
    """End a token by its id, or all the bearer tokens of a name. Gives those that it ended, as they were."""
    named = or_(tokens.c.id == target, (tokens.c.name == target) & (tokens.c.kind == "agent"))
    ended = _records(connection, named, tokens.c.revoked.is_(None))
    for token in ended:
        connection.execute(update(tokens).where(tokens.c.id == token.id).values(revoked=time.time()))
        if token.kind == "agent":
            chain.note(connection, "revoke", token=token.id, by=by)
    return ended


def listed(connection: Connection, kind: TokenKind = "agent") -> list[TokenRecord]:
    """Oldest first, in any state."""
    return _records(connection, tokens.c.kind == kind)


def digest(secret: str) -> str:
    # A secret is 256 random bits, so a salt or a slow hash would add nothing.
    return hashlib.sha256(secret.encode("utf-8", "surrogatepass")).hexdigest()


def _records(connection: Connection, *tests: Any) -> list[TokenRecord]:
    rows = connection.execute(select(tokens).where(*tests).order_by(tokens.c.created))
    return [token for row in rows if (token := _record(row))]


def _record(row: Row[Any] | None) -> TokenRecord | None:
    if row is None:
        return None
    values = {**row._asdict(), "roles": frozenset(json.loads(row.roles))}
    return TokenRecord(**{each.name: values[each.name] for each in fields(TokenRecord)})
