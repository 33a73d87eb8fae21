"""A whole document as tools: their names, the filters, and what could not be converted."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.openapi.document import Document, Unusable, list_of, object_of, text_of
from toolcrib.connectors.openapi.model import Operation
from toolcrib.connectors.openapi.operations import Converter
from toolcrib.connectors.openapi.parsing import ParseError, parse
from toolcrib.connectors.openapi.routes import Routes
from toolcrib.connectors.openapi.security import Security
from toolcrib.listing import Json, Listing, Problem
from toolcrib.text import shorten

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_PATH_FIELDS = ("summary", "description", "servers", "parameters")


@dataclass(frozen=True, slots=True)
class _Found:
    method: str
    path: str
    item: Json
    operation: Json

    @property
    def route_name(self) -> str:
        return "_".join([self.method.lower(), *re.findall(r"[^\W_]+", self.path)])

    @property
    def wanted_name(self) -> str:
        return text_of(self.operation, "operationId") or self.route_name


class Api:
    """Raises `ParseError` when the document as a whole cannot be used."""

    def __init__(self, text: str, config: ConnectorConfig) -> None:
        document = Document(parse(text))
        self._problems: list[Problem] = []
        found = list(self._find(document))
        self.server = document.server(document.root)
        self.routes = Routes((each.method, each.path) for each in found)
        self.security = Security(document, config)
        self.operations: dict[str, Operation] = {}
        converter = Converter(document, self.security, self._report)
        # Named before they are filtered, so that a filter renames nothing.
        chosen = {name: each for name, each in _named(found).items() if _passes(each, config)}
        if found and not chosen:
            tags = sorted({str(tag) for each in found for tag in list_of(each.operation, "tags")})
            raise ParseError(
                f"no operation passes `tags` and `paths`. Its tags: {shorten(', '.join(tags), 400) or 'none'}"
            )
        for name, each in chosen.items():
            try:
                self.operations[name] = converter.convert(name, each.method, each.path, each.item, each.operation)
            except Unusable as error:
                self._report(name, f"{each.method} {each.path}: {error}")
        info = object_of(document.root, "info")
        about = f"{text_of(info, 'title')}\n\n{text_of(info, 'description')}".strip()
        tools = tuple(operation.spec for operation in self.operations.values())
        self.listing = Listing(tools, shorten(about, 2_000), (*self._problems, *self.security.problems()))

    def _report(self, name: str, reason: str) -> None:
        self._problems.append(Problem(name, reason))

    def _find(self, document: Document) -> Iterator[_Found]:
        paths = document.root.get("paths") or {}
        if not isinstance(paths, dict):
            raise ParseError('its "paths" is not an object')
        for path, node in paths.items():
            try:
                item = {} if path.startswith("x-") else document.follow(node or {}, "the path")
            except Unusable as error:
                self._report(path, str(error))
                continue
            for key, operation in item.items():
                word = key.strip().lower()
                if word in _METHODS and isinstance(operation, dict):
                    yield _Found(word.upper(), path, item, operation)
                elif word not in _PATH_FIELDS and not word.startswith("x-"):
                    self._report(f"{key} {path}", "it is not an operation under an HTTP method")


def _named(found: list[_Found]) -> dict[str, _Found]:
    """Operations that share a name all give it up, so that a name never passes from one to another by their order."""
    uses = Counter(each.wanted_name for each in found)
    repeats: Counter[str] = Counter()
    named: dict[str, _Found] = {}
    for each in found:
        name = each.wanted_name
        if uses[name] > 1:
            stem = name = name if name == each.route_name else f"{name}_{each.route_name}"
            while name in named or uses[name] == 1:
                repeats[stem] += 1
                name = f"{stem}_{repeats[stem] + 1}"
        named[name] = each
    return named


def _passes(found: _Found, config: ConnectorConfig) -> bool:
    tags = {str(tag).casefold() for tag in list_of(found.operation, "tags")}
    return (not config.tags or any(tag.casefold() in tags for tag in config.tags)) and (
        not config.paths
        or any(fnmatchcase(found.path, each) or found.path.startswith(each.rstrip("/") + "/") for each in config.paths)
    )
