"""What the gateway asks of a connector."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from toolcrib.environment import Root as Root
from toolcrib.errors import ConnectorError
from toolcrib.listing import Json, Listing

Event = Literal["changed", "closed"]
Progress = Callable[[float, float | None, str | None], None]
"""Takes the progress so far, the total and a message."""
Elicit = Callable[[Json], Awaitable[Json]]
"""Takes the params of `elicitation/create` and gives its result."""
Binding = Callable[[str, Json], Awaitable[Any]]
"""Takes the name of a discovery call, such as `invoke_tool`, and its JSON input, and answers within the same run."""


@dataclass(frozen=True, slots=True)
class CallContext:
    is_read: bool = False
    """A read may be sent again; nothing else may, unless it certainly did not run."""
    progress: Progress | None = None
    elicit: Elicit | None = None
    binding: Binding | None = None
    run_id: str = ""
    caller: str = ""
    traceparent: str | None = None
    meta: Json | None = None
    """The `_meta` of the client's request. Keys that describe the client's own connection are not passed on."""


class Connector(ABC):
    """A way to reach a group of tools. Making one starts nothing.

    The gateway owns timeouts (it cancels the call), back-off, and when to reconnect.
    """

    on_event: Callable[[Event], None] | None = None
    """Called on the event loop when the listing may have `changed`, or the connection `closed` by itself."""

    @property
    @abstractmethod
    def connected(self) -> bool:
        """Whether the last listing came from the connection that a call would now use."""

    @abstractmethod
    async def list_tools(self) -> Listing:
        """Connect unless connected, and list afresh. Raises `ConnectorError`."""

    @abstractmethod
    async def call(self, method: str, arguments: Json, context: CallContext) -> Json:
        """Call a tool by its original name and give the MCP result, with `isError` when the tool failed.

        Raises `ConnectorError` only if the call certainly did not run, and `OutcomeUnknownError` if it may have.
        """

    async def request(self, method: str, params: Json, context: CallContext) -> Json:
        """Pass on an MCP request about resources or prompts."""
        raise ConnectorError(f"Only MCP servers answer {method}.")

    @abstractmethod
    async def close(self) -> None:
        """Let go of every process and connection. `list_tools` may connect again afterwards."""

    def offer_roots(self, roots: Sequence[Root] | None) -> None:  # noqa: B027
        """Give the server the client's roots, before connecting or when they change. None: the client has none."""

    def share_listing(self, listing: Listing) -> None:  # noqa: B027
        """The gateway holds this equal of the last listing, so a connector that keeps its own may drop it."""

    def recent_output(self) -> str:
        """The end of what the server wrote outside the protocol."""
        return ""
