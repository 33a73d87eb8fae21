"""Conflicts as a person needs them: by name, whole, and with the later call of ours that caused them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from toolcrib.errors import ConflictError
from toolcrib.gateway.payloads import CallPayload
from toolcrib.gateway.runs.run import canonical
from toolcrib.listing import Json
from toolcrib.store.records import CallRecord
from toolcrib.undo import Change, Conflict, Saved, change_to_json
from toolcrib.undo.entities import looks_like_id, loose, scalars

_REASONS_SAID = 5


@dataclass(frozen=True, slots=True)
class Write:
    call: CallRecord
    arguments: Json
    saved: Saved | None

    @classmethod
    def of(cls, call: CallRecord, payload: CallPayload) -> "Write":
        return cls(call, payload.arguments or {}, payload.saved)

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.saved.preview(self.arguments).changes if self.saved else ()

    @property
    def identity(self) -> set[str]:
        return _spellings(self.saved.identity(self.arguments)) if self.saved else set()


@dataclass(frozen=True, slots=True)
class Cause:
    """The later call of ours that stands in an undo's way."""

    call: CallRecord
    in_same_run: bool
    was_refused: bool
    """This same undo has tried it."""

    @property
    def first(self) -> str | None:
        """What to undo first, where that can help."""
        if self.was_refused or self.call.undo is None:
            return None
        return self.call.id if self.in_same_run else self.call.run_id

    @property
    def advice(self) -> str:
        where = f"({self.call.id}) in the same run" if self.in_same_run else f"in {self.call.run_id}"
        did = f"The later call of {self.call.path} {where} did that"
        if self.first:
            return f"{did}. Undo that first, with `toolcrib undo {self.first}`."
        return f"{did}, and {'cannot be' if self.call.undo is None else 'was not'} undone."

    @property
    def details(self) -> Json:
        call = self.call
        return {"causedBy": {"id": call.id, "runId": call.run_id, "path": call.path}, "undoFirst": self.first}


class UndoConflict(ConflictError):
    code = "undo_conflict"

    def __init__(self, subject: str | None, conflicts: Sequence[Conflict], cause: Cause | None) -> None:
        listed = [{"reason": each.reason, "changes": [*map(change_to_json, each.changes)]} for each in conflicts]
        self.digest = hashlib.sha256(canonical(listed).encode()).hexdigest()[:32]
        # What a later call of ours moved or removed would come back twice.
        self.forceable = not (cause and is_gone(conflicts))
        reasons = "; ".join(each.reason for each in conflicts[:_REASONS_SAID])
        if len(conflicts) > _REASONS_SAID:
            reasons += f"; and {len(conflicts) - _REASONS_SAID:,} more"
        remedy = conflicts[0].remedy or "A person can overrule this with `toolcrib undo ID --force`."
        if cause:
            remedy = f"{cause.advice} {remedy}" if self.forceable and not cause.first else cause.advice
        about = f"{subject}: " if subject and subject not in reasons else ""
        super().__init__(
            f"Not undone: {about}{reasons}. {remedy}",
            subject=subject,
            conflicts=listed,
            digest=self.digest if self.forceable else None,
            **(cause.details if cause else {}),
        )


def is_gone(conflicts: Sequence[Conflict]) -> bool:
    return any(each.gone for each in conflicts)


def touches(later: Write, own: Write, changes: Sequence[Change], *, gone: bool = False) -> bool:
    """Whether a later write accounts for these changes to what an earlier one touched."""
    assert own.saved is not None
    recipe, other = own.saved.recipe, later.saved and later.saved.recipe
    same_fields = not {each.field for each in changes}.isdisjoint(each.field for each in later.changes)
    if recipe.needs_disk and later.saved and later.saved.recipe.needs_disk:
        same_repository = recipe.kind == later.saved.recipe.kind == "git"
        return own.saved.state.subject == later.saved.state.subject if same_repository else same_fields
    if later.call.connector != own.call.connector or recipe.needs_disk:
        return False
    if not own.identity:
        theirs = _spellings([each.after for each in later.changes])
        return bool(theirs) and theirs <= _spellings([each.after for each in changes])
    if not own.identity <= later.identity | _spellings(later.arguments):
        return False
    if other and other.reader == recipe.reader:
        return gone or same_fields or other.kind != recipe.kind
    # A bare number may be the id of anything.
    is_distinct = not all(map(looks_like_id, own.identity))
    return is_distinct and (gone or same_fields or recipe.kind != "restore")


def _spellings(value: object) -> set[str]:
    return {
        loose(str(each).replace("\\", "/").rstrip("/").rpartition("/")[2])
        for each in scalars(value)
        if len(str(each)) < 1000
    }
