"""The current schema. A change here needs a step in `migrations/versions`, and a new `VERSION`."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text
from sqlalchemy.schema import SchemaItem

VERSION = "2"

metadata = MetaData()

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),
    Column("hash", Text, nullable=False),
)


def _chained(name: str, *columns: SchemaItem) -> Table:
    """A table whose every change is an event. `seq` is a row's latest event, and `digest` is that of its payload."""
    table = Table(
        name,
        metadata,
        Column("id", Text, primary_key=True),
        Column("created", Double, nullable=False),
        *columns,
        Column("seq", BigInteger, nullable=False),
        Column("digest", Text, nullable=False),
        # Last, so that SQLite reads the other columns without passing through a large payload.
        Column("payload", Text),
    )
    Index(f"{name}_by_created", table.c.created)
    return table


runs = _chained(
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

calls = _chained(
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

grants = _chained(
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

chunks = Table(
    "chunks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The event that stored each write as running. This is the order of writes, as a clock can step back.
sends = Table(
    "sends",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False, unique=True),
)

distrusted = Table(
    "distrusted",
    metadata,
    Column("connector", Text, primary_key=True),
    Column("method", Text, primary_key=True),
    Column("call_id", Text, nullable=False),
    Column("reason", Text, nullable=False),
)

steps = Table(
    "steps",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("payload", Text, nullable=False),
)

plans = Table(
    "plans",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created", Double, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("decisions", Text, nullable=False),
    Column("payload", Text, nullable=False),
    Index("plans_by_run", "run_id"),
)

listed = Table(
    "listed",
    metadata,
    Column("viewer", Text, primary_key=True),
    Column("call_id", Text, primary_key=True),
    Column("run_id", Text, nullable=False),
)

listings = Table(
    "listings",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("listed", Double, nullable=False),
    Column("differs", Boolean, nullable=False),
    Column("listing", Text, nullable=False),
    Column("pins", Text, nullable=False),
)

names = Table(
    "names",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("given", Text, nullable=False),
)

shapes = Table(
    "shapes",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("shape", Text, nullable=False),
)

searches = Table(
    "searches",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("updated", Double, nullable=False),
    Column("followed", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)

snippets = Table(
    "snippets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("description", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("code", Text, nullable=False),
)

holders = Table(
    "holders",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen", Double, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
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

CHAINED = {table.name: table for table in (runs, calls, grants)}
