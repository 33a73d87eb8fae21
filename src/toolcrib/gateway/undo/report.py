"""What an undo did, or would do, with each write."""

from dataclasses import dataclass, field
from typing import Any

from toolcrib.listing import Json
from toolcrib.store.records import CallRecord


@dataclass(slots=True)
class Report:
    dry_run: bool = False
    undone: list[Json] = field(default_factory=list)
    not_undone: list[Json] = field(default_factory=list)
    already_undone: list[Json] = field(default_factory=list)
    would_undo: list[Json] = field(default_factory=list)
    undo_runs: list[str] = field(default_factory=list)
    """The runs that hold what this undo overwrote."""

    def refuse(self, call: CallRecord, code: str, reason: str, **more: Any) -> None:
        self.not_undone.append(named(call, code=code, reason=reason, **more))

    def to_json(self) -> Json:
        report: Json = {"undone": self.undone, "notUndone": self.not_undone, "alreadyUndone": self.already_undone}
        if self.dry_run:
            report["wouldUndo"] = self.would_undo
        return report | {"undoRuns": self.undo_runs} if self.undo_runs else report


def named(call: CallRecord, **more: Any) -> Json:
    return {"id": call.id, "path": call.path} | {key: value for key, value in more.items() if value is not None}
