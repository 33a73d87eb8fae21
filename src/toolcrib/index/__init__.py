"""Package indexes: lists of servers that could be installed. Reading one installs, imports and runs nothing."""

from toolcrib.index.errors import PackageIndexError
from toolcrib.index.format import index_schema, validate_index
from toolcrib.index.lookup import search_index, select_package

__all__ = [
    "PackageIndexError",
    "index_schema",
    "search_index",
    "select_package",
    "validate_index",
]
