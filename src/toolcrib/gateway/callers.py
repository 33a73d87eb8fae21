"""Who is asking, and where a run was started."""

import getpass
import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from toolcrib.config import adhoc_config, load_config
from toolcrib.config.model import Config
from toolcrib.connectors.base import Elicit, Progress
from toolcrib.environment import WORKSPACE_VARIABLE, Environment, Root
from toolcrib.home import Home
from toolcrib.listing import Json


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    roles: frozenset[str] = frozenset()
    profile: str | None = None
    operator: bool = False
    """Has the store's own files or password, so sees every run and holds every role."""

    @classmethod
    def local(cls, *, operator: bool) -> "Caller":
        """The user of this machine: the person themselves, or an agent that acts for them."""
        try:
            user = getpass.getuser()
        except (OSError, KeyError):
            user = "user"
        return cls(f"local:{user}", operator=operator)


@dataclass(frozen=True, slots=True)
class Channel:
    """The ways back to a caller while its request is under way."""

    progress: Progress | None = None
    elicit: Elicit | None = None
    traceparent: str | None = None
    meta: Json | None = None
    """The client's own keys in the `_meta` of its request."""
    warn: Callable[[str, bool], Awaitable[None]] | None = None
    """Hears a warning before a run goes on, and whether the run was a window's. If it raises, the run stays paused."""
    in_console: bool = False
    """A person starts the run there, so no agent will resume it."""


NO_CHANNEL = Channel()


@dataclass(frozen=True, slots=True)
class Capabilities:
    """What a client can do for the servers behind the gateway."""

    forms: bool = False
    """It can put a server's question to the person."""


@dataclass(frozen=True, slots=True)
class Source:
    """Where a gateway's connectors come from. A run records it, so that any process can rebuild them."""

    directory: Path
    config: Path | None = None
    profile: str | None = None
    catalog: Path | None = None
    target: tuple[str, ...] = ()
    """A URL or a command line, in place of a config."""
    bare: bool = False
    """No config file at all: only connectors made in code."""
    variables: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False, compare=False)
    """The client's. They are never recorded."""
    roots: tuple[Root, ...] | None = None
    workspace: str | None = None
    """What a recorded run's editor said in `TOOLCRIB_WORKSPACE`."""

    @property
    def environment(self) -> Environment:
        told = self.variables if self.workspace is None else {**self.variables, WORKSPACE_VARIABLE: self.workspace}
        return Environment(self.directory, told, self.roots)

    @property
    def place(self) -> tuple[object, ...]:
        """All that tells two windows on one config apart, short of their variables."""
        return self.directory, self.profile, self.target, self.roots, self.environment.variables.get(WORKSPACE_VARIABLE)

    def load(self, home: Home) -> Config:
        if self.target:
            return adhoc_config(self.target, home, self.environment)
        return Config(environment=self.environment) if self.bare else load_config(self.config, home, self.environment)
