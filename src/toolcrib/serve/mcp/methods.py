"""The answer to each MCP request.

These run as the SDK server's middleware, on plain JSON: its typed results would drop the fields that they do not
know, and fail a whole reply over one that they dislike.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, SERVER_INFO_META_KEY, SubscriptionsListenRequestParams
from mcp_types.methods import validate_client_request

from toolcrib import __version__
from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway import Caller, Ending, Front
from toolcrib.listing import Json
from toolcrib.serve.mcp.approval import Approver
from toolcrib.serve.mcp.conversations import Conversation, Conversations
from toolcrib.serve.mcp.offers import Offers
from toolcrib.serve.mcp.passthrough import Passthrough
from toolcrib.serve.mcp.request import Request
from toolcrib.serve.mcp.results import in_unicode
from toolcrib.serve.mcp.roots import Roots
from toolcrib.serve.mcp.surfaces import MAX_INSTRUCTION_CHARS, Surface

PAGE_SIZE = 1_000
LIST_TTL_MS = 60_000
_GREETING_SECONDS = 3

_SERVER_INFO = {"name": "toolcrib", "version": __version__}
_CAPABILITIES = {
    "tools": {"listChanged": True},
    "resources": {"listChanged": True},
    "prompts": {"listChanged": True},
    "completions": {},
}
_ROOTS_DUE = ("notifications/initialized", "notifications/roots/list_changed")
_REACH_SERVERS = ("tools/call", "resources/read", "prompts/get")
_AGENT, _PERSON = Caller.local(operator=False), Caller.local(operator=True)


class Methods:
    def __init__(self, front: Front, surface: type[Surface]) -> None:
        self.offers = Offers(front, surface)
        self.roots = Roots(front)
        self.greeted = asyncio.Event()
        self.tools_listed = asyncio.Event()
        self._front = front
        self._surface = surface
        self._conversations = Conversations()
        self._answers: dict[str, Callable[[Request], Awaitable[Json]]] = {
            "tools/list": partial(self._list, "tools"),
            "resources/list": partial(self._list, "resources"),
            "resources/templates/list": partial(self._list, "resourceTemplates"),
            "prompts/list": partial(self._list, "prompts"),
            "tools/call": lambda request: self._conversations.hold(request, self._call),
            "resources/read": self._read,
            "prompts/get": partial(self._pass_on, Passthrough.get_prompt),
            "completion/complete": partial(self._pass_on, Passthrough.complete),
        }

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        caller = _caller_of(ctx)
        try:
            if ctx.request_id is not None and ctx.method in self._answers:
                return await self._answer(ctx, caller)
            if ctx.method in _ROOTS_DUE:
                self.roots.ask(ctx)
            result = await call_next(ctx)
            if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
                return await self._greet(Request(ctx, self._front.acting_as(caller)), result)
        except ToolcribError as error:
            raise MCPError(INVALID_PARAMS if isinstance(error, InputError) else INTERNAL_ERROR, error.message) from None
        return result

    async def listen(self, ctx: ServerRequestContext[Any, Any], params: SubscriptionsListenRequestParams) -> Any:
        caller = _caller_of(ctx)
        self.offers.expect(caller)
        return await self.offers.audience(caller).listen(ctx, params)

    async def notify_session(self, ctx: ServerRequestContext[Any, Any], _params: Any) -> None:
        await self.offers.audience(_caller_of(ctx)).notify_session(ctx)

    async def close(self) -> None:
        await self._conversations.close()
        await self.offers.close()
        await self.roots.close()

    async def _answer(self, ctx: ServerRequestContext[Any, Any], caller: Caller) -> Json:
        validate_client_request(ctx.method, ctx.protocol_version, ctx.params)
        request = Request(ctx, self._front.acting_as(caller))
        self._meet(request.shows_forms)
        await self.roots.known()
        question = await self.roots.question_for(request) if ctx.method in _REACH_SERVERS else None
        with request.progress.beating() if request.progress else contextlib.nullcontext():
            result = question or in_unicode(await self._answers[ctx.method](request))
        if request.progress:
            await request.progress.flush()
        if not request.modern:
            return result
        return {
            "resultType": "complete",
            **result,
            "_meta": {**result.get("_meta", {}), SERVER_INFO_META_KEY: _SERVER_INFO},
        }

    async def _greet(self, request: Request, result: Json) -> Json:
        self._meet(request.shows_forms)
        if self._surface.lists_upstream_tools:  # Servers' instructions can be given only now.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._front.settle(), _GREETING_SECONDS)
        room = request.client.instruction_chars or MAX_INSTRUCTION_CHARS
        instructions = self.offers.surface(request.caller).instructions(room)
        return in_unicode({**result, "capabilities": _CAPABILITIES, "instructions": instructions})

    def _meet(self, shows_forms: bool) -> None:
        """Servers list different tools for a client that can show forms, so they wait until that is known."""
        if shows_forms:
            self._front.offer(replace(self._front.capabilities, forms=True))
        self.greeted.set()

    async def _list(self, kind: str, request: Request) -> Json:
        await self._front.freshen()
        if kind != "tools" or self._surface.lists_upstream_tools:
            await self._front.settle()
        entries = self.offers.give(request.caller, kind)
        start = _position(request.params.get("cursor"))
        page: Json = {kind: entries[start : start + PAGE_SIZE]}
        if kind == "tools" and request.client.drops_content:  # With a schema, it would insist on the structure.
            page[kind] = [{key: each[key] for key in each if key != "outputSchema"} for each in page[kind]]
        if start + PAGE_SIZE < len(entries):
            page["nextCursor"] = str(start + PAGE_SIZE)
        if request.modern:
            complete = all(link.status == "ready" for link in self._front.links.values())
            page |= {"ttlMs": LIST_TTL_MS if complete else 0, "cacheScope": "private"}
        if kind == "tools":
            self.tools_listed.set()
        return page

    async def _call(self, conversation: Conversation) -> Json:
        request = conversation.request
        name, surface = request.params["name"], self.offers.surface(request.caller)
        if not surface.knows(name):
            await request.front.settled_view()
            surface = self.offers.surface(request.caller)
        # Whoever holds a local client's pipes has the store's files as well. Over HTTP, only roles count.
        person = _PERSON if request.context.request is None else request.caller
        reached = await Approver(conversation, self._front.acting_as(person)).see_through(
            partial(surface.start, request), resuming=surface.resumes(name, request.arguments)
        )
        return surface.result(conversation.request, reached) if isinstance(reached, Ending) else reached

    async def _read(self, request: Request) -> Json:
        result = await self._pass_on(Passthrough.read_resource, request)
        return {**result, "ttlMs": 0, "cacheScope": "private"} if request.modern and "contents" in result else result

    async def _pass_on(self, method: Callable[[Passthrough, Conversation], Any], request: Request) -> Json:
        await request.front.settled_view()
        return await self._conversations.hold(request, partial(method, self.offers.surface(request.caller).passthrough))


def _caller_of(ctx: ServerRequestContext[Any, Any]) -> Caller:
    caller: Caller = _AGENT if ctx.request is None else ctx.request.scope["state"]["caller"]
    return caller


def _position(cursor: str | None) -> int:
    if not cursor:
        return 0
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise InputError("That cursor was not given by this server. List again from the start.")
    return int(cursor)
