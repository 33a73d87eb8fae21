"""Whether a person's yes covers a call as it is now: a yes to the pending call itself, or to its step in a plan."""

from toolcrib.gateway.calls.stale import Edit
from toolcrib.gateway.local.calls import objection, objection_to_saved
from toolcrib.gateway.plans.approved import Match
from toolcrib.gateway.plans.arguments import stand_ins
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.policy.decision import Approval
from toolcrib.store.records import CallRecord
from toolcrib.undo import Preview, Snapshot


def of_call(
    run: Run, entry: Entry, call: CallRecord, match: Match | None, snapshot: Snapshot, edit: Edit | None
) -> Approval | None:
    if call.state != "approved":
        return None
    seen = run.payload_of(call)
    own_step = match if match and match.step.call_id == call.id else None
    if seen.undoable is None:
        as_shown = _as_first_release_showed(seen.shown or Preview(), seen.arguments or {}, snapshot)
    else:
        as_shown = _as_shown(run, own_step, seen.shown or Preview(), seen.undoable, snapshot)
    unchanged = as_shown and (not edit or edit.digest == seen.stale)
    return Approval(str(call.decided_by), seen.definition != entry.definition, not unchanged)


def of_step(
    run: Run, entry: Entry, arguments: Json, match: Match, snapshot: Snapshot, edit: Edit | None
) -> Approval | None:
    step, decision = match.step, run.plan.decisions.get(match.number) if run.plan else None
    if decision is None or decision.state != "approved":
        return None
    by = f"{decision.by} (step {match.number} of {run.plan.id})" if run.plan else decision.by
    if edit or not _as_shown(run, match, step.shown, bool(step.undoable), snapshot):
        return Approval(by, state_changed=True)
    is_chained = any(stand_ins(step.arguments))
    # Shown as harmless, it gets no more than it would have had unasked. A chained step could not be judged then.
    if step.safety != "gated" and not (is_chained and _asks_only_to_be_seen(snapshot)):
        return None
    # Nobody saw the path that an earlier step gave it.
    if is_chained and (objection(entry, arguments) or objection_to_saved(entry, snapshot.saved)):
        return None
    return Approval(by)


def _asks_only_to_be_seen(snapshot: Snapshot) -> bool:
    """It can be undone, as was said, and the harm lies in fields that the plan showed."""
    saved = snapshot.saved
    return bool(saved and snapshot.undoable and snapshot.harm and not saved.recipe.needs_disk)


def _as_shown(run: Run, match: Match | None, shown: Preview | None, undoable: bool, snapshot: Snapshot) -> bool:
    if undoable and not snapshot.undoable and not (match and match.step.safety == "undoable"):
        return False
    if run.plan and match and match.step.follows:
        unchanged = run.plan.watch.finds_unchanged(match.number, snapshot.preview, match.moment)
        return unchanged and match.step.key not in run.plan.changed
    return shown is None or snapshot.preview.shows_same_earlier_state(shown)


def _as_first_release_showed(shown: Preview, arguments: Json, snapshot: Snapshot) -> bool:
    """It read less and named fields otherwise, so only the earlier values that it showed are compared."""
    then, now = ([each.before for each in of.changes if each.before is not None] for of in (shown, snapshot.preview))
    if snapshot.saved and snapshot.saved.recipe.needs_disk:
        then = [value for value in then if value in now or value not in arguments.values()]  # A move showed its source.
        return then == now
    return all(value in now for value in then)
