"""Undoing everything since a run, after a preview."""

import hashlib

from starlette.responses import Response

from toolcrib.errors import ConflictError
from toolcrib.listing import Json
from toolcrib.serve.console.history import with_names
from toolcrib.serve.console.visits import Visit


async def since(visit: Visit) -> Response:
    """It goes ahead only while the writes in place are those that the last page listed."""
    run, _ = await visit.front.find_run(visit.asked("id"))
    report = await visit.front.undo_recent(since_id=run.id, dry_run=True)
    problem = None
    if visit.sent("shown") == _digest(report):
        report = await visit.front.undo_recent(since_id=run.id, force=visit.form.getlist("conflict"))
    elif visit.sent("shown"):
        problem = ConflictError("Nothing was undone, as the writes are no longer those that were shown. Look again.")
    named = await with_names(visit.front, report)
    return await visit.page("since.html", problem=problem, run=run, report=named, shown=_digest(report))


def _digest(report: Json) -> str:
    in_place = sorted(each["id"] for each in (*report.get("wouldUndo", ()), *report["notUndone"]))
    return hashlib.sha256(" ".join(in_place).encode()).hexdigest()
