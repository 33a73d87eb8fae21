"""Each kind of inferred undo, through a gateway."""

import copy
import itertools
import subprocess
import sys

import pytest
import tomlkit

import toolcrib
from tests.support import ROOT, reference_server
from tests.support.desk import NUMBER, connector_toml, takes
from tests.support.tracker import Tracker, write

pytestmark = pytest.mark.anyio


@pytest.fixture
def tracker():
    return Tracker()


@pytest.fixture
async def gateway(tracker):
    async with toolcrib.open(connectors=[tracker]) as opened:
        yield opened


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


async def test_a_key_that_a_merging_patch_added_is_taken_out_again():
    note = {"tags": {"place": {"city": "Oslo"}}}

    def get_note(id: int) -> dict:
        return copy.deepcopy(note)

    def update_note(id: int, tags: dict) -> None:
        place = note["tags"]["place"] | tags["place"]
        note["tags"]["place"] = {key: value for key, value in place.items() if value is not None}

    async with toolcrib.open(connectors=[toolcrib.Functions("n", [get_note, update_note])]) as gateway:
        assert "`place.zip`" in (await write(gateway, "n.update_note", id=1, tags={"place": {"zip": "9"}}))["note"]
        assert ((await gateway.undo_last())["notUndone"], note) == ([], {"tags": {"place": {"city": "Oslo"}}})


class Forum:
    """Topics and their replies, with ids that the server gives out."""

    def __init__(self, lowers_count=True):
        self.replies, self.count, self.lowers_count = {}, 0, lowers_count
        self.ids = itertools.count(1)
        replies = [self.get_topic_reply, self.create_topic_reply, self.delete_topic_reply]
        self.tools = toolcrib.Functions("f", [self.get_topic, *replies])

    def get_topic(self, id: int) -> dict:
        return {"id": id, "reply_count": self.count}

    def get_topic_reply(self, id: int) -> dict:
        if id not in self.replies:
            raise LookupError("not found")
        return dict(self.replies[id])

    def create_topic_reply(self, topic_id: int, text: str) -> dict:
        made, self.count = next(self.ids), self.count + 1
        self.replies[made] = {"id": made, "topic_id": topic_id, "text": text}
        return self.get_topic_reply(made)

    def delete_topic_reply(self, id: int) -> None:
        del self.replies[id]
        self.count -= self.lowers_count


@pytest.mark.parametrize(
    ("lowers_count", "others", "codes"), [(True, 0, []), (True, 1, []), (False, 0, ["undo_partial"])]
)
async def test_a_create_is_not_called_undone_while_its_parent_still_shows_it(lowers_count, others, codes):
    forum = Forum(lowers_count)
    async with toolcrib.open(connectors=[forum.tools]) as gateway:
        await write(gateway, "f.create_topic_reply", topic_id=7, text="Ours")
        forum.count += others
        left = (await gateway.undo_last())["notUndone"]
    assert ([each["code"] for each in left], forum.replies) == (codes, {})
    assert all("its topic still has the `reply_count`" in each["reason"] for each in left)


async def test_a_delete_is_not_promised_back_because_its_id_equals_that_of_its_parent():
    forum = Forum()
    forum.create_topic_reply(topic_id=1, text="First")
    async with toolcrib.open(connectors=[forum.tools]) as gateway:
        assert not (await write(gateway, "f.delete_topic_reply", id=1))["undoable"]
        assert "can only make a copy" in (await gateway.undo_last())["notUndone"][0]["reason"]


async def test_the_memory_servers_deletes_come_back_with_their_relations(tmp_path):
    (config := tmp_path / "toolcrib.toml").write_text(
        connector_toml("m", reference_server("memory"), env={"MEMORY_FILE_PATH": str(tmp_path / "graph.jsonl")})
    )
    people = [{"name": name, "entityType": "person", "observations": ["old", "new"]} for name in ("Ann", "Bob")]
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
            graph = await gateway.invoke_tool("m.read_graph")
            facts = {each["name"]: {*each["observations"]} for each in graph["entities"]}
            assert (facts, graph["relations"]) == ({"Ann": {"old", "new"}, "Bob": {"old", "new"}}, knows)
        assert len((await gateway.undo_since(3600))["undone"]) == 2


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_round_trips_on_gitea_keep_every_promise():
    done = subprocess.run([sys.executable, "-m", "benchmarks.undo", "gitea"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
async def test_the_rules_that_are_suggested_for_gitea_load_and_one_undoes_a_create(gitea, tmp_path):
    (config := tmp_path / "toolcrib.toml").write_text(gitea.connector_toml())
    async with toolcrib.open(config) as gateway:
        rules = {tool.path: rule for tool in gateway.catalog.tools for rule in tool.verdict.suggestions}
    config.write_text(
        gitea.connector_toml() + tomlkit.dumps({"tools": {path: {"undo": rule} for path, rule in rules.items()}})
    )
    repo = gitea.new_repo()
    async with toolcrib.open(config) as gateway:
        assert {tool.safety for tool in gateway.catalog.tools if tool.path in rules} == {"undoable"}
        await gateway.invoke_tool("gitea.issueCreateIssue", repo | {"body": {"title": "New"}})
        assert (await gateway.undo_last())["notUndone"] == []
    assert gitea.api("GET", "/repos/{owner}/{repo}/issues".format(**repo)) == []
