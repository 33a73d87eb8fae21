"""All of a gateway's connectors, kept in step with its config, and the view that each profile has of them."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from toolcrib.catalog.model import Snippet
from toolcrib.catalog.names import assign_names
from toolcrib.config.model import Config, ConnectorConfig, Profile
from toolcrib.errors import ConfigError
from toolcrib.gateway.local.protection import Protection
from toolcrib.gateway.upstreams.deferred import Deferred
from toolcrib.gateway.upstreams.inventory import matches
from toolcrib.gateway.upstreams.links import Factory, Link, Surroundings
from toolcrib.gateway.upstreams.rules import ordered
from toolcrib.gateway.upstreams.views import Section, View
from toolcrib.home import Home
from toolcrib.listing import Listing
from toolcrib.store import listings
from toolcrib.tasks import Tasks

# How long discovery waits for connectors that have never been listed: for the first to answer, then for each next.
_FIRST_LISTING_SECONDS = 12
_NEXT_LISTING_SECONDS = 4


@dataclass(frozen=True, slots=True)
class Member:
    config: ConnectorConfig
    factory: Factory
    saved: bool
    recording: Deferred[Listing] | None = None


class Fleet:
    def __init__(self, profile: str | None, home: Home) -> None:
        self.links: dict[str, Link] = {}
        self.listeners: list[Callable[[], None]] = []
        """Called whenever the views may have changed."""
        self._profile = profile
        self._home = home
        self._config = Config()
        self._protection = Protection(self._config, home, ())
        self._namespaces: Mapping[str, str] = {}
        self._snippets: Sequence[Snippet] = ()
        self._distrusted: Mapping[str, Mapping[str, str]] = {}
        self._views: dict[str | None, View] = {}
        self._sections: dict[tuple[str | None, str], Section] = {}
        self._patience_ends = 0.0
        self._retiring = Tasks()

    async def configure(
        self, config: Config, members: Sequence[Member], around: Surroundings, afresh: Collection[str] = ()
    ) -> None:
        """Connectors whose config is as it was keep their process, unless they are to start `afresh`."""
        profile = _profile(config, self._profile)
        links = {}
        for member in members:
            name = member.config.name
            if name in links:
                raise ConfigError(f"Two connectors are named {name!r}. Rename one.")
            if member.config.enabled and _admits(profile, name):
                kept = self.links.get(name)
                same = kept is not None and name not in afresh and kept.follow(member.config)
                links[name] = kept if kept and same else Link(member.config, member.factory, around, saved=member.saved)
        recordings = {member.config.name: member.recording for member in members}
        fresh = [link for name, link in links.items() if link is not self.links.get(name)]
        await asyncio.gather(*(link.load(recordings[link.name]) for link in fresh))
        self._namespaces = await _namespaces([member.config.name for member in members], around)
        for name, old in self.links.items():
            if links.get(name) is not old:
                self._retiring.start(old.close(patience=config.limits.call_seconds))
        self._config, self.links = config, links
        self._protection = Protection(config, self._home, [link.config for link in links.values()])
        for section in self._sections.values():
            section.protection = self._protection
        self._sections = {key: each for key, each in self._sections.items() if links.get(key[1]) is each.link}
        self.changed()

    def set_snippets(self, snippets: Sequence[Snippet]) -> None:
        if snippets != self._snippets:
            self._snippets = snippets
            self.changed()

    def set_distrusted(self, reasons: Mapping[str, Mapping[str, str]]) -> None:
        """Why each tool whose undo failed now asks, by connector and original name."""
        if reasons != self._distrusted:
            old, self._distrusted = self._distrusted, reasons
            self._sections = {
                key: each for key, each in self._sections.items() if old.get(key[1]) == reasons.get(key[1])
            }
            self.changed()

    def changed(self) -> None:
        self._views.clear()
        for listener in self.listeners:
            listener()

    def view(self, profile: str | None) -> View:
        """A caller's profile narrows the gateway's own, and adds its rules after that one's."""
        if profile not in self._views:
            own, callers = _profile(self._config, self._profile), _profile(self._config, profile)
            rules = [*ordered(self._config.rules), *ordered(own.rules), *ordered(callers.rules)]
            sections = []
            for name, link in self.links.items():
                if _admits(callers, name):
                    section = self._sections.get((profile, name))
                    if section is None or section.inventory is not link.inventory or section.rules != rules:
                        section = Section(
                            link, self._namespaces[name], rules, self._protection, self._distrusted.get(name, {})
                        )
                        self._sections[profile, name] = section
                    sections.append(section)
            self._views[profile] = View(sections, self._snippets)
        return self._views[profile]

    def list_unlisted(self) -> set[asyncio.Task[None]]:
        starting = [link for link in self.links.values() if link.status == "starting"]
        for link in starting:
            if not link.listing_now:
                link.refresh().add_done_callback(self._renew_patience)
                self._renew_patience()
        return {link.refresh() for link in starting}

    async def settle(self) -> None:
        """Wait for connectors that were never listed, but only while one or another keeps answering."""
        waiting = self.list_unlisted()
        while waiting and (left := self._patience_ends - time.monotonic()) > 0:
            _, waiting = await asyncio.wait(waiting, timeout=left, return_when=asyncio.FIRST_COMPLETED)

    def _renew_patience(self, _listed: object = None) -> None:
        some_listed = any(link.inventory for link in self.links.values())
        self._patience_ends = time.monotonic() + (_NEXT_LISTING_SECONDS if some_listed else _FIRST_LISTING_SECONDS)

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self.links.values()), self._retiring.settle())


def _profile(config: Config, name: str | None) -> Profile:
    if name is None:
        return Profile("")
    if name not in config.profiles:
        known = ", ".join(config.profiles) or "none"
        raise ConfigError(f"There is no profile {name!r} (the config has {known}). Add [profiles.{name}] to it.")
    return config.profiles[name]


def _admits(profile: Profile, connector: str) -> bool:
    return profile.connectors is None or matches(connector, profile.connectors)


async def _namespaces(names: Sequence[str], around: Surroundings) -> dict[str, str]:
    scope = around.vault.keyed_hash(str(around.config_file))
    given = await around.store.read(listings.given_names, scope) if around.config_file else {}
    namespaces = assign_names(names, given, connectors=True)
    new = {name: each for name, each in namespaces.items() if each != name and name not in given}
    if new and around.config_file:
        await around.store.write(listings.give_names, scope, new)
    return namespaces
