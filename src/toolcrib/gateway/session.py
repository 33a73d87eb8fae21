"""One client's use of a gateway. All that is done for a client takes its session first."""

from dataclasses import dataclass, replace
from typing import Self

from toolcrib.config.model import Config, Limits
from toolcrib.gateway.callers import Caller, Capabilities, Source
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.upstreams.views import View
from toolcrib.gateway.usage import Scope
from toolcrib.home import Home
from toolcrib.store import Store
from toolcrib.store.vault import Vault


@dataclass(frozen=True, slots=True)
class Session:
    """A caller, on the connectors of one config. Over HTTP many callers share a hub, and so its folder."""

    hub: Hub
    caller: Caller
    guest: bool = False
    """The hub is another client's: that of the window whose run this caller acts on."""

    def acting_as(self, caller: Caller) -> Self:
        return self if caller == self.caller else replace(self, caller=caller)

    @property
    def source(self) -> Source:
        """The client's folder and variables, and the config that it named."""
        return self.hub.source

    @property
    def capabilities(self) -> Capabilities:
        return self.hub.capabilities

    @property
    def home(self) -> Home:
        return self.hub.home

    @property
    def config(self) -> Config:
        return self.hub.config

    @property
    def limits(self) -> Limits:
        return self.hub.config.limits

    @property
    def store(self) -> Store:
        return self.hub.store

    @property
    def vault(self) -> Vault:
        return self.hub.vault

    @property
    def view(self) -> View:
        """The tools that this caller has now."""
        return self.hub.fleet.view(self.caller.profile)

    @property
    def usage_scope(self) -> Scope | None:
        """What this caller's searches are learned under, or None if the config turns that off."""
        source, config = self.source, self.config
        tools = str(config.path or source.catalog or source.target)
        return (self.caller.name, self.caller.profile, source.profile, tools) if config.learn else None

    async def settled_view(self) -> View:
        """The view for discovery: up to date, and with the connectors that answer promptly listed."""
        await self.hub.freshen()
        await self.hub.fleet.settle()
        return self.view
