"""The protocol's constants, and what a transport and its user ask of each other."""

import json
from abc import ABC, abstractmethod
from typing import Any, Protocol

from toolcrib.errors import ConnectorError, InvalidArgumentsError, OutcomeUnknownError
from toolcrib.listing import Json

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_REVISION = "2026-07-28"
META = "io.modelcontextprotocol/"

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def encode(message: Json) -> bytes:
    try:
        return _encode(message).encode("ascii")
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgumentsError(f"The arguments cannot be sent as JSON: {error}.") from None


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


class RpcError(Exception):
    """The server answered with a JSON-RPC error."""

    def __init__(self, error: object) -> None:
        fields = as_object(error)
        self.code = fields.get("code")
        self.data = fields.get("data")
        self.message = str(fields.get("message") or error)
        super().__init__(self.message)


class RefusedError(ConnectorError):
    """The server turned a request away with an HTTP status, without running it."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class SessionExpiredError(ConnectorError):
    """The server no longer knows our session, so it did not run the request."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has forgotten its session, so nothing ran. Try again.")


class LostReplyError(OutcomeUnknownError):
    """The connection failed after the request went out."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. The call had been sent, so it may have taken effect.")
        self.cause = cause


class Receiver(Protocol):
    def awaits(self, request_id: int) -> bool:
        """Whether the request still lacks its reply."""

    def receive(self, message: Json, origin: int | None = None) -> None:
        """Take a message. `origin` is our request on whose stream it came, where the transport can tell."""

    def fail(self, request_id: int, error: Exception) -> None:
        """No reply to this request will come. Does nothing if one already has."""

    def lost(self, reason: str) -> None:
        """The connection ended by itself. `reason` goes on from the connector's name: "exited with status 1"."""


class Transport(ABC):
    """One connection, opened once and closed once."""

    revision: str | None = None
    """The revision agreed, once it is."""
    probe_seconds = 1.0
    """How long `server/discover` may go unanswered before `initialize` is sent after it."""

    @abstractmethod
    async def open(self, receiver: Receiver) -> None: ...

    @abstractmethod
    def send(self, message: Json) -> None:
        """Start sending. Raises only if nothing was sent; later failures go to the receiver."""

    def cancel(self, request_id: int) -> None:
        self.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}})

    def screen(self, tools: list[Any]) -> dict[str, str]:
        """Take note of the listed tools, and give the reason for each one that cannot be called this way."""
        return {}

    @abstractmethod
    async def close(self) -> None: ...
