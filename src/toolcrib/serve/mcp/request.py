"""One request from a client, and the ways back to that client while it is under way."""

import asyncio
import base64
import contextlib
import hmac
import json
import logging
import math
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import mcp_types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import RootModel, ValidationError

from toolcrib.config.dialects import Dialect, announced_as
from toolcrib.gateway import Front
from toolcrib.listing import Json

log = logging.getLogger(__name__)

UNANSWERED: Json = {"action": "cancel"}

PROTOCOL_META = "io.modelcontextprotocol/"
HEARTBEAT_SECONDS = 5

_HEARTBEAT_STEP = 0.001
_QUESTION_KEY = "question"
_STATE_FORMAT = "request-state-v1"
_MOST_UNSENT_REPORTS = 100


class Request:
    def __init__(self, context: ServerRequestContext[Any, Any], front: Front) -> None:
        self.context = context
        self.front, self.caller = front, front.caller
        self.params: Json = dict(context.params or {})
        self.arguments: Json = self.params.get("arguments") or {}
        self.meta: Json = self.params.get("_meta") or {}
        self.revision = context.protocol_version
        self.modern = self.revision in MODERN_PROTOCOL_VERSIONS
        self.progress = ProgressRelay(context) if self.meta.get("progressToken") is not None else None

    @property
    def own_meta(self) -> Json:
        """Without the keys that describe the client's link to us."""
        of_link = (PROTOCOL_META, "progressToken", "traceparent")
        return {key: value for key, value in self.meta.items() if not key.startswith(of_link)}

    @cached_property
    def client(self) -> Dialect:
        """What is known of the program that sent it."""
        if self.context.method == "initialize":
            return announced_as(self.params["clientInfo"]["name"])
        known = self.context.session.client_params
        return announced_as(known.client_info.name if known else "")

    @property
    def shows_forms(self) -> bool:
        session = self.context.session
        capabilities = session.client_capabilities
        if self.context.method == "initialize":
            capabilities = mcp_types.ClientCapabilities.model_validate(self.params["capabilities"])
        declared = capabilities.elicitation if capabilities else None
        if declared is None or not (self.modern or session.can_send_request):
            return False
        return declared.form is not None or declared.url is None  # Naming neither mode means forms.

    async def ask(self, question: Json) -> Json:
        """Put a question to a client of the handshake era. A failure counts as no answer."""
        try:
            answer = await self.context.session.send_request(
                mcp_types.Request[Json, str](method="elicitation/create", params=question),  # type: ignore[arg-type]
                RootModel[Json],
                metadata=ServerMessageMetadata(related_request_id=self.context.request_id),
            )
        except (MCPError, ValidationError) as error:
            log.warning("The client did not answer a question: %s", error)
            return UNANSWERED
        return answer.root

    def input_required(self, question: Json, **state: Any) -> Json:
        """The result that puts a question to a 2026 client, which repeats its request with the answer and `state`."""
        body = base64.urlsafe_b64encode(json.dumps({**state, "round": self.round + 1}).encode()).decode()
        return {
            "resultType": "input_required",
            "inputRequests": {_QUESTION_KEY: {"method": "elicitation/create", "params": {"mode": "form", **question}}},
            "requestState": f"{body}.{self._signature(body)}",
        }

    @cached_property
    def state(self) -> Json:
        """What `input_required` was given, if this request is a repeat."""
        sealed = self.params.get("requestState")
        if sealed is None or not self.modern:
            return {}
        body, _, signature = sealed.rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(body).encode()):
            raise MCPError(mcp_types.INVALID_PARAMS, "This requestState was not given to this caller for this request.")
        return dict(json.loads(base64.urlsafe_b64decode(body)))

    @property
    def round(self) -> int:
        return int(self.state.get("round", 0))

    @property
    def answer(self) -> Json:
        return dict((self.params.get("inputResponses") or {}).get(_QUESTION_KEY) or UNANSWERED)

    def _signature(self, body: str) -> str:
        """The key is the store's, so a state outlives a restart and is good on every replica."""
        asked = [self.params.get(key) or None for key in ("name", "uri", "arguments")]
        bound = [_STATE_FORMAT, self.caller.name, self.context.method, asked, body]
        return self.front.keyed_hash(json.dumps(bound, sort_keys=True))


class ProgressRelay:
    """Sends reports in order. The protocol wants rising numbers, though each call of a script counts from its start."""

    def __init__(self, context: ServerRequestContext[Any, Any]) -> None:
        self._session = context.session
        self._unsent: deque[tuple[float, float | None, str | None]] = deque(maxlen=_MOST_UNSENT_REPORTS)
        self._sending: asyncio.Task[None] | None = None
        self._last = -math.inf
        self._total: float | None = None
        self._offset = 0.0
        self._heartbeat: asyncio.TimerHandle | None = None

    @contextlib.contextmanager
    def beating(self) -> Iterator[None]:
        """Report while the work is silent, since clients give up on a silent request."""
        self._beat_later()
        try:
            yield
        finally:
            if self._heartbeat:
                self._heartbeat.cancel()
            self._heartbeat = None

    def report(self, done: float, total: float | None, message: str | None) -> None:
        if done + self._offset <= self._last:
            self._offset = self._last + 1 - done
        self._queue(done + self._offset, None if total is None else total + self._offset, message)

    def _beat_later(self) -> None:
        self._heartbeat = asyncio.get_running_loop().call_later(HEARTBEAT_SECONDS, self._beat)

    def _beat(self) -> None:
        self._queue(max(self._last, 0) + _HEARTBEAT_STEP, self._total, "Still running")

    def _queue(self, done: float, total: float | None, message: str | None) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
            self._beat_later()
        self._last, self._total = done, total
        self._unsent.append((done, total, message))
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def flush(self) -> None:
        if self._sending:
            await self._sending

    async def _send(self) -> None:
        while self._unsent:
            await self._session.report_progress(*self._unsent.popleft())
