"""What people declare in code: one tool, or a group of them."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar, overload

from toolcrib.config.model import IdentityConfig
from toolcrib.errors import ConfigError
from toolcrib.listing import SAFETY_CLASSES, Identity, Json, Safety

F = TypeVar("F", bound=Callable[..., Any])
IdentityLike = str | Identity | IdentityConfig
Undo = Json | Callable[[Json, Any], Any]

_ATTRIBUTE = "__toolcrib_tool__"


@dataclass(frozen=True, slots=True)
class ToolOptions:
    name: str | None = None
    description: str | None = None
    category: str | None = None
    identities: tuple[IdentityConfig, ...] = ()
    safety: Safety | None = None
    undo: Undo | None = None

    def __post_init__(self) -> None:
        if self.safety is not None and self.safety not in SAFETY_CLASSES:
            raise ConfigError(f"A tool's safety is one of {', '.join(SAFETY_CLASSES)}, not {self.safety!r}.")
        if not (self.undo is None or isinstance(self.undo, Mapping) or callable(self.undo)):
            raise ConfigError('A tool\'s undo is a rule such as {"reader": NAME}, or a function (arguments, result).')
        if self.safety == "read" and self.undo is not None:
            raise ConfigError("A tool that only reads has nothing to undo. Leave out safety or undo.")


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    category: str | None = None,
    identities: Iterable[IdentityLike] = (),
    safety: Safety | None = None,
    undo: Undo | None = None,
) -> Callable[[F], F]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    category: str | None = None,
    identities: Iterable[IdentityLike] = (),
    safety: Safety | None = None,
    undo: Undo | None = None,
) -> Any:
    """Mark a function as a tool. It stays an ordinary function.

    The name, description and schemas come from the function itself. `undo` is a rule, such as
    `{"reader": "get_note"}`, or a function that takes the call's arguments and its result.
    """
    if function is not None and not callable(function):
        raise ConfigError(f"@tool takes its options by keyword, as in @tool(name={function!r}).")
    options = ToolOptions(name, description, category, identity_configs(identities), safety, undo)

    def mark(target: Callable[..., Any]) -> Callable[..., Any]:
        try:
            setattr(target, _ATTRIBUTE, options)
        except AttributeError:  # Bound methods and built-ins take no attributes.
            return mark(functools.update_wrapper(functools.partial(target), target))
        return target

    return mark if function is None else mark(function)


def options_of(function: object) -> ToolOptions | None:
    # Not getattr on the object: a module's lazy proxies may run code, or raise, for any name.
    try:
        options = object.__getattribute__(getattr(function, "__func__", function), "__dict__").get(_ATTRIBUTE)
    except Exception:
        return None
    return options if isinstance(options, ToolOptions) else None


def identity_configs(identities: Iterable[IdentityLike]) -> tuple[IdentityConfig, ...]:
    if isinstance(identities, IdentityLike):
        identities = [identities]
    return tuple(_identity_config(identity) for identity in identities)


def has_source(identity: IdentityConfig) -> bool:
    return bool(identity.env or identity.file or identity.keyring)


def merged(identities: Iterable[IdentityConfig]) -> tuple[IdentityConfig, ...]:
    """One for each name: the first that says where its secret is, or else the first."""
    found: dict[str, IdentityConfig] = {}
    for identity in sorted(identities, key=has_source, reverse=True):
        found.setdefault(identity.name, identity)
    return tuple(found.values())


def _identity_config(identity: object) -> IdentityConfig:
    match identity:
        case str():
            return IdentityConfig(identity)
        case Identity():
            return IdentityConfig(identity.name, required=identity.required, description=identity.description)
        case IdentityConfig():
            return identity
    raise ConfigError(f"An identity is a name, an Identity or an IdentityConfig, not a {type(identity).__name__}.")


@dataclass(frozen=True, slots=True)
class Functions:
    """A connector made of functions, for `toolcrib.open(connectors=[...])`. They need no decorator."""

    name: str
    functions: Iterable[Callable[..., Any]]
    _: KW_ONLY
    description: str = ""
    display_name: str | None = None
    category: str | None = None
    plugin: str | None = None
    builtin: bool = False
    identities: Iterable[IdentityLike] = ()
    timeout: float | None = None
