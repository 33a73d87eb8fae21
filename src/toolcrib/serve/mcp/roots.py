"""Learning a local client's roots. Over HTTP many callers share each server, so none of them may set its folders."""

import asyncio
import logging
from typing import Any

import mcp_types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from pydantic import RootModel, ValidationError

from toolcrib.environment import Root
from toolcrib.errors import ToolcribError
from toolcrib.gateway import Front
from toolcrib.listing import Json
from toolcrib.serve.mcp.request import Request
from toolcrib.tasks import Tasks

log = logging.getLogger(__name__)

ANSWER_SECONDS = 3
"""How long requests wait for a client that was asked. A later answer still counts."""

_KEY = "roots"


class Roots:
    def __init__(self, front: Front) -> None:
        self._front = front
        self._tasks = Tasks()
        self._asking: asyncio.Task[None] | None = None
        self._patience_ends = 0.0

    def ask(self, context: ServerRequestContext[Any, Any]) -> None:
        """A client of the handshake era is asked when it is ready, and whenever it says that they changed."""
        if _has_roots(context):
            self._patience_ends = asyncio.get_running_loop().time() + ANSWER_SECONDS
            self._asking = self._tasks.start(self._ask(context))

    async def known(self) -> None:
        if self._asking and not self._asking.done():
            await asyncio.wait([self._asking], timeout=max(self._patience_ends - asyncio.get_running_loop().time(), 0))

    async def question_for(self, request: Request) -> Json | None:
        """A 2026 client can be asked only in reply to a request, which it then repeats with the answer."""
        if not (request.modern and _has_roots(request.context)):
            return None
        if request.params.get("requestState") == _KEY:
            del request.params["requestState"]
            await self._take((request.params.pop("inputResponses", None) or {}).get(_KEY) or {})
        elif "requestState" not in request.params and any(link.takes_roots for link in self._front.links.values()):
            question = {_KEY: {"method": "roots/list", "params": {}}}
            return {"resultType": "input_required", "inputRequests": question, "requestState": _KEY}
        return None

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _ask(self, context: ServerRequestContext[Any, Any]) -> None:
        try:
            answer = await context.session.send_request(mcp_types.ListRootsRequest(), RootModel[Json])
            if asyncio.current_task() is self._asking:  # Else they have changed again.
                await self._take(answer.root)
        except (MCPError, ValidationError, ToolcribError) as error:
            log.warning("The client's roots are not known: %s", error)

    async def _take(self, answer: Json) -> None:
        if isinstance(listed := answer.get("roots"), list):
            sound = [each for each in listed if isinstance(each, dict) and isinstance(each.get("uri"), str)]
            names = [each.get("name") if isinstance(each.get("name"), str) else None for each in sound]
            await self._front.take_roots(tuple(map(Root, (each["uri"] for each in sound), names)))


def _has_roots(context: ServerRequestContext[Any, Any]) -> bool:
    capabilities = context.session.client_capabilities
    return context.request is None and capabilities is not None and capabilities.roots is not None
