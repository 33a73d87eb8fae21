"""Which pending calls each person has had listed, so that a run's id cannot approve one that came after."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from toolcrib.store.engines import upsert
from toolcrib.store.records import CallRecord
from toolcrib.store.tables import listed


def to(connection: Connection, viewer: str) -> set[str]:
    return set(connection.scalars(select(listed.c.call_id).where(listed.c.viewer == viewer)))


def add(connection: Connection, viewer: str, calls: Sequence[CallRecord]) -> None:
    upsert(connection, listed, [{"viewer": viewer, "call_id": call.id, "run_id": call.run_id} for call in calls])
