"""All that a door can do, as the methods of one session."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Self

from toolcrib.environment import Root
from toolcrib.gateway import activity, consoles, finding, history, origins, undo
from toolcrib.gateway.approvals import decisions, grants, questions, waiting
from toolcrib.gateway.callers import Caller, Capabilities, Source
from toolcrib.gateway.commands import store_source
from toolcrib.gateway.commons import Commons
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.observing import Observer
from toolcrib.gateway.runs import execute_tool, messages, runner, scripts, snippets
from toolcrib.gateway.session import Session
from toolcrib.gateway.stores import Tokens
from toolcrib.gateway.upstreams import checking, comparing, scanning
from toolcrib.gateway.upstreams.fleet import Member
from toolcrib.gateway.upstreams.links import Link
from toolcrib.home import Home
from toolcrib.listing import Json
from toolcrib.store import settings
from toolcrib.store.vault import redacted


class Front(Session):
    __slots__ = ()

    search = finding.search
    search_answer = finding.search_answer
    describe = finding.describe
    warm = finding.warm

    execute = runner.execute
    invoke = runner.invoke
    resume = runner.resume
    forward = runner.forward
    answer_execute = execute_tool.answer_execute
    execute_tool = execute_tool.execute_tool
    execute_description = messages.execute_description
    warm_sandbox = scripts.warm_sandbox
    save_snippet = snippets.save_snippet
    remove_snippet = snippets.remove_snippet

    pending = waiting.pending
    waiting_in = waiting.waiting_in
    plan_of = waiting.plan_of
    plans_for = waiting.plans_for
    sequel = questions.sequel
    questions = questions.questions
    approve = decisions.approve
    deny = decisions.deny
    withdraw = decisions.withdraw
    allow = grants.allow
    standing_approvals = grants.standing
    revoke = grants.revoke
    undo_recent = undo.undo_recent
    trust_undo = undo.trust
    undo = undo.undo

    find_run = history.find
    recent_runs = history.recent
    subjects = activity.subjects
    activity = activity.activity
    one_run = history.one_run
    one_call = history.one_call
    unknown_writes = history.unknown_writes
    settle_write = history.settle
    verify_journal = history.verify
    prune = history.prune

    scan = scanning.report
    current_view = checking.current_view
    check = checking.check
    accept = scanning.accept
    save_catalog = comparing.save
    compare_catalog = comparing.compare

    origin_of = origins.origin_of
    elsewhere = origins.elsewhere
    agents_window = origins.agents_window
    places_of = origins.places_of
    store_source = store_source

    serving_console = consoles.serving
    running_console = consoles.running_console
    store_mark = consoles.store_mark

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls,
        source: Source,
        home: Home,
        caller: Caller,
        *,
        embedded: Sequence[Member] = (),
        lasting: bool = False,
        commons: Commons | None = None,
    ) -> AsyncIterator[Self]:
        """Starts no server. A `lasting` gateway follows its config and revives servers."""
        async with Hub.open(source, home, embedded=embedded, lasting=lasting, commons=commons) as hub:
            hub.require_no_foreign_code()
            hub.is_window = commons is not None and lasting and not caller.operator
            yield cls(hub, caller)

    @property
    def links(self) -> Mapping[str, Link]:
        return self.hub.fleet.links

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.store)

    @property
    def console_url(self) -> str | None:
        return self.hub.console_url

    @property
    def config_error(self) -> str | None:
        """Why the last edit of the config was not taken up."""
        return self.hub.config_error

    def with_options(self, message: str) -> str:
        return self.hub.with_options(message)

    def offer(self, capabilities: Capabilities) -> None:
        """Say what the client can do. Servers hear of it as they start."""
        if not self.guest:
            self.hub.capabilities = capabilities

    async def take_roots(self, roots: tuple[Root, ...]) -> None:
        await self.hub.take_roots(roots)

    def observe(self, observer: Observer) -> None:
        self.hub.observer = observer

    @contextlib.contextmanager
    def listening(
        self, *, changed: Callable[[], None] = lambda: None, paused: Callable[[Caller, Json], None] = lambda *_: None
    ) -> Iterator[None]:
        """Hear when the tools may have changed, and of each paused outcome once it is stored."""
        self.hub.fleet.listeners.append(changed)
        self.hub.on_pause.append(paused)
        try:
            yield
        finally:
            self.hub.fleet.listeners.remove(changed)
            self.hub.on_pause.remove(paused)

    def list_unlisted(self) -> None:
        self.hub.fleet.list_unlisted()

    async def settle(self) -> None:
        await self.hub.fleet.settle()

    async def freshen(self, *, now: bool = False) -> None:
        await self.hub.freshen(now=now)

    async def check_store(self) -> None:
        await self.store.read(settings.revision)

    def scrub(self, text: str) -> str:
        return self.vault.scrub(text)

    def redact(self, value: Json) -> Json:
        return redacted(self.vault.seal(value))

    def keyed_hash(self, text: str) -> str:
        return self.vault.keyed_hash(text)
