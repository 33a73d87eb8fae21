import subprocess
import sys

import pytest

from tests.support import ROOT

EXPECTED = {
    "office.py": [],
    "orchestration.py": ["Total sales: 215"],
    "workflow.py": [
        "set_note: None",
        "get_note: {'name': 'plan', 'text': 'Call the supplier.'}",
        "list_reports: invalid_parameters",
        "send_report: skipped, needs mail",
        "print_report: unknown_function",
    ],
    "browser.py": [
        "analytics",
        "  reports.list_reports(limit): List the monthly sales reports.",
        "  reports.send_report(name, to): Send a report by mail.",
        "writing",
        "  notes.get_note(name): Read a note.",
        "  notes.set_note(name, text): Replace the text of a note.",
    ],
    "pydantic_ai_agent.py": ["The best month was January."],
}


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
@pytest.mark.slow
def test_every_example_prints_what_it_should(example):
    done = subprocess.run([sys.executable, example], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == EXPECTED[example.name]
