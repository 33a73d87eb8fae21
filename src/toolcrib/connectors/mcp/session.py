"""One greeted connection: listing, noticing changes, and calls that take several rounds."""

import asyncio
import math
import time
from collections.abc import Callable

from toolcrib.connectors.base import CallContext, Event
from toolcrib.connectors.mcp.handshake import Greeting
from toolcrib.connectors.mcp.pages import read_listing
from toolcrib.connectors.mcp.peer import Peer
from toolcrib.connectors.mcp.wire import RpcError, as_object
from toolcrib.errors import ToolcribError
from toolcrib.listing import Json, Listing

MAX_ROUNDS = 100
_MIN_TTL_SECONDS = 5.0
_UNWATCHED_TTL_SECONDS = 300.0
"""For a stateless server that neither sends notices nor gives a time: it can be redeployed without our seeing."""
_MAX_RETRY_SECONDS = 60.0


class Session:
    def __init__(self, peer: Peer, greeting: Greeting, on_event: Callable[["Session", Event], None]) -> None:
        self.peer = peer
        self.listing: Listing | None = None
        self._greeting = greeting
        self._on_event = on_event
        self._one_listing = asyncio.Lock()
        self._noticed = False
        self._lapse: asyncio.Task[None] | None = None
        self._subscription: asyncio.Task[None] | None = None
        peer.on_event = self._take_event
        wanted = {
            f"{kind}ListChanged": True
            for kind in ("tools", "resources", "prompts")
            if as_object(greeting.capabilities.get(kind)).get("listChanged")
        }
        if peer.stateless and wanted:
            self._subscription = peer.tasks.start(self._subscribe(wanted))

    async def list(self) -> Listing:
        async with self._one_listing:
            self._noticed = False
            listing, ttl = await read_listing(self.peer, self._greeting)
            # A notice that crossed the listing may be newer than it. Some servers send one with every listing,
            # so it is passed on only if a second look shows that things are still moving.
            if self._noticed:
                self._noticed, earlier = False, listing
                listing, ttl = await read_listing(self.peer, self._greeting)
                if self._noticed and listing != earlier:
                    ttl = 0
            self.listing = listing
            self._expire_after(ttl)
            return listing

    async def request(self, method: str, params: Json, context: CallContext) -> Json:
        """Send a request, and send it again with answers for as long as the server asks for input."""
        await self.peer.roots_taken()
        result = await self.peer.request(method, params, context)
        rounds = 0
        while result.get("resultType") == "input_required":
            if (rounds := rounds + 1) > MAX_ROUNDS:
                raise RpcError({"message": f"{self.peer.name} still asked for input after {MAX_ROUNDS} rounds."})
            result = await self.peer.request(method, {**params, **await self._input_for(result, context)}, context)
        return result

    async def _input_for(self, result: Json, context: CallContext) -> Json:
        answers = {}
        for key, question in as_object(result.get("inputRequests")).items():
            method = as_object(question).get("method")
            if method == "elicitation/create":
                answers[key] = await self.peer.ask(as_object(question.get("params")), context.elicit)
            elif method == "roots/list" and "roots" in self.peer.capabilities:
                answers[key] = self.peer.list_roots()
            else:
                raise RpcError({"message": f"{self.peer.name} needs {method}, which toolcrib does not offer."})
        state = {} if result.get("requestState") is None else {"requestState": result["requestState"]}
        if not answers:
            await asyncio.sleep(0.25)  # The server is only asking us to come back.
            return state
        return {"inputResponses": answers, **state}

    def _take_event(self, event: Event) -> None:
        if event == "changed" and self._one_listing.locked():
            self._noticed = True
        elif event == "closed" or self.listing is not None:
            self._on_event(self, event)

    def _expire_after(self, ttl: float) -> None:
        if self._lapse:
            self._lapse.cancel()
        if ttl == math.inf and self.peer.stateless and (not self._subscription or self._subscription.done()):
            ttl = _UNWATCHED_TTL_SECONDS
        if ttl < math.inf:
            self._lapse = self.peer.tasks.start(self._report_lapse(max(ttl, _MIN_TTL_SECONDS)))

    async def _report_lapse(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        self._take_event("changed")

    async def _subscribe(self, wanted: Json) -> None:
        delay = 1.0
        while not self.peer.ended:
            began = time.monotonic()
            try:
                await self.peer.request("subscriptions/listen", {"notifications": wanted})
            except RpcError:
                return
            except ToolcribError:
                pass  # The stream broke, which is no different from its ending.
            held = time.monotonic() - began > delay
            delay = 1.0 if held else min(delay * 2, _MAX_RETRY_SECONDS)
            await asyncio.sleep(delay)
            if held or delay < _MAX_RETRY_SECONDS:
                self._take_event("changed")  # Notices sent in the gap are never replayed.
