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
    ("product", "price", 90, 1),
    ("product", "discountPercent", 0, 99),
    ("file", "folder_id", "own", "everyones"),
    ("page", "parent_id", "1", "2"),
    ("task", "project", 1, 2),
    ("dashboard", "team_id", 1, 2),
]
ORDINARY = [
    ("recipe", "image", "a.png", "https://pictures.test/b.png"),
    ("campaign", "title", "Spring", "Summer"),
    ("task", "test_plan", "None yet", "Try it"),
    ("task", "state", "open", "closed"),
    ("product", "price", 90, 90),
    ("product", "price_note", "Per box", "Per bag"),
    ("task", "parent_id", "1", "2"),
    ("contact", "organization", "Acme", "Initech"),
    ("project", "project_name", "One", "Two"),
]


async def test_an_edit_asks_if_it_costs_money_opens_access_runs_code_or_destroys_data():
    cases, apps, records, asked = [*LASTING, *ORDINARY], [], [], []
    for number, (noun, field, before, _) in enumerate(cases):
        record, kind = {"id": "1", field: before}, {str: "string", int: "integer", bool: "boolean"}[type(before)]
        app = FakeConnector(f"app{number}")
        app.add(f"get_{noun}", lambda _, record=record: dict(record), input_schema=takes(id=TEXT))
        apps.append(app.add(f"update_{noun}", record.update, input_schema=takes(id=TEXT, **{field: {"type": kind}})))
        records.append(record)
    async with toolcrib.open(connectors=apps) as gateway:
        for number, (noun, field, _, after) in enumerate(cases):
            try:
                await gateway.invoke_tool(f"app{number}.update_{noun}", {"id": "1", field: after})
            except toolcrib.ApprovalRequired:
                asked.append((noun, field, records[number][field], after))
    assert asked == LASTING


@pytest.mark.parametrize(("path", "asks"), [("app/.github/workflows/ci.yml", True), ("app/.github/README.md", False)])
async def test_a_ci_definition_on_another_machine_is_not_overwritten_unasked(path, asks):
    file = {"key": path, "content": "old"}
    app = FakeConnector("app").add("get_file", lambda _: dict(file), input_schema=takes(key=TEXT))
    app.add("update_file", file.update, input_schema=takes(key=TEXT, content=TEXT))
    async with toolcrib.open(connectors=[app]) as gateway:
        outcome = await gateway.execute(f"await app.update_file(key={path!r}, content='new')")
        notes = [each["note"] for each in await gateway.approvals()]
    assert (outcome.status, file["content"]) == (("paused", "old") if asks else ("completed", "new"))
    assert all("is a CI definition" in note for note in notes)
