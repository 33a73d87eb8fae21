"""Whether a piece of SQL provably only reads. The parser is imported on first use, as that takes a while."""

from dataclasses import dataclass
from functools import lru_cache

MAX_CHARACTERS = 50_000
MAX_NESTING = 30
SAMPLE_ROWS = 5


@dataclass(frozen=True, slots=True)
class Matching:
    """Two reads that show what an UPDATE or a DELETE would touch."""

    table: str
    count: str
    sample: str
    columns: tuple[str, ...] | None
    """Those that are set, or None for a DELETE. The sample has each one's new value as `new_N_`, where it can."""


@dataclass(frozen=True, slots=True)
class Statement:
    objection: str | None = None
    """Why it is not known to only read, in words that follow "The SQL"."""
    single: bool = False
    """It is sure to be one statement."""
    matching: Matching | None = None


def examine(text: str, dialect: str) -> Statement:
    if len(text) > MAX_CHARACTERS:
        return Statement(f"is longer than the {MAX_CHARACTERS:,} characters that are checked")
    return _examined(text, dialect)


@lru_cache(maxsize=128)
def _examined(text: str, dialect: str) -> Statement:
    from toolcrib.policy.sql.statements import read_statement

    return read_statement(text, dialect)
