"""The vocabulary that a user's rules and the packs share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from toolcrib.listing import Json, Safety

PACK_VERSION = 1

SQL_DIALECTS: Mapping[str, str] = {
    **{name: name for name in ("postgres", "sqlite", "mysql", "tsql", "oracle", "duckdb", "redshift")},
    **{name: name for name in ("snowflake", "bigquery", "clickhouse", "trino", "databricks")},
    "postgresql": "postgres",
    "mariadb": "mysql",
    "sqlserver": "tsql",
    "mssql": "tsql",
}
"""By each name and URL scheme that means one."""


@dataclass(frozen=True, slots=True)
class Sql:
    """Where a tool takes SQL."""

    argument: str
    dialect: str | None = None
    """None takes it from the tool's description or the connector's connection string."""
    reader: str | None = None
    """The tool that runs a SELECT, where this one does not."""


@dataclass(frozen=True, slots=True)
class Rule:
    """A `[tools."PATTERN"]` table. None leaves the matter to other rules."""

    pattern: str
    safety: Safety | None = None
    approval: Literal["never", "always"] | None = None
    undo: Json | None = None
    hidden: bool | None = None
    reviewer_role: str | None = None
    check_arguments: bool | None = None
    remote_undo: Json | None = None
    """In place of an `undo` that needs the disk, for a server that does not share ours."""
    sql: Sql | None = None
    note: str | None = None
    phrases: tuple[str, ...] | None = None
    when: "tuple[Rule, ...] | None" = None
    """Rules for some calls only. The first whose `where` holds decides."""
    where: tuple[str, ...] | None = None

    @classmethod
    def from_table(cls, pattern: str, table: Json) -> Self:
        """For a table that is known to be sound."""
        values: Json = {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
        if "sql" in table:
            values["sql"] = Sql(**table["sql"])
        if "when" in table:
            values["when"] = tuple(cls.from_table("", case) for case in table["when"])
        return cls(pattern, **values)


@dataclass(frozen=True, slots=True)
class Definition:
    """How a pack knows a tool. Each part that is given must match."""

    digests: tuple[str, ...] = ()
    """Of the description and the arguments. Any one will do."""
    arguments: tuple[str, ...] | None = None
    """Every argument that the tool may have. The fields of an HTTP body are written `body.NAME`."""
    description: str | None = None
    """A glob."""
    route: str | None = None

    @classmethod
    def from_value(cls, value: str | list[str] | Json) -> Self:
        if not isinstance(value, dict):
            return cls((value,) if isinstance(value, str) else tuple(value))
        return cls((), tuple(value["arguments"]), value.get("description"), value.get("route"))


@dataclass(frozen=True, slots=True)
class LaunchOptions:
    """The options that a server must, and must not, be launched with for its pack's rules to hold."""

    needs: tuple[str, ...] = ()
    forbids: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True, slots=True)
class Pack:
    """What is known of one server or API."""

    name: str
    definitions: Mapping[str, Definition] = field(repr=False)
    """By a tool's original name, or a glob."""
    rules: tuple[Rule, ...] = field(default=(), repr=False)
    proved: str | None = None
    """The real server that its rules were tested against."""
    share: bool = False
    """The server keeps no state for its client, so one process can serve several."""
    writes: Literal["ask"] | None = None
    relative_to: Literal["cwd", "folders"] | None = None
    """Where the server starts a relative path. None: it may be either."""
    protect: tuple[str, ...] = ()
    launch: LaunchOptions = LaunchOptions()

    @classmethod
    def from_table(cls, table: Json) -> Self:
        """For a table that is known to be sound."""
        launch = table.get("launch", {})
        return cls(
            definitions={name: Definition.from_value(value) for name, value in table["definitions"].items()},
            rules=tuple(Rule.from_table(pattern, rule) for pattern, rule in table.get("tools", {}).items()),
            protect=tuple(table.get("protect", ())),
            launch=LaunchOptions(
                tuple(launch.get("needs", ())), tuple(launch.get("forbids", ())), launch.get("note", "")
            ),
            **{key: table[key] for key in ("name", "proved", "share", "writes", "relative_to") if key in table},
        )
