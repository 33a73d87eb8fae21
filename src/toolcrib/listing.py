"""What a connector says about itself and its tools, before any rule or class is applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

Json = dict[str, Any]
Safety = Literal["read", "undoable", "gated"]
Language = Literal["python", "javascript"]

LANGUAGES: Mapping[str, Language] = {
    **dict.fromkeys(("python", "py"), "python"),
    **dict.fromkeys(("javascript", "js", "mjs", "typescript", "ts", "mts"), "javascript"),
}
"""By each name and file extension that means one."""

SAFETY_CLASSES: Mapping[Safety, str] = {"read": "B", "undoable": "A", "gated": "C"}
"""Each safety's letter, from the least risk to the most."""


@dataclass(frozen=True, slots=True)
class Identity:
    """A credential that a connector or tool needs."""

    name: str
    required: bool = True
    description: str = ""


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """One tool as its connector lists it.

    Only `definition` comes from an upstream server. The other fields are set by our own connectors, so a server
    cannot declare itself safe.
    """

    definition: Json
    """The MCP tool object, with every field that it came with."""
    http_method: str | None = None
    http_path: str | None = None
    safety: Safety | None = None
    """Declared in the operator's own code."""
    undo: Json | None = None
    """Declared in the operator's own code, in the syntax of a rule's `undo`."""
    identities: tuple[Identity, ...] = ()
    category: str | None = None
    exact_output: bool = False
    """`structuredContent` is the value itself, of any JSON type: never unwrapped or parsed."""
    reply_headers: str = ""
    """The names, with spaces between, of the declared headers that can give a next page or a new thing's address."""
    hidden: bool = False
    """Left out of the catalog: only an undo plan may call it."""

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def description(self) -> str:
        text = self.definition.get("description")
        return text if isinstance(text, str) else ""

    @property
    def input_schema(self) -> Json:
        schema = self.definition.get("inputSchema")
        return schema if isinstance(schema, dict) else {"type": "object"}

    @property
    def output_schema(self) -> Json | None:
        schema = self.definition.get("outputSchema")
        return schema if isinstance(schema, dict) else None

    @property
    def annotations(self) -> Json:
        hints = self.definition.get("annotations")
        return hints if isinstance(hints, dict) else {}


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that a connector listed and we could not use as it stands."""

    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class Listing:
    tools: tuple[ToolSpec, ...] = ()
    instructions: str = ""
    problems: tuple[Problem, ...] = ()
    server: Json = field(default_factory=dict)
    """An MCP server's `serverInfo`, plus the `protocolVersion` agreed and its `capabilities`."""
    resources: tuple[Json, ...] = ()
    resource_templates: tuple[Json, ...] = ()
    prompts: tuple[Json, ...] = ()

    @classmethod
    def of_mcp_tools(cls, definitions: list[Any], *, problems: tuple[Problem, ...] = (), **rest: Any) -> Self:
        """Judge MCP tool objects one at a time, so that a malformed one does not take out its siblings."""
        tools: dict[str, ToolSpec] = {}
        found = list(problems)
        texts: dict[str, str] = {}
        for position, definition in enumerate(definitions, 1):
            name = definition.get("name") if isinstance(definition, dict) else None
            if not isinstance(name, str):
                found.append(Problem(f"tool {position}", "it has no name"))
            elif name in tools:
                if tools[name].definition != definition:
                    found.append(Problem(name, "it is listed twice with different definitions; the first is used"))
            elif fault := _schema_fault(definition.get("inputSchema")):
                found.append(Problem(name, fault))
            else:
                tools[name] = ToolSpec(definition)
                _share_texts(tools[name].input_schema, texts)
        return cls(tools=tuple(tools.values()), problems=tuple(found), **rest)


def _share_texts(schema: Json, known: dict[str, str]) -> None:
    """Keep one copy of each type and description of a parameter, since a server's tools repeat the same few."""
    for parameter in (schema.get("properties") or {}).values():
        for key in ("type", "description") if isinstance(parameter, dict) else ():
            if isinstance(text := parameter.get(key), str):
                parameter[key] = known.setdefault(text, text)


def _schema_fault(schema: object) -> str | None:
    if schema is None:
        return None
    if not isinstance(schema, dict):
        return "its inputSchema is not a JSON object"
    kind = schema.get("type", "object")
    if kind != "object" and not (isinstance(kind, list) and "object" in kind):
        return f"its inputSchema has type {kind!r}, and arguments must be an object"
    if not isinstance(schema.get("properties") or {}, dict):
        return "the properties of its inputSchema are not a JSON object"
    return None
