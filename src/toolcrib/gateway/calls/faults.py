"""Why a value does not fit a schema.

The library lists every fault of every branch of a union, which takes time and memory that are exponential in the
value's depth. This looks at each pair of a value and a part of the schema once, and keeps only the likeliest branch.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any
from urllib.parse import unquote

from jsonschema_rs import ValidationErrorKind

from toolcrib.gateway.calls.validator import Budget, Validator
from toolcrib.listing import Json
from toolcrib.text import shorten

MOST_FAULTS = 5
_LONG = 32
"""Past so many items, it pays to compile their schema and skip the sound ones."""
_FLAT = frozenset(
    {"type", "enum", "const", "pattern", "multipleOf", "uniqueItems", "dependentRequired"}
    | {f"{end}{what}" for end in ("min", "max") for what in ("imum", "Length", "Items", "Properties")}
    | {"exclusiveMinimum", "exclusiveMaximum"}
)
_OPAQUE = ("not", "oneOf", "contains", "propertyNames", "dependencies", "unevaluatedProperties", "unevaluatedItems")

Steps = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Fault:
    at: Steps
    text: str
    default: tuple[Any, ...] = ()
    """The default of a required property that is missing, if it has one."""
    options: tuple[Any, ...] = ()
    """The only values that are allowed there."""
    types: tuple[str, ...] = ()
    """The types that are allowed there, when it is of another."""


class Faults:
    def __init__(self, validator: Validator, budget: Budget) -> None:
        self._validator, self._budget = validator, budget
        self._accepts = validator.parts()
        self._known: dict[tuple[Steps, int], list[Fault]] = {}
        self._flat: dict[Steps, Any] = {}

    def of(self, value: Any, place: Steps = ()) -> list[Fault]:
        """The first few faults by the part of the schema at `place`, and those that a default would mend."""
        key = place, id(value)
        if key not in self._known:
            self._budget.tick()
            self._known[key] = []  # For a reference that leads back here.
            node, found, counted = self._node(place), [], 0
            for fault in self._find(node, value, place) if isinstance(node, dict) else ():
                found.append(fault)
                if (counted := counted + (not fault.default)) >= (MOST_FAULTS if place else 100):
                    break
            self._known[key] = [Fault((), "it is not allowed")] if node is False else _distinct(found)
        return self._known[key]

    def _find(self, node: Json, value: Any, place: Steps) -> Iterator[Fault]:
        own = list(self._own(node, value, place))
        yield from own
        if any(fault.types for fault in own):
            return
        for fault in self._beneath(node, value, place):
            own.append(fault)
            yield fault
        opaque = [keyword for keyword in _OPAQUE if keyword in node]
        if not own and opaque and not self._accepts(place, value):
            spare = (
                name
                for name in (islice(value, _LONG) if isinstance(value, dict) else ())
                if self._accepts(place, {key: each for key, each in value.items() if key != name})
            )
            rule = shorten(json.dumps({keyword: node[keyword] for keyword in opaque}), 200)
            yield next((Fault((name,), "it is not allowed") for name in spare), Fault((), f"it breaks the rule {rule}"))

    def _own(self, node: Json, value: Any, place: Steps) -> Iterator[Fault]:
        if place not in self._flat:
            self._flat[place] = self._validator.flat({key: node[key] for key in node.keys() & _FLAT})
        for error in self._flat[place].iter_errors(value):
            message = error.message
            fault = Fault((), message if len(message) <= 300 else f"{message[:100]}…{message[-200:]}")
            if isinstance(error.kind, ValidationErrorKind.Type):
                fault = replace(fault, types=tuple(error.kind.types))
            elif isinstance(error.kind, ValidationErrorKind.Constant | ValidationErrorKind.Enum):
                fault = replace(fault, options=(node["const"],) if "const" in node else tuple(node["enum"]))
            yield fault
        required = node.get("required")
        for name in required if isinstance(value, dict) and isinstance(required, list) else ():
            if name not in value:
                yield Fault((name,), "it is required", self._default((*place, "properties", name)))

    def _beneath(self, node: Json, value: Any, place: Steps) -> Iterator[Fault]:
        if (target := _target(node)) is not None:
            yield from self.of(value, target)
        for index in range(len(node.get("allOf", ()))):
            yield from self.of(value, (*place, "allOf", index))
        if "if" in node:
            yield from self.of(value, (*place, "then" if self._accepts((*place, "if"), value) else "else"))
        for keyword in ("anyOf", "oneOf"):
            branches = []
            for index in range(len(node.get(keyword, ()))):
                if not (branch := self.of(value, (*place, keyword, index))):
                    break
                branches.append(branch)
            else:
                yield from _likeliest(branches, value) if branches else ()
        if isinstance(value, dict):
            for name in value.keys() & node.get("dependentSchemas", {}).keys():
                yield from self.of(value, (*place, "dependentSchemas", name))
        for step, steps in self._members(node, value):
            if len(value) <= _LONG or steps[0] == "properties" or not self._accepts((*place, *steps), value[step]):
                for fault in self.of(value[step], (*place, *steps)):
                    yield replace(fault, at=(step, *fault.at))

    def _members(self, node: Json, value: Any) -> Iterator[tuple[str | int, Steps]]:
        """Each key or index of the value, with the way from `node` to a schema that applies to it."""
        if isinstance(value, dict):
            patterns = {each: self._validator.flat({"pattern": each}) for each in node.get("patternProperties", ())}
            for name in value:
                matched = [each for each, validator in patterns.items() if validator.is_valid(name)]
                yield from ((name, ("patternProperties", each)) for each in matched)
                if name in node.get("properties", ()):
                    yield name, ("properties", name)
                elif not matched and "additionalProperties" in node:
                    yield name, ("additionalProperties",)
                self._budget.tick()
        elif isinstance(value, list):
            first, rest = (
                ("items", "additionalItems") if isinstance(node.get("items"), list) else ("prefixItems", "items")
            )
            fixed = len(node.get(first, ()))
            for index in range(len(value) if rest in node else min(fixed, len(value))):
                yield index, (first, index) if index < fixed else (rest,)

    def _default(self, place: Steps) -> tuple[Any, ...]:
        node = self._node(place)
        if isinstance(node, dict) and "default" not in node and (target := _target(node)) is not None:
            node = self._node(target)
        return (node["default"],) if isinstance(node, dict) and "default" in node else ()

    def _node(self, place: Steps) -> Any:
        node: Any = self._validator.schema
        try:
            for step in place:
                node = node[int(step) if isinstance(node, list) else step]
        except (LookupError, TypeError, ValueError):
            return True
        return node


def _target(node: Json) -> Steps | None:
    reference = node.get("$ref")
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    return tuple(unquote(step).replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:])


def _likeliest(branches: list[list[Fault]], value: Any) -> list[Fault]:
    """The faults of the branch that was meant: its type and tag fit, and it got furthest into the value."""
    typed = [branch for branch in branches if not any(fault.types and not fault.at for fault in branch)]
    if not typed:
        types = tuple(dict.fromkeys(kind for branch in branches for fault in branch for kind in fault.types))
        return [Fault((), f"{_shown(value)} is not of type {' or '.join(types)}", types=types)]
    tags = [next((fault for fault in branch if fault.options and len(fault.at) <= 1), None) for branch in typed]
    if len(typed) > 1 and (first := tags[0]) and all(tag and tag.at == first.at for tag in tags):
        options = tuple(option for tag in tags if tag for option in tag.options)
        given = value[first.at[0]] if first.at else value
        return [Fault(first.at, f"{_shown(given)} is not one of {_shown(options)}", options=options)]

    def likelihood(index: int) -> tuple[bool, bool, int, int]:
        faults = typed[index]
        mendable = all(fault.default for fault in faults)
        return mendable, tags[index] is None, max(len(fault.at) for fault in faults), -len(faults)

    return typed[max(range(len(typed)), key=likelihood)]


def _distinct(faults: Iterable[Fault]) -> list[Fault]:
    return list({(fault.at, fault.text): fault for fault in faults}.values())


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "an array"
    return shorten(json.dumps(value[:400] if isinstance(value, str) else value, ensure_ascii=False), 300)
