"""Two small plugins that the other examples use."""

from dataclasses import dataclass

import toolcrib


@dataclass
class Report:
    name: str
    total: int


REPORTS = [Report("January", 120), Report("February", 95)]
NOTES = {"plan": "Nothing yet."}


def list_reports(limit: int = 10) -> list[Report]:
    """List the monthly sales reports.

    Args:
        limit: The most reports to give.
    """
    return REPORTS[:limit]


@toolcrib.tool(identities=["mail"], safety="gated")
def send_report(name: str, to: str) -> str:
    """Send a report by mail."""
    return f"{name} went to {to}."


def get_note(name: str) -> dict[str, str]:
    """Read a note."""
    return {"name": name, "text": NOTES[name]}


@toolcrib.tool(undo={"reader": "get_note"})
def set_note(name: str, text: str) -> None:
    """Replace the text of a note."""
    NOTES[name] = text


CONNECTORS = [
    toolcrib.Functions("reports", [list_reports, send_report], category="analytics", plugin="office"),
    toolcrib.Functions("notes", [get_note, set_note], category="writing", plugin="office"),
]
