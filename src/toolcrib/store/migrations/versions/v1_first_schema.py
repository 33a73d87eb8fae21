"""The first schema. A released step never changes."""

import secrets

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Text, column, table
from sqlalchemy.schema import SchemaItem

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "settings",
        Column("name", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )
    op.create_table(
        "events",
        Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("body", Text, nullable=False),
        Column("hash", Text, nullable=False),
    )
    _create_chained(
        "runs",
        Column("kind", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("caller", Text, nullable=False),
        Column("config", Text),
        Column("profile", Text),
        Column("directory", Text, nullable=False),
        Column("holder", Text),
        Column("expires", Double),
        Column("ended", Double),
        Column("error", Text),
        Index("runs_by_status", "status", "created"),
        Index("runs_by_caller", "caller", "created"),
    )
    _create_chained(
        "calls",
        Column("run_id", Text, nullable=False),
        Column("number", Integer, nullable=False),
        Column("key", Text, nullable=False),
        Column("path", Text, nullable=False),
        Column("connector", Text, nullable=False),
        Column("fingerprint", Text, nullable=False),
        Column("safety", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("line", Integer),
        Column("started", Double),
        Column("ended", Double),
        Column("role", Text),
        Column("decided_by", Text),
        Column("decided", Double),
        Column("reason", Text),
        Column("also_accepted", Text),
        Column("undo", Text),
        Column("undo_run", Text),
        Index("calls_by_run", "run_id"),
        Index("calls_by_state", "state", "created"),
    )
    _create_chained(
        "grants",
        Column("pattern", Text, nullable=False),
        Column("granted_by", Text, nullable=False),
        Column("role", Text),
        Column("caller", Text),
        Column("run_id", Text),
        Column("uses_left", Integer),
        Column("expires", Double),
        Column("ended", Double),
        Index("grants_by_ended", "ended"),
    )
    op.create_table(
        "steps",
        Column("run_id", Text, primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("payload", Text, nullable=False),
    )
    op.create_table(
        "listings",
        Column("fingerprint", Text, primary_key=True),
        Column("listed", Double, nullable=False),
        Column("differs", Boolean, nullable=False),
        Column("listing", Text, nullable=False),
        Column("pins", Text, nullable=False),
    )
    op.create_table(
        "names",
        Column("scope", Text, primary_key=True),
        Column("given", Text, nullable=False),
    )
    op.create_table(
        "shapes",
        Column("fingerprint", Text, primary_key=True),
        Column("path", Text, primary_key=True),
        Column("shape", Text, nullable=False),
    )
    op.create_table(
        "snippets",
        Column("name", Text, primary_key=True),
        Column("description", Text, nullable=False),
        Column("language", Text, nullable=False),
        Column("code", Text, nullable=False),
    )
    op.create_table(
        "holders",
        Column("id", Text, primary_key=True),
        Column("seen", Double, nullable=False),
    )
    op.create_table(
        "tokens",
        Column("id", Text, primary_key=True),
        Column("hash", Text, nullable=False, unique=True),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("roles", Text, nullable=False),
        Column("profile", Text),
        Column("parent", Text),
        Column("created", Double, nullable=False),
        Column("expires", Double),
        Column("revoked", Double),
    )
    op.bulk_insert(
        table("settings", column("name"), column("value")),
        [{"name": "key", "value": secrets.token_hex(32)}, {"name": "revision", "value": "0"}],
    )


def _create_chained(name: str, *columns: SchemaItem) -> None:
    op.create_table(
        name,
        Column("id", Text, primary_key=True),
        Column("created", Double, nullable=False),
        *columns,
        Column("seq", BigInteger, nullable=False),
        Column("digest", Text, nullable=False),
        Column("payload", Text),
        Index(f"{name}_by_created", "created"),
    )
