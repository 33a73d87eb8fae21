"""What each profile is offered now, and the notices that go out when a list that was given has changed."""

import asyncio
from collections import defaultdict
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import PromptsListChanged, ResourcesListChanged, ServerEvent, ToolsListChanged

from toolcrib.errors import ConfigError
from toolcrib.gateway import Caller, Front
from toolcrib.listing import Json
from toolcrib.serve.mcp.surfaces import Surface
from toolcrib.tasks import Tasks

# Servers that start together give one notice.
_GATHERING_SECONDS = 0.1
_EVENTS: dict[str, ServerEvent] = {
    "tools": ToolsListChanged(),
    "resources": ResourcesListChanged(),
    "resourceTemplates": ResourcesListChanged(),
    "prompts": PromptsListChanged(),
}


class Audience:
    """The clients of one profile."""

    def __init__(self) -> None:
        self.bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self.bus)
        self.given: dict[str, list[Json]] = {}
        """The oldest version of each list that a client may still hold unwarned."""

    async def notify_session(self, context: ServerRequestContext[Any, Any]) -> None:
        """Runs for as long as a session of the handshake era does."""
        session = context.session
        senders = {
            _EVENTS["tools"]: session.send_tool_list_changed,
            _EVENTS["resources"]: session.send_resource_list_changed,
            _EVENTS["prompts"]: session.send_prompt_list_changed,
        }
        events: asyncio.Queue[ServerEvent] = asyncio.Queue()
        unsubscribe = self.bus.subscribe(events.put_nowait)
        try:
            while True:
                await senders[await events.get()]()
        finally:
            unsubscribe()


class Offers:
    def __init__(self, front: Front, surface: type[Surface]) -> None:
        self._front = front
        self._surface = surface
        self._surfaces: dict[str | None, Surface] = {}
        self._audiences: dict[str | None, Audience] = defaultdict(Audience)
        self._tasks = Tasks()
        self._announcing = False

    def surface(self, caller: Caller) -> Surface:
        return self._surface_of(caller.profile)

    def audience(self, caller: Caller) -> Audience:
        return self._audiences[caller.profile]

    def give(self, caller: Caller, kind: str) -> list[Json]:
        entries = self._list(caller.profile, kind)
        self.audience(caller).given.setdefault(kind, entries)
        return entries

    def expect(self, caller: Caller) -> None:
        """A client that listens may have got its lists from another replica, or before a restart."""
        for kind in _EVENTS:
            self.give(caller, kind)

    def changed(self) -> None:
        if not self._announcing:
            self._announcing = True
            self._tasks.start(self._announce())

    async def close(self) -> None:
        await self._tasks.cancel()

    def _surface_of(self, profile: str | None) -> Surface:
        view, surface = self._front.acting_as(Caller("", profile=profile)).view, self._surfaces.get(profile)
        if surface is None or surface.view is not view:
            surface = self._surfaces[profile] = self._surface(self._front, view)
        return surface

    def _list(self, profile: str | None, kind: str) -> list[Json]:
        surface = self._surface_of(profile)
        return surface.tools if kind == "tools" else surface.passthrough.listed(kind)

    async def _announce(self) -> None:
        await asyncio.sleep(_GATHERING_SECONDS)
        self._announcing = False
        for profile, audience in list(self._audiences.items()):
            before = audience.given
            try:
                audience.given = {kind: self._list(profile, kind) for kind in before}
            except ConfigError:  # The profile is gone, which its callers hear at their next request.
                continue
            for event in {_EVENTS[kind] for kind in before if before[kind] != audience.given[kind]}:
                await audience.bus.publish(event)
