"""Each kind of inferred undo, through a gateway, on a small service with the habits of real ones."""

import copy
import itertools
import subprocess
import sys

import pytest

import toolcrib
from tests.support import ROOT, reference_server
from tests.support.desk import NUMBER, TEXT, connector_toml, takes
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.anyio

PEOPLE = {"1201": "Robin", "1202": "Kim"}
TEXTS = {"type": "array", "items": TEXT}


class Tracker(FakeConnector):
    def __init__(self):
        super().__init__("t")
        task = {"id": 90, "number": 1, "title": "One", "assignee": "1201", "labels": ["old"], "pinned": False}
        self.tasks, self.pages, self._numbers = {1: task}, {"Home": "Hello", "Other": "Theirs"}, itertools.count(2)
        fields = {"title": TEXT, "assignee": TEXT, "callback": TEXT}
        for handler, schema in {
            self.get_task: takes(number=NUMBER),
            self.update_task: takes(fields, number=NUMBER, **fields),
            self.create_task: takes(title=TEXT),
            self.delete_task: takes(number=NUMBER),
            self.add_task_labels: takes(number=NUMBER, labels=TEXTS),
            self.remove_task_label: takes(number=NUMBER, name=TEXT),
            self.pin_task: takes(number=NUMBER),
            self.unpin_task: takes(number=NUMBER),
            self.get_page: takes(name=TEXT),
            self.update_page: takes(("title", "body"), name=TEXT, title=TEXT, body=TEXT),
            self.create_page: takes(name=TEXT, body=TEXT),
            self.delete_page: takes(name=TEXT),
        }.items():
            self.add(handler.__name__, lambda given, handler=handler: handler(**given) or {}, input_schema=schema)

    def view(self):
        return copy.deepcopy((self.tasks, self.pages))

    def get_task(self, number):
        if number not in self.tasks:
            raise LookupError("not found")
        task = copy.deepcopy(self.tasks[number])
        return {"callback": "", **task, "assignee": {"name": PEOPLE[task["assignee"]], "gid": task["assignee"]}}

    def update_task(self, number, **fields):
        self.tasks[number] |= fields

    def create_task(self, title):
        """It gives back a task of the same title, and each id is another task's number."""
        number = next((key for key, task in self.tasks.items() if task["title"] == title), None) or next(self._numbers)
        new = {"id": number - 1, "number": number, "title": title, "assignee": "1201", "labels": [], "pinned": False}
        self.tasks.setdefault(number, new)
        return self.get_task(number)

    def delete_task(self, number):
        del self.tasks[number]

    def add_task_labels(self, number, labels):
        self.tasks[number]["labels"] = sorted({*self.tasks[number]["labels"], *labels})

    def remove_task_label(self, number, name):
        self.tasks[number]["labels"].remove(name)

    def pin_task(self, number):
        self.tasks[number]["pinned"] = True

    def unpin_task(self, number):
        self.tasks[number]["pinned"] = False

    def get_page(self, name):
        if name not in self.pages:
            raise LookupError("not found")
        return {"name": name, "title": name, "body": self.pages[name]}

    def update_page(self, name, title=None, body=""):
        del self.pages[name]
        self.pages[title or name] = body
        return self.get_page(title or name)

    def create_page(self, name, body):
        self.pages[name] = body

    def delete_page(self, name):
        del self.pages[name]


@pytest.fixture
def tracker():
    return Tracker()


@pytest.fixture
async def gateway(tracker):
    async with toolcrib.open(connectors=[tracker]) as opened:
        yield opened


async def write(gateway, path, **arguments):
    """Gives the question that it raised, if any."""
    try:
        await gateway.invoke_tool(path, arguments)
    except toolcrib.ApprovalRequired as waiting:
        [question] = await gateway.approvals()
        await gateway.approve(waiting.run_id)
        assert (await gateway.resume(waiting.run_id)).status == "completed"
        return question
    return None


@pytest.mark.parametrize(
    ("tool", "arguments", "asks"),
    [
        ("update_task", {"number": 1, "assignee": "1202"}, False),
        ("add_task_labels", {"number": 1, "labels": ["old", "new"]}, False),
        ("remove_task_label", {"number": 1, "name": "old"}, True),
        ("pin_task", {"number": 1}, True),
        ("create_task", {"title": "Two"}, True),
        ("update_page", {"name": "Home", "title": "Start"}, True),
        ("create_page", {"name": "New", "body": "Text"}, True),
    ],
)
async def test_a_write_is_put_back_and_its_undo_can_be_undone(gateway, tracker, tool, arguments, asks):
    before = tracker.view()
    question = await write(gateway, f"t.{tool}", **arguments)
    assert (question is not None, question is None or question["undoable"], tracker.view() != before) == (
        asks,
        True,
        True,
    )
    report = await gateway.undo_last()
    assert (report["notUndone"], tracker.view()) == ([], before)
    await gateway.undo(*report["undoRuns"])
    assert tracker.view() != before


async def test_a_create_is_not_deleted_once_it_has_changed(gateway, tracker):
    await write(gateway, "t.create_task", title="Two")
    tracker.tasks[2]["title"] = "Theirs"
    [refused] = (await gateway.undo_last())["notUndone"]
    assert (refused["conflicts"][0]["changes"][0]["after"], 2 in tracker.tasks) == ("Theirs", True)


async def test_a_create_that_gave_back_what_existed_is_not_deleted(gateway, tracker):
    tracker.tasks[1]["created_at"] = "2020-01-01T00:00:00Z"
    await write(gateway, "t.create_task", title="One")
    assert ("may have existed" in (await gateway.undo_last())["notUndone"][0]["reason"], 1 in tracker.tasks) == (
        True,
        True,
    )


async def test_a_copy_under_a_new_id_is_made_once_and_not_called_undone(gateway, tracker):
    assert not (await write(gateway, "t.delete_task", number=1))["undoable"]
    [partly] = (await gateway.undo_last())["notUndone"]
    await gateway.undo(partly["id"])
    assert (partly["code"], [task["title"] for task in tracker.tasks.values()]) == ("undo_partial", ["One"])


async def test_a_rename_onto_something_else_is_not_promised(gateway):
    assert not (await write(gateway, "t.update_page", name="Home", title="Other", body="Hello"))["undoable"]


@pytest.mark.parametrize("fields", [{"callback": "elsewhere"}, {"title": "#!/bin/sh"}])
async def test_a_field_that_sends_data_or_runs_code_asks(gateway, fields):
    assert "always wait" in (await write(gateway, "t.update_task", number=1, **fields))["note"]


async def test_a_change_that_the_reader_never_showed_is_not_called_undone(gateway, tracker):
    shown = tracker.get_task(1)
    tracker.add("get_task", shown, input_schema=takes(number=NUMBER))
    await write(gateway, "t.update_task", number=1, title="Hidden")
    assert ((await gateway.undo_last())["notUndone"][0]["code"], tracker.tasks[1]["title"]) == (
        "undo_unverified",
        "One",
    )


async def test_the_memory_servers_deletes_come_back_with_their_relations(tmp_path):
    (config := tmp_path / "toolcrib.toml").write_text(
        connector_toml("m", reference_server("memory"), env={"MEMORY_FILE_PATH": str(tmp_path / "graph.jsonl")})
    )
    people = [{"name": name, "entityType": "person", "observations": ["old"]} for name in ("Ann", "Bob")]
    knows = [{"from": "Ann", "to": "Bob", "relationType": "knows"}]
    async with toolcrib.open(config) as gateway:
        await write(gateway, "m.create_entities", entities=people)
        await write(gateway, "m.create_relations", relations=knows)
        for tool, arguments in {
            "delete_observations": {"deletions": [{"entityName": "Ann", "observations": ["old", "absent"]}]},
            "delete_relations": {"relations": knows},
            "delete_entities": {"entityNames": ["Bob"]},
        }.items():
            assert (await write(gateway, f"m.{tool}", **arguments))["undoable"]
            assert (await gateway.undo_last())["notUndone"] == []
            assert await gateway.invoke_tool("m.read_graph") == {"entities": people, "relations": knows}


@pytest.mark.slow
def test_round_trips_on_gitea_keep_every_promise():
    done = subprocess.run([sys.executable, "-m", "benchmarks.undo", "gitea"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
