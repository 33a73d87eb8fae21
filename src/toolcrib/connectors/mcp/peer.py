"""JSON-RPC over one connection: our requests, and the server's requests and notices."""

import asyncio
import itertools
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from toolcrib import __version__
from toolcrib.connectors.base import CallContext, Elicit, Event, Root
from toolcrib.connectors.mcp.wire import (
    META,
    METHOD_NOT_FOUND,
    STATELESS_REVISION,
    LostReplyError,
    RpcError,
    Transport,
    as_object,
)
from toolcrib.errors import ConnectorError, OutcomeUnknownError, ToolcribError
from toolcrib.listing import Json
from toolcrib.tasks import Tasks

CLIENT_INFO = {"name": "toolcrib", "version": __version__}

_CHANGE_NOTICES = tuple(f"notifications/{kind}/list_changed" for kind in ("tools", "resources", "prompts"))
# Cancelling the first is forbidden, and a server that ignored the second has not been initialized.
_OPENING_METHODS = ("initialize", "server/discover")
_ROOTS_ASKING_SECONDS = 2
_ROOTS_APPLYING_SECONDS = 0.15
# The client's revision, capabilities, tasks and progress token mean nothing on our connection to the server.
_OF_ONE_CONNECTION = re.compile(rf"progressToken$|{re.escape(META)}")


@dataclass(slots=True)
class _Request:
    reply: asyncio.Future[Json]
    context: CallContext | None
    questions: list[asyncio.Task[None]] = field(default_factory=list)


class Peer:
    def __init__(self, name: str, transport: Transport, *, elicitation: bool, roots: tuple[Root, ...] | None) -> None:
        self.name = name
        self.transport = transport
        self.on_event: Callable[[Event], None] = lambda _: None
        self.capabilities: Json = {"elicitation": {}} if elicitation else {}
        if roots is not None:
            self.capabilities["roots"] = {"listChanged": True}
        self._roots = roots
        self._uses_roots = False
        self._roots_taken_at = 0.0
        self.ended: str | None = None
        """Why the connection is over, once it is."""
        self.tasks = Tasks()
        self._ids = itertools.count(1)
        self._requests: dict[int, _Request] = {}
        self._envelope = {
            f"{META}protocolVersion": STATELESS_REVISION,
            f"{META}clientInfo": CLIENT_INFO,
            f"{META}clientCapabilities": {name: {} for name in self.capabilities},
        }

    @property
    def stateless(self) -> bool:
        return self.transport.revision == STATELESS_REVISION

    async def request(self, method: str, params: Json, context: CallContext | None = None) -> Json:
        """Raises `RpcError`, `ConnectorError` or `OutcomeUnknownError`."""
        if self.ended:
            raise ConnectorError(f"{self.name} {self.ended}.")
        request_id = next(self._ids)
        if meta := self._meta(method, request_id, context):
            params = {**params, "_meta": {**as_object(params.get("_meta")), **meta}}
        request = self._requests[request_id] = _Request(asyncio.get_running_loop().create_future(), context)
        try:
            self.transport.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
            return await request.reply
        except asyncio.CancelledError:
            if not self.ended and method not in _OPENING_METHODS:
                with suppress(ConnectorError):
                    self.transport.cancel(request_id)
            raise
        finally:
            del self._requests[request_id]
            for question in request.questions:
                question.cancel()

    def post(self, message: Json) -> None:
        """Send a message that gets no reply. If the connection is gone, the next request finds out."""
        if not self.ended:
            with suppress(ToolcribError):
                self.transport.send({"jsonrpc": "2.0", **message})

    def change_roots(self, roots: tuple[Root, ...] | None) -> bool:
        """False if it takes a new connection, since whether there are roots at all is declared at the start."""
        if (roots is None) != (self._roots is None):
            return False
        changed, self._roots = roots != self._roots, roots
        if changed and not self.stateless:  # A stateless server asks within each call that needs them.
            self.post({"method": "notifications/roots/list_changed"})
            if self._uses_roots:
                self._roots_taken_at = time.monotonic() + _ROOTS_ASKING_SECONDS
        return True

    async def roots_taken(self) -> None:
        """Servers apply roots in the background and never say when. A call that came first would use the old ones."""
        while (left := self._roots_taken_at - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _ROOTS_APPLYING_SECONDS))

    def list_roots(self) -> Json:
        return {"roots": [{"uri": root.uri} | ({"name": root.name} if root.name else {}) for root in self._roots or ()]}

    async def close(self) -> None:
        self._end("was disconnected")
        await self.tasks.cancel()
        await self.transport.close()

    async def settle(self) -> None:
        """Wait for the calls in flight."""
        if replies := [request.reply for request in self._requests.values() if request.context]:
            await asyncio.wait(replies)

    def receive(self, message: Json, origin: int | None = None) -> None:
        method = message.get("method")
        if method is None:
            self._take_reply(message, origin)
        elif message.get("id") is not None:
            self._answer(message["id"], method, as_object(message.get("params")), origin)
        elif method == "notifications/progress":
            self._take_progress(as_object(message.get("params")))
        elif method in _CHANGE_NOTICES:
            self.on_event("changed")

    def awaits(self, request_id: int) -> bool:
        return self._waiting(request_id) is not None

    def fail(self, request_id: int, error: Exception) -> None:
        if request := self._waiting(request_id):
            request.reply.set_exception(error)

    def lost(self, reason: str) -> None:
        if not self.ended:
            self._end(reason)
            self.on_event("closed")

    def _end(self, reason: str) -> None:
        self.ended = self.ended or reason
        for request_id in self._requests:
            self.fail(request_id, LostReplyError(f"{self.name} {reason}"))

    def _meta(self, method: str, request_id: int, context: CallContext | None) -> Json:
        meta: Json = dict(self._envelope) if self.stateless or method == "server/discover" else {}
        if context and context.meta:
            meta |= {key: value for key, value in context.meta.items() if not _OF_ONE_CONNECTION.match(key)}
        if context and context.progress:
            meta["progressToken"] = request_id
        if context and context.traceparent:
            meta["traceparent"] = context.traceparent
        return meta

    def _waiting(self, request_id: object) -> _Request | None:
        if isinstance(request_id, str) and request_id.isdecimal() and len(request_id) < 16:
            request_id = int(request_id)
        request = self._requests.get(request_id) if isinstance(request_id, int) else None
        return request if request and not request.reply.done() else None

    def _take_reply(self, message: Json, origin: int | None) -> None:
        # An HTTP server that refuses a request before reading it has no id to quote, or makes one up.
        request = self._waiting(message.get("id")) or (self._waiting(origin) if "error" in message else None)
        if request is None or not ("result" in message or "error" in message):
            return
        result = message.get("result")
        if message.get("error") is not None:
            request.reply.set_exception(RpcError(message["error"]))
        elif result is None or isinstance(result, dict):
            request.reply.set_result(result or {})
        else:
            request.reply.set_exception(OutcomeUnknownError(f"{self.name} sent a result that is not a JSON object."))

    def _take_progress(self, params: Json) -> None:
        request = self._waiting(params.get("progressToken"))
        done, total, text = params.get("progress"), params.get("total"), params.get("message")
        if request and request.context and request.context.progress and isinstance(done, int | float):
            total = total if isinstance(total, int | float) else None
            request.context.progress(done, total, text if isinstance(text, str) else None)

    def _answer(self, their_id: object, method: object, params: Json, origin: int | None) -> None:
        if method == "ping":
            self.post({"id": their_id, "result": {}})
        elif method == "roots/list" and "roots" in self.capabilities:
            self.post({"id": their_id, "result": self.list_roots()})
            if not self._uses_roots or self._roots_taken_at > time.monotonic():  # Some ask again in every call.
                self._roots_taken_at = time.monotonic() + _ROOTS_APPLYING_SECONDS
            self._uses_roots = True
        elif method != "elicitation/create":
            self.post({"id": their_id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}})
        elif (asker := self._asker(origin)) and asker.context:
            asker.questions.append(self.tasks.start(self._relay(their_id, params, asker.context.elicit)))
        else:
            self.post({"id": their_id, "result": {"action": "decline"}})

    def _asker(self, origin: int | None) -> _Request | None:
        """The call that a question belongs to. Only Streamable HTTP says; elsewhere it must be the only one."""
        if origin is not None:
            return self._waiting(origin)
        calls = [request for request in self._requests.values() if request.context and not request.reply.done()]
        return calls[0] if len(calls) == 1 else None

    async def _relay(self, their_id: object, params: Json, elicit: Elicit | None) -> None:
        answer = {"action": "cancel"}
        try:
            answer = await self.ask(params, elicit)
        finally:
            self.post({"id": their_id, "result": answer})

    async def ask(self, params: Json, elicit: Elicit | None) -> Json:
        """Put a server's question to the calling client."""
        if elicit is None or "elicitation" not in self.capabilities:
            return {"action": "decline"}
        try:
            return await elicit(params)
        except Exception:  # However the client failed, the server is owed an answer.
            return {"action": "cancel"}
