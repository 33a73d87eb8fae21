"""A script as a state machine that the gateway steps.

Given the same program, seed, clock readings and batches of replies, a session makes the same requests in the same
order. That is all that resuming by replay needs, and a script never sees a pause, so it cannot catch one.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from toolcrib.errors import ToolcribError
from toolcrib.listing import Json

Bindings = Mapping[str, Collection[str]]
"""Each global namespace, `codemode` among them, with its known members. It can be huge: look up, never iterate."""

SLEEP = "sleep"
"""The name of the request that a script's own sleep makes. Its one argument is a number of seconds."""


class ScriptError(ToolcribError):
    """A script was refused or failed. `details["line"]` is a line of the code as it was sent, where one is known."""

    code = "script_error"


@dataclass(frozen=True, slots=True)
class StaticCall:
    """A call of `namespace.member` seen in the source, on a binding or on a name that nothing defines."""

    name: str
    line: int
    args: tuple[Any, ...] | None = None
    """None unless every argument is a literal."""
    kwargs: Json = field(default_factory=dict)
    guarded: bool = False
    """Inside a `try` or the like, so the script may mean to handle its failure."""


@dataclass(frozen=True, slots=True)
class Request:
    id: int
    """Counts from 0 in each session."""
    name: str
    """`namespace.member`, or `SLEEP`."""
    args: tuple[Any, ...]
    kwargs: Json
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    id: int
    value: Any = None
    error: Json | None = None
    """`{"code", "message", ...}`, raised in the script where it awaits the request."""
    stand_in: int | None = None
    """In a look-ahead, the number of a result that is not known. The script gets a stand-in: see `stand_ins`."""


@dataclass(frozen=True, slots=True)
class Waiting:
    """The script can do no more until it gets a reply."""

    requests: tuple[Request, ...]
    """Those made since the last step; there may be none."""


@dataclass(frozen=True, slots=True)
class Finished:
    value: Any
    """Plain JSON."""


@dataclass(frozen=True, slots=True)
class Mode:
    look_ahead: bool = False
    """Replies may be stand-ins. The requests up to the first of them are those of an ordinary session."""
    monty: bool = False
    """For a run that recorded no engine, whose Python was begun on Monty and must be replayed in its orders."""


ORDINARY = Mode()


class Session(Protocol):
    """Steps raise `ScriptError`. Cancelling one stops the script."""

    @property
    def logs(self) -> list[str]:
        """The lines printed so far, also after an error."""

    async def start(self, now: float) -> Waiting | Finished:
        """`now` is what the script's clock reads until the next step, in seconds since the epoch."""

    async def deliver(self, replies: Sequence[Reply], now: float) -> Waiting | Finished: ...

    async def close(self) -> None: ...


class Program(Protocol):
    """A script that passed the checks which need no knowledge of tools."""

    @property
    def calls(self) -> Sequence[StaticCall]: ...

    def session(self, *, seed: int, inputs: Any = None) -> Session:
        """`inputs` is the script's global `input`, for snippets."""


class Sandbox(Protocol):
    @property
    def engine(self) -> str:
        """What a run records, so that a later release knows how to replay it."""

    def compile(self, on_start: Callable[[], None] = ...) -> None:
        """Compile the engine for this machine ahead of time, unless that is done. This blocks."""

    async def ready(self) -> None:
        """Start the worker and wait for it, which on a machine's first use includes compiling the engine."""

    async def prepare(
        self, code: str, bindings: Bindings, *, seconds: float, memory_mb: int, mode: Mode = ORDINARY
    ) -> Program:
        """Check a script without running it. Raises `ScriptError`."""

    async def close(self) -> None: ...
