"""Standing approvals."""

import time

from sqlalchemy import Connection, or_, select

from toolcrib.store import chain
from toolcrib.store.records import GrantRecord
from toolcrib.store.tables import grants


def add(connection: Connection, grant: GrantRecord) -> None:
    chain.record(connection, grants, [vars(grant)])


def live(connection: Connection) -> list[GrantRecord]:
    unexpired = or_(grants.c.expires.is_(None), grants.c.expires > time.time())
    query = select(grants).where(grants.c.ended.is_(None), unexpired).order_by(grants.c.created)
    return [GrantRecord.of(row) for row in connection.execute(query)]


def spend(connection: Connection, grant_id: str) -> bool:
    """False if it has ended meanwhile."""
    grant = next((each for each in live(connection) if each.id == grant_id), None)
    if grant is not None and grant.uses_left is not None:
        left = grant.uses_left - 1
        chain.change(connection, grants, grant.id, uses_left=left, ended=None if left else time.time())
    return grant is not None


def revoke(connection: Connection, grant_id: str, by: str) -> None:
    chain.change(connection, grants, grant_id, ended=time.time())
    chain.note(connection, "revoke", grant=grant_id, by=by)
