"""Recent searches, and which of their hits were then called. Their words are kept only as keyed hashes."""

import json
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, delete, select

from toolcrib.store.engines import upsert
from toolcrib.store.tables import searches

MOST_KEPT = 1_000
"""For each caller."""
FOLLOW_SECONDS = 900
"""How long after a search a call still follows from it."""


@dataclass(slots=True)
class Search:
    id: str
    """The same for every request with these terms."""
    terms: dict[str, float]
    searched: float = 0
    hits: list[str] = field(default_factory=list)
    """The paths that it last gave, best first."""
    calls: dict[str, float] = field(default_factory=dict)
    """By path, a weight that grows with each time that this request led to a call of it."""
    credited: list[str] = field(default_factory=list)
    """The hits that were called since it was last asked."""


def since(connection: Connection, scope: str, moment: float) -> list[Search]:
    query = select(searches.c.body).where(searches.c.scope == scope, searches.c.updated >= moment)
    return [Search(**json.loads(body)) for body in connection.scalars(query)]


def save(connection: Connection, scope: str, changed: Collection[Search]) -> None:
    now, column = time.time(), searches.c
    rows = [
        {"scope": scope, "id": each.id, "updated": now, "followed": bool(each.calls), "body": json.dumps(asdict(each))}
        for each in changed
    ]
    upsert(connection, searches, rows)
    own = column.scope == scope
    connection.execute(delete(searches).where(own, ~column.followed, column.updated < now - FOLLOW_SECONDS))
    surplus = select(column.id).where(own).order_by(column.followed.desc(), column.updated.desc()).offset(MOST_KEPT)
    connection.execute(delete(searches).where(own, column.id.in_(surplus)))
