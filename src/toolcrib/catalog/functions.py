"""The catalog as plain functions, for code that brings its own sandbox or keeps no state."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any

from toolcrib.catalog.catalog import Catalog
from toolcrib.catalog.describe import DescribeOutput
from toolcrib.catalog.loading import described_services
from toolcrib.catalog.model import Snippet
from toolcrib.catalog.search import SearchOutput
from toolcrib.errors import CatalogError, EmptyCatalogError
from toolcrib.listing import Json, Safety

Binding = Callable[..., Awaitable[Json]]


class Bindings(dict[str, Binding]):
    """Two async functions by name, ready to inject into a sandbox, and also reachable as attributes."""

    @property
    def search(self) -> Binding:
        return self["search"]

    @property
    def describe(self) -> Binding:
        return self["describe"]


def create_catalog(descriptions: Any, snippets: Iterable[Any] | None = None) -> Catalog:
    """A catalog of connector descriptions, given as ConnectorDescription or as dicts."""
    catalog = _catalog(descriptions, snippets)
    if not catalog.entries:
        raise EmptyCatalogError("The catalog has no tools. Give at least one connector with one descriptor.")
    return catalog


def bindings(catalog: Catalog, language: str = "typescript") -> Bindings:
    """`search` and `describe`, answering in plain JSON values."""

    async def search(
        query: str, limit: int = 10, *, connector: str | None = None, safety: Safety | None = None, brief: bool = False
    ) -> Json:
        return catalog.search(query, limit, connector=connector, safety=safety).to_dict(brief=brief)

    async def describe(target: str | Sequence[str], language: str = language) -> Json:
        return catalog.describe(target, language).to_dict()

    return Bindings(search=search, describe=describe)


def search_connectors(
    query: str, descriptions: Any, snippets: Iterable[Any] | None = None, *, limit: int = 10
) -> SearchOutput:
    """Search once; a blank query finds nothing. To search again, a catalog is far quicker."""
    catalog = _catalog(descriptions, snippets)
    if isinstance(query, str) and not query.strip():
        return SearchOutput([], 0, False, weak=True)
    return catalog.search(query, limit)


def describe_target(
    target: str | Sequence[str],
    descriptions: Any,
    snippets: Iterable[Any] | None = None,
    *,
    language: str = "typescript",
) -> DescribeOutput:
    return _catalog(descriptions, snippets).describe(target, language)


def _catalog(descriptions: Any, snippets: Iterable[Any] | None) -> Catalog:
    return Catalog(described_services(descriptions), [_snippet(each) for each in snippets or ()])


def _snippet(source: object) -> Snippet:
    if isinstance(source, Snippet):
        return source
    if isinstance(source, Mapping):
        name, description, code = source.get("name"), source.get("description") or "", source.get("code")
        if isinstance(name, str) and isinstance(description, str) and isinstance(code, str):
            guess = "javascript" if "=>" in code or "function" in code.partition("(")[0] else "python"
            return Snippet(
                name, description, code, "python" if source.get("language", guess) == "python" else "javascript"
            )
    raise CatalogError('A snippet must be {"name", "description", "code"}, each a string.')
