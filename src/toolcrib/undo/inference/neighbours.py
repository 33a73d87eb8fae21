"""The tools that concern the same thing as a given one, by their routes or else by their names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache

from toolcrib.introspection import lexicon
from toolcrib.introspection.names import Name, name_of
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, singular, vocabulary
from toolcrib.listing import ToolSpec

Route = tuple[str, ...]
"""A path's segments, with `ANY` for each variable."""

ANY = "{}"
_MOST_ALIKE = 8
_ABOUT = vocabulary("details detail info all")
_LISTS = lexicon.GETS | {"list"}


def route_of(spec: ToolSpec) -> Route:
    return _route(spec.http_path) if spec.http_path else ()


@lru_cache(maxsize=1024)
def _route(path: str) -> Route:
    return tuple(re.sub(r"\{[^}]*\}", ANY, part) for part in path.split("/") if part)


def variables_of(spec: ToolSpec) -> list[str]:
    return re.findall(r"\{([^}]*)\}", spec.http_path or "")


class Neighbours:
    def __init__(
        self, specs: Mapping[str, ToolSpec], is_read: Callable[[str], bool], names: Mapping[str, Name]
    ) -> None:
        self.specs, self._is_read, self._names = specs, is_read, names
        self._routes: defaultdict[Route, dict[str, ToolSpec]] = defaultdict(dict)
        self._under: defaultdict[Route, set[str]] = defaultdict(set)
        self._nouns: defaultdict[tuple[str, ...], list[ToolSpec]] = defaultdict(list)
        for spec in specs.values():
            self._nouns[self.nouns(spec)].append(spec)
            if spec.http_method and (route := route_of(spec)):
                self._routes[route].setdefault(spec.http_method, spec)
                self._under[route[:-1]].add(route[-1])

    @classmethod
    def plainly(cls, specs: Mapping[str, ToolSpec]) -> "Neighbours":
        """Where the tools' classes are not known. The gateway still calls no reader that is not a read."""
        names = {name: name_of(spec) for name, spec in specs.items()}
        return cls(specs, lambda name: specs[name].http_method == "GET" or names[name].verb in _LISTS, names)

    def name(self, spec: ToolSpec) -> Name:
        return self._names[spec.name]

    def nouns(self, spec: ToolSpec) -> tuple[str, ...]:
        return tuple(singular(word) for word in self.name(spec).nouns if word not in _ABOUT)

    def at(self, route: Route, *methods: str) -> ToolSpec | None:
        found = self._routes.get(route, {})
        spec = next((found[method] for method in methods if method in found), None)
        return spec if spec is None or self._is_read(spec.name) == (spec.http_method == "GET") else None

    def under(self, route: Route) -> list[Route]:
        return [(*route, part) for part in sorted(self._under.get(route, ()))]

    def named(self, nouns: Iterable[str], verbs: Iterable[str], *, reads: bool = False) -> list[ToolSpec]:
        alike = self._nouns.get(tuple(nouns), ())
        found = [spec for spec in alike if self.name(spec).verb in verbs and self._is_read(spec.name) == reads]
        return found if len(found) <= _MOST_ALIKE else []

    def getters(self, nouns: Iterable[str]) -> list[ToolSpec]:
        return [spec for spec in self.named(nouns, lexicon.GETS, reads=True) if not self._is_plural(spec)]

    def getters_beside(self, route: Route, nouns: Iterable[str]) -> list[ToolSpec]:
        """Beside `/api/predictions`, a task is at `/api/tasks/{}`."""
        places = (place for end in range(len(route)) if ANY not in route[:end] for place in self.under(route[:end]))
        named = (place for place in places if singular(folded(place[-1])) == "".join(nouns))
        return [getter for place in named if (getter := self.at((*place, ANY), "GET"))]

    def listers(self, nouns: Iterable[str]) -> list[ToolSpec]:
        found = self.named(nouns, _LISTS, reads=True)
        return [spec for spec in found if self.name(spec).verb == "list" or self._is_plural(spec)]

    def worded(self, words: tuple[str, ...]) -> ToolSpec | None:
        return self._by_words.get(words)

    def giving_the_same(self, spec: ToolSpec) -> Iterator[ToolSpec]:
        """The tools that get one thing, of the type that this one returns."""
        return iter(self._by_output.get(_output(spec), ()))

    def _is_plural(self, spec: ToolSpec) -> bool:
        return any(singular(word) != word for word in self.name(spec).nouns[-1:] if word not in _ABOUT)

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], ToolSpec]:
        return {self.name(spec).words: spec for spec in self.specs.values() if not self._is_read(spec.name)}

    @cached_property
    def _by_output(self) -> dict[frozenset[str], list[ToolSpec]]:
        found = defaultdict(list)
        for route in self._routes:
            if route[-1] == ANY and (getter := self.at(route, "GET")) and len(fields := _output(getter)) > 3:
                found[fields].append(getter)
        return found


def _output(spec: ToolSpec) -> frozenset[str]:
    return frozenset(Shape(spec.output_schema).properties)
