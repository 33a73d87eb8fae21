"""Noticing that a paused run would go on without the server, such as a browser, that kept state for it."""

from toolcrib.gateway.payloads import RunPayload
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.session import Session


def states_of(run: Run) -> dict[str, str]:
    """In a window, earlier runs may have set up a server that this one has yet to call."""
    used = {call.connector for call in run.calls.values() if run.hub.lasting or call.started}
    marks = {name: link.state_mark for name, link in run.hub.fleet.links.items() if name in used}
    return {name: mark for name, mark in marks.items() if mark}


def warning_for(session: Session, payload: RunPayload) -> str | None:
    links = session.hub.fleet.links
    lost = [name for name, mark in payload.states.items() if name not in links or links[name].state_mark != mark]
    if not lost:
        return None
    where = "has restarted since" if payload.owner == session.hub.id else "has ended, or is in another process"
    return (
        f"The server that this run used for {', '.join(lost)} {where}, so the run goes on with a fresh one. "
        "Any state that it kept, such as a browser's pages or a shell's folder, is lost to the run."
    )
