"""The discovery calls, as views of a catalog. None of them calls a tool."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, TypeVar

from toolcrib.catalog.discovery_input import INPUT_SCHEMAS, check_input
from toolcrib.catalog.model import Service, Tool
from toolcrib.errors import ConflictError, InvalidArgumentsError
from toolcrib.listing import Identity, Json, Safety

if TYPE_CHECKING:
    from toolcrib.catalog import Catalog

__all__ = [
    "INPUT_SCHEMAS",
    "DiscoveredFunction",
    "DiscoveredService",
    "Discovery",
    "DiscoverySummary",
    "IdentityRequirement",
    "InvocationInfo",
    "ServiceReference",
    "ToolCategories",
    "ToolNames",
    "ToolSchema",
    "answer",
    "check_input",
    "discover_tools",
    "get_rpc_invocation_info",
    "get_tool_schema",
    "identity_requirements",
    "list_tool_categories",
    "list_tool_names",
]

UNCATEGORIZED = "uncategorized"
T = TypeVar("T")


class IdentityRequirement(TypedDict):
    identityType: str
    required: bool
    description: NotRequired[str]
    met: NotRequired[bool]
    """Present, and true, when the secret has been supplied."""


class DiscoveredFunction(TypedDict):
    name: str
    description: str
    inputSchema: Json
    outputSchema: NotRequired[Json]
    """Only from `get_tool_schema`."""
    category: NotRequired[str]
    """Present when it is not the service's."""
    identityRequirements: NotRequired[list[IdentityRequirement]]


class ServiceReference(TypedDict):
    pluginId: str
    serviceName: str
    displayName: str
    category: NotRequired[str]


class DiscoveredService(ServiceReference):
    description: str
    isBuiltin: bool
    functionCount: int
    """How many of its functions match, on all pages."""
    functions: list[DiscoveredFunction]


class DiscoverySummary(TypedDict):
    totalServices: int
    totalFunctions: int
    byCategory: dict[str, int]
    byPlugin: dict[str, int]


class Discovery(TypedDict):
    services: list[DiscoveredService]
    summary: DiscoverySummary
    stamp: str
    nextCursor: NotRequired[str]


class ToolSchema(TypedDict):
    function: DiscoveredFunction
    service: ServiceReference


class ToolNames(TypedDict):
    functions: list[str]
    count: int


class ToolCategories(TypedDict):
    categories: list[str]
    count: int


class InvocationInfo(TypedDict):
    rpcServiceName: str
    functionName: str
    inputSchema: Json
    outputSchema: NotRequired[Json]
    readOnly: bool
    service: ServiceReference
    identityRequirements: NotRequired[list[IdentityRequirement]]


def discover_tools(
    catalog: "Catalog",
    *,
    plugin_id: str | None = None,
    category: str | None = None,
    function_name_contains: str | None = None,
    builtin_only: bool = False,
    requires_identity: str | None = None,
    safety: Safety | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Discovery:
    """The functions that pass every filter, by service. `limit` counts functions; the summary covers all pages."""
    filters = {
        "pluginId": plugin_id,
        "category": category,
        "functionNameContains": function_name_contains,
        "builtinOnly": builtin_only,
        "requiresIdentity": requires_identity,
        "safety": safety,
    }
    check_input("discover_tools", {**filters, "limit": limit, "cursor": cursor})
    fragment = (function_name_contains or "").casefold()
    matches = [
        (service, tool)
        for service in catalog.services
        if (not plugin_id or _plugin(service) == plugin_id) and (service.builtin or not builtin_only)
        for tool in service.tools
        if fragment in tool.method.casefold()
        and (not category or _category(service, tool) == category)
        and (not safety or tool.safety == safety)
        and (not requires_identity or requires_identity in _identities(service, tool))
    ]
    # The stamp leaves out the order of tools, which a position depends on.
    state = _digest([catalog.stamp, *(tool.path for _, tool in matches)])
    scope = f"{state}.{_digest([value or None for value in filters.values()])}"
    start = _position(cursor, scope) if cursor else 0
    end = len(matches) if limit is None else start + int(limit)
    counts = Counter(service.name for service, _ in matches)
    found: Discovery = {
        "services": _services(matches[start:end], counts),
        "summary": {
            "totalServices": len(counts),
            "totalFunctions": len(matches),
            "byCategory": dict(Counter(_category(service, tool) for service, tool in matches)),
            "byPlugin": dict(Counter(_plugin(service) for service, _ in matches)),
        },
        "stamp": catalog.stamp,
    }
    if end < len(matches):
        found["nextCursor"] = f"{scope}.{end}"
    return _copy(found, {})


def get_tool_schema(catalog: "Catalog", function_name: str) -> ToolSchema:
    service, tool = _find(catalog, function_name)
    function = _function(service, tool)
    if tool.spec.output_schema is not None:
        function["outputSchema"] = tool.spec.output_schema
    return {"function": _copy(function, {}), "service": _reference(service)}


def list_tool_names(catalog: "Catalog") -> ToolNames:
    """Every function's name, qualified by its service where two services share it."""
    uses = Counter(tool.method for tool in catalog.tools)
    names = {tool.method if uses[tool.method] == 1 else f"{tool.connector}.{tool.method}" for tool in catalog.tools}
    return {"functions": sorted(names), "count": len(names)}


def list_tool_categories(catalog: "Catalog") -> ToolCategories:
    declared = {tool.spec.category or service.category for service in catalog.services for tool in service.tools}
    categories = sorted(filter(None, declared))
    return {"categories": categories, "count": len(categories)}


def get_rpc_invocation_info(catalog: "Catalog", function_name: str) -> InvocationInfo:
    service, tool = _find(catalog, function_name)
    info: InvocationInfo = {
        "rpcServiceName": service.name,
        "functionName": tool.method,
        "inputSchema": tool.spec.input_schema,
        "readOnly": tool.verdict.always_reads,
        "service": _reference(service),
    }
    if tool.spec.output_schema is not None:
        info["outputSchema"] = tool.spec.output_schema
    if requirements := identity_requirements(service, tool):
        info["identityRequirements"] = requirements
    return _copy(info, {})


_CALLS: Mapping[str, Callable[..., Mapping[str, Any]]] = {
    call.__name__: call
    for call in (discover_tools, get_tool_schema, list_tool_names, list_tool_categories, get_rpc_invocation_info)
}


def answer(catalog: "Catalog", name: str, input: Json | None) -> Json:
    """Answer any discovery call but `invoke_tool`, from its JSON input."""
    given = check_input(name, input)
    if name not in _CALLS:
        raise InvalidArgumentsError(f"A catalog cannot answer {name}; ask a gateway.")
    return dict(_CALLS[name](catalog, **{_snake_case(key): value for key, value in given.items()}))


def identity_requirements(service: Service, tool: Tool) -> list[IdentityRequirement]:
    requirements = []
    for identity in _identities(service, tool).values():
        requirement: IdentityRequirement = {"identityType": identity.name, "required": identity.required}
        if identity.description:
            requirement["description"] = identity.description
        if identity.name in service.met_identities:
            requirement["met"] = True
        requirements.append(requirement)
    return requirements


def _identities(service: Service, tool: Tool) -> dict[str, Identity]:
    """The service's identities and the tool's own. One that either requires is required."""
    merged: dict[str, Identity] = {}
    for identity in (*service.identities, *tool.spec.identities):
        known = merged.get(identity.name, identity)
        required = known.required or identity.required
        merged[identity.name] = Identity(identity.name, required, known.description or identity.description)
    return merged


def _find(catalog: "Catalog", function_name: str) -> tuple[Service, Tool]:
    check_input("get_tool_schema", {"functionName": function_name})
    tool = catalog.get(function_name)
    return next(service for service in catalog.services if service.name == tool.connector), tool


def _plugin(service: Service) -> str:
    return service.plugin or service.name


def _category(service: Service, tool: Tool) -> str:
    return tool.spec.category or service.category or UNCATEGORIZED


def _reference(service: Service) -> ServiceReference:
    reference: ServiceReference = {
        "pluginId": _plugin(service),
        "serviceName": service.name,
        "displayName": service.display_name or service.name,
    }
    if service.category:
        reference["category"] = service.category
    return reference


def _services(page: list[tuple[Service, Tool]], counts: Mapping[str, int]) -> list[DiscoveredService]:
    services: list[DiscoveredService] = []
    for name, group in groupby(page, lambda match: match[0].name):
        matches = list(group)
        service = matches[0][0]
        services.append(
            {
                **_reference(service),
                "description": service.description or service.instructions,
                "isBuiltin": service.builtin,
                "functionCount": counts[name],
                "functions": [_function(service, tool) for _, tool in matches],
            }
        )
    return services


def _function(service: Service, tool: Tool) -> DiscoveredFunction:
    function: DiscoveredFunction = {
        "name": tool.method,
        "description": tool.description,
        "inputSchema": tool.spec.input_schema,
    }
    if tool.spec.category and tool.spec.category != service.category:
        function["category"] = tool.spec.category
    if requirements := identity_requirements(service, tool):
        function["identityRequirements"] = requirements
    return function


def _position(cursor: str, scope: str) -> int:
    stamp, filters = scope.split(".")
    parts = cursor.split(".")
    if len(parts) != 3 or parts[1] != filters or not parts[2].isdecimal() or len(parts[2]) > 9:
        raise InvalidArgumentsError(
            "cursor: give the nextCursor of the page before, with the same filters.", paths=["cursor"]
        )
    if parts[0] != stamp:
        raise ConflictError("The catalog has changed since that page. Start again with no cursor.", code="stale_cursor")
    return int(parts[2])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


def _snake_case(key: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in key)


def _copy(value: T, copies: dict[int, Any]) -> T:
    """A copy that the caller may change. Schemas that tools share are copied once."""
    if not isinstance(value, dict | list):
        return value
    if id(value) not in copies:
        copies[id(value)] = (
            {key: _copy(item, copies) for key, item in value.items()}
            if isinstance(value, dict)
            else [_copy(item, copies) for item in value]
        )
    copied: T = copies[id(value)]
    return copied
