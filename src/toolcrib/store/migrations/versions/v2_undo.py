"""Shared chunks of payloads, the order of writes, and tools whose undo failed. A released step never changes."""

import json

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text, text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "chunks",
        Column("id", Text, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "distrusted",
        Column("connector", Text, primary_key=True),
        Column("method", Text, primary_key=True),
        Column("call_id", Text, nullable=False),
        Column("reason", Text, nullable=False),
    )
    op.create_table(
        "searches",
        Column("scope", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("updated", Double, nullable=False),
        Column("followed", Boolean, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "plans",
        Column("id", Text, primary_key=True),
        Column("created", Double, nullable=False),
        Column("run_id", Text, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("decisions", Text, nullable=False),
        Column("payload", Text, nullable=False),
    )
    op.create_index("plans_by_run", "plans", ["run_id"])
    op.create_table(
        "listed",
        Column("viewer", Text, primary_key=True),
        Column("call_id", Text, primary_key=True),
        Column("run_id", Text, nullable=False),
    )
    _order_writes()


def _order_writes() -> None:
    sends = op.create_table(
        "sends",
        Column("call_id", Text, primary_key=True),
        Column("seq", BigInteger, nullable=False, unique=True),
    )
    query = text("SELECT seq, body FROM events WHERE body LIKE :running ORDER BY seq")
    order: dict[str, int] = {}
    for seq, body in op.get_bind().execute(query, {"running": '%"table":"calls"%"state":"running"%'}):
        try:
            order.setdefault(json.loads(body)["id"], seq)
        except (ValueError, KeyError):
            continue  # A damaged entry must not keep the store from opening: `log --verify` reports it.
    op.bulk_insert(sends, [{"call_id": call_id, "seq": seq} for call_id, seq in order.items()])
