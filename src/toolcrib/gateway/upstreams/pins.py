"""Definitions as they were first seen or last accepted, and how a listing differs from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from toolcrib.gateway.upstreams.recorded import pooled, unpooled
from toolcrib.listing import Json, Listing, Safety
from toolcrib.policy import Verdict, changed_definition


@dataclass(frozen=True, slots=True)
class Change:
    diff: list[str]
    was: Safety
    """The class that the pinned definition had, before any rule."""


@dataclass(frozen=True, slots=True)
class Changes:
    tools: Mapping[str, Change] = field(default_factory=dict)
    instructions: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.tools or self.instructions)

    def affect(self, method: str) -> bool:
        """Instructions can redefine any tool."""
        return method in self.tools or bool(self.instructions)


@dataclass(frozen=True, slots=True)
class Pins:
    instructions: str
    tools: Mapping[str, tuple[Json, Safety]]

    @classmethod
    def of(cls, listing: Listing, verdicts: Mapping[str, Verdict]) -> Self:
        tools: dict[str, tuple[Json, Safety]] = {
            spec.name: (spec.definition, verdicts[spec.name].safety if spec.name in verdicts else "gated")
            for spec in listing.tools
        }
        return cls(listing.instructions, tools)

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        pairs = zip(unpooled(stored), stored["classes"], strict=True)
        return cls(stored["instructions"], {definition["name"]: (definition, safety) for definition, safety in pairs})

    def to_json(self) -> Json:
        definitions = pooled([definition for definition, _ in self.tools.values()])
        return {"instructions": self.instructions, "classes": [each for _, each in self.tools.values()], **definitions}

    def including(self, seen: "Pins") -> "Pins":
        """With tools that are new. A removed tool stays pinned, or it could come back as something else."""
        return Pins(self.instructions, {**seen.tools, **self.tools})

    def compare(self, listing: Listing) -> Changes:
        changed = {}
        for spec in listing.tools:
            definition, safety = self.tools.get(spec.name, (spec.definition, "gated"))
            if definition != spec.definition and (diff := changed_definition(definition, spec.definition)):
                changed[spec.name] = Change(diff, safety)
        if self.instructions == listing.instructions:
            return Changes(changed)
        return Changes(changed, [f"- {self.instructions}", f"+ {listing.instructions}"])
