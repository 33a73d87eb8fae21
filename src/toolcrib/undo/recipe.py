"""What every kind of recipe has: what to save before a write, and how to put it back."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from toolcrib.errors import ToolcribError
from toolcrib.listing import Json
from toolcrib.undo.disk import Disk

Read = Callable[[str, Json], Awaitable[Json]]
"""Calls a tool that only reads, by its original name, and gives the MCP result."""


class NotUndoable(ToolcribError):
    """This call cannot be taken back, and the message says why."""

    code = "not_undoable"


@dataclass(frozen=True, slots=True)
class Call:
    """One call of a write, and the ways to look at what it touches. A recipe has no other I/O."""

    arguments: Json
    read: Read
    disk: Disk | None = None
    """None unless the server sees the same files as we do."""
    check: "Callable[[Step], str | None] | None" = None
    """Why a tool would refuse these arguments."""
    now: float = 0

    def require_valid(self, step: "Step") -> None:
        """An undo that its tool's schema would refuse is found out before the write is sent."""
        if self.check and (fault := self.check(step)):
            raise NotUndoable(f"{step.tool} would refuse the call that puts it back: {fault}")

    @property
    def local_disk(self) -> Disk:
        if self.disk is None:
            raise NotUndoable("its server may not see the files that toolcrib sees")
        return self.disk


@dataclass(frozen=True, slots=True)
class Change:
    """One field before and after, whole. None is empty or absent."""

    field: str
    before: Any = None
    after: Any = None


@dataclass(frozen=True, slots=True)
class Conflict:
    """Something that changed after the call, and that an undo would overwrite."""

    reason: str
    changes: tuple[Change, ...] = ()
    """From what the call left to what is there now."""
    remedy: str | None = None
    """What to do, where forcing the undo is not the best way."""
    gone: bool = False
    """The thing is no longer where the call left it."""


@dataclass(frozen=True, slots=True)
class Step:
    """A call that an undo makes, by the tool's original name."""

    tool: str
    arguments: Json
    recipe: "Recipe[Any] | None" = None
    """How to save what this step overwrites, where its tool may have no recipe of its own."""


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """What a kind saves for one call. Its fields are stored by their type hints: see `stored`."""

    subject: str | None = None
    """What a person calls the thing that is touched, such as an issue's title or a file's name."""
    shortfall: str | None = None
    """Why an undo cannot give back exactly what was there, as a clause. It may still make a copy."""
    unsure: str | None = None
    """Why an undo may fail, as a sentence. The call then asks, and no undo is promised."""

    @property
    def is_exact(self) -> bool:
        return not (self.shortfall or self.unsure)


@dataclass(frozen=True, slots=True)
class Reversal:
    """What an undo would do now. With no steps, no conflicts and no `overwrites`, all is back already."""

    steps: tuple[Step, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    """With any, the steps are taken only by force."""
    changes: tuple[Change, ...] = ()
    """From what is there now to what the undo leaves."""
    overwrites: State | None = None
    """From a kind that writes by itself, in `put_back`: the state with which the same recipe would undo that."""
    traces: Json = field(default_factory=dict)
    """What the call changed elsewhere and nobody has changed since, for `left_behind` to look at after the steps."""


S = TypeVar("S", bound=State)


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe(ABC, Generic[S]):
    """How to undo the calls of one tool. It needs no catalog to be carried out, so it is stored with each call."""

    kind: ClassVar[str]
    state_type: ClassVar[type[State]]
    needs_disk: ClassVar[bool] = False

    tool: str
    reader: str | None = None
    inverse: str | None = None
    """The tool that takes the call back."""
    inferred: bool = False
    """Nobody vouches for it, so each call is checked for harm, and a failed undo makes the tool ask."""

    @property
    def tools(self) -> set[str]:
        """Every tool that it calls."""
        return {name for name in (self.reader, self.inverse) if name}

    @property
    def can_undo(self) -> bool:
        """False where it only gives a question its before-and-after."""
        return True

    def identity(self, arguments: Json, state: S) -> Json:
        """The values that single out what the call touched, to tell which other calls touched it too."""
        return {}

    @abstractmethod
    async def capture(self, call: Call) -> S:
        """The earlier state. Raises NotUndoable unless it could be put back exactly."""

    async def glance(self, call: Call) -> S:
        """The earlier state for display only, however partial or lossy."""
        return await self.capture(call)

    def harm(self, arguments: Json, state: S) -> str | None:
        """Why a person must decide this call even though it can be undone, as a sentence."""
        return None

    async def confirm(self, call: Call, state: S, result: Json) -> S:
        """The state, with what the successful call really left."""
        return state

    @abstractmethod
    def changes(self, arguments: Json, state: S) -> list[Change]:
        """What the call changes, or changed."""

    @abstractmethod
    async def reversal(self, call: Call, state: S) -> Reversal:
        """Read the present, and work out the undo. It writes nothing."""

    async def put_back(self, call: Call, state: S) -> None:
        """Write the earlier state without a tool. Called only where the reversal has `overwrites`."""
        raise NotUndoable(f"{self.tool} is undone only through other tools")

    async def left_behind(self, call: Call, traces: Json) -> list[str]:
        """Which of a reversal's traces its steps did not take away, as clauses."""
        return []

    @abstractmethod
    async def verify(self, call: Call, state: S, results: Sequence[Json]) -> list[str]:
        """What a fresh read shows is not back. `results` are those of the reversal's steps."""
