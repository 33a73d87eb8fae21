"""The values that a catalog is made of."""

from dataclasses import dataclass

from toolcrib.listing import Identity, Language, Problem, Safety, ToolSpec
from toolcrib.policy.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Tool:
    path: str
    """`connector.tool`, legal code in Python and JavaScript."""
    connector: str
    """The connector's original name."""
    spec: ToolSpec
    verdict: Verdict

    @property
    def method(self) -> str:
        """The tool's original name."""
        return self.spec.name

    @property
    def description(self) -> str:
        return self.spec.description

    @property
    def safety(self) -> Safety:
        return self.verdict.safety


@dataclass(frozen=True, slots=True)
class Service:
    """A connector as the catalog holds it: its tools and labels, without the way to reach it."""

    name: str
    namespace: str
    """The first half of its tools' paths."""
    tools: tuple[Tool, ...] = ()
    instructions: str = ""
    description: str = ""
    display_name: str | None = None
    plugin: str | None = None
    category: str | None = None
    builtin: bool = False
    identities: tuple[Identity, ...] = ()
    """Needed by every tool, beside each tool's own."""
    met_identities: frozenset[str] = frozenset()
    problems: tuple[Problem, ...] = ()
    """What it listed that cannot be used as it stands."""


@dataclass(frozen=True, slots=True)
class Snippet:
    """A script saved under a name."""

    name: str
    description: str
    code: str
    language: Language = "python"
