"""An edit that could be put back still asks where something lasting would follow from it."""

import pytest

import toolcrib
from tests.support.desk import TEXT, takes
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.anyio

LASTING = [
    ("bucket", "retention_days", 90, 1),
    ("bucket", "cors_origins", "a", "*"),
    ("bucket", "encrypted", True, False),
    ("service", "image", "shop:1", "registry.test:5000/other/shop:2"),
    ("service", "replicas", 1, 50),
    ("mailbox", "auto_reply", "Away", "Gone"),
    ("workspace", "plan", "free", "pro"),
    ("event", "attendees", "ann", "bob"),
    ("campaign", "daily_budget", 1, 99),
    ("machine", "state", "running", "terminated"),
]
ORDINARY = [
    ("recipe", "image", "a.png", "https://pictures.test/b.png"),
    ("campaign", "title", "Spring", "Summer"),
    ("task", "test_plan", "None yet", "Try it"),
    ("task", "state", "open", "closed"),
]


async def test_an_edit_asks_if_it_costs_money_opens_access_runs_code_or_destroys_data():
    asked = []
    for noun, field, before, after in (*LASTING, *ORDINARY):
        record, kind = {"id": "1", field: before}, {str: "string", int: "integer", bool: "boolean"}[type(before)]
        app = FakeConnector("app").add(
            f"get_{noun}", lambda _, record=record: dict(record), input_schema=takes(id=TEXT)
        )
        app.add(f"update_{noun}", record.update, input_schema=takes(id=TEXT, **{field: {"type": kind}}))
        async with toolcrib.open(connectors=[app]) as gateway:
            try:
                await gateway.invoke_tool(f"app.update_{noun}", {"id": "1", field: after})
            except toolcrib.ApprovalRequired:
                asked.append((noun, field, record[field], after))
    assert asked == LASTING
